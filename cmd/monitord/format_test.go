package main

import (
	"archive/zip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
)

// firstFormat holds what the first release stored and printed. Nothing in it is ever made again.
// These tests go through the command line and HTTP, so that they outlive any change of the Go types.
const firstFormat = "testdata/format-1/"

const operator, statistician = "the-token-of-the-operator", "the-token-of-the-statistician"

// object is any JSON record. A later release may add members to it.
type object map[string]any

func objects(lines string) (all []object) {
	for line := range strings.Lines(lines) {
		all = append(all, nil)
		testenv.OK(json.Unmarshal([]byte(line), &all[len(all)-1]))
	}
	return all
}

// at follows a path such as "arms.control.n", and gives nil where it leads nowhere.
func (o object) at(path string) any {
	var value any = map[string]any(o)
	for name := range strings.SplitSeq(path, ".") {
		members, _ := value.(map[string]any)
		value = members[name]
	}
	return value
}

func (o object) number(path string) float64 { n, _ := o.at(path).(float64); return n }

// printed runs a command that must succeed, and returns its JSON Lines.
func printed(t *testing.T, args ...string) []object {
	t.Helper()
	var out, notes strings.Builder
	if run(t.Context(), append(args, "--json"), &console{out: &out, err: &notes}) != 0 {
		t.Fatalf("%v: %s", args, &notes)
	}
	return objects(out.String())
}

// upgraded is today's daemon on the first release's data.
type upgraded struct {
	*testing.T
	url      string
	webhooks chan object
}

func upgrade(t *testing.T, dir string) upgraded {
	webhooks := make(chan object, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		webhooks <- objects(string(testenv.Must(io.ReadAll(r.Body))))[0]
	}))
	t.Cleanup(receiver.Close)
	file := filepath.Join(t.TempDir(), "monitord.yaml")
	design := strings.Replace(textOf(t, firstFormat+"monitord.yaml"), "{env: HOOK_URL}", "'"+receiver.URL+"'", 1)
	testenv.OK(os.WriteFile(file, []byte(design), 0o600))
	d, err := daemon.Start(t.Context(), daemon.Options{ConfigFile: file, Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { testenv.OK(d.Close()) })
	return upgraded{t, d.URL(), webhooks}
}

func (u upgraded) ask(token, command string) []object {
	u.Helper()
	return printed(u.T, append(strings.Fields(command), "--url", u.url, "--token", token)...)
}

func (u upgraded) post(source, key, body string) {
	u.Helper()
	address := u.url + "/api/v1/sources/" + source + "/observations?wait=true"
	r := testenv.Must(http.NewRequestWithContext(u.Context(), http.MethodPost, address, strings.NewReader(body)))
	r.Header.Set("Authorization", "Bearer "+operator)
	r.Header.Set("Idempotency-Key", key)
	answer, err := http.DefaultClient.Do(r)
	testenv.OK(err)
	defer answer.Body.Close()
	if text := string(testenv.Must(io.ReadAll(answer.Body))); !strings.Contains(text, `"counted":true`) {
		u.Fatalf("%s: %s", source, text)
	}
}

func (u upgraded) monitors() map[string]object {
	byName := map[string]object{}
	for _, m := range u.ask(operator, "monitors list") {
		byName[m["name"].(string)] = m
	}
	return byName
}

func (u upgraded) recorded(name string) []object {
	return objects(textOf(u.T, firstFormat+name+".jsonl"))
}

// wantSame compares the named members of each record, or all that the release printed if none is named.
func (u upgraded) wantSame(got, want []object, paths ...string) {
	u.Helper()
	if len(got) != len(want) {
		u.Fatalf("%d records, and the release had %d: %v", len(got), len(want), got)
	}
	for i := range want {
		members := slices.Clone(paths)
		for name := range want[i] {
			if paths == nil {
				members = append(members, name)
			}
		}
		for _, path := range members {
			if !reflect.DeepEqual(got[i].at(path), want[i].at(path)) {
				u.Errorf("%s is %v, and the release had %v in %v", path, got[i].at(path), want[i].at(path), want[i])
			}
		}
	}
}

