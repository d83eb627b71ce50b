package store

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/monitord/monitord/internal/base/testenv"
)

// A specimen is the files of a closed store, by name.
type specimen map[string][]byte

func specimenOf(t testing.TB, dir string) specimen {
	files := specimen{}
	for _, path := range append(runFiles(dir), filepath.Join(dir, databaseName)) {
		content, err := os.ReadFile(path)
		testenv.Check(t, err)
		files[filepath.Base(path)] = content
	}
	return files
}

// with lays the files out in dir with one of them replaced, or left out if content is nil.
func (files specimen) with(t testing.TB, dir, name string, content []byte) string {
	testenv.Check(t, os.RemoveAll(dir))
	testenv.Check(t, os.Mkdir(dir, 0o700))
	changed := maps.Clone(files)
	changed[name] = content
	for name, content := range changed {
		if content != nil {
			testenv.Check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	return dir
}

// noticed uses the store in dir, and fails the test if it gets anything but ErrDamaged or one of the twins.
func noticed(t testing.TB, dir string, twins ...twin) bool {
	t.Helper()
	s, err := Open(dir, quick)
	if err == nil {
		defer s.Close()
		err = useAll(t, s, twins)
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v, want ErrDamaged", err)
	}
	return err != nil
}

func useAll(t testing.TB, s *Store, twins []twin) error {
	t.Helper()
	for range 3 {
		got, err := contentOf(s)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(twins, func(w twin) bool { return reflect.DeepEqual(got, w) }) {
			t.Fatal("damage was read as data")
		}
		next, b := got.next(s)
		if err := s.Commit(b); err != nil {
			return err
		}
		twins = []twin{next}
	}
	return s.Verify()
}

func TestDamageIsNeverTrusted(t *testing.T) {
	s := open(t, t.TempDir(), quick)
	// bbolt takes damage to its newest meta page for a torn write, and opens the commit before.
	before := commit(t, s, newTwin(), 24)
	last := commit(t, s, before, 1)
	testenv.Check(t, s.Close())
	files, dir := specimenOf(t, s.dir), t.TempDir()

	rng, found := rand.New(rand.NewPCG(1, 2)), 0
	rounds, names := testenv.Runs(300, 20_000), slices.Sorted(maps.Keys(files))
	for range rounds {
		name := databaseName
		if rng.IntN(5) == 0 {
			name = names[rng.IntN(len(names))]
		}
		content := bytes.Clone(files[name])
		used := len(bytes.TrimRight(content, "\x00"))
		page := rng.IntN(used) &^ 4095
		switch rng.IntN(6) {
		case 0:
			content = content[:rng.IntN(used)]
		case 1:
			clear(content[page:min(page+4096, used)])
		case 2:
			copy(content[page:min(page+4096, used)], content[rng.IntN(used)&^4095:])
		case 3:
			content[rng.IntN(used)] ^= 1 << rng.IntN(8)
		default: // a page's own structure is in its first bytes
			content[min(page+rng.IntN(64), used-1)] ^= 1 << rng.IntN(8)
		}
		if noticed(t, files.with(t, dir, name, content), before, last) {
			found++
		}
	}
	t.Logf("%d of %d changes were reported, and the rest changed nothing that is read", found, rounds)
	if found < rounds/10 {
		t.Error("the damage hardly ever touched the data")
	}
}

// Unchecked, a length in a page's first element can have bbolt allocate gigabytes at the next commit.
func TestWildLengthInAPageIsFoundAtOpen(t *testing.T) {
	dir := restoreFixture(t, formatVersion)
	files, s := specimenOf(t, dir), open(t, dir, quick)
	var root int
	testenv.Check(t, s.db.View(func(tx *bolt.Tx) error { root = int(tx.Cursor().Bucket().Root()) * 4096; return nil }))
	for _, topByte := range []int{11, 15, 23, 27, 31} { // count, overflow, key offset, key size, value size
		content := bytes.Clone(files[databaseName])
		content[root+topByte] ^= 0x40
		if _, err := Open(files.with(t, t.TempDir(), databaseName, content), quick); !errors.Is(err, ErrDamaged) {
			t.Errorf("byte %d: got %v", topByte, err)
		}
	}
}

func TestMissingOrEmptyFileIsDamage(t *testing.T) {
	dir := restoreFixture(t, formatVersion)
	files := specimenOf(t, dir)
	for name := range files {
		for _, content := range [][]byte{nil, {}} {
			if _, err := Open(files.with(t, dir, name, content), quick); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s as %#v: got %v", name, content, err)
			}
		}
	}
}

func TestDamageIsNotBackedUpAndStopsTheStore(t *testing.T) {
	dir := restoreFixture(t, formatVersion)
	files, name := specimenOf(t, dir), filepath.Base(runFiles(dir)[0])
	files[name][0] ^= 1
	s := open(t, files.with(t, dir, name, files[name]), quick)
	if _, err := s.Backup(io.Discard); !errors.Is(err, ErrDamaged) {
		t.Errorf("the backup gave %v", err)
	}
	if err := s.Commit(new(Batch)); !errors.Is(err, ErrDamaged) {
		t.Errorf("the next commit gave %v", err)
	}
}

// FuzzDecoders overwrites part of a file of the fixture, and also reads the same bytes as ledger records,
// whose decoder a checksum would otherwise shield.
func FuzzDecoders(f *testing.F) {
	files, want := specimenOf(f, restoreFixture(f, formatVersion)), twinAt(fixtureCommits)
	names, dir := slices.Sorted(maps.Keys(files)), f.TempDir()
	for file := range names {
		f.Add(uint8(file), uint32(0), (&record{space: 300, key: []byte("key"), value: []byte("value")}).appendTo(nil))
	}
	for page := range len(files[databaseName]) / 4096 {
		f.Add(uint8(len(names)-1), uint32(4096*page+8), []byte{1, 0, 1, 0})
	}
	f.Fuzz(func(t *testing.T, file uint8, offset uint32, patch []byte) {
		var r, again record
		if r.decode(patch) > 0 {
			if encoded := r.appendTo(nil); again.decode(encoded) != len(encoded) || !reflect.DeepEqual(r, again) {
				t.Errorf("%v came back as %v", r, again)
			}
		}
		name := names[int(file)%len(names)]
		content := bytes.Clone(files[name])
		copy(content[int(offset)%len(content):], patch)
		noticed(t, files.with(t, dir, name, content), want)
	})
}
