package engine_test

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"flag"
	"math"
	"os"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

var writeFixture = flag.Bool("write-fixture", false, "write testdata/state-1.gob.gz, which must never change once released")

// storedRun is what a store held half way through a stream, and the rest of that stream.
type storedRun struct {
	Chunks [][]byte
	Ledger intake.MemoryLedger
	Now    time.Time
	Rest   []string
	// Want is what each hypothesis came to at the end.
	Want []ending
}

type ending struct {
	Name     string
	N        int64
	Estimate float64
}

func (r *rig) feed(lines []string) {
	for _, line := range lines {
		r.wait(250 * time.Millisecond)
		r.send("%s", line)
	}
}

func (r *rig) endings() (list []ending) {
	for _, s := range r.allStates() {
		e := ending{Name: s.Monitor + " " + s.Key.String(), N: s.N}
		if s.Estimate != nil {
			e.Estimate = *s.Estimate
		}
		list = append(list, e)
	}
	return list
}

func newFixture(t *testing.T) []byte {
	const rows = 1200
	lines, random := make([]string, rows), seeded(1)
	for i := range lines {
		lines[i] = busyRow(random, i, rows)
	}
	// The rest repeats some ids and units, which only the stored ledger can recognise.
	run := storedRun{Ledger: intake.MemoryLedger{}, Rest: lines[rows/2-50:]}
	stored, unbroken := rigOf(t, engine.Options{Ledger: run.Ledger}, everyFeature(t)), rigOf(t, engine.Options{}, everyFeature(t))
	stored.feed(lines[:rows/2])
	unbroken.feed(lines[:rows/2])
	unbroken.feed(run.Rest)
	run.Chunks, run.Now, run.Want = stored.Snapshot(), stored.now, unbroken.endings()
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	testenv.Check(t, gob.NewEncoder(zipped).Encode(run))
	testenv.Check(t, zipped.Close())
	return file.Bytes()
}

func TestStateOfFormat1CarriesOn(t *testing.T) {
	const path = "testdata/state-1.gob.gz"
	if *writeFixture {
		testenv.Check(t, os.WriteFile(path, newFixture(t), 0o644))
	}
	file, err := os.ReadFile(path)
	testenv.Check(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	testenv.Check(t, err)
	var run storedRun
	testenv.Check(t, gob.NewDecoder(unzipped).Decode(&run))
	e, err := restoreFrom(engine.Options{Ledger: run.Ledger}, run.Chunks)
	testenv.Check(t, err)

	r := &rig{Engine: e, t: t, now: run.Now, renderer: result.NewRenderer()}
	r.feed(run.Rest)
	got := r.endings()
	if len(got) != len(run.Want) || r.status().Duplicates == 0 {
		t.Fatalf("%d hypotheses, want %d; %+v", len(got), len(run.Want), r.status().Counts)
	}
	for i, want := range run.Want {
		if got[i].Name != want.Name || got[i].N != want.N || math.Abs(got[i].Estimate-want.Estimate) > 1e-9 {
			t.Errorf("got %+v, want %+v", got[i], want)
		}
	}
}
