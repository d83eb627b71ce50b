package store

import (
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/monitord/monitord/internal/base/testenv"
)

var addFixture = flag.Bool("add-fixture", false, "write the fixture of a new format version")

// A fixture is a backup of a twin's first commits. Neither it nor those commits may ever change.
const fixtureCommits = 25

func fixturePath(version int) string { return fmt.Sprintf("testdata/format-%d.tar.gz", version) }

func restoreFixture(t testing.TB, version int) (dir string) {
	file, err := os.Open(fixturePath(version))
	testenv.Check(t, err)
	defer file.Close()
	backup, err := gzip.NewReader(file)
	testenv.Check(t, err)
	dir = t.TempDir()
	_, err = Restore(dir, backup)
	testenv.Check(t, err)
	return dir
}

func writeFixture(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	commit(t, s, newTwin(), fixtureCommits)
	file, err := os.OpenFile(fixturePath(formatVersion), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	testenv.Check(t, err)
	backup := gzip.NewWriter(file)
	_, err = s.Backup(backup)
	testenv.Check(t, errors.Join(err, backup.Close(), file.Close()))
}

func TestEveryFormatOpens(t *testing.T) {
	if *addFixture {
		writeFixture(t)
	}
	for version := 1; version <= formatVersion; version++ {
		s := open(t, restoreFixture(t, version), quick)
		if len(s.ledger.runs) == 0 || s.ledger.active.keys == 0 {
			t.Errorf("the fixture of format %d lacks a ledger file or a ledger log", version)
		}
		w := twinAt(fixtureCommits)
		mustHold(t, s, w)
		mustHold(t, s, commit(t, s, w, 20))
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	s := open(t, restoreFixture(t, formatVersion), quick)
	testenv.Check(t, s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(
			putEntry(tx, headBucket, versionOrdinal, fmt.Append(nil, formatVersion+1)),
			putEntry(tx, headBucket, headOrdinal, []byte("a layout yet to come")),
		)
	}))
	testenv.Check(t, s.Close())
	before := specimenOf(t, s.dir)
	if _, err := Open(s.dir, Options{}); !errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want ErrNewerFormat", err)
	}
	if !reflect.DeepEqual(before, specimenOf(t, s.dir)) {
		t.Error("the files were changed")
	}
}
