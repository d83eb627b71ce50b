package upload

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

const twoRates = "arms: {control: a, treatment: b}, model: {type: bernoulli}"

func needsOf(keys string) Needs {
	m := testenv.Must(config.ParseMonitor([]byte("{name: m, " + keys + "}")))
	return NeedsOf([]catalog.Definition{{Config: m}}, "m")
}

func read(t *testing.T, options Options, header string, rows []string) (*File, error) {
	file := testenv.Must(table.Open(strings.NewReader(header+"\n"+strings.Join(rows, "\n")), table.Options{}))
	testenv.Check(t, file.SelectAll())
	f, err := Read(t.Context(), file, options)
	if err == nil {
		t.Cleanup(f.Close)
	}
	return f, err
}

// receiver stands for a daemon with one monitor. It counts the rows of each part whose key is new.
type receiver struct {
	history History
	keys    map[string]bool
	lines   []int
}

// take takes at most so many parts, and returns how many rows it counted.
func (r *receiver) take(f *File, parts int) int {
	before, decoder := len(r.lines), row.NewDecoder(nil)
	if r.keys == nil {
		r.keys = map[string]bool{}
	}
	for part := range f.Parts() {
		if parts--; parts < 0 {
			break
		}
		if part.Sent != nil {
			r.history = r.history.With(*part.Sent)
		}
		decoder.Reset(part.Body)
		for next, ok := decoder.Next(); ok && !r.keys[part.Key]; next, ok = decoder.Next() {
			r.lines = append(r.lines, next.Line)
		}
		r.keys[part.Key] = true
	}
	return len(r.lines) - before
}

const allParts = 1 << 30

func coinFlips(seed uint64, n int) (rows []string) {
	r := rand.New(rand.NewPCG(seed, 1))
	for range n {
		rows = append(rows, fmt.Sprintf("%c,%d", 'a'+r.IntN(2), r.IntN(2)))
	}
	return rows
}

// An upload that got other keys in a later version would count twice.
func TestKeysNeverChange(t *testing.T) {
	id := func(name, header string, rows ...string) string {
		return testenv.Must(read(t, Options{Name: name}, header, rows)).Sent.ID
	}
	const want = "send-f4285d525973f0f759a364b2bd547bfe"
	if got := id("a.csv", "arm,value", "a,1.5"); got != want {
		t.Errorf("got %s", got)
	}
	if id("a.csv", "arm;value", "a;1,5") != want || id("b.csv", "arm,value", "a,1.5") == want ||
		id("a.csv", "arm,value", "a,1.5", "a,1") == want {
		t.Error("keys must follow the name and the rows, and not how they were saved")
	}
}

func TestOnlyNewRowsCount(t *testing.T) {
	all, other, same := coinFlips(1, 400), coinFlips(2, 100), slices.Repeat([]string{"a,0"}, 300)
	const refused = -1
	type sending struct {
		options Options
		rows    []string
		counted int
	}
	a, b := Options{Name: "a.csv"}, Options{Name: "b.csv"}
	for name, steps := range map[string][]sending{
		"again":            {{a, all, 400}, {a, all, 0}},
		"grown":            {{a, all[:3], 3}, {a, all[:200], 197}, {a, all, 200}, {a, all[:200], 0}, {a, all, 0}},
		"grown at the top": {{a, all[300:], 100}, {a, all[100:], 200}, {a, all, 100}},
		"a name each week": {{a, all[:100], 100}, {b, all[:200], 100}, {Options{Name: "c.csv"}, all[:200], 0}},
		"grown, renamed":   {{a, all[:100], 100}, {Options{Name: "new", Renamed: true}, all, 300}},
		"equal, renamed":   {{a, all[:100], 100}, {a, all, 300}, {Options{Name: "new", Renamed: true}, all, 400}},
		"overwritten":      {{a, all, 400}, {a, other, 100}},
		"alike by chance":  {{a, same[:100], 100}, {b, same, 300}},
		"small batches":    {{a, all[:1], 1}, {a, []string{"c,1"}, 1}, {a, all[:2], 2}, {Options{Name: "-"}, all[:1], 1}, {Options{Name: "-"}, all[:2], 2}},
		"said to be new":   {{a, same[:100], 100}, {Options{Name: "a.csv", Confirm: true}, same, 300}},
		"a row put in": {
			{a, all[:200], 200}, {a, slices.Concat(all[:100], other[:1], all[100:]), refused},
			{Options{Confirm: true}, slices.Concat(all[:100], other[:1], all[100:]), 401},
		},
		"a moving window": {{a, all[:200], 200}, {b, all[100:], refused}},
	} {
		var daemon receiver
		for i, step := range steps {
			step.options.Needs, step.options.Earlier = needsOf(twoRates), daemon.history
			got := refused
			if f, err := read(t, step.options, "arm,value", step.rows); err == nil {
				got = daemon.take(f, allParts)
			} else if _, overlaps := errors.AsType[*OverlapError](err); !overlaps {
				t.Fatal(err)
			}
			if got != step.counted {
				t.Errorf("%s, file %d: counted %d rows, want %d", name, i+1, got, step.counted)
			}
		}
	}
}

