package poll

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/testenv"
)

// epoch is where synctest's clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type server func(query string, at time.Time) (status int, body string)

func (s server) RoundTrip(r *http.Request) (*http.Response, error) {
	at, _ := strconv.ParseInt(r.FormValue("time"), 10, 64)
	status, body := s(r.FormValue("query"), time.Unix(at, 0))
	response := httptest.NewRecorder()
	response.WriteHeader(status)
	response.Body.WriteString(body)
	return response.Result(), nil
}

func success(kind, result string) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, result)
}

// poll runs a poller for some time, and returns the steps and the failures.
func poll(t *testing.T, settings string, s server, after time.Time, length time.Duration) (steps []Step, failures []error) {
	c, err := config.Parse("test.yaml", []byte("sources: [{name: s, prometheus: {url: 'http://user:hush@p.test', "+settings+"}}]"))
	if err != nil {
		t.Fatal(err)
	}
	source := c.Sources[0].Prometheus
	client, _ := outbound.New(source.URL, source.Credentials)
	client.HTTP.Transport = s
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	err = Run(ctx, source, client, after, func(step Step) error { steps = append(steps, step); return nil }, func(err error) {
		if err != nil {
			failures = append(failures, err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return steps, failures
}

func bodies(steps []Step) string {
	var all []byte
	for _, step := range steps {
		all = append(all, step.Body...)
	}
	return string(all)
}

func TestQueryGivesARowForEachFiniteSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steps, _ := poll(t, "query: 'rate(x[2m])'", func(_ string, at time.Time) (int, string) {
			if time.Since(at) < 30*time.Second {
				t.Errorf("asked for %v before its samples were in", at)
			}
			return success("vector", `[{"metric":{"pod":"b\"","value":"x"},"value":[1,"2e3"]},{"metric":{"pod":"a"},"value":[1,"1.5"]},
				{"metric":{"pod":"c"},"value":[1,"NaN"]},{"metric":{"pod":"d"},"value":[1,"+Inf"]}]`)
		}, epoch, 4*time.Minute)
		want := `{"label_value":"x","pod":"b\"","time":"2000-01-01T00:02:00Z","value":2000}` + "\n" +
			`{"pod":"a","time":"2000-01-01T00:02:00Z","value":1.5}` + "\n"
		if got := bodies(steps); got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestOutageAndRestartLeaveNoStepOutOrTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := func(string, time.Time) (int, string) {
			if down := time.Since(epoch); down > 10*time.Minute && down < 3*time.Hour {
				return http.StatusServiceUnavailable, "Service Unavailable"
			}
			return success("vector", `[{"metric":{"pad":"`+strings.Repeat("x", 20<<10)+`"},"value":[1,"1"]}]`)
		}
		steps, failures := poll(t, "query: x, backfill: 1h", s, time.Time{}, 4*time.Hour)
		time.Sleep(time.Hour)
		more, _ := poll(t, "query: x, backfill: 1h", s, steps[len(steps)-1].Time, time.Minute)
		steps = append(steps, more...)
		for i, step := range steps {
			if want := epoch.Add(time.Duration(i-61) * time.Minute); !step.Time.Equal(want) || (len(step.Body) == 0) != (i == 0) {
				t.Fatalf("step %d ends at %v with %d bytes", i, step.Time, len(step.Body))
			}
		}
		if len(steps) != 62+5*60 || len(failures) == 0 {
			t.Errorf("%d steps, %d failures", len(steps), len(failures))
		}
	})
}

func TestAQueryThatNeverMatchesIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		from, to time.Duration // when the series exists
		reports  int
	}{
		"misspelt":                  {0, 0, 11},
		"younger than the backfill": {-10 * time.Minute, time.Hour, 0},
		"fallen silent":             {-time.Hour, -10 * time.Minute, 0},
		"late":                      {2 * time.Minute, time.Hour, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			steps, failures := poll(t, "query: x, backfill: 1h", func(_ string, at time.Time) (int, string) {
				if since := at.Sub(epoch); c.from <= since && since < c.to {
					return success("scalar", `[1,"7"]`)
				}
				return success("vector", `[]`)
			}, time.Time{}, 10*time.Minute)
			if len(failures) != c.reports || len(steps) != 71 || c.reports > 0 && !errors.Is(failures[0], errNoRows) {
				t.Errorf("%s: %d steps, and %v", name, len(steps), failures)
			}
		})
	}
}

