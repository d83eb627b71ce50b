package eprocess_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	. "github.com/monitord/monitord/eprocess"
)

const storedStates = "testdata/states-1.txt.gz"

// TestStoredStatesStillOpen holds states of the first format to the evidence and estimates that they
// gave, which also pins the collections: a changed one would void the promise to a running monitor.
// A line has a case's name, its state after 301 rows, two log e-values and the estimate. Never rewrite a
// line; MONITORD_PIN=1 adds those of new cases.
func TestStoredStatesStillOpen(t *testing.T) {
	stored := readStoredStates(t)
	var added bytes.Buffer
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		answers := func(p Process) [3]float64 {
			return [3]float64{p.LogE(c.design.Null), p.Evidence(1.1*c.truth+0.01, Below), p.Summary().Estimate}
		}
		line, ok := stored[c.name]
		if !ok && os.Getenv("MONITORD_PIN") != "" {
			p := c.fed(m, 0, 301)
			fmt.Fprintf(&added, "%s\t%x %s\n", c.name, state(t, p), strings.Trim(fmt.Sprint(answers(p)), "[]"))
			return
		}
		var b []byte
		var want [3]float64
		if _, err := fmt.Sscanf(line, "%x %g %g %g", &b, &want[0], &want[1], &want[2]); err != nil {
			t.Fatalf("no stored state: %v", err)
		}
		p := m.NewProcess()
		if err := p.UnmarshalBinary(b); err != nil {
			t.Fatal(err)
		}
		for i, got := range answers(p) {
			if allowed := i < 2 && hasAllowance(c.design) && got < want[i] && got > want[i]*0.8; !allowed &&
				!(math.Abs(got-want[i]) <= 1e-6*(1+math.Abs(got))) {
				t.Errorf("answer %d is %v, and was %v", i, got, want[i])
			}
		}
	})
	if added.Len() > 0 {
		appendStoredStates(t, added.Bytes())
	}
}

// TestStoredStatesGoOn feeds a stored state the rest of its stream. It must end near a process that has seen it all.
func TestStoredStatesGoOn(t *testing.T) {
	stored := readStoredStates(t)
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		var b []byte
		p, rows := m.NewProcess(), c.rows(0, 3000)
		if _, err := fmt.Sscanf(stored[c.name], "%x", &b); err != nil || p.UnmarshalBinary(b) != nil {
			t.Fatal("no stored state")
		}
		for _, o := range rows[301:] {
			p.Observe(o)
		}
		fresh := c.fed(m, 0, len(rows))
		got, want := p.Summary(), fresh.Summary()
		if got.N != want.N || got.Arms[Control].N != want.Arms[Control].N || math.Abs(got.Estimate-want.Estimate) > want.StdErr+1e-9 {
			t.Errorf("it has %+v, not %+v", got, want)
		}
		far := want.Estimate + 5*want.StdErr
		if got, want := p.LogE(far), fresh.LogE(far); math.Abs(got-want) > 1+math.Abs(want)/2 {
			t.Errorf("its ln S is %v, not %v", got, want)
		}
	})
}

// hasAllowance is true of the designs whose evidence is lowered by a spread or a skew that a stored state shows.
func hasAllowance(d Design) bool {
	switch d.Model.(type) {
	case Gaussian, T, Poisson, Exponential:
		return d.Collection == nil
	}
	return false
}

func readStoredStates(t *testing.T) map[string]string {
	packed, err := os.ReadFile(storedStates)
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	stored := map[string]string{}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		name, rest, _ := strings.Cut(lines.Text(), "\t")
		stored[name] = rest
	}
	return stored
}

func appendStoredStates(t *testing.T, lines []byte) {
	file, err := os.OpenFile(storedStates, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	packer := gzip.NewWriter(file)
	_, err = packer.Write(lines)
	if err = errors.Join(err, packer.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}
