package daemon

import (
	"os"
	"slices"
	"testing"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

func TestIDsAreForgottenOnlyAfterTheirAge(t *testing.T) {
	t.Parallel()
	w := testenv.Must(site{dir: t.TempDir(), founded: 1, broker: &simulation{}}.open())
	defer w.close()
	at := func(second int64, e stream.Entry) {
		m := stream.Pack(e)
		m.Seq, m.Time = w.At.Seq+1, second*1e9
		testenv.OK(w.take(t.Context(), stream.Position{Seq: m.Seq, Time: m.Time}, &m))
	}
	const design = "monitors: [{name: s, fields: {id: id}, model: {type: t}}]\n"
	configure := func(second int64, yaml string) {
		at(second, stream.Entry{Kind: stream.Changed, Body: canonical.JSON(reloading(parse(yaml), ""))})
	}
	isNew := func(second int64, id string) bool {
		before := w.engine.Monitors()[0].Accepted
		at(second, stream.Entry{Kind: stream.Ticked})
		at(second, stream.Entry{Source: "s", Body: []byte(`{"value":1,"id":"` + id + `"}`)})
		return w.engine.Monitors()[0].Accepted > before
	}
	configure(1, design)
	isNew(2, "before the limit")
	configure(3, design+"retention: {max_id_age: 100s}")
	for _, step := range []struct {
		second int64
		id     string
		want   bool
	}{
		{102, "a", true}, {103, "a", false}, {202, "a", false}, {202, "b", true}, {203, "a", true}, {203, "b", false},
		{1e9, "c", true}, {204, "a", false}, {204, "c", false}, // the clock jumps, and is put right
		{304, "before the limit", false}, {404, "c", true},
	} {
		if got := isNew(step.second, step.id); got != step.want {
			t.Errorf("at second %d, %q is new: %v", step.second, step.id, got)
		}
	}
}

func TestTheAuditLogIsKeptForItsAge(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor+"retention: {max_audit_age: 1ms}"))
	testenv.OK(d.Change(t.Context(), catalog.Change{Action: catalog.Look, Name: "m"}))
	eventually(t, "it is trimmed", func() bool { return len(testenv.Must(d.Audit(t.Context(), web.LogQuery{Limit: 9}))) == 0 })
}

func TestEveryPartitionsUploadsAreInTheAuditLog(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+changingData)
	options.Partitions = 2
	d := start(t, options)
	testenv.OK(d.Change(t.Context(), catalog.Change{Action: catalog.Move, Name: "table", To: []int{1}}))
	for week := range 3 {
		testenv.OK(d.Ingest(t.Context(), "t", "", slices.Concat(export(week)...)))
	}
	settle(t, d)
	testenv.OK(d.Close())
	testenv.OK(os.RemoveAll(partitionDir(options.Dir, 1))) // so that it sends them all again
	d = start(t, options)
	settle(t, d)
	uploads := 0
	for _, entry := range testenv.Must(d.Audit(t.Context(), web.LogQuery{Name: "table", Limit: 99})) {
		if entry.Item.Action == catalog.Upload {
			uploads++
		}
	}
	if uploads != 3 {
		t.Errorf("the audit log has %d uploads", uploads)
	}
}
