package interop

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
)

var natsReady = regexp.MustCompile(`(?s)client connections on (127\.0\.0\.1:\d+).*Server is ready`)

func TestABackupRestoresIntoTheInstalledNATS(t *testing.T) {
	t.Parallel()
	path := program(t, "nats-server")
	const monitors = "monitors: [{name: m, by: [key], fields: {id: id}, model: {type: gaussian, sd: 1}, family: {error: none}}]\n"
	send := func(d *daemon.Daemon, first, last int) {
		for i := first; i < last; i++ {
			row := fmt.Appendf(nil, `{"id":%d,"key":%d,"value":3,"pad":%q}`, i, i/10, strings.Repeat("x", 50_000))
			testenv.Check(t, d.Ingest(t.Context(), "m", "", row))
		}
		testenv.Check(t, d.Sync(t.Context()))
	}
	for _, retention := range []string{"", "retention: {max_age: 1ms}"} {
		d := startDaemon(t, t.TempDir(), monitors+retention)
		send(d, 0, 200)
		eventually(t, "the stream is trimmed", func() bool { return retention == "" || metric(t, d, "monitord_stream_bytes") < 1e6 })
		backup := testenv.Must(os.Create(filepath.Join(t.TempDir(), "backup")))
		testenv.Check(t, d.Backup(t.Context(), backup))
		testenv.Check(t, backup.Close())

		options := daemon.Options{Config: testenv.Must(config.Parse("", []byte(monitors))), Dir: t.TempDir()}
		options.NATSURL = launch(t, natsReady, path, "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", t.TempDir())
		testenv.Check(t, daemon.Restore(t.Context(), options, backup.Name()))
		options.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		d, err := daemon.Start(t.Context(), options)
		testenv.Check(t, err)
		send(d, 190, 210)
		counts := testenv.Must(d.Monitors(t.Context()))[0].Counts
		decisions := get[api.Decisions](t, d.URL()+"/api/v1/decisions").Decisions
		if problems := d.Health(t.Context()).Problems; counts.Accepted != 210 || len(decisions) != 21 || len(problems) > 0 {
			t.Errorf("%+v, %d decisions, %q", counts, len(decisions), problems)
		}
		testenv.Check(t, d.Close())
	}
}
