package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
	"github.com/monitord/monitord/internal/result"
)

// desk is a folder with a config whose monitor is m, and a daemon that runs it.
type desk struct {
	*testing.T
	dir, config string
	daemon      *daemon.Daemon
}

func newDesk(t *testing.T, keys string) *desk {
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir()}
	d.config = d.write("monitord.yaml", "monitors: [{name: m, "+keys+"}]")
	d.start()
	t.Cleanup(func() { testenv.Check(t, d.daemon.Close()) })
	return d
}

func (d *desk) start() {
	d.daemon = testenv.Must(daemon.Start(d.Context(), daemon.Options{ConfigFile: d.config, Dir: filepath.Join(d.dir, "data")}))
}

func (d *desk) restart() {
	testenv.Check(d, d.daemon.Close())
	d.start()
}

func (d *desk) write(name, content string) string {
	path := filepath.Join(d.dir, name)
	testenv.Check(d, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// run returns the standard output of a command, which must exit with the status and print the text.
func (d *desk) run(status int, text string, args ...string) string {
	d.Helper()
	if args[0] != "replay" {
		args = append(args, "--url", d.daemon.URL())
	}
	var out, notes bytes.Buffer
	if got := run(d.Context(), args, &console{out: &out, err: &notes}); got != status || !strings.Contains(out.String()+notes.String(), text) {
		d.Fatalf("%v: want %q, got exit status %d with\n%s%s", args, text, got, &out, &notes)
	}
	return out.String()
}

func (d *desk) post(status int, text, path, body string, header ...string) {
	d.Helper()
	request := testenv.Must(http.NewRequestWithContext(d.Context(), http.MethodPost, d.daemon.URL()+"/api/v1/sources/m/"+path, strings.NewReader(body)))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer, err := http.DefaultClient.Do(request)
	testenv.OK(err)
	defer answer.Body.Close()
	if got := testenv.Must(io.ReadAll(answer.Body)); answer.StatusCode != status || !strings.Contains(string(got), text) {
		d.Fatalf("%s: want %d with %q, got %d with %s", path, status, text, answer.StatusCode, got)
	}
}

func recordsIn(lines string) (records []result.Record) {
	for line := range strings.Lines(lines) {
		var r result.Record
		testenv.OK(json.Unmarshal([]byte(line), &r))
		records = append(records, r)
	}
	return records
}

func (d *desk) expectN(n int) { d.Helper(); d.run(0, fmt.Sprintf(`"n":%d,`, n), "status", "--json") }

// sendAll sends the files in order, and returns the decisions and then the state, once replay has given the same.
func (d *desk) sendAll(files []string) []result.Record {
	for i, file := range files {
		if d.run(0, "", "send", "--source", "m", file); i == len(files)/2 {
			d.restart()
		}
	}
	live := d.run(0, "", "decisions", "--json") + d.run(0, "", "status", "--json")
	if replayed := d.run(0, "", append([]string{"replay", "-c", d.config, "--json"}, files...)...); replayed != live {
		d.Errorf("the daemon gave\n%s\nand replay\n%s", live, replayed)
	}
	return recordsIn(live)
}

type patient struct {
	arm            string
	entered        time.Time
	days, infected int
}

const survivalTable = "rows: table, fields: {unit: patient, entered: entered, duration: days, value: infected}, " +
	"arms: {control: placebo, treatment: interferon}, model: {type: logrank}"

// weeklyExports writes the trial's database as it stood at the end of each week.
func (d *desk) weeklyExports(patients []patient) (files []string) {
	first := slices.MinFunc(patients, func(a, b patient) int { return a.entered.Compare(b.entered) }).entered
	for week, open := 1, true; open; week++ {
		text := "patient,arm,entered,days,infected\n"
		open = false
		for i, p := range patients {
			followed := 7*week - int(p.entered.Sub(first).Hours()/24)
			if p.days > followed {
				p.days, p.infected, open = followed, 0, true
			}
			if followed > 0 {
				text += fmt.Sprintf("%d,%s,%s,%d,%d\n", i+1, p.arm, p.entered.Format(time.DateOnly), p.days, p.infected)
			}
		}
		files = append(files, d.write(fmt.Sprintf("week%02d.csv", week), text))
	}
	return files
}

func TestWeeklyExportsOfARealTrialGiveOneVerdict(t *testing.T) {
	var patients []patient
	text := testenv.Must(os.ReadFile(testenv.Data(t, "cgd_trial.csv")))
	for _, c := range testenv.Must(csv.NewReader(bytes.NewReader(text)).ReadAll())[1:] {
		entered := testenv.Must(time.Parse(time.DateOnly, c[2]))
		patients = append(patients, patient{c[3], entered, testenv.Must(strconv.Atoi(c[4])), testenv.Must(strconv.Atoi(c[5]))})
	}
	d := newDesk(t, survivalTable)
	records := d.sendAll(d.weeklyExports(patients))
	// The hazard ratio is that of R's coxph.
	if state := records[len(records)-1]; len(records) != 2 || state.Verdict.String() != "reject" || math.Abs(*state.Estimate-0.335) > 5e-4 {
		t.Errorf("got %+v", records)
	}
	t.Log("\n" + d.run(0, "", "audit", "--last", "3") + d.run(0, "", "decisions") + d.run(0, "", "status"))
}

func TestWeeklySurvivalExportsEndAsTheLastAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var patients []patient
	for i := range 200 {
		arm := r.IntN(2)
		event, end := 1+int(r.ExpFloat64()*float64(40+80*arm)), 120-i/4
		p := patient{[]string{"placebo", "interferon"}[arm], time.Date(2026, 1, 1+i/4, 0, 0, 0, 0, time.UTC), min(event, end), 0}
		if event <= end {
			p.infected = 1
		}
		patients = append(patients, p)
	}
	d := newDesk(t, survivalTable)
	files := d.weeklyExports(patients)
	records, alone := d.sendAll(files), recordsIn(d.run(0, "", "replay", "-c", d.config, "--json", files[len(files)-1]))
	got, want := records[len(records)-1], alone[len(alone)-1]
	if len(records) != 2 || got.Verdict != want.Verdict || *got.Estimate != *want.Estimate || got.LogE != want.LogE {
		t.Errorf("got %+v, and from the last table alone %+v", records, want)
	}
	// An earlier look comes again from the last table.
	earlier := recordsIn(d.run(0, "", "replay", "-c", d.config, "--json", files[5]))
	again := recordsIn(d.run(0, "", "replay", "-c", d.config, "--json", "--as-of", "2026-02-11", files[len(files)-1]))
	if a, b := earlier[len(earlier)-1], again[len(again)-1]; a.N != b.N || math.Abs(*a.Estimate-*b.Estimate) > 0.02 {
		t.Errorf("week 6 gave %+v, and --as-of %+v", a, b)
	}
}

// Both arms end at 20%, but b converts on the first day and a in the second week.
func TestDailyExportsWithOneArmSoonerEndUndecided(t *testing.T) {
	for name, c := range map[string]struct{ keys, unknown, verdicts string }{
		"blank until settled": {"fields: {unit: user}", "", "undecided"},
		"0 within a window":   {"fields: {unit: user, entered: day}, window: {length: 14d}", "0", "undecided"},
		// Nothing in the first export says that its zeros will change.
		"0 so far": {"fields: {unit: user}", "0", "reject withdrawn undecided"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "rows: table, arms: {control: a, treatment: b}, model: {type: bernoulli}, "+c.keys)
			var files []string
			for today := 1; today <= 25; today += 2 {
				r, text := rand.New(rand.NewPCG(3, 4)), "user,day,arm,value\n"
				for user := range 300 * min(today, 10) {
					arm, converts, age := r.IntN(2), r.Float64() < 0.2, today-user/300
					value := c.unknown
					if converts && age > 10*(1-arm) {
						value = "1"
					} else if age > 14 {
						value = "0"
					}
					text += fmt.Sprintf("%d,2026-03-%02d,%c,%s\n", user, 1+user/300, 'a'+arm, value)
				}
				files = append(files, d.write(fmt.Sprint("day", today, ".csv"), text))
			}
			var verdicts []string
			for _, r := range d.sendAll(files) {
				verdicts = append(verdicts, r.Verdict.String())
			}
			if got := strings.Join(verdicts, " "); got != c.verdicts {
				t.Errorf("got %s, want %s", got, c.verdicts)
			}
		})
	}
}

