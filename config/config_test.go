package config

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite the expected messages and the schema")

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := read(t, path); !bytes.Equal(got, want) {
		t.Errorf("%s differs (go test -update rewrites it); got:\n%.2000s", path, got)
	}
}

func badFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/bad/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatal("no bad configs:", err)
	}
	return paths
}

func good(t *testing.T) *Config {
	t.Helper()
	c, err := Load("testdata/good.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Each file of testdata/bad has one mistake, and ends with its message.
func TestMistakes(t *testing.T) {
	const mark = "#! "
	for _, path := range badFiles(t) {
		content, _, _ := strings.Cut(string(read(t, path)), mark)
		_, err := Parse("", []byte(content))
		if err == nil {
			t.Errorf("%s is accepted", path)
			continue
		}
		golden(t, path, []byte(content+mark+strings.ReplaceAll(err.Error(), "\n", "\n"+mark)+"\n"))
	}
}

// A stored monitor whose fingerprint changed would be refused as a new design, and its decisions would get other ids.
func TestFingerprintsNeverChange(t *testing.T) {
	var list []byte
	for _, m := range good(t).Monitors {
		list = fmt.Appendln(list, m.Fingerprint(), m.Name)
	}
	golden(t, "testdata/fingerprints.txt", list)
}

func monitor(t *testing.T, keys string) *Monitor {
	t.Helper()
	m, err := ParseMonitor([]byte("{name: m, model: {type: gaussian, sd: 1}, " + keys + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestFingerprintCoversTheDesignOnly(t *testing.T) {
	for keys, same := range map[string]bool{
		"test: {alpha: 0.05, null_value: 0}": true, "loss: {type: absolute, budget: 2}": true, "max_keys: 5": true,
		"test: {alpha: 0.04}": false, "test: {null_value: 1}": false, "fields: {value: x}": false,
		"loss: {posterior: raw}": false, "by: [k]": false, "where: {k: v}": false,
	} {
		if got := monitor(t, keys).Fingerprint() == monitor(t, "").Fingerprint(); got != same {
			t.Errorf("%s: same fingerprint is %v", keys, got)
		}
	}
}

// The command line sends monitors to the API as JSON, with their defaults filled in.
func checkRoundTrip(t *testing.T, m *Monitor) {
	t.Helper()
	if m.Member != nil {
		return // it travels with its study
	}
	encoded, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	back, err := ParseMonitor(encoded)
	if err != nil {
		t.Errorf("%s: %v", encoded, err)
	} else if back.Fingerprint() != m.Fingerprint() {
		t.Errorf("%s came back as %+v", encoded, back)
	}
}

func TestMonitorsSurviveJSON(t *testing.T) {
	for _, m := range good(t).Monitors {
		checkRoundTrip(t, &m)
	}
}

func TestLabelsStayAsTyped(t *testing.T) {
	m := monitor(t, "arms: {control: No, treatment: [01, 1.0, null]}")
	if got := fmt.Sprint(m.Arms.Control, m.Arms.Treatment); got != "No[01 1.0 null]" {
		t.Errorf("got %s", got)
	}
}

func TestSeveralTreatmentsSplitTheirShare(t *testing.T) {
	d, err := monitor(t, "arms: {control: a, treatment: [b, c], allocation: 0.5}").Compile()
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(d.Shares); got != "[0.5 0.25 0.25]" || d.Model.Design().Layout().Allocation != 1.0/3 {
		t.Errorf("shares %s, allocation %v", got, d.Model.Design().Layout().Allocation)
	}
}

func TestLateLossKeepsThePosterior(t *testing.T) {
	m := monitor(t, "loss: {posterior: dampened, gamma: 0.25, budget: 3}")
	late, err := m.WithLoss(Loss{Type: "absolute"})
	if err != nil || late.Fingerprint() != m.Fingerprint() || late.Loss.Type != "absolute" || late.Loss.Budget != 3 {
		t.Errorf("got %+v, %v", late, err)
	}
	for _, loss := range []Loss{{Posterior: "raw"}, {Gamma: 0.5}, {Type: "table"}, {Type: "other"}} {
		if _, err := m.WithLoss(loss); err == nil {
			t.Errorf("%+v is accepted", loss)
		}
	}
}

func TestConfigsAsPeopleSaveThem(t *testing.T) {
	clean := string(read(t, "testdata/good.yaml"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, _ := json.Marshal(good(t), json.Deterministic(true))
	for name, content := range map[string]string{
		"bom": "\uFEFF" + clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "utf-16": utf16, "markers": "---\n" + clean + "...\n",
	} {
		c, err := Parse("", []byte(content))
		if got, _ := json.Marshal(c, json.Deterministic(true)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: differs, or %v", name, err)
		}
	}
}

func pastTheLimits() map[string]string {
	laughs := "monitors:\n  - {name: m, by: &a0 [" + strings.Repeat("x,", 1000) + "]}\n  - &m {name: m, where: {"
	for i := range 1000 {
		laughs += fmt.Sprintf("k%d: *a0,", i)
	}
	var many strings.Builder
	for i := range MaxMonitors + 1 {
		fmt.Fprintf(&many, "- {name: m%d, model: {type: t}}\n", i)
	}
	return map[string]string{
		"larger than 4 MiB": strings.Repeat("#", MaxBytes+1),
		"depth":             "monitors: " + strings.Repeat("[", 1<<20),
		"aliases":           laughs + "}}\n" + strings.Repeat("  - *m\n", 1000),
		"repeat less":       "monitors: [&m {<<: *m}]",
		"more than 10000":   "monitors:\n" + many.String(),
	}
}

func TestLimits(t *testing.T) {
	for want, content := range pastTheLimits() {
		if _, err := Parse("", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.200v", want, err)
		}
	}
}

func BenchmarkRefuse(b *testing.B) {
	for name, content := range pastTheLimits() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse("", []byte(content)); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

// FuzzConfig reads no secrets, so that no input can make it open a file.
func FuzzConfig(f *testing.F) {
	for _, path := range badFiles(f) {
		content, _, _ := bytes.Cut(read(f, path), []byte("#!"))
		f.Add(content)
	}
	f.Add(read(f, "testdata/good.yaml"))
	f.Fuzz(func(t *testing.T, content []byte) {
		c, err := parseDesigns("", content)
		if refusal, ok := errors.AsType[*Error](err); err != nil && (!ok || len(refusal.Problems) == 0) {
			t.Fatalf("%T: %v", err, err)
		}
		if err != nil {
			return
		}
		for _, m := range c.Monitors {
			d, err := m.Compile()
			if err != nil {
				t.Fatal(err)
			}
			if m.Detect == nil && len(m.Combine) == 0 {
				d.Test.Rule().Judge(d.NewProcess())
			}
			checkRoundTrip(t, &m)
		}
	})
}
