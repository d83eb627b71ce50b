//go:build linux

package daemon

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/stream"
)

// TestSoak sends 500 observations a second for an hour, with ids, and with 10 new keys a second that soon fall idle.
// One key in 200 has an effect, and its decision is kept for good.
func TestSoak(t *testing.T) {
	if !testenv.Long() {
		t.Skip("takes an hour: set MONITORD_LONG")
	}
	const length, every, rows, parts = time.Hour, 200 * time.Millisecond, 100, 6
	options := testOptions(t, `
monitors: [{name: m, source: s, by: [key], fields: {id: id}, expire: 1m, model: {type: gaussian, sd: 1}}]
retention: {max_megabytes: 32, max_id_age: 2m}`)
	p := launch(t, role{Daemon: &options})
	url, natsURL := p.addresses(t)
	js, random := natsClient(t, natsURL), rand.New(rand.NewPCG(1, 2))
	var memory, disk [parts][]float64
	sent := 0
	for started := time.Now(); time.Since(started) < length; sent++ {
		var body []byte
		for row := range rows {
			key, effect := 2*sent+random.IntN(200), 0.0
			if key%200 == 0 {
				effect = 1.5
			}
			body = fmt.Appendf(body, `{"id":%d,"key":"k%d","value":%.3f}`+"\n", sent*rows+row, key, random.NormFloat64()+effect)
		}
		testenv.Must(js.Publish(patient(t), stream.ObservationPrefix+"s", body))
		if part := min(parts*time.Since(started)/length, parts-1); sent%10 == 0 {
			memory[part], disk[part] = append(memory[part], p.megabytes("RssAnon")), append(disk[part], diskMegabytes(options.Dir))
		}
		if sent%1500 == 0 {
			t.Logf("after %.0f minutes: %.0f MB of memory, %.0f MB of disk", time.Since(started).Minutes(), p.megabytes("RssAnon"), diskMegabytes(options.Dir))
		}
		time.Sleep(time.Until(started.Add(time.Duration(sent) * every)))
	}
	flush(t, url)
	m := fetch[api.Monitors](t, http.MethodGet, url+"/api/v1/monitors").Monitors[0]
	t.Logf("%d observations, %d keys expired, %d left", m.Accepted, m.ExpiredKeys, m.Hypotheses)
	if m.Accepted != int64(sent*rows) || m.ExpiredKeys < 10*m.Hypotheses {
		t.Errorf("sent %d", sent*rows)
	}
	for name, samples := range map[string][parts][]float64{"memory": memory, "disk": disk} {
		var peaks [parts]float64
		for i := range samples {
			peaks[i] = slices.Max(samples[i])
		}
		t.Logf("%s, at its peak in each ten minutes: %.0f MB", name, peaks)
		if slices.Max(peaks[parts/2:]) > 1.1*slices.Max(peaks[:parts/2]) {
			t.Errorf("%s does not level off", name)
		}
	}
}