func TestBadAnswersAreNamedAndNeverCounted(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		skipped    bool
	}{
		{400, `{"status":"error","errorType":"bad_data","error":"parse error"}`, "query: parse error", false},
		{422, `{"status":"error","errorType":"422","error":"cannot fetch from vmstorage"}`, "from vmstorage", false},
		{200, `{"status":"success","warnings":["PromQL warning: mixed"],"data":{"resultType":"vector","result":[]}}`, "mixed", true},
		{401, `hush`, "401 Unauthorized", false},
		{200, `<html>`, "check the url", false},
		{422, `{"status":"error","errorType":"execution","error":"many-to-many"}`, "many-to-many", true},
		{200, `{"status":"success","warnings":["a store is down"],"data":{"resultType":"scalar","result":[1,"1"]}}`, "a store is down", false},
		{200, `{"status":"success","data":{"resultType":"matrix","result":[]}}`, "no numbers", false},
		{200, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"a":"` + strings.Repeat("x", maxBody) + `"},"value":[1,"1"]}]}}`, "sum over more", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			steps, failures := poll(t, "query: x", func(_ string, at time.Time) (int, string) {
				if at.Equal(epoch.Add(time.Minute)) {
					return c.status, c.body
				}
				return success("scalar", `[1,"7"]`)
			}, epoch, 3*time.Minute+20*time.Second)
			want := ""
			if c.skipped {
				want = `{"time":"2000-01-01T00:02:00Z","value":7}` + "\n"
			}
			if got := fmt.Sprint(failures); bodies(steps) != want || !strings.Contains(got, c.want) || strings.Contains(got, "hush") {
				t.Errorf("%s: got %q and %s", c.want, bodies(steps), got)
			}
		})
	}
}

func TestAHintIsNoFailure(t *testing.T) {
	const hint = `["PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: \"x\" (1:6)"]`
	for _, member := range []string{"warnings", "infos"} { // the first is where Prometheus 2.48 to 2.53 puts it
		synctest.Test(t, func(t *testing.T) {
			steps, failures := poll(t, "query: 'rate(x[1m])'", func(string, time.Time) (int, string) {
				return 200, fmt.Sprintf(`{"status":"success",%q:%s,"data":{"resultType":"scalar","result":[1,"7"]}}`, member, hint)
			}, epoch, 4*time.Minute)
			if rows := strings.Count(bodies(steps), "\n"); rows != 3 || failures != nil {
				t.Errorf("%s: %d rows, and %v", member, rows, failures)
			}
		})
	}
}

func TestAnOutageOfAStoreBehindTheServerLosesNoStep(t *testing.T) {
	for status, body := range map[int]string{
		200: `{"status":"success","warnings":["remote_read: connection refused"],"data":{"resultType":"vector","result":[]}}`,
		422: `{"status":"error","errorType":"execution","error":"expanding series: too many unhealthy instances"}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			steps, _ := poll(t, "query: x", func(string, time.Time) (int, string) {
				if down := time.Since(epoch); down > 2*time.Minute && down < 20*time.Minute {
					return status, body
				}
				return success("scalar", `[1,"7"]`)
			}, epoch, 31*time.Minute)
			if rows := strings.Count(bodies(steps), "\n"); rows != 30 {
				t.Errorf("%s: %d rows of 30", body, rows)
			}
		})
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(`{"status":"success","data":{"resultType":"vector","result":[{"metric":{"a":"b"},"value":[1,"1"]}]}}`)
	f.Add(`{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`)
	f.Add(`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"le":"1"},"values":[[946684801,"1"],[946684802,"2"]]},
		{"metric":{"le":"+Inf"},"values":[[946684801,"1"],[946684802,"3"]]},
		{"metric":{"a":"b"},"histograms":[[946684801,{"count":"2","sum":"1","buckets":[[0,"1","2","2"]]}]]}]}}`)
	source := &config.Prometheus{Query: "x", Every: config.Duration(time.Minute), Histograms: map[string]config.Histogram{"h": {Buckets: "x", Above: new(1.0)}}}
	client, _ := outbound.New("http://p.test", config.Credentials{})
	f.Fuzz(func(t *testing.T, answer string) {
		client.HTTP.Transport = server(func(string, time.Time) (int, string) { return http.StatusOK, answer })
		for _, newReader := range []func(v1.API, *config.Prometheus) (reader, error){queryReader, countsReader} {
			p := poller{Prometheus: source, read: testenv.Must(newReader(newAPI(client, time.Minute), source))}
			step, _ := p.step(t.Context(), epoch)
			for line := range bytes.Lines(step.Body) {
				if !jsontext.Value(line).IsValid() {
					t.Fatalf("the row %q", line)
				}
			}
		}
	})
}

