//go:build unix

package store

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

const (
	childFolder = "STORE_TEST_FOLDER"
	childLimit  = "STORE_TEST_LIMIT"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childFolder); dir != "" {
		err := commitForever(dir)
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, ErrDamaged) {
			os.Exit(2)
		}
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// commitForever prints the sequence of each commit that has returned.
func commitForever(dir string) error {
	if os.Getenv(childLimit) != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 256 << 10, Max: 256 << 10}); err != nil {
			return err
		}
	}
	s, err := Open(dir, quick)
	if err != nil {
		return err
	}
	for w := twinAt(s.Checkpoint().Sequence); ; {
		var b *Batch
		w, b = w.next(s)
		if err := s.Commit(b); err != nil {
			return err
		}
		fmt.Println(w.Sequence)
	}
}

// runChild kills the child after so many commits, and checks that the store holds all that it reported and no part of another.
func runChild(t *testing.T, dir string, commits int, env ...string) *os.ProcessState {
	child := exec.Command(os.Args[0])
	child.Env = append(append(os.Environ(), env...), childFolder+"="+dir)
	out, err := child.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, child.Start())
	var reported uint64
	for lines := bufio.NewScanner(out); lines.Scan(); {
		reported, err = strconv.ParseUint(lines.Text(), 10, 64)
		testenv.Check(t, err)
		if commits--; commits == 0 {
			testenv.Check(t, child.Process.Kill())
		}
	}
	if child.Wait() == nil || reported == 0 {
		t.Fatalf("the child ended with %v after commit %d", child.ProcessState, reported)
	}
	s := open(t, dir, quick)
	defer s.Close()
	if stored := s.Checkpoint().Sequence; stored != reported && stored != reported+1 {
		t.Fatalf("commit %d was reported, but the store is at %d", reported, stored)
	}
	mustHold(t, s, twinAt(s.Checkpoint().Sequence))
	return child.ProcessState
}

func TestKillLosesNoCommit(t *testing.T) {
	dir := t.TempDir()
	for round := range testenv.Runs(10, 200) {
		runChild(t, dir, 1+round%13)
	}
}

// The system refuses to let a file grow, as it does on a full disk.
func TestFullDiskLosesNoCommit(t *testing.T) {
	dir := t.TempDir()
	if state := runChild(t, dir, 5000, childLimit+"=1"); state.ExitCode() != 1 {
		t.Fatalf("the child ended with %v, not with an error other than damage", state)
	}
	runChild(t, dir, 10)
}
