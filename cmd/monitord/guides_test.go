package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/daemon"
)

var fencedBlock = regexp.MustCompile("(?s)```(console|yaml|csv)\n(.*?)```")

// TestGuides runs each console block of a guide, and finds each block of YAML or CSV in the guide's example.
func TestGuides(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS("examples", os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"trial", "experiment", "canary", "on-call"} {
		path := filepath.Join(root, "docs", "guides", name+".md")
		guide := textOf(t, path)
		files, _ := filepath.Glob(filepath.Join("examples", name, "*"))
		example := textOf(t, files...)
		current := fencedBlock.ReplaceAllStringFunc(guide, func(block string) string {
			parts := fencedBlock.FindStringSubmatch(block)
			if parts[1] != "console" {
				if !strings.Contains(example, parts[2]) {
					t.Errorf("examples/%s doesn't have:\n%s", name, block)
				}
				return block
			}
			now := "```console\n" + rerun(t, parts[2]) + "```"
			if now != block && !*update {
				t.Errorf("%s.md is out of date (-update rewrites it). It says:\n%s\nbut gets:\n%s", name, block, now)
			}
			return now
		})
		if *update {
			if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func textOf(t *testing.T, paths ...string) (text string) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(content)
	}
	return text
}

// rerun gives a session's commands with the output that they have now.
func rerun(t *testing.T, session string) string {
	var out strings.Builder
	for line := range strings.Lines(session) {
		if command, ok := strings.CutPrefix(line, "$ monitord "); ok {
			words := csv.NewReader(strings.NewReader(command))
			words.Comma = ' '
			args, err := words.Read()
			out.WriteString(line)
			if err != nil || run(t.Context(), args, &console{out: &out, err: &out}) != 0 {
				t.Errorf("%s fails: %v\n%s", command, err, &out)
			}
		}
	}
	return out.String()
}

func TestTheBlindedTrialOfTheGuide(t *testing.T) {
	const sites, statistician = "a-token-for-the-sites", "one-for-the-statistician"
	const design, patients = "../../examples/trial/blinded.yaml", "../../examples/trial/patients.csv"
	t.Setenv("SITES_TOKEN", sites)
	t.Setenv("STATISTICIAN_TOKEN", statistician)
	d, err := daemon.Start(t.Context(), daemon.Options{ConfigFile: design, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	as := func(token string, status int, text string, args ...string) string {
		t.Helper()
		var out strings.Builder
		got := run(t.Context(), append(args, "--url", d.URL(), "--token", token), &console{out: &out, err: &out})
		if got != status || !strings.Contains(out.String(), text) {
			t.Fatalf("%v: got %d and %.500s, want %d and %q", args, got, &out, status, text)
		}
		return out.String()
	}
	as(sites, 0, "600 rows", "send", "--source", "patients", patients)
	as(sites, 0, "600 observations in all arms together", "report")
	as(sites, 1, "needs the unblinded role", "report", "--closed")
	as(statistician, 0, "The rate of relapse is lower", "report", "--closed")
	fromDaemon := as(statistician, 0, "reject", "report", "--closed", "--csv")
	as("", 0, fromDaemon, "report", "--closed", "--csv", "-c", design, patients)
}
