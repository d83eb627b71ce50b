package store

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"

	bolt "go.etcd.io/bbolt"
)

// A Batch is a list of writes that Commit applies in order, all or none. It keeps the slices that it is
// given: leave them alone until Commit returns.
//
// The worker gets its batches from Begin. Anyone may use a zero Batch for queues and values.
type Batch struct {
	writes []func(*bolt.Tx, *head) error
	ledger *ledgerChanges
}

// Begin starts the batch that moves the store to checkpoint, and takes the ledger's writes so far into it.
// Call it where the ledger may be used. The worker can then carry on while another goroutine commits the
// batch. Every batch begun must be committed, in order.
func (s *Store) Begin(checkpoint Checkpoint) *Batch {
	b := &Batch{ledger: s.ledger.seal()}
	b.writes = append(b.writes, b.ledger.write, func(_ *bolt.Tx, h *head) error {
		h.Checkpoint = checkpoint
		return nil
	})
	return b
}

// AppendState adds chunks of the engine's changes.
func (b *Batch) AppendState(chunks ...[]byte) {
	b.writes = append(b.writes, func(tx *bolt.Tx, h *head) error {
		h.ChangeBytes += totalSize(chunks)
		return h.push(tx, stateQueue, chunks...)
	})
}

// ReplaceState puts the chunks of a full snapshot in place of all earlier ones.
func (b *Batch) ReplaceState(chunks ...[]byte) {
	b.writes = append(b.writes, func(tx *bolt.Tx, h *head) error {
		h.SnapshotBytes, h.ChangeBytes = totalSize(chunks), 0
		return h.replace(tx, stateQueue, chunks...)
	})
}

func totalSize(chunks [][]byte) (bytes int64) {
	for _, chunk := range chunks {
		bytes += int64(len(chunk))
	}
	return bytes
}

// Append adds entries to the end of a queue.
func (b *Batch) Append(queue string, entries ...[]byte) {
	b.writes = append(b.writes, func(tx *bolt.Tx, h *head) error {
		return h.push(tx, queuePrefix+queue, entries...)
	})
}

// Trim removes a queue's entries with ordinals below before.
func (b *Batch) Trim(queue string, before uint64) {
	b.writes = append(b.writes, func(tx *bolt.Tx, h *head) error {
		return h.trim(tx, queuePrefix+queue, before)
	})
}

// SetValue replaces a named value. An empty one removes it.
func (b *Batch) SetValue(name string, value []byte) {
	b.writes = append(b.writes, func(tx *bolt.Tx, h *head) error {
		if len(value) > 0 {
			return h.replace(tx, valuePrefix+name, value)
		}
		defer delete(h.Queues, valuePrefix+name)
		return h.trim(tx, valuePrefix+name, math.MaxUint64)
	})
}

// Commit makes the batch durable. If it fails, the store stops; once opened again it holds either all
// of the batch or none.
func (s *Store) Commit(b *Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	if err := s.write(b); err != nil {
		return s.fail(fmt.Errorf("committing to %s: %w", s.dir, err))
	}
	if b.ledger != nil {
		for _, path := range b.ledger.retired {
			os.Remove(path) // or else the next Open does
		}
	}
	return s.compactIfSparse()
}

func (s *Store) write(b *Batch) error {
	if b.ledger != nil {
		if s.committed++; b.ledger.serial != s.committed {
			return errors.New("batches must be committed in the order in which they were begun")
		}
	}
	previous := s.latest.Load()
	next := previous.head
	next.Queues = maps.Clone(next.Queues)
	err := guard(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			for _, write := range b.writes {
				if err := write(tx, &next); err != nil {
					return err
				}
			}
			if err := next.write(tx); err != nil {
				return err
			}
			return s.options.fault(StepWrite)
		})
	})
	if err != nil {
		return err
	}
	if err := s.options.fault(StepSync); err != nil {
		return err
	}
	s.latest.Store(&published{next, make(chan struct{})})
	close(previous.replaced)
	return nil
}