func TestGrownFileCompletesAnInterruptedOneAndFillsANewRun(t *testing.T) {
	rows, options := coinFlips(3, 60_000), Options{Needs: needsOf(twoRates), Name: "a.csv"}
	var daemon receiver
	if n := daemon.take(testenv.Must(read(t, options, "arm,value", rows[:40_000])), 2); n == 0 || n == 40_000 {
		t.Fatalf("the first file was to be cut off, but %d rows counted", n)
	}
	options.Earlier = daemon.history
	grown := testenv.Must(read(t, options, "arm,value", rows))
	daemon.take(grown, allParts)
	var restarted receiver
	restarted.take(grown, allParts)
	for _, lines := range [][]int{daemon.lines, restarted.lines} {
		if len(lines) != len(rows) || len(slices.Compact(slices.Clone(lines))) != len(rows) || !slices.IsSorted(lines) {
			t.Errorf("counted %d rows", len(lines))
		}
	}
}

func TestRowsGoInOrderOfTime(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 1))
	var rows []string
	var want []int
	days := map[int]int{}
	for line := 2; line < 30_000; line++ {
		days[line] = r.IntN(28) + 1
		rows = append(rows, fmt.Sprintf("2026-02-%02d,a,1", days[line]))
		if days[line] <= 20 {
			want = append(want, line)
		}
	}
	slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(days[a], days[b]) })
	options := Options{Needs: needsOf("fields: {time: day}, " + twoRates), AsOf: testenv.Must(ParseAsOf("2026-02-20"))}
	var daemon receiver
	if daemon.take(testenv.Must(read(t, options, "day,arm,value", rows)), allParts); !slices.Equal(daemon.lines, want) {
		t.Errorf("got %d rows, from lines %v; want %d, from %v", len(daemon.lines), daemon.lines[:5], len(want), want[:5])
	}
}

func TestSortLargerThanMemory(t *testing.T) {
	const n = 3000
	var rows []string
	for i := range n {
		rows = append(rows, fmt.Sprint(1_800_000_000-i, ",1,", strings.Repeat("x", 16_000)))
	}
	f := testenv.Must(read(t, Options{Needs: needsOf("fields: {time: at}, model: {type: t}")}, "at,value,note", rows))
	unsorted, line := f.spool.size, n+1
	for r := range f.NewRows() {
		if r.Line != line || r.At != time.Unix(int64(1_800_000_000-line+2), 0).UnixNano() {
			t.Fatalf("got line %d, want %d", r.Line, line)
		}
		line--
	}
	if line != 1 || f.Err() != nil || f.spool.size == unsorted {
		t.Errorf("stopped at line %d with %v, and shelved %d bytes", line, f.Err(), f.spool.size-unsorted)
	}
}

