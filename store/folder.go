package store

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"
)

const (
	databaseName  = "store.db"
	lockName      = "store.lock"
	discardedName = "discarded"
	runSuffix     = ".run"
	scratchSuffix = ".scratch"
)

// Lock claims a folder, which it creates if need be, or fails at once with ErrLocked.
// The claim ends with Close or with the process.
func Lock(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The lock has a file of its own, because compaction and Restore replace the database.
	lock := flock.New(filepath.Join(dir, lockName))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return lock, nil
}

func scratchPath(dir string) string { return filepath.Join(dir, rand.Text()+scratchSuffix) }

func runFiles(dir string) []string { return filesEndingIn(dir, runSuffix) }

func filesEndingIn(dir, suffix string) (paths []string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if filepath.Ext(file.Name()) == suffix {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// removeLeftovers removes the files of work that was cut short or superseded.
func removeLeftovers(dir string, live []*run) error {
	for _, path := range append(runFiles(dir), filesEndingIn(dir, scratchSuffix)...) {
		if !slices.ContainsFunc(live, func(r *run) bool { return r.file.Name() == path }) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// syncFolder makes the names in a folder durable. Windows has no such call.
func (o Options) syncFolder(dir string) error {
	if o.NoSync || runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// Discard moves the closed store in dir to the subfolder "discarded", in place of any that lies there,
// so that the next Open starts empty.
func Discard(dir string) error {
	lock, err := Lock(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	paths := runFiles(dir)
	if _, err := os.Stat(filepath.Join(dir, databaseName)); err == nil {
		paths = append(paths, filepath.Join(dir, databaseName))
	}
	if len(paths) == 0 {
		return nil
	}
	aside := filepath.Join(dir, discardedName)
	if err := os.RemoveAll(aside); err != nil {
		return err
	}
	if err := os.Mkdir(aside, 0o700); err != nil {
		return err
	}
	return moveInto(aside, paths)
}

func moveInto(dir string, paths []string) error {
	for _, path := range paths {
		if err := os.Rename(path, filepath.Join(dir, filepath.Base(path))); err != nil {
			return err
		}
	}
	return Options{}.syncFolder(dir)
}
