package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// noWait is the shortest wait for a file lock; bbolt takes zero to mean for ever.
const noWait = time.Nanosecond

// guard turns bbolt's answers to a damaged page, a panic or a memory fault, into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("%s: %v", databaseName, cause)
		}
	}()
	return use()
}

func openBolt(path string, noSync bool) (*bolt.DB, error) {
	return bolt.Open(path, 0o600, &bolt.Options{
		Timeout: noWait, NoSync: noSync, NoGrowSync: noSync, FreelistType: bolt.FreelistMapType,
	})
}

// openDatabase opens a database that must already be complete.
func openDatabase(path string, noSync bool) (db *bolt.DB, err error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.Size() == 0 {
		return nil, damaged("%s is empty", databaseName)
	}
	err = guard(func() (err error) {
		if err = checkPages(path); err == nil {
			db, err = openBolt(path, noSync)
		}
		return err
	})
	var errno syscall.Errno
	var pathError *fs.PathError
	switch {
	case err == nil, errors.Is(err, ErrDamaged), errors.As(err, &errno), errors.As(err, &pathError):
		return db, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrLocked
	}
	return nil, damaged("%s: %v", databaseName, err)
}

func viewDatabase(db *bolt.DB, read func(*bolt.Tx, head) error) error {
	return guard(func() error {
		return db.View(func(tx *bolt.Tx) error {
			h, err := readHead(tx)
			if err != nil {
				return err
			}
			return read(tx, h)
		})
	})
}

// writeDatabase makes a scratch database in dir, and returns its path once it is filled and closed.
func writeDatabase(dir string, noSync bool, fill func(*bolt.DB) error) (path string, err error) {
	path = scratchPath(dir)
	db, err := openBolt(path, true)
	if err == nil {
		if err = guard(func() error { return fill(db) }); err == nil && !noSync {
			err = db.Sync()
		}
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		os.Remove(path)
		return "", fmt.Errorf("writing %s: %w", path, err)
	}
	return path, nil
}
