package store

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestStoreMatchesItsTwinAcrossReopening(t *testing.T) {
	dir, w := t.TempDir(), newTwin()
	for round := range testenv.Runs(30, 1000) {
		s := open(t, dir, quick)
		mustHold(t, s, w)
		w = commit(t, s, w, round%20)
		mustHold(t, s, w)
		if round%2 == 0 {
			w.next(s) // begun but never committed
		}
		testenv.Check(t, s.Close())
	}
}

func TestWorkerRunsAheadOfItsCommits(t *testing.T) {
	dir, w := t.TempDir(), newTwin()
	s := open(t, dir, quick)
	batches, failure := make(chan *Batch, 8), make(chan error)
	go func() {
		var err error
		for b := range batches {
			err = errors.Join(err, s.Commit(b))
		}
		failure <- err
	}()
	for range 200 {
		var b *Batch
		w, b = w.next(s)
		batches <- b
	}
	close(batches)
	testenv.Check(t, <-failure)
	testenv.Check(t, s.Close())
	mustHold(t, open(t, dir, quick), w)
}

func TestBatchOutOfOrderIsRefused(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	s.Begin(Checkpoint{Sequence: 1})
	if err := s.Commit(s.Begin(Checkpoint{Sequence: 2})); err == nil || s.Checkpoint().Sequence != 0 {
		t.Fatalf("a batch overtook another: error %v, checkpoint %v", err, s.Checkpoint())
	}
}

func TestSecondUserOfAFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{})
	w := commit(t, s, newTwin(), 3)
	_, openErr := Open(dir, Options{})
	_, restoreErr := Restore(dir, strings.NewReader(""))
	for _, err := range []error{openErr, restoreErr, Discard(dir)} {
		if !errors.Is(err, ErrLocked) {
			t.Errorf("got %v, want ErrLocked", err)
		}
	}
	testenv.Check(t, s.Close())
	if err := s.Commit(new(Batch)); !errors.Is(err, ErrClosed) {
		t.Errorf("a commit after Close gave %v", err)
	}
	mustHold(t, open(t, dir, Options{}), w)
}

func TestFailedStepLeavesAllOfABatchOrNone(t *testing.T) {
	for step, holdsBatch := range map[Step]bool{StepWrite: false, StepSync: true, StepRun: false} {
		t.Run(string(step), func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, dir, quick)
			w := commit(t, s, newTwin(), 20)
			testenv.Check(t, s.Close())

			s = open(t, dir, failingAt(step))
			var err error
			for err == nil && w.Sequence < 100 {
				next, b := w.next(s)
				if err = s.Commit(b); err == nil || holdsBatch {
					w = next
				}
			}
			if !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrDamaged) {
				t.Fatalf("the commit gave %v", err)
			}
			<-s.Failed()
			if _, err := s.Value("a"); err == nil || s.Commit(new(Batch)) == nil {
				t.Error("the store went on after a failed commit")
			}
			testenv.Check(t, s.Close())

			s = open(t, dir, quick)
			mustHold(t, s, w)
			mustHold(t, s, commit(t, s, w, 10))
		})
	}
}

func failingAt(step Step) Options {
	options := quick
	options.Fault = func(at Step) error {
		if at == step {
			return syscall.ENOSPC
		}
		return nil
	}
	return options
}

// bloat leaves the database mostly free pages.
func bloat(t *testing.T, s *Store) {
	var add, remove, later Batch
	add.Append("big", make([]byte, 3*sparseAllowance/2))
	remove.Trim("big", 2)
	for _, b := range []*Batch{&add, &remove, &later} {
		testenv.Check(t, s.Commit(b))
	}
}

func TestCompactionGivesSpaceBack(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, quick)
	w := commit(t, s, newTwin(), 30)
	bloat(t, s)
	if size := s.Size(); size > 2<<20 {
		t.Errorf("the store still takes %d bytes", size)
	}
	w = commit(t, s, w, 5)
	testenv.Check(t, s.Close())
	mustHold(t, open(t, dir, quick), w)
}

func TestFailedCompactionCostsNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, failingAt(StepCompact))
	w := commit(t, s, newTwin(), 30)
	bloat(t, s)
	if s.Size() < sparseAllowance {
		t.Fatal("the compaction did not fail")
	}
	mustHold(t, s, commit(t, s, w, 5))
	if left := filesEndingIn(dir, scratchSuffix); len(left) > 0 {
		t.Errorf("left behind %v", left)
	}
}