func TestSortedFilesAreOneLook(t *testing.T) {
	sortedBy := func(rows []string, column int) []string {
		return slices.SortedStableFunc(slices.Values(rows), func(a, b string) int { return cmp.Compare(a[2*column], b[2*column]) })
	}
	var sites, periods, keyed, breaks []string
	for site := range uint64(6) {
		sites = append(sites, sortedBy(coinFlips(site, 60), 0)...)
		for _, r := range sortedBy(coinFlips(site, 30), 1) {
			keyed = append(keyed, fmt.Sprint(r, ",", site))
		}
	}
	for i := range 640 {
		periods = append(periods, fmt.Sprintf("%c,%d,100", 'a'+i/16%2, i%7))
		breaks = append(breaks, fmt.Sprintf("%c,%d", 'a'+i%2, min(i/320, i%10)))
	}
	counts := "fields: {count: n}, " + twoRates
	for name, c := range map[string]struct {
		keys, header string
		rows         []string
		want         bool
	}{
		"by arm":                   {twoRates, "arm,value", sortedBy(coinFlips(1, 30), 0), true},
		"by outcome":               {twoRates, "arm,value", sortedBy(coinFlips(1, 30), 1), true},
		"by site and arm":          {twoRates, "arm,value", sites, true},
		"by key and outcome":       {"by: site, " + twoRates, "arm,value,site", keyed, true},
		"counts by arm":            {counts, "arm,value,n", sortedBy(periods, 0), true},
		"counts by day and arm":    {counts, "arm,value,n", periods, false},
		"a rate that leaps":        {twoRates, "arm,value", breaks, false},
		"one event, at the end":    {twoRates, "arm,value", append(slices.Repeat([]string{"a,0", "b,0"}, 500), "a,1"), false},
		"a series that only rises": {"model: {type: rank}, detect: {}", "arm,value", sortedBy(coinFlips(1, 300), 1), false},
	} {
		if got := testenv.Must(read(t, Options{Needs: needsOf(c.keys)}, c.header, c.rows)).OneLook; got != c.want {
			t.Errorf("%s: one look is %v", name, got)
		}
	}
}

func TestRandomOrderIsRarelyTakenForSorted(t *testing.T) {
	needs, r := needsOf(twoRates), rand.New(rand.NewPCG(5, 1))
	const files = 20_000
	flagged := 0
	for range files {
		order, share, rate := NewOrder(needs, []string{"arm", "value"}), 0.05+0.45*r.Float64(), r.Float64()
		for range 10 + r.IntN(90) {
			arm, value := []byte{'a' + byte(r.Float64()+share)}, []byte{'0' + byte(r.Float64()+rate)}
			order.Add(&row.Row{Cells: []row.Cell{row.TextCell(arm), row.TextCell(value)}}, time.Time{})
		}
		if order.Grouped() {
			flagged++
		}
	}
	if flagged > files/1000 {
		t.Errorf("%d of %d", flagged, files)
	}
}

func TestCountsSortedByArmTakeTurns(t *testing.T) {
	rows := slices.Concat(slices.Repeat([]string{"a,1,9"}, 10), slices.Repeat([]string{"b,2,9"}, 10))
	var daemon receiver
	daemon.take(testenv.Must(read(t, Options{Needs: needsOf("fields: {count: n}, " + twoRates)}, "arm,value,n", rows)), allParts)
	if want := []int{2, 12, 3, 13, 4, 14}; !slices.Equal(daemon.lines[:6], want) {
		t.Errorf("got lines %v", daemon.lines)
	}
}

func TestOutcomesAreNotLeftSortedWithinADay(t *testing.T) {
	const days, perDay = 3, 200
	for name, dayAndValue := range map[string]func(i int) (int, int){
		"by outcome":         func(i int) (int, int) { return i % days, i / (days * perDay / 2) },
		"by day and outcome": func(i int) (int, int) { return i / perDay, i % perDay / (perDay / 2) },
	} {
		var rows []string
		for i := range days * perDay {
			day, value := dayAndValue(i)
			rows = append(rows, fmt.Sprintf("2026-02-0%d,%d", day+1, value))
		}
		needs := needsOf("fields: {time: day}, model: {type: bernoulli}, test: {null_value: 0.5}")
		var daemon receiver
		daemon.take(testenv.Must(read(t, Options{Needs: needs}, "day,value", rows)), allParts)
		ones := 0
		for _, line := range daemon.lines[:perDay/2] {
			day, value := dayAndValue(line - 2)
			if ones += value; day != 0 {
				t.Fatalf("%s: line %d is not of the first day", name, line)
			}
		}
		if ones < 35 || ones > 65 {
			t.Errorf("%s: %d ones in the first 100 rows", name, ones)
		}
	}
}
