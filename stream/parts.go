package stream

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// maxChange bounds a change of monitors, which every worker has to hold in memory.
	maxChange = 64 << 20
	// partsMemory is how long the first parts of a change wait for the last, which a crash may have prevented.
	partsMemory = 10 * time.Minute
)

// AppendChange stores a Changed entry of any size, and returns the sequence of the message that completes it.
// What doesn't fit one message goes ahead in Part entries, whose Key is the id.
func (b *Bus) AppendChange(ctx context.Context, id string, body []byte) (uint64, error) {
	if len(body) > maxChange {
		return 0, fmt.Errorf("%w: a change may have %d MiB", ErrTooLarge, maxChange>>20)
	}
	for size := b.MaxBody(); size > 0 && len(body) > size; body = body[size:] {
		if _, err := b.Append(ctx, Entry{Kind: Part, Key: id, Body: body[:size]}); err != nil {
			return 0, err
		}
	}
	// It shares its message with nothing, so that a reader can wait before it and try it again.
	return b.append(ctx, &groups{}, controlSubject, Entry{Kind: Changed, Key: id, Body: body})
}

// Parts holds the beginnings of changes whose ends are yet to be read. It is stored with a reader's position.
type Parts []part

type part struct {
	ID   string `json:"id"`
	Seen int64  `json:"seen"` // when it was stored, in Unix nanoseconds
	Data []byte `json:"data"`
}

// Add takes a Part entry that was stored at a Unix nanosecond.
func (p *Parts) Add(e *Entry, at int64) { *p = append(*p, part{e.Key, at, slices.Clone(e.Body)}) }

// Join returns the whole body of a Changed entry that was stored at a Unix nanosecond.
func (p *Parts) Join(e *Entry, at int64) (body []byte) {
	*p = slices.DeleteFunc(*p, func(earlier part) bool {
		if earlier.ID == e.Key {
			body = append(body, earlier.Data...)
		}
		return earlier.ID == e.Key || time.Duration(at-earlier.Seen) > partsMemory
	})
	if len(*p) == 0 {
		*p = nil
	}
	return append(body, e.Body...)
}
