// Package store keeps one partition's durable state in a folder: the position in the stream, the
// engine's state, named queues and values, and the ledger of ids, units and windows.
//
// Everything changes through Commit, which is atomic. Every byte read back is checked. After a failed
// commit, or once damage has been seen, the store refuses all work: close it, open it again and
// resume from its checkpoint.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

var (
	// ErrLocked means that the folder is open elsewhere.
	ErrLocked = errors.New("the data folder is in use by another monitord")
	// ErrDamaged means that something read back is not what was written.
	ErrDamaged = errors.New("the store is damaged")
	// ErrNewerFormat means that a later release wrote the store.
	ErrNewerFormat = errors.New("the store was written by a newer monitord")
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("the store is closed")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Checkpoint names the last message that the stored state includes. It is zero in a new store.
type Checkpoint struct {
	Sequence uint64 `json:"sequence"`
}

// Step is a point at which a test can make the store fail.
type Step string

// The steps that Options.Fault is asked about.
const (
	StepWrite   Step = "write"   // a commit fails before it reaches the disk, as on a full one
	StepSync    Step = "sync"    // a commit reaches the disk but is reported as failed
	StepRun     Step = "run"     // writing a ledger file fails; asked from a background goroutine
	StepCompact Step = "compact" // compaction fails before the new file replaces the old
)

// Options are for tests and simulations; the zero value is right for a daemon.
type Options struct {
	// NoSync skips every fsync. Commits then survive a kill, but not a power cut.
	NoSync bool
	// LedgerMemory is how many bytes of ledger writes are gathered into one file. Default: 8 MiB.
	LedgerMemory int
	// Fault makes a step fail with the error that it returns.
	Fault func(Step) error
}

func (o Options) fault(step Step) error {
	if o.Fault == nil {
		return nil
	}
	return o.Fault(step)
}

// Store is an open folder. Its methods are safe for concurrent use, but for Begin and the Ledger,
// which belong to the worker.
type Store struct {
	dir     string
	options Options
	lock    io.Closer
	ledger  *Ledger

	writing      sync.Mutex // held by a commit; taken before swapping
	committed    uint64     // batches from Begin that are on disk
	compactAfter time.Time

	swapping sync.RWMutex // read-held by whoever uses db without holding writing
	db       *bolt.DB

	latest atomic.Pointer[published]
	err    atomic.Pointer[error]
	failed chan struct{}
}

// published is what the last commit made durable.
type published struct {
	head
	replaced chan struct{}
}

// Open opens the store in dir, and creates it where there is none. It does not wait for another user of the folder.
func Open(dir string, options Options) (*Store, error) {
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, options: options, lock: lock, failed: make(chan struct{})}
	if err := s.open(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if _, err := os.Stat(s.path()); errors.Is(err, os.ErrNotExist) {
		if err := s.create(); err != nil {
			return err
		}
	}
	if s.db, err = openDatabase(s.path(), s.options.NoSync); err != nil {
		return err
	}
	err = s.view(func(tx *bolt.Tx, h head) (err error) {
		s.latest.Store(&published{h, make(chan struct{})})
		s.ledger, err = loadLedger(tx, h, runFolder{s.dir, s.options})
		return err
	})
	if err != nil {
		return err
	}
	// The last commit may have been killed before its sync, and nothing may be acted on until it is durable.
	if !s.options.NoSync {
		if err := s.db.Sync(); err != nil {
			return err
		}
	}
	return removeLeftovers(s.dir, s.ledger.runs)
}

// create renames a complete file into place, so that an empty or headless one can only be damage.
func (s *Store) create() error {
	if runs := runFiles(s.dir); len(runs) > 0 {
		return damaged("%s is missing", databaseName)
	}
	fresh, err := writeDatabase(s.dir, s.options.NoSync, func(db *bolt.DB) error {
		return db.Update(head{}.write)
	})
	if err != nil {
		return err
	}
	if err := os.Rename(fresh, s.path()); err != nil {
		return err
	}
	return s.options.syncFolder(s.dir)
}

func (s *Store) path() string { return filepath.Join(s.dir, databaseName) }

// Close releases the folder. What was not committed is dropped. The worker must have stopped.
func (s *Store) Close() error {
	_ = s.fail(ErrClosed)
	s.writing.Lock()
	defer s.writing.Unlock()
	s.swapping.Lock()
	defer s.swapping.Unlock()
	if s.ledger != nil {
		s.ledger.Close()
	}
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.lock.Close())
}