func TestTheFirstReleasesData(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(*testing.T, string){"folder": unpackFolder, "backup": restoreBackup} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			fill(t, dir)
			t.Run("upgrade", func(t *testing.T) {
				u := upgrade(t, dir)
				u.opensWhole()
				u.keepsItsEstimates()
				u.deliversWhatWasOwed()
			})
			t.Run("restart", func(t *testing.T) {
				u := upgrade(t, dir)
				u.opensWhole()
				u.remembersWhatItCounted()
				u.goesOnCounting()
				u.closesItsWindows()
				u.ask(statistician, "verify")
			})
			if _, err := os.Stat(filepath.Join(dir, "partition-0", "discarded")); err == nil {
				t.Error("the store was taken for damaged, and rebuilt from the stream")
			}
		})
	}
}

func unpackFolder(_ *testing.T, dir string) {
	archive := testenv.Must(zip.OpenReader(firstFormat + "folder.zip"))
	defer archive.Close()
	testenv.OK(os.CopyFS(dir, archive))
}

func restoreBackup(t *testing.T, dir string) {
	var out strings.Builder
	if run(t.Context(), []string{"restore", "--data", dir, firstFormat + "backup.zip"}, &console{out: &out, err: &out}) != 0 {
		t.Fatal(&out)
	}
}

// opensWhole checks what no later release may change: counts, fingerprints, verdicts reached and the logs.
func (u upgraded) opensWhole() {
	u.wantSame(u.ask(statistician, "monitors list"), u.recorded("monitors"),
		"name", "run", "started", "archived", "fingerprint", "accepted", "duplicates", "filtered", "refused",
		"hypotheses", "open_windows", "last_observation", "latest_time")
	u.wantSame(u.ask(statistician, "status"), u.recorded("states"),
		"monitor", "run", "hypothesis", "key", "n", "arms.control.n", "arms.treatment.n", "id", "verdict", "decided_at_n")
	u.wantSame(u.ask(statistician, "decisions"), u.recorded("decisions"))
	u.wantSame(u.ask(statistician, "refusals"), u.recorded("refusals"))
	audit, before := u.ask(statistician, "audit"), u.recorded("audit")
	u.wantSame(audit[:min(len(audit), len(before))], before, "time", "change", "actor", "action", "monitor", "fingerprint", "note")

	if states := u.ask(operator, "status blinded"); len(states) != 1 || states[0]["blinded"] != true || states[0]["verdict"] != nil {
		u.Errorf("without the role, the blinded monitor shows %v", states)
	}
}

// keepsItsEstimates checks the sums behind the evidence. The evidence itself may change with the methods.
func (u upgraded) keepsItsEstimates() {
	got := u.ask(statistician, "status")
	for i, want := range u.recorded("states") {
		for _, path := range []string{"estimate", "arms.control.mean", "arms.treatment.mean"} {
			if path == "estimate" && want["arms"] != nil {
				continue // a comparison's weights are a method's own
			}
			if math.Abs(got[i].number(path)-want.number(path)) > 1e-9 {
				u.Errorf("%s of %s is %v, and was %v", path, want["monitor"], got[i].at(path), want.at(path))
			}
		}
	}
}

func (u upgraded) deliversWhatWasOwed() {
	owed := map[any]object{}
	for _, d := range u.recorded("decisions") {
		if d["monitor"] == "gaussian" || d["monitor"] == "rank" {
			owed[d["id"]] = d
		}
	}
	for range len(owed) {
		select {
		case got := <-u.webhooks:
			if !reflect.DeepEqual(got, owed[got["id"]]) {
				u.Errorf("the webhook got %v, which was not owed", got)
			}
			delete(owed, got["id"])
		case <-time.After(time.Minute):
			u.Fatalf("the webhook never got %v", owed)
		}
	}
}

