package daemon

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

var writeFixture = flag.String("write-backup", "", "write a backup in the current format to this file")

// The fixture is a backup, so it pins every stored form at once: the streams and their packed messages,
// snapshots, and a store with its progress, its cursors and a decision not yet published.
func TestTheFirstFormatStillOpens(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor)
	keyed := stream.Entry{Source: "s", Key: "once", Body: bytes.Repeat([]byte(`{"value":1}`+"\n"), 29)}
	relayed := stream.Entry{Source: "s", Body: []byte(`{"value":1}`), From: stream.Position{Stream: "theirs", Seq: 7, Time: 1}}
	if *writeFixture != "" {
		writing := testOptions(t, plainMonitor)
		writing.onPublished = func() { <-t.Context().Done() }
		d := start(t, writing)
		testenv.OK(d.Ingest(t.Context(), "s", "", []byte("not JSON")))
		settle(t, d)
		s := d.shiftOf(0)
		testenv.Must(d.bus.Append(t.Context(), keyed, relayed, stream.Entry{Kind: stream.Ticked}))
		testenv.OK(s.reachEnd(t.Context()))
		file := testenv.Must(os.Create(*writeFixture))
		testenv.OK(errors.Join(d.Backup(t.Context(), file), file.Close()))
	}
	testenv.OK(Restore(t.Context(), options, "testdata/backup-1.zip"))
	d := start(t, options)
	testenv.Must(d.bus.Append(t.Context(), keyed, relayed))
	ingestOnes(t, d, 1)
	if got := status(t, d, "m"); got.Accepted != 31 || got.RepeatedMessages != 1 {
		t.Errorf("%+v", got.Counts)
	}
	all := web.LogQuery{Limit: 10}
	decisions, audit := testenv.Must(d.Decisions(t.Context(), all)), testenv.Must(d.Audit(t.Context(), all))
	if len(decisions) != 1 || len(audit) != 1 || len(refusals(t, d)) != 1 {
		t.Errorf("the decisions are %+v, and the audit log %+v", decisions, audit)
	}
	again := testenv.Must(d.site(t.TempDir(), 0).open())
	defer again.close()
	reader := &stream.Reader{Log: d.bus.Log(stream.Observations)}
	testenv.OK(reader.FollowTo(t.Context(), observations(t, d).Last, func(m *stream.Message) error { return again.take(t.Context(), reader.At, m) }))
	if got := again.engine.Monitors()[0].Accepted; got != 31 {
		t.Errorf("the stream alone gives %d observations", got)
	}
}