// Err says why the store has stopped working, or is nil.
func (s *Store) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Failed is closed once Err is not nil.
func (s *Store) Failed() <-chan struct{} { return s.failed }

func (s *Store) fail(err error) error {
	if s.err.CompareAndSwap(nil, &err) {
		close(s.failed)
	}
	return err
}

// view runs read in a transaction. Damage that it finds stops the store.
func (s *Store) view(read func(*bolt.Tx, head) error) error {
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	if err := s.Err(); err != nil {
		return err
	}
	return s.failOnDamage(viewDatabase(s.db, read))
}

func (s *Store) failOnDamage(err error) error {
	if errors.Is(err, ErrDamaged) {
		return s.fail(err)
	}
	return err
}

// Ledger returns the store's ledger, which is closed with the store.
func (s *Store) Ledger() *Ledger { return s.ledger }

// Checkpoint returns the last one committed.
func (s *Store) Checkpoint() Checkpoint { return s.latest.Load().Checkpoint }

// LoadState hands load the last snapshot's chunks and then every change since, in order.
// A chunk is valid only during the call.
func (s *Store) LoadState(load func(chunk []byte) error) error {
	bounds := s.latest.Load().bounds(stateQueue)
	var chunk []byte
	for ordinal := bounds.First; ordinal < bounds.Next; ordinal++ {
		err := s.view(func(tx *bolt.Tx, _ head) (err error) {
			chunk, err = appendEntry(chunk[:0], tx, stateQueue, ordinal)
			return err
		})
		if err != nil {
			return err
		}
		if err := load(chunk); err != nil {
			return err
		}
	}
	return nil
}

// changeAllowance keeps a small state from being rewritten at every other commit.
const changeAllowance = 8 << 20

// SnapshotDue reports whether the changes have outgrown the snapshot that they follow.
func (s *Store) SnapshotDue() bool {
	h := s.latest.Load()
	return h.ChangeBytes > h.SnapshotBytes+changeAllowance
}

// Bounds says which entries a queue holds: those from First up to, but not including, Next.
// Ordinals start at 1 and are never reused.
type Bounds struct {
	First uint64 `json:"first"`
	Next  uint64 `json:"next"`
}

// Len is the number of entries held.
func (b Bounds) Len() uint64 { return b.Next - b.First }

// Entry is one element of a queue.
type Entry struct {
	Ordinal uint64
	Data    []byte
}

// Bounds returns a queue's bounds. A queue that was never written to is empty.
func (s *Store) Bounds(queue string) Bounds { return s.latest.Load().bounds(queuePrefix + queue) }

// Queues names, in order, every queue that has ever had an entry.
func (s *Store) Queues() (names []string) {
	for name := range s.latest.Load().Queues {
		if queue, ok := strings.CutPrefix(name, queuePrefix); ok {
			names = append(names, queue)
		}
	}
	slices.Sort(names)
	return names
}

// Read returns up to limit consecutive entries, starting at from or, if that has been trimmed, at the first one held.
func (s *Store) Read(queue string, from uint64, limit int) ([]Entry, error) {
	queue = queuePrefix + queue
	// A transaction can see a commit that is not yet synced.
	durable := s.latest.Load().bounds(queue).Next
	var entries []Entry
	err := s.view(func(tx *bolt.Tx, h head) error {
		for ordinal := max(from, h.bounds(queue).First); ordinal < durable && len(entries) < limit; ordinal++ {
			data, err := appendEntry(nil, tx, queue, ordinal)
			if err != nil {
				return err
			}
			entries = append(entries, Entry{ordinal, data})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Wait returns nil once the entry with that ordinal has been committed.
func (s *Store) Wait(ctx context.Context, queue string, ordinal uint64) error {
	for {
		latest := s.latest.Load()
		if latest.bounds(queuePrefix+queue).Next > max(ordinal, 1) {
			return nil
		}
		select {
		case <-latest.replaced:
		case <-s.failed:
			return s.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Value returns what was last given to Batch.SetValue, or nil.
func (s *Store) Value(name string) (value []byte, err error) {
	err = s.view(func(tx *bolt.Tx, h head) (err error) {
		value, err = lastEntry(tx, h, valuePrefix+name)
		return err
	})
	return value, err
}

// Size returns the bytes that the store's files take.
func (s *Store) Size() (bytes int64) {
	for _, path := range append(runFiles(s.dir), s.path()) {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}
