//go:build linux

package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream"
)

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	const rows, disk = 50, 16 << 20
	options := testOptions(t, workload)
	p := launch(t, role{Daemon: &options, Disk: disk})
	url, natsURL := p.addresses(t)
	js, sent := natsClient(t, natsURL), 0
	next := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := publish(ctx, url, js, sent, rows)
		if err == nil {
			sent++
		}
		return err
	}
	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", p.Process.Pid, options.Dir)
	for round := range testenv.Runs(1, 6) {
		for range 20 {
			testenv.OK(retry(patient(t), always, next))
		}
		if os.WriteFile(ballast, make([]byte, disk), 0o600) == nil {
			t.Fatal("the disk did not fill")
		}
		for next() == nil {
		}
		time.Sleep(time.Duration(round) * 1500 * time.Millisecond) // for restarts that find it still full
		testenv.OK(os.Remove(ballast))
	}
	for range 20 {
		testenv.OK(retry(patient(t), always, next))
	}
	matchReplay(t, url, workload, sent, rows)
	wantVerified(t, fetch[api.Verifications](t, http.MethodPost, url+"/api/v1/verify").Partitions)
}

// megabytes reads a line of the process's status, such as RssAnon.
func (p *process) megabytes(name string) float64 {
	_, rest, _ := strings.Cut(string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))), name+":")
	var kilobytes float64
	testenv.Must(fmt.Sscan(rest, &kilobytes))
	return kilobytes / 1024
}

func TestInputPastEachLimitUnderAMemoryCap(t *testing.T) {
	if !testenv.Long() {
		t.Skip("sends 100 MB: set MONITORD_LONG")
	}
	options := testOptions(t, "monitors: [{name: m, source: s, by: [key], max_keys: 1000, model: {type: gaussian, sd: 1}}]")
	p := launch(t, role{Daemon: &options, Memory: 768 << 20})
	url, natsURL := p.addresses(t)
	js := natsClient(t, natsURL)
	largest := int(js.Conn().MaxPayload()) - 1024
	var keys []byte
	for key := range 200_000 {
		keys = fmt.Appendf(keys, `{"key":"%d","value":0}`+"\n", key)
	}
	refused := func() (n int64) {
		for _, count := range fetch[api.Monitors](t, http.MethodGet, url+"/api/v1/monitors").Monitors[0].Refused {
			n += count
		}
		return n
	}
	for _, input := range []struct {
		limit string
		body  []byte
		want  int64
	}{
		{"nesting of arrays", bytes.Repeat([]byte("["), largest), 1},
		{"nesting of objects", bytes.Repeat([]byte(`{"a":`), largest/5), 1},
		{"size of a row", fmt.Appendf(nil, `{"key":"k","value":0,"a":"%s"}`, strings.Repeat("x", largest-100)), 1},
		{"length of a key", fmt.Appendf(nil, `{"key":"%s","value":0}`, strings.Repeat("x", 400_000)), 1},
		{"keys of a monitor", keys, 199_000},
		{"refusals of a message", bytes.Repeat([]byte("x\n"), largest/2), int64(largest / 2)},
	} {
		before, started := refused(), time.Now()
		testenv.Must(js.Publish(patient(t), stream.ObservationPrefix+"s", input.body))
		eventually(t, "it is refused", func() bool { return refused() > before })
		if got := refused() - before; got != input.want {
			t.Errorf("%s: %d rows refused, want %d", input.limit, got, input.want)
		}
		t.Logf("%s: refused in %.2f s", input.limit, time.Since(started).Seconds())
		flush(t, url)
	}
	if _, err := js.Publish(t.Context(), stream.ObservationPrefix+"s", make([]byte, 2*largest)); err == nil {
		t.Error("NATS took a message past its limit")
	}
	if code, _, err := request(t.Context(), http.MethodPost, url+"/api/v1/sources/s/observations", "", make([]byte, 50<<20)); err == nil {
		t.Errorf("a body past the limit got status %d", code)
	}
	flush(t, url)
	if got := fetch[api.Monitors](t, http.MethodGet, url+"/api/v1/monitors").Monitors[0]; got.Accepted != 1000 || got.Refused[intake.ReasonLimit] < 199_000 {
		t.Errorf("%+v", got.Counts)
	}
	t.Logf("peak memory: %.0f MB", p.megabytes("VmHWM"))
}

func diskMegabytes(dir string) (total float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // files come and go
		}
		if info, err := entry.Info(); err == nil {
			total += float64(info.Size()) / (1 << 20)
		}
		return nil
	})
	return total
}

// TestSoak sends 5,000 observations a second for 20 minutes, with 100 new keys a second that soon fall idle.
func TestSoak(t *testing.T) {
	if !testenv.Long() {
		t.Skip("takes 20 minutes: set MONITORD_LONG")
	}
	const length, every, rows = 20 * time.Minute, 20 * time.Millisecond, 100
	options := testOptions(t, `
monitors: [{name: m, source: s, by: [key], expire: 30s, model: {type: gaussian, sd: 1}}]
retention: {max_megabytes: 32}`)
	p := launch(t, role{Daemon: &options})
	url, natsURL := p.addresses(t)
	js, random := natsClient(t, natsURL), rand.New(rand.NewPCG(1, 2))
	var memory, disk [4][]float64 // by quarter of the run
	sent := 0
	for started := time.Now(); time.Since(started) < length; sent++ {
		var body []byte
		for range rows {
			key, effect := 2*sent+random.IntN(200), 0.0
			if key%20 == 0 {
				effect = 1.5
			}
			body = fmt.Appendf(body, `{"key":"k%d","value":%.3f}`+"\n", key, random.NormFloat64()+effect)
		}
		testenv.Must(js.Publish(patient(t), stream.ObservationPrefix+"s", body))
		if quarter := min(4*time.Since(started)/length, 3); sent%100 == 0 {
			memory[quarter], disk[quarter] = append(memory[quarter], p.megabytes("RssAnon")), append(disk[quarter], diskMegabytes(options.Dir))
		}
		time.Sleep(time.Until(started.Add(time.Duration(sent) * every)))
	}
	flush(t, url)
	m := fetch[api.Monitors](t, http.MethodGet, url+"/api/v1/monitors").Monitors[0]
	t.Logf("%d observations, %d keys expired, %d left", m.Accepted, m.ExpiredKeys, m.Hypotheses)
	if m.Accepted != int64(sent*rows) || m.ExpiredKeys < 10*m.Hypotheses {
		t.Errorf("sent %d", sent*rows)
	}
	for name, quarters := range map[string][4][]float64{"memory": memory, "disk": disk} {
		var peaks [4]float64
		for i, samples := range quarters {
			peaks[i] = slices.Max(samples)
		}
		t.Logf("%s, at its peak in each quarter: %.0f MB", name, peaks)
		if peaks[3] > 1.2*max(peaks[1], peaks[2]) || peaks[3] > 1.4*peaks[1] {
			t.Errorf("%s does not level off", name)
		}
	}
}
