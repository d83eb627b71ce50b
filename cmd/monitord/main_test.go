package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/monitord/monitord/internal/daemon"
)

var update = flag.Bool("update", false, "rewrite the expected output in the transcripts")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"monitord": main}) }

// TestTranscripts runs each file of testdata. One that starts with [!data] skip finds the public data sets in $DATA.
func TestTranscripts(t *testing.T) {
	data := os.Getenv("MONITORD_DATA")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			env.Setenv("MONITORD_URL", "none://") // so that no transcript calls a daemon that it didn't start
			return nil
		},
		Condition: func(name string) (bool, error) { return name == "data" && data != "", nil },
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "daemon": startDaemon, "keep": keepLines},
	})
}

// exits runs a command that must fail with a given status: exits 2 monitord --nonsense.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := err.(*exec.ExitError); !ok || strconv.Itoa(exit.ExitCode()) != args[0] { //nolint:errorlint // Exec doesn't wrap
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// startDaemon runs a daemon on free ports until the transcript ends, and points MONITORD_URL at it: daemon CONFIG.
func startDaemon(ts *testscript.TestScript, _ bool, args []string) {
	d, err := daemon.Start(context.Background(), daemon.Options{ConfigFile: ts.MkAbs(args[0]), Dir: ts.MkAbs("data")})
	ts.Check(err)
	ts.Defer(func() { ts.Check(d.Close()) })
	ts.Setenv("MONITORD_URL", d.URL())
}

// keepLines saves the lines of standard output that hold some text: keep TEXT FILE.
func keepLines(ts *testscript.TestScript, _ bool, args []string) {
	var kept []byte
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if strings.Contains(line, args[0]) {
			kept = append(kept, line...)
		}
	}
	if kept == nil {
		ts.Fatalf("no line holds %s", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), kept, 0o644))
}
