//go:build linux

package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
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
		ready := func() bool {
			code, _, _ := request(t.Context(), http.MethodGet, url+"/-/ready", "", nil)
			return code == http.StatusOK
		}
		eventually(t, "it is not ready", func() bool { return !ready() })
		for range 30 + 15*round { // long enough for restarts that find it still full
			if time.Sleep(100 * time.Millisecond); ready() || len(fetch[api.Health](t, http.MethodGet, url+"/api/v1/status").Problems) == 0 {
				t.Fatal("it is ready, or has no problem, while the disk is full")
			}
		}
		testenv.OK(os.Remove(ballast))
		eventually(t, "it is ready", ready)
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

// One request can name far more keys than there is memory for.
func TestAFloodOfKeysUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	arms := "arms: {control: a, treatment: [b" + strings.Repeat(", x", 99) + "]}"
	for i := range 99 {
		arms = strings.Replace(arms, "x", fmt.Sprint("t", i), 1)
	}
	designs := []string{"model: {type: rank}, detect: {period: 288}"}
	if testenv.Long() {
		for _, model := range []string{"t", "bernoulli", "poisson", "mean", "quantile, q: 0.5", "bounded, min: 0, max: 1", "ordinal, levels: [0, 1]"} {
			designs = append(designs, arms+", model: {type: "+model+"}")
		}
		designs = append(designs, arms+", model: {type: logrank}, fields: {duration: value}")
	}
	var flood []byte
	for key := range 25_000 {
		flood = fmt.Appendf(flood, `{"k":%d,"arm":"a","value":1}`+"\n", key)
	}
	for _, design := range designs {
		options := testOptions(t, plainMonitor+"  - {name: flooded, by: [k], "+design+"}")
		var keys []int64
		for round := range 2 {
			p := launch(t, role{Daemon: &options, Memory: 768 << 20})
			url, _ := p.addresses(t)
			for source, body := range map[string][]byte{"flooded": flood, "s": []byte(`{"value":1}`)} {
				_, _, err := request(t.Context(), http.MethodPost, url+"/api/v1/sources/"+source+"/observations", fmt.Sprint(round), body)
				testenv.OK(err)
			}
			flush(t, url)
			m := fetch[api.Monitors](t, http.MethodGet, url+"/api/v1/monitors").Monitors
			problems := fetch[api.Health](t, http.MethodGet, url+"/api/v1/status").Problems
			if keys = append(keys, m[1].Hypotheses); m[0].Accepted != int64(round+1) || keys[round] != keys[0] || keys[0] == 0 ||
				!strings.Contains(fmt.Sprint(problems), `"flooded" has no memory left`) {
				t.Fatalf("%s: %v hypotheses, %d rows of the other monitor, and the problems %q", design, keys, m[0].Accepted, problems)
			}
			t.Logf("%s: %d hypotheses, %.0f MB at the peak", m[1].Config.Model.Type, keys[0], p.megabytes("VmHWM"))
			p.kill()
		}
	}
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
