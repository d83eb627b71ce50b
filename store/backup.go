package store

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// Verify reads everything that has been committed, and checks it. Commits go on meanwhile.
func (s *Store) Verify() error {
	runs, err := s.pin(func(tx *bolt.Tx, h head) (err error) {
		var data []byte
		for queue, bounds := range h.Queues {
			for ordinal := bounds.First; ordinal < bounds.Next; ordinal++ {
				if data, err = appendEntry(data[:0], tx, queue, ordinal); err != nil {
					return err
				}
			}
		}
		return nil
	})
	closeRuns(runs)
	return err
}

// pin calls read on the last commit, and returns that commit's ledger files, open and checked.
func (s *Store) pin(read func(*bolt.Tx, head) error) (runs []*run, err error) {
	// A later commit may remove the files, so none starts until they are open.
	s.writing.Lock()
	resume := sync.OnceFunc(s.writing.Unlock)
	defer resume()
	err = s.view(func(tx *bolt.Tx, h head) error {
		m, err := readManifest(tx, h)
		if err != nil {
			return err
		}
		if runs, err = openRuns(s.dir, m.Runs); err != nil {
			return err
		}
		resume()
		return read(tx, h)
	})
	for _, r := range runs {
		if err == nil {
			err = s.failOnDamage(r.verify())
		}
	}
	return runs, err
}

// Backup writes a checked copy of the last commit to w, as a tar archive, and returns its checkpoint.
// Commits go on meanwhile, however slow w is.
func (s *Store) Backup(w io.Writer) (checkpoint Checkpoint, err error) {
	var copied string
	runs, err := s.pin(func(tx *bolt.Tx, h head) (err error) {
		checkpoint = h.Checkpoint
		copied, err = writeDatabase(s.dir, true, func(db *bolt.DB) error { return copyDatabase(db, tx, h) })
		return err
	})
	defer closeRuns(runs)
	defer os.Remove(copied)
	if err != nil {
		return checkpoint, err
	}
	database, err := os.Open(copied)
	if err != nil {
		return checkpoint, err
	}
	defer database.Close()

	archive := tar.NewWriter(w)
	if err := archiveFile(archive, databaseName, database); err != nil {
		return checkpoint, err
	}
	for _, r := range runs {
		if err := archiveFile(archive, r.fileName(), r.file); err != nil {
			return checkpoint, err
		}
	}
	return checkpoint, archive.Close()
}

func archiveFile(archive *tar.Writer, name string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, io.NewSectionReader(file, 0, info.Size()))
	return err
}

// Restore replaces the closed store in dir, if there is one, by a backup, and returns the backup's checkpoint.
// The old store stays as it is unless the whole backup is sound.
func Restore(dir string, backup io.Reader) (Checkpoint, error) {
	lock, err := Lock(dir)
	if err != nil {
		return Checkpoint{}, err
	}
	defer lock.Close()
	staging := scratchPath(dir)
	defer os.RemoveAll(staging)
	checkpoint, err := stage(staging, backup)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("the backup cannot be restored: %w", err)
	}
	// Ledger files have unique names, so the switch happens when the database moves.
	if err := moveInto(dir, runFiles(staging)); err != nil {
		return Checkpoint{}, err
	}
	return checkpoint, moveInto(dir, []string{filepath.Join(staging, databaseName)})
}

func stage(dir string, backup io.Reader) (Checkpoint, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return Checkpoint{}, err
	}
	for archive := tar.NewReader(backup); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Checkpoint{}, fmt.Errorf("it is cut short, or not a monitord backup: %w", err)
		}
		if name := header.Name; name != databaseName && (filepath.Ext(name) != runSuffix || filepath.Base(name) != name) {
			return Checkpoint{}, fmt.Errorf("it holds %q, which is no part of a store", name)
		}
		if err := writeFile(filepath.Join(dir, header.Name), archive); err != nil {
			return Checkpoint{}, err
		}
	}
	if _, err := os.Stat(filepath.Join(dir, databaseName)); err != nil {
		return Checkpoint{}, fmt.Errorf("it holds no %s", databaseName)
	}
	s, err := Open(dir, Options{})
	if err != nil {
		return Checkpoint{}, err
	}
	return s.Checkpoint(), errors.Join(s.Verify(), s.Close())
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
