// Package layers_test holds the tree to the order of docs/architecture.md.
package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/monitord/monitord/"

// layers runs from the bottom up. A package may import only those of earlier layers.
var layers = [][]string{
	{"internal/base/canonical", "internal/base/codec", "internal/base/wait", "internal/base/numeric", "internal/base/plain", "internal/base/spill", "internal/base/suggest", "internal/base/tempfile", "internal/base/testenv", "stream/row"},
	{"eprocess", "internal/present/chart", "stream/table"},
	{"internal/source/promql", "eprocess/detect", "decision"},
	{"internal/policy", "selection", "internal/model"},
	{"config", "store", "stream", "internal/offline/adjust"},
	{"internal/present/describe", "internal/base/outbound"},
	{"internal/catalog", "internal/intake", "internal/source/poll"},
	{"internal/source", "internal/engine", "internal/upload"},
	{"internal/result"},
	{"internal/api", "internal/notify", "internal/offline/plan", "internal/offline/replay", "internal/offline/review", "internal/offline/demo"},
	{"internal/offline/backtest", "internal/api/client"},
	{"internal/present/report"},
	{"internal/present/web"},
	{"internal/daemon"},
	{"cmd/monitord", "examples/library", "internal/daemon/interop", "packaging"},
}

// list maps each package that has code to the lines that `go list` gives for this field.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .`+field+` " "}}{{end}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		packages[strings.TrimPrefix(words[0], module)] = words[1:]
	}
	return packages
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointDown(t *testing.T) {
	for name, imports := range list(t, "Imports") {
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
			continue
		}
		for _, path := range imports {
			if other, ours := strings.CutPrefix(path, module); ours && layerOf(other) >= layerOf(name) {
				t.Errorf("%s imports %s, which is not below it", name, other)
			}
		}
	}
}

func TestLibraryNeedsOnlyGonum(t *testing.T) {
	dependencies := list(t, "Deps")
	for _, name := range []string{"eprocess", "eprocess/detect", "decision", "selection"} {
		for _, path := range dependencies[name] {
			host, _, _ := strings.Cut(path, "/")
			if strings.Contains(host, ".") && host != "gonum.org" && host != "golang.org" && !strings.HasPrefix(path, module) {
				t.Errorf("%s depends on %s", name, path)
			}
		}
	}
}

func TestEngineDoesNoInputOrOutput(t *testing.T) {
	for _, path := range list(t, "Imports")["internal/engine"] {
		if root, _, _ := strings.Cut(path, "/"); slices.Contains([]string{"os", "io", "net", "log", "context", "syscall"}, root) ||
			path == module+"store" || path == module+"stream" {
			t.Errorf("the engine imports %s", path)
		}
	}
}