// A database holds samples by the labels of their series, written as JSON members.
type database map[string][]sample

func (d database) add(labels string, second int, value float64) {
	d[labels] = append(d[labels], sample{epoch.UnixMilli() + int64(1000*second), value})
}

var rangeQuery = regexp.MustCompile(`^(\w+)\[(\w+)\]$`)

// answer takes a selector to match the series whose labels hold it as text. Ranges include their start.
func (d database) answer(query string, at time.Time) (int, string) {
	parts := rangeQuery.FindStringSubmatch(query)
	length, _ := time.ParseDuration(parts[2])
	var result []string
	for labels, samples := range d {
		var values []string
		for _, s := range samples {
			if s.at >= at.Add(-length).UnixMilli() && s.at <= at.UnixMilli() && strings.Contains(labels, parts[1]) {
				values = append(values, fmt.Sprintf(`[%.3f,"%g"]`, float64(s.at)/1000, s.value))
			}
		}
		if len(values) > 0 {
			result = append(result, fmt.Sprintf(`{"metric":{%s},"values":[%s]}`, labels, strings.Join(values, ",")))
		}
	}
	return success("matrix", "["+strings.Join(result, ",")+"]")
}

type counts struct {
	Errors   float64 `json:"errors"`
	Requests float64 `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

func total(t *testing.T, steps []Step) (sum counts) {
	for line := range bytes.Lines([]byte(bodies(steps))) {
		var c counts
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		sum = counts{sum.Errors + c.Errors, sum.Requests + c.Requests, sum.Seconds + c.Seconds}
	}
	return sum
}

const bothCounters = "counters: {errors: failed, requests: code}"

func TestCountersAsCounts(t *testing.T) {
	const ok, failed, moved = `"instance":"a","code":"ok"`, `"instance":"a","code":"failed"`, `"instance":"a","code":"ok","role":"stable"`
	// A series is its values every 30 s, with - where it has no sample.
	for name, c := range map[string]struct {
		series map[string]string
		want   counts
	}{
		"history is not counted":      {map[string]string{ok: "1000 1010 1030"}, counts{0, 30, 60}},
		"reset":                       {map[string]string{ok: "50 60 4 9"}, counts{0, 19, 90}},
		"gap":                         {map[string]string{ok: "0 5 - - - - - - 25 26"}, counts{0, 26, 270}},
		"created by its first event":  {map[string]string{ok: "10 20 30", failed: "- - 3"}, counts{3, 23, 60}},
		"created again after a reset": {map[string]string{ok: "10 20 1 2", failed: "2 2 - 5"}, counts{5, 17, 90}},
		"relabelled":                  {map[string]string{ok: "900 910", moved: "- - 920 925"}, counts{0, 15, 60}},
		"new target":                  {map[string]string{ok: "0 1 2", `"instance":"b","code":"ok"`: "- 700 704"}, counts{0, 6, 60}},
		"no instance label":           {map[string]string{`"code":"ok"`: "0 1 2", `"code":"failed"`: "- 700 704"}, counts{4, 6, 60}},
		"not a number":                {map[string]string{ok: "5 NaN 8"}, counts{0, 3, 60}},
	} {
		d := database{}
		for labels, values := range c.series {
			for i, text := range strings.Fields(values) {
				if value, err := strconv.ParseFloat(text, 64); err == nil {
					d.add(labels, 30*i, value)
				}
			}
		}
		synctest.Test(t, func(t *testing.T) {
			steps, failures := poll(t, bothCounters, d.answer, epoch.Add(-time.Minute), 10*time.Minute)
			if got := total(t, steps); got != c.want || failures != nil {
				t.Errorf("%s: got %+v, want %+v; %v", name, got, c.want, failures)
			}
		})
	}
}

// simulate makes an hour of scrapes of processes that restart, with outages, and counts the events that reached a scrape.
func simulate(rng *rand.Rand) (d database, truth counts) {
	d = database{}
	for instance := range 3 {
		ok, failed := 1000.0, 0.0
		for second, first := rng.IntN(15), true; second < 3600; second += 15 {
			if !first && ok > 500 && rng.IntN(20) == 0 {
				ok, failed = 0, 0
			} else if !first && ok > 100 && rng.IntN(50) == 0 {
				second += rng.IntN(900)
			}
			if second >= 3600 {
				break
			}
			if !first {
				good, bad := float64(1+rng.IntN(50)), float64(rng.IntN(20)/17)
				if ok == 0 {
					bad = 0 // a counter that is back at its old value by the next scrape shows no reset
				}
				ok, failed = ok+good, failed+bad
				truth.Errors, truth.Requests = truth.Errors+bad, truth.Requests+good+bad
			}
			first = false
			d.add(fmt.Sprintf(`"instance":"%d","code":"ok"`, instance), second, ok)
			if failed > 0 {
				d.add(fmt.Sprintf(`"instance":"%d","code":"failed"`, instance), second, failed)
			}
		}
	}
	return d, truth
}

func TestFailureInsideALongStepCountsNothingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 1))
		d, truth := simulate(rng)
		steps, failures := poll(t, bothCounters+", every: 1h", func(query string, at time.Time) (int, string) {
			if at.After(epoch) && rng.IntN(4) == 0 {
				return http.StatusBadGateway, ""
			}
			return d.answer(query, at)
		}, epoch.Add(-time.Hour), 2*time.Hour)
		if got := total(t, steps); got.Errors != truth.Errors || got.Requests != truth.Requests || len(failures) == 0 {
			t.Errorf("counted %+v of %+v, with %d failures", got, truth, len(failures))
		}
	})
}

func TestRestartsCountWhatAnUnbrokenRunDoes(t *testing.T) {
	for seed := range uint64(testenv.Runs(10, 300)) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			d, truth := simulate(rng)
			settings, start := bothCounters+", by: [instance]", epoch.Add(-time.Minute)
			broken := []Step{{Time: start}}
			for time.Since(epoch) < 62*time.Minute {
				steps, _ := poll(t, settings, d.answer, broken[len(broken)-1].Time, time.Duration(1+rng.IntN(400))*time.Second)
				broken = append(broken, steps...)
			}
			unbroken, _ := poll(t, settings, d.answer, start, time.Second)
			if got := total(t, unbroken); got.Errors != truth.Errors || got.Requests != truth.Requests {
				t.Errorf("seed %d: counted %+v of %+v", seed, got, truth)
			}
			if !slices.Equal(strings.Fields(bodies(broken)), strings.Fields(bodies(unbroken))) {
				t.Errorf("seed %d: %+v with restarts, %+v without", seed, total(t, broken), total(t, unbroken))
			}
		})
	}
}
