package eprocess_test

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

// trial names a file's columns. other holds the duration or the covariate.
type trial struct{ file, arm, treatment, value, other string }

func (c trial) read(t *testing.T) (rows []Observation) {
	file, err := os.Open(testenv.Data(t, c.file))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		cell := func(name string) string { return record[slices.Index(records[0], name)] }
		value, err := strconv.ParseFloat(cell(c.value), 64)
		other, otherErr := strconv.ParseFloat(cell(c.other), 64)
		if err == nil && otherErr == nil { // two patients of the stroke trial have no duration
			rows = append(rows, Observation{Arm: Arm(flag(cell(c.arm) == c.treatment)), Value: value, Duration: other, Covariate: other})
		}
	}
	return rows
}

func wantWithin3Percent(t *testing.T, what string, got, want float64) {
	t.Helper()
	if t.Logf("%s: %.4g, published %v", what, got, want); !(math.Abs(got/want-1) <= 0.03) {
		t.Errorf("%s is off by more than 3%%", what)
	}
}

func TestHazardRatiosOfRealTrials(t *testing.T) {
	for c, want := range map[trial]float64{
		{"cgd_trial.csv", "arm", "interferon", "infected", "days"}: 0.335,
		{"actg175_trial.csv", "treat", "1", "cens", "days"}:        0.535,
		{"stroke_trial.csv", "aspirin", "Y", "died", "days"}:       0.958,
	} {
		p := feed(t, ratio(Design{Model: Logrank{Durations: true}}), c.read(t)...)
		wantWithin3Percent(t, c.file, p.Summary().Estimate, want)
		if p.Reaches(1, Both, 3) != (want < 0.9) {
			t.Errorf("%s: ln S is %v", c.file, p.LogE(1))
		}
	}
}

func TestACovariateNarrowsARealInterval(t *testing.T) {
	rows := trial{"actg175_trial.csv", "treat", "1", "cd420", "cd40"}.read(t)
	var widths [2]float64
	for i, want := range [][2]float64{{46.81, 6.76}, {49.38, 5.78}} {
		p := feed(t, difference(Design{Model: Mean{Covariate: i == 1}, Arms: Difference{Allocation: 0.75}}), rows...)
		wantWithin3Percent(t, "the difference", p.Summary().Estimate, want[0])
		lo, hi := Interval(p, Both, 0.05)
		t.Logf("standard error %.3g, published %v; interval [%.4g, %.4g]", p.Summary().StdErr, want[1], lo, hi)
		widths[i] = hi - lo
	}
	if widths[1] > 0.9*widths[0] {
		t.Errorf("the interval narrows only from %v to %v", widths[0], widths[1])
	}
}
