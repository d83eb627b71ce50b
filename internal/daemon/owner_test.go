package daemon

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

var redesigned = strings.Replace(plainMonitor, "sd: 1", "sd: 2", 1)

func wantProblems(t *testing.T, d *Daemon, texts ...string) {
	t.Helper()
	problems := d.Health(t.Context()).Problems
	for _, text := range texts {
		if !strings.Contains(strings.Join(problems, "\n"), text) {
			t.Fatalf("no problem says %q: %q", text, problems)
		}
	}
	if len(texts) == 0 && len(problems) > 0 {
		t.Fatalf("the problems are %q", problems)
	}
}

func reload(t *testing.T, d *Daemon, yaml string) error {
	writeConfig(d.options.ConfigFile, yaml)
	return d.Reload(patient(t), "ops")
}

func startAgain(t *testing.T, d *Daemon) *Daemon {
	testenv.OK(d.Close())
	return start(t, d.options)
}

func wantDesign(t *testing.T, d *Daemon, yaml string, accepted int64) {
	t.Helper()
	want := parse(yaml).Monitors[0]
	if got := status(t, d, want.Name); got.Fingerprint != want.Fingerprint() || got.Accepted != accepted {
		t.Fatalf("%d rows under the design %+v", got.Accepted, got.Config.Model)
	}
}

func TestADesignFromTheAPISurvivesAFileThatHasAnother(t *testing.T) {
	t.Parallel()
	for _, rows := range []int{0, 1} {
		d := start(t, testOptions(t, plainMonitor))
		testenv.OK(d.Change(t.Context(), catalog.Change{Action: catalog.Restart, Name: "m", Monitors: parse(redesigned).Monitors}))
		wantProblems(t, d, `"m" has its design from the API`)
		ingestOnes(t, d, rows)
		writeConfig(d.options.ConfigFile, plainMonitor+otherMonitor)
		d = startAgain(t, d)
		ingestOnes(t, d, 1)
		testenv.OK(d.Ingest(t.Context(), "other", "", []byte(`{"value":1}`)))
		wantDesign(t, d, redesigned, int64(rows+1))
		if wantProblems(t, d, "monitord monitors restart m -c FILE"); !strings.Contains(scraped(d), `trouble{kind="conflict",partition="0"} 1`) {
			t.Error("no metric shows the conflict")
		}
		testenv.OK(reload(t, d, redesigned+otherMonitor))
		if wantProblems(t, d); !status(t, d, "m").FromFile {
			t.Error("the file has the design, and doesn't own it")
		}
	}
}

func TestAConflictHoldsUpOneMonitor(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor))
	ingestOnes(t, d, 1)
	if err := reload(t, d, redesigned+otherMonitor); !errors.Is(err, catalog.ErrConflict) || status(t, d, "other").Run != 1 {
		t.Fatal(err)
	}
	d = startAgain(t, d)
	ingestOnes(t, d, 1)
	wantDesign(t, d, plainMonitor, 2)
	wantProblems(t, d, "changing its design (model)")
	testenv.OK(d.Change(t.Context(), catalog.Change{Action: catalog.Restart, Name: "m", Monitors: parse(redesigned).Monitors}))
	wantProblems(t, d)
	wantDesign(t, startAgain(t, d), redesigned, 0)
}

func TestTheAPICannotEditWhatTheFileOwns(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor))
	put := catalog.Change{Action: catalog.Put, Monitors: parse(redesigned).Monitors}
	if err := d.Change(t.Context(), put); !errors.Is(err, catalog.ErrConflict) {
		t.Fatal(err)
	}
	testenv.OK(reload(t, d, "monitors:\n"+otherMonitor))
	testenv.OK(d.Change(t.Context(), put)) // the file has let it go
	d = startAgain(t, d)
	ingestOnes(t, d, 1)
	wantDesign(t, d, redesigned, 1)
}

// withoutKeyed is the workload with one of its monitors left out by mistake.
var withoutKeyed = "monitors:\n" + workload[strings.Index(workload, "  - {name: whole"):]

