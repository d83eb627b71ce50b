package stream

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
)

const (
	recordHeader = "Monitord-Id"
	writerHeader = "Monitord-Partition"
)

// Record is a decision or a refusal to publish.
type Record struct {
	ID      string
	Subject string
	Data    []byte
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
	seen      uint64            // the last sequence that was looked at
	synced    bool              // whether seen was the stream's end, when last heard of
	stored    map[string]uint64 // ids found after the cursor, and where
}

// NewOutlet resumes from a cursor that was saved together with the list of unpublished records.
func NewOutlet(log Log, partition int, cursor Cursor) *Outlet {
	return &Outlet{log: log, partition: partition, cursor: cursor, seen: cursor.Seq, stored: map[string]uint64{}}
}

// Cursor is what to save once the records given so far are no longer listed as unpublished.
func (o *Outlet) Cursor() Cursor { return o.cursor }

// Publish stores those of the records that are not stored yet. After an error, call it again
// with the same records.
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
	for _, r := range records {
		if o.stored[r.ID] == 0 {
			messages = append(messages, Message{Subject: r.Subject, Data: r.Data, Header: nats.Header{recordHeader: {r.ID}, writerHeader: {strconv.Itoa(o.partition)}}})
		}
	}
	if len(messages) > 0 {
		if err := o.log.Extend(ctx, o.seen, messages); err != nil {
			o.synced = false
			return err
		}
		// Every owner has the same records in the same order, so none that is stored comes later.
		o.seen += uint64(len(messages))
		o.cursor.Seq = o.seen
	}
	for _, r := range records {
		o.cursor.Seq = max(o.cursor.Seq, o.stored[r.ID])
		delete(o.stored, r.ID)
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
			o.stored[m.RecordID()] = m.Seq
		}
	}
	o.synced = true
	return nil
}