// remembersWhatItCounted sends again a message, an id and units that the release counted.
func (u upgraded) remembersWhatItCounted() {
	before := u.monitors()
	u.post("t", "first", `{"value": 1}`)
	u.post("bernoulli", "id", `{"id": "e2", "user": "u2", "at": "2026-03-02T02:00:00Z", "site": "y", "consent": true, "arm": "a", "value": 1}`)
	u.post("bernoulli", "unit", `{"id": "new", "user": "u2", "at": "2026-03-18T15:00:00Z", "site": "y", "consent": true, "arm": "a", "value": 0}`)
	u.post("blinded", "unit", `{"user": "u0", "arm": "a", "value": 0}`)
	u.post("live-logrank", "ended", `{"user": "u39", "at": "2026-06-30T00:00:00Z", "arm": "b", "value": "event"}`)
	for name, m := range u.monitors() {
		if m["accepted"] != before[name]["accepted"] {
			u.Errorf("%s counted a repeat: %v", name, m)
		}
	}
}

func (u upgraded) goesOnCounting() {
	before := u.monitors()
	for _, next := range u.recorded("next") {
		u.post(next["source"].(string), "next", string(testenv.Must(json.Marshal(next["row"]))))
	}
	unusual := map[string]float64{"archived": 0, "together": 2}
	for name, m := range u.monitors() {
		want, ok := unusual[name]
		if !ok {
			want = 1
		}
		if got := m.number("accepted") - before[name].number("accepted"); got != want {
			u.Errorf("%s accepted %v more rows, not %v: %v", name, got, want, m)
		}
	}
}

// closesItsWindows lets three weeks pass with units whose outcome is 0, so that each arm's sum is that of the old rows.
func (u upgraded) closesItsWindows() {
	rows := `{"id": "late", "user": "u99", "at": "2026-03-18T17:00:00Z", "value": 7}` + "\n" // for a window that was open
	for hour := range 500 {
		at := time.Date(2026, 3, 18, 18+hour, 0, 0, 0, time.UTC).Format(time.RFC3339)
		rows += fmt.Sprintf(`{"id": "later%d", "user": "later%[1]d", "at": %q, "arm": "%c", "value": 0}`+"\n", hour, at, "ab"[hour%2])
	}
	u.post("windows", "later", rows)
	state := u.ask(operator, "status windows")[0]
	for arm, want := range map[string]float64{"arms.control": 453 + 2, "arms.treatment": 476 + 7} {
		if got := state.number(arm+".n") * state.number(arm+".mean"); math.Abs(got-want) > 1e-6 {
			u.Errorf("the sum of %s is %v, not %v", arm, got, want)
		}
	}
}

// Users have fingerprints in their protocols. The configs are those of the first release's docs and examples.
func TestTheFirstReleasesFingerprints(t *testing.T) {
	t.Setenv("TICKETS_SECRET", "whsec_bm90IGEgcmVhbCBzZWNyZXQsIG9ubHkgYSB0ZXN0J3M=")
	t.Setenv("SITES_TOKEN", operator)
	t.Setenv("STATISTICIAN_TOKEN", statistician)
	var got string
	for _, file := range testenv.Must(filepath.Glob(firstFormat + "configs/*")) {
		for _, m := range printed(t, "check", file) {
			if m["type"] == "monitor" {
				got += fmt.Sprintln(m["fingerprint"], filepath.Base(file), m["monitor"])
			}
		}
	}
	if want := textOf(t, firstFormat+"fingerprints.txt"); got != want {
		t.Errorf("the fingerprints are\n%s\nand were\n%s", got, want)
	}
}

// An id hashes the state that decided, so a change of a method changes the ids of new decisions; -update accepts that.
func TestTheIDsOfTheExamplesDecisions(t *testing.T) {
	const pinned = "testdata/decision-ids.golden"
	var got string
	for _, data := range []string{"canary/broken.csv", "canary/healthy.csv", "on-call/latency.csv", "trial/patients.csv"} {
		for _, d := range printed(t, "replay", "-c", firstFormat+"configs/"+filepath.Dir(data)+".yaml", "../../examples/"+data) {
			if d["type"] == "decision" {
				got += fmt.Sprintln(d["id"], data, d["monitor"], d["verdict"], d["n"])
			}
		}
	}
	if *update {
		testenv.OK(os.WriteFile(pinned, []byte(got), 0o644))
	}
	if want := textOf(t, pinned); got != want {
		t.Errorf("the decisions are\n%s\nand were\n%s", got, want)
	}
}
