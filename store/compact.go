package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// While a snapshot is replaced, the file holds the old one, its changes and the new one. Compacting
	// below that ratio would only make the file grow again.
	sparseRatio      = 5
	sparseAllowance  = 32 << 20
	compactRetryWait = time.Minute
	copyBatchBytes   = 16 << 20
)

// compactIfSparse rewrites the database once it is mostly free pages, which bbolt never gives back.
// The caller holds s.writing.
func (s *Store) compactIfSparse() error {
	var size int64
	if err := s.db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil }); err != nil {
		return s.fail(err)
	}
	used := size - int64(s.db.Stats().FreeAlloc)
	if size < sparseRatio*used+sparseAllowance || time.Now().Before(s.compactAfter) || !s.swapping.TryLock() {
		return nil
	}
	defer s.swapping.Unlock()

	var fresh string
	err := viewDatabase(s.db, func(tx *bolt.Tx, h head) (err error) {
		fresh, err = writeDatabase(s.dir, s.options.NoSync, func(db *bolt.DB) error {
			return errors.Join(copyDatabase(db, tx, h), s.options.fault(StepCompact))
		})
		return err
	})
	if errors.Is(err, ErrDamaged) {
		return s.fail(err)
	}
	if err != nil {
		slog.Warn("the store could not be compacted, and carries on as it is", "error", err)
		s.compactAfter = time.Now().Add(compactRetryWait)
		return nil
	}
	if err := s.swapIn(fresh); err != nil {
		return s.fail(fmt.Errorf("compacting %s: %w", s.dir, err))
	}
	return nil
}

func (s *Store) swapIn(fresh string) error {
	if err := s.db.Close(); err != nil {
		return err
	}
	if err := os.Rename(fresh, s.path()); err != nil {
		return err
	}
	if err := s.options.syncFolder(s.dir); err != nil {
		return err
	}
	var err error
	s.db, err = openDatabase(s.path(), s.options.NoSync)
	return err
}

// copyDatabase reads through the checksums, unlike bbolt's own Compact, so that damage is never passed on.
func copyDatabase(dst *bolt.DB, src *bolt.Tx, h head) error {
	for queue, bounds := range h.Queues {
		for ordinal := bounds.First; ordinal < bounds.Next; {
			err := dst.Update(func(tx *bolt.Tx) error {
				for copied := 0; ordinal < bounds.Next && copied < copyBatchBytes; ordinal++ {
					data, err := appendEntry(nil, src, queue, ordinal)
					if err != nil {
						return err
					}
					if err := putEntry(tx, queue, ordinal, data); err != nil {
						return err
					}
					copied += len(data) + checksumSize
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return dst.Update(h.write)
}
