package stream

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
)

const (
	recordHeader = "Monitord-Id"
	writerHeader = "Monitord-Partition"
	// firstHeader marks a record that is published again, with the Unix nanosecond of its first time.
	firstHeader = "Monitord-First-Published"
)

// Record is a decision or a refusal to publish.
type Record struct {
	ID      string
	Subject string
	Data    []byte
	// First is when it was first published, in Unix nanoseconds, if that was before.
	First int64
	// Seq is where Publish has put or found it.
	Seq uint64
}

// FirstPublished is when the record that the message is was first stored, in Unix nanoseconds.
func (m *Message) FirstPublished() int64 {
	if first, err := strconv.ParseInt(m.Header.Get(firstHeader), 10, 64); err == nil {
		return first
	}
	return m.Time
}

// WrittenBy reports whether the message is a record of that partition.
func (m *Message) WrittenBy(partition int) bool {
	return m.Header.Get(writerHeader) == strconv.Itoa(partition)
}

// RecordID is the ID of the record that the message is.
func (m *Message) RecordID() string { return m.Header.Get(recordHeader) }

// Cursor is how much of a stream an Outlet has accounted for: none of its
// records that are still to come is stored at or before Seq.
type Cursor struct {
	Stream string `json:"stream"`
	Seq    uint64 `json:"seq"`
}

// Outlet publishes one partition's records exactly once. It writes only directly after a
// message that it has seen, and has then seen every id that was stored since its cursor. So
// neither a crash, nor a lost ack, nor a paused earlier owner can store a record twice.
type Outlet struct {
	log       Log
	partition int
	cursor    Cursor
	seen      uint64           // the last sequence that was looked at
	synced    bool             // whether seen was the stream's end, when last heard of
	stored    map[string]found // by id, after the cursor
}

// found is a record that an earlier owner has stored.
type found struct {
	seq   uint64
	again bool // it was published again
}

// NewOutlet resumes from a cursor that was saved together with the list of unpublished records.
func NewOutlet(log Log, partition int, cursor Cursor) *Outlet {
	return &Outlet{log: log, partition: partition, cursor: cursor, seen: cursor.Seq, stored: map[string]found{}}
}

// Cursor is what to save once the records given so far are no longer listed as unpublished.
func (o *Outlet) Cursor() Cursor { return o.cursor }

// Resync makes the next Publish look at the stream first, as it must if that may have been replaced.
func (o *Outlet) Resync() { o.synced = false }

// Publish stores those of the records that are not stored yet. After an error, call it again
// with the same records. They must be all new, or all published before.
func (o *Outlet) Publish(ctx context.Context, records []Record) error {
	for {
		if err := o.publish(ctx, records); !errors.Is(err, ErrOutrun) {
			return err
		}
	}
}

func (o *Outlet) publish(ctx context.Context, records []Record) error {
	if !o.synced {
		if err := o.sync(ctx); err != nil {
			return err
		}
	}
	var messages []Message
	for i := range records {
		r := &records[i]
		if r.Seq = o.stored[r.ID].seq; r.Seq != 0 {
			continue
		}
		header := nats.Header{recordHeader: {r.ID}, writerHeader: {strconv.Itoa(o.partition)}}
		if r.First != 0 {
			header.Set(firstHeader, strconv.FormatInt(r.First, 10))
		}
		messages = append(messages, Message{Subject: r.Subject, Data: r.Data, Header: header})
		r.Seq = o.seen + uint64(len(messages))
	}
	if len(messages) > 0 {
		if err := o.log.Extend(ctx, o.seen, messages); err != nil {
			o.synced = false
			return err
		}
		o.seen += uint64(len(messages))
		// Every owner has the same new records in the same order, so none that is stored comes later. So too with lost ones.
		maps.DeleteFunc(o.stored, func(_ string, f found) bool { return f.again == (records[0].First != 0) })
	}
	for _, r := range records {
		o.cursor.Seq = max(o.cursor.Seq, r.Seq)
		delete(o.stored, r.ID)
	}
	// But another owner may have put new ones before lost ones.
	for _, f := range o.stored {
		o.cursor.Seq = min(o.cursor.Seq, f.seq-1)
	}
	return nil
}

func (o *Outlet) sync(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	state, err := o.log.State(asking)
	if err != nil {
		return err
	}
	if state.ID != o.cursor.Stream || state.Last < o.seen {
		o.cursor, o.seen = Cursor{Stream: state.ID}, 0
		clear(o.stored)
	}
	for o.seen < state.Last {
		m, err := o.log.Next(ctx, o.seen+1)
		if errors.Is(err, ErrNoMessage) {
			o.seen = state.Last
			break
		} else if err != nil {
			return err
		}
		if o.seen = m.Seq; m.WrittenBy(o.partition) {
			o.stored[m.RecordID()] = found{m.Seq, m.Header.Get(firstHeader) != ""}
		}
	}
	o.synced = true
	return nil
}