func TestAMonitorThatWasLeftOutCatchesUp(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, workload))
	relay := func(i int) {
		from := stream.Position{Stream: "theirs", Seq: uint64(i), Time: 1}
		testenv.Must(d.bus.Append(t.Context(), stream.Entry{Source: "s", Body: batch(i, 20), From: from}))
	}
	send(t, d, 0, 20, 20)
	relay(20)
	testenv.OK(reload(t, d, withoutKeyed))
	relay(20) // a retry of what it had counted
	send(t, d, 15, 20, 20)
	send(t, d, 21, 50, 20)
	writeConfig(d.options.ConfigFile, workload)
	d = startAgain(t, d)
	send(t, d, 50, 60, 20)
	matchReplay(t, d.URL(), workload, 60, 20)
	wantProblems(t, d)
	wantVerified(t, testenv.Must(d.Verify(t.Context())))
}

func TestAMonitorThatCannotCatchUpReportsItsGap(t *testing.T) {
	t.Parallel()
	const brief = "retention: {max_age: 1ms}"
	d := start(t, testOptions(t, workload+brief))
	testenv.OK(reload(t, d, withoutKeyed+brief))
	send(t, d, 0, 20, 20)
	eventually(t, "the stream is trimmed", func() bool { return observations(t, d).First > 10 })
	testenv.OK(reload(t, d, workload+brief))
	d = startAgain(t, d)
	wantProblems(t, d, "monitord monitors accept-gap keyed")
	fetch[struct{}](t, http.MethodPost, d.URL()+"/api/v1/monitors/keyed/accept-gap")
	if wantProblems(t, d); status(t, d, "keyed").Gap == nil {
		t.Error("the gap is forgotten")
	}
}

func TestANewMonitorCanStartFromTheRetainedRows(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, withoutKeyed))
	send(t, d, 0, 40, 20)
	fromRetained := strings.Replace(workload, "name: keyed,", "name: keyed, start: retained,", 1)
	testenv.OK(reload(t, d, fromRetained+"  - {name: later, source: s, model: {type: t}}\n"))
	if got := status(t, d, "later").Accepted; got != 0 {
		t.Errorf("a monitor that didn't ask has %d earlier rows", got)
	}
	testenv.OK(reload(t, d, fromRetained))
	send(t, d, 30, 60, 20) // ten of them again
	matchReplay(t, d.URL(), workload, 60, 20)
	wantVerified(t, testenv.Must(d.Verify(t.Context())))
	if entry := testenv.Must(d.Audit(t.Context(), web.LogQuery{Name: "keyed", Limit: 1}))[0]; entry.Item.Effect != "created" {
		t.Errorf("its audit log begins with %+v", entry)
	}
}

func TestNoRetainedRowReachesACombinationTwice(t *testing.T) {
	t.Parallel()
	const parts = "monitors:\n  - {name: m, source: s, start: retained, model: {type: gaussian, sd: 1}}\n" + otherMonitor
	const yaml = parts + "  - {name: both, combine: [m, other], model: {type: gaussian, sd: 1}}\n"
	d := start(t, testOptions(t, yaml))
	ingestOnes(t, d, 3)
	if err := d.Change(t.Context(), catalog.Change{Action: catalog.Restart, Name: "m", Monitors: parse(parts).Monitors}); !errors.Is(err, catalog.ErrConflict) {
		t.Fatal(err)
	}
	testenv.OK(reload(t, d, "monitors: [{name: unrelated, source: s, model: {type: t}}]"))
	ingestOnes(t, d, 2)
	testenv.OK(reload(t, d, yaml))
	if both := status(t, d, "both"); both.Accepted != 5 || both.Gap != nil {
		t.Errorf("the combination has %d rows, and the gap %v", both.Accepted, both.Gap)
	}
}

func TestAMetricThatMissedTheUnitsOfItsStudyHasAGap(t *testing.T) {
	t.Parallel()
	const yaml = plainMonitor + changingData
	d := start(t, testOptions(t, yaml))
	testenv.OK(reload(t, d, yaml[:strings.Index(yaml, "      - {name: crashed")]))
	testenv.OK(d.Ingest(t.Context(), "u", "", users(0)))
	testenv.OK(reload(t, d, yaml))
	testenv.OK(d.Ingest(t.Context(), "u", "", users(1)))
	bought, crashed := status(t, d, d.Config().Monitors[2].Name), status(t, d, d.Config().Monitors[3].Name)
	if bought.Accepted != 12 || bought.Duplicates != 0 || crashed.Accepted != 6 || crashed.Gap == nil {
		t.Errorf("one metric has %+v, and the other %+v with the gap %v", bought.Counts, crashed.Counts, crashed.Gap)
	}
}