func usersTable(from, to int) string {
	text := []byte("user,arm,value,note\n")
	for user := from; user < to; user++ {
		text = fmt.Appendf(text, "%d,%c,%d,%s\n", user, 'a'+user%2, user/2%2, "a remark that makes the table longer than a message")
	}
	return string(text)
}

const usersKeys = "rows: table, fields: {unit: user}, arms: {control: a, treatment: b}, model: {type: bernoulli}"

func TestTableAppliesWhollyOrNotAtAll(t *testing.T) {
	d := newDesk(t, usersKeys)
	whole := usersTable(0, 20_000)
	first, cut := d.write("users.csv", whole), d.write("cut.csv", usersTable(0, 9000))
	d.run(0, "m: 20,000 added, 0 changed, 0 removed", "send", "--source", "m", first)
	d.run(0, "m: 2 added, 1 changed, 1 removed, 19,998 unchanged", "send", "--source", "m",
		d.write("next.csv", strings.Replace(usersTable(1, 20_002), "\n7,b,1,", "\n7,b,0,", 1)))
	d.run(1, "--confirm", "send", "--source", "m", cut)
	d.run(1, "nothing was sent", "send", "--source", "m", d.write("broken.csv", whole+"\"1"))
	d.expectN(20_001)
	d.run(0, "11,002 removed", "send", "--source", "m", "--confirm", cut)
	d.run(0, "11,000 added", "send", "--source", "m", first)
	d.run(0, "cut.csv", "audit")
	hash := regexp.MustCompile(`whose data have the hash <code>\w{64}`).FindString(d.run(0, "whose data have the hash", "report"))
	d.run(0, hash, "report", "-c", d.config, first)
	d.run(0, fmt.Sprintf("users.csv (SHA-256 %x), as of 2026-06-30", sha256.Sum256([]byte(whole))),
		"report", "-c", d.config, "--as-of", "2026-06-30", first)
	d.run(1, "pass --confirm", "replay", "-c", d.config, first, cut)
	d.run(0, "11,000 removed", "replay", "-c", d.config, "--confirm", first, cut)
}

