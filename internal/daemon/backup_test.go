package daemon

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream"
)

func TestABackupUnderLoadRestoresAndCarriesOn(t *testing.T) {
	t.Parallel()
	options := testOptions(t, workload+"retention: {max_age: 1ms}")
	d := start(t, options)
	send(t, d, 0, 40, 20)
	eventually(t, "the stream is trimmed", func() bool { return observations(t, d).First > 30 })
	var load sync.WaitGroup
	load.Go(func() { send(t, d, 40, 100, 20) })
	var archive bytes.Buffer
	testenv.OK(d.Backup(t.Context(), &archive))
	load.Wait()
	testenv.OK(d.Close())

	path := filepath.Join(t.TempDir(), "backup")
	testenv.OK(os.WriteFile(path, archive.Bytes(), 0o600))
	if err := Restore(t.Context(), options, path); err == nil {
		t.Error("restored over a daemon's data")
	}
	for _, natsURL := range []string{"", startOutside(t, "").ClientURL()} {
		options.Dir, options.NATSURL = t.TempDir(), natsURL
		spoilt := bytes.Clone(archive.Bytes())
		spoilt[len(spoilt)/2] ^= 1
		for _, content := range [][]byte{archive.Bytes()[:archive.Len()/2], spoilt} {
			testenv.OK(os.WriteFile(path+".bad", content, 0o600))
			if err := Restore(t.Context(), options, path+".bad"); err == nil {
				t.Fatal("restored a damaged backup")
			}
		}
		testenv.OK(Restore(t.Context(), options, path))
		d = start(t, options)
		if got := status(t, d, "whole").Accepted; got < 39*20 {
			t.Fatalf("the backup holds %d observations", got)
		}
		send(t, d, 0, 120, 20) // those that it holds count once
		matchReplay(t, d.URL(), workload, 120, 20)
		testenv.OK(d.Close())
	}
}

func TestAClustersBackupRunsInOneDaemon(t *testing.T) {
	t.Parallel()
	nodes := testenv.Must(stream.StartLocalCluster(patient(t), t.TempDir(), 0, slog.New(slog.DiscardHandler)))
	defer nodes.Close()
	options := testOptions(t, spread)
	options.NATSURL, options.Partitions = nodes.URLs(), 2
	d := start(t, options)
	if got := testenv.Must(natsClient(t, nodes.URLs()).Stream(patient(t), stream.Observations)).CachedInfo().Config.Replicas; got != 3 {
		t.Errorf("on three servers, a stream has %d replicas by default", got)
	}
	send(t, d, 0, 40, 20)
	settle(t, d)
	var archive bytes.Buffer
	testenv.OK(d.Backup(t.Context(), &archive))
	testenv.OK(d.Close())
	path := filepath.Join(t.TempDir(), "backup")
	testenv.OK(os.WriteFile(path, archive.Bytes(), 0o600))

	options = testOptions(t, spread)
	testenv.OK(Restore(t.Context(), options, path))
	d = start(t, options)
	send(t, d, 40, 60, 20)
	matchReplay(t, d.URL(), spread, 60, 20)
	testenv.OK(d.Close())
	verified := testenv.Must(VerifyFolder(t.Context(), options.Dir))
	if wantVerified(t, verified); len(verified) != 2 {
		t.Errorf("verified %d partitions of 2", len(verified))
	}
}

func TestVerifyFindsWhatIsWrong(t *testing.T) {
	t.Parallel()
	for problem, spoil := range map[string]func(d *Daemon){
		"": func(*Daemon) {},
		"not the one that the stream leads to": func(d *Daemon) {
			testenv.Must(inspect(d.shiftOf(0).worker, func(r *replica) (none, error) {
				r.engine.Observe(intake.Message{Source: "s", Body: []byte(`{"id":"x","key":"k0","value":0}`)})
				return none{}, nil
			}))
		},
		"is there twice": func(d *Daemon) {
			m := testenv.Must(d.bus.Log(stream.Decisions).Next(t.Context(), 1))
			testenv.Must(d.bus.Conn().RequestMsgWithContext(t.Context(), &nats.Msg{Subject: m.Subject, Data: m.Data, Header: nats.Header{
				"Monitord-Id": {m.RecordID()}, "Monitord-Partition": {"0"},
			}}))
		},
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			d := start(t, testOptions(t, workload))
			send(t, d, 0, 40, 20)
			settle(t, d)
			spoil(d)
			send(t, d, 40, 80, 20)
			settle(t, d)
			got := testenv.Must(d.Verify(t.Context()))[0]
			if found := strings.Join(got.Problems, "\n"); !strings.Contains(found, problem) || problem == "" && (found != "" || got.From != 1 || got.Decisions == 0) {
				t.Fatalf("%+v", got)
			}
		})
	}
}
