package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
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
	for _, name := range []string{"trial", "canary"} {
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