func TestTablesOverHTTP(t *testing.T) {
	d := newDesk(t, usersKeys)
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	testenv.Must(io.WriteString(w, usersTable(0, 20_000)))
	testenv.Check(t, w.Close())
	d.post(200, `"added":20000`, "uploads?name=monday.csv", zipped.String(), "Idempotency-Key", "monday")
	d.post(200, `"added":1,`, "observations", usersTable(0, 20_001), "Content-Type", "text/csv")
	d.post(200, `"added":20000`, "uploads?name=monday.csv", zipped.String(), "Idempotency-Key", "monday")
	const one, two = `{"user":0,"arm":"a","value":0}`, `{"user":1,"arm":"b","value":0}`
	d.post(409, "confirm=true", "observations", "["+one+"]")
	d.post(400, `no column \"value\"`, "uploads", "user,arm\n1,a\n")
	d.post(200, `"counted":false`, "uploads/gap?part=0", one)
	d.post(409, "a part of it is missing", "uploads/gap?part=2&last&confirm", two)
	d.post(200, `"counted":false`, "uploads/u?part=0", one)
	d.post(200, `"counted":false`, "uploads/u?part=1", two)
	d.post(200, `"counted":false`, "uploads/u?part=1", two)
	d.expectN(20_001)
	d.post(200, `"removed":19999`, "uploads/u?part=2&last&confirm", "")
	d.post(409, "a new id", "uploads/u?part=0", two)
	d.expectN(2)
}

func TestGrownFileCountsOnlyWhatIsNew(t *testing.T) {
	d := newDesk(t, "model: {type: t}")
	r, rows := rand.New(rand.NewPCG(5, 6)), []string{"value"}
	for range 300 {
		rows = append(rows, fmt.Sprintf("%.3f", r.NormFloat64()))
	}
	upTo := func(name string, n int) string { return d.write(name, strings.Join(rows[:n+1], "\n")) }
	files := []string{upTo("week1.csv", 100), upTo("week2.csv", 200), upTo("week3.csv", 200), upTo("week4.csv", 250)}
	d.sendAll(files)
	d.expectN(250)
	d.run(0, "250 rows came earlier in week4.csv", "send", "--source", "m", "--name", "other", upTo("all.csv", 300))
	rows[50] = "0.5"
	corrected := upTo("all.csv", 300)
	d.run(1, "would count them twice", "send", "--source", "m", corrected)
	d.expectN(300)
	if audit := d.run(0, "", "audit"); strings.Count(audit, "uploaded") != 4 {
		t.Errorf("want an entry for each file with new rows, got\n%s", audit)
	}
	d.run(0, "", "monitors", "restart", "m")
	d.run(0, "300 rows accepted", "send", "--source", "m", corrected)
}

func TestReusedIdempotencyKeyIsAKeptRefusal(t *testing.T) {
	d := newDesk(t, "model: {type: t}")
	for _, body := range []string{`{"value":1}`, `{"value":1}` + "\n", `{"value":2}`} {
		d.post(200, "", "observations?wait", body, "Idempotency-Key", "k")
	}
	d.expectN(1)
	if kept := d.run(0, "already used for a different body", "refusals", "--json"); strings.Count(kept, "\n") != 1 {
		t.Errorf("got %s", kept)
	}
}

func TestSortedFilesAreSentAsTheyAreReplayed(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	var rows []string
	for i := range 600 {
		rows = append(rows, fmt.Sprintf("%c,%d,%d", 'a'+i%2, int(r.Float64()+0.4-0.2*float64(i%2)), 1_800_000_000+i))
	}
	inOrder := strings.Join(rows, "\n")
	slices.SortStableFunc(rows, func(a, b string) int { return cmp.Compare(a[0], b[0]) })
	for name, keys := range map[string]string{"with times": "fields: {time: at}, ", "without": ""} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, keys+"arms: {control: a, treatment: b}, model: {type: bernoulli}")
			decision := d.sendAll([]string{d.write("sorted.csv", "arm,value,at\n"+strings.Join(rows, "\n"))})[0]
			wantN := recordsIn(d.run(0, "", "replay", "-c", d.config, "--json", d.write("plain.csv", "arm,value,at\n"+inOrder)))[0].N
			if keys == "" {
				wantN = 600
			}
			if decision.Verdict.String() != "reject" || decision.N != wantN {
				t.Errorf("want a rejection at %d, got %+v", wantN, decision)
			}
		})
	}
}
