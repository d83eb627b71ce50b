package daemon

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
)

// buggyLedger stands for any bug that one row brings out in one monitor.
type buggyLedger struct{ intake.Ledger }

func (l buggyLedger) Put(space uint32, key, value []byte) {
	if bytes.Contains(key, []byte("poison")) {
		panic("a bug")
	}
	l.Ledger.Put(space, key, value)
}

func TestABugInOneMonitorStopsNeitherTheOthersNorAStart(t *testing.T) {
	t.Parallel()
	options := testOptions(t, "monitors:\n  - {name: fragile, source: s, fields: {id: id}, model: {type: t}}\n"+
		"  - {name: m, source: s, model: {type: t}}")
	options.wrapLedger = func(l intake.Ledger) intake.Ledger { return buggyLedger{l} }
	options.Log = slog.New(slog.DiscardHandler)
	d := start(t, options)
	for _, body := range []string{`{"id":"a","value":1}`, `[{"id":"b","value":2},{"id":"poison","value":3}]`, `{"id":"c","value":4}`} {
		testenv.OK(d.Ingest(t.Context(), "s", "", []byte(body)))
	}
	for range 2 {
		if sound, fragile := status(t, d, "m").Accepted, status(t, d, "fragile").Accepted; sound != 4 || fragile != 1 {
			t.Fatalf("the sound monitor has %d rows, and the other %d", sound, fragile)
		}
		wantVerified(t, testenv.Must(d.Verify(t.Context())))
		wantProblems(t, d, `"fragile" has stopped at message 3`)
		d = startAgain(t, d)
	}
}