func TestSnapshotIsDueOnceChangesOutgrowIt(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	for _, step := range []struct {
		write func(*Batch, ...[]byte)
		size  int
		due   bool
	}{
		{(*Batch).ReplaceState, 100, false},
		{(*Batch).AppendState, changeAllowance + 100, false},
		{(*Batch).AppendState, 1, true},
		{(*Batch).ReplaceState, 1, false},
	} {
		var b Batch
		step.write(&b, make([]byte, step.size))
		if testenv.Check(t, s.Commit(&b)); s.SnapshotDue() != step.due {
			t.Errorf("after %d bytes, due is %v", step.size, !step.due)
		}
	}
}

func TestWaitEndsWithItsEntryOrTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir(), quick)
		results := make(chan error, 2)
		for _, ordinal := range []uint64{2, 3} {
			go func() { results <- s.Wait(context.Background(), "a", ordinal) }()
		}
		for woken := range 2 {
			var b Batch
			b.Append("a", nil)
			testenv.Check(t, s.Commit(&b))
			if synctest.Wait(); len(results) != woken {
				t.Fatalf("%d waits ended after %d entries", len(results), woken+1)
			}
		}
		testenv.Check(t, <-results)
		s.Close()
		if err := <-results; !errors.Is(err, ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	})
}

// interrupting runs a function before each write.
type interrupting struct {
	bytes.Buffer
	before func()
}

func (w *interrupting) Write(data []byte) (int, error) {
	w.before()
	return w.Buffer.Write(data)
}

func TestBackupHoldsOneCommitWhileOthersGoOn(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	backedUp := commit(t, s, newTwin(), 40)
	w := backedUp
	backup := &interrupting{before: func() { w = commit(t, s, w, 10) }}
	checkpoint, err := s.Backup(backup)
	if testenv.Check(t, err); checkpoint.Sequence != backedUp.Sequence {
		t.Fatalf("the backup is of %v", checkpoint)
	}
	mustHold(t, s, w)
	testenv.Check(t, s.Close())

	if checkpoint, err = Restore(s.dir, backup); err != nil || checkpoint.Sequence != backedUp.Sequence {
		t.Fatalf("restored %v, %v", checkpoint, err)
	}
	s = open(t, s.dir, quick)
	mustHold(t, s, backedUp)
	mustHold(t, s, commit(t, s, backedUp, 10))
}

func TestBadBackupLeavesTheStoreAlone(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	w := commit(t, s, newTwin(), 20)
	var backup bytes.Buffer
	_, err := s.Backup(&backup)
	testenv.Check(t, err)
	w = commit(t, s, w, 5)
	testenv.Check(t, s.Close())

	good := backup.Bytes()
	for name, bad := range map[string][]byte{
		"empty":        nil,
		"not a backup": bytes.Repeat([]byte("monitors:\n"), 100),
		"cut short":    good[:len(good)-2048],
		"changed":      bytes.ReplaceAll(good, []byte(`"sequence":20`), []byte(`"sequence":21`)),
	} {
		if _, err := Restore(s.dir, bytes.NewReader(bad)); err == nil {
			t.Errorf("%s: it was restored", name)
		}
	}
	mustHold(t, open(t, s.dir, quick), w)
}

func TestDiscardSetsTheStoreAside(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	w := commit(t, s, newTwin(), 20)
	testenv.Check(t, s.Close())
	testenv.Check(t, Discard(s.dir))
	testenv.Check(t, Discard(s.dir)) // with nothing to discard, what lies aside is kept
	mustHold(t, open(t, s.dir, quick), newTwin())
	mustHold(t, open(t, filepath.Join(s.dir, discardedName), quick), w)
}

func TestOpenRemovesOnlyItsOwnLeftovers(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	testenv.Check(t, s.Close())
	for _, name := range []string{"x" + runSuffix, "x" + scratchSuffix, "notes.txt"} {
		testenv.Check(t, os.WriteFile(filepath.Join(s.dir, name), nil, 0o600))
	}
	open(t, s.dir, quick)
	if left, _ := filepath.Glob(filepath.Join(s.dir, "[xn]*")); len(left) != 1 || filepath.Base(left[0]) != "notes.txt" {
		t.Errorf("left %v", left)
	}
}
