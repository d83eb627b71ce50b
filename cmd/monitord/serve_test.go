//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/monitord/monitord/internal/base/testenv"
)

// shell runs monitord in a folder of its own.
type shell struct {
	*testing.T
	dir string
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) write(name, content string) {
	s.check(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

func (s shell) command(line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, "monitord", strings.Fields(line)...)
	cmd.Dir = s.dir
	s.Cleanup(func() { cancel(); _ = cmd.Wait() })
	return cmd
}

// expect runs a command to its end, and returns its output.
func (s shell) expect(line string, status int, pattern string) string {
	s.Helper()
	cmd := s.command(line)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(out) {
		s.Fatalf("monitord %s: %v, want %d and %s:\n%s", line, cmd.ProcessState, status, pattern, out)
	}
	return string(out)
}

type background struct {
	shell
	cmd *exec.Cmd
	log *bufio.Scanner
}

func (s shell) start(line string) background {
	cmd := s.command(line)
	log, err := cmd.StderrPipe()
	s.check(err)
	s.check(cmd.Start())
	return background{s, cmd, bufio.NewScanner(log)}
}

// await returns the groups of the next line of the log that matches.
func (b background) await(pattern string) []string {
	b.Helper()
	for b.log.Scan() {
		if b.Log(b.log.Text()); regexp.MustCompile(pattern).Match(b.log.Bytes()) {
			return regexp.MustCompile(pattern).FindStringSubmatch(b.log.Text())[1:]
		}
	}
	b.Fatalf("the log ended without %s", pattern)
	return nil
}

func (b background) stop() {
	b.check(b.cmd.Process.Signal(syscall.SIGTERM))
	for b.log.Scan() {
	}
	b.check(b.cmd.Wait())
}

const (
	serve      = "serve -c c.yaml --listen 127.0.0.1:0 --nats-listen 127.0.0.1:0"
	readyLine  = `msg=ready url=(\S+) nats=(\S+)`
	oneMonitor = "monitors:\n  - {name: m, model: {type: gaussian, sd: 1}}\n"
)

func withOneMonitor(t *testing.T) shell {
	s := shell{t, t.TempDir()}
	s.write("c.yaml", oneMonitor)
	s.write("rows.csv", "value\n"+strings.Repeat("1.5\n", 20))
	return s
}

func TestServeReloadBackUpRestoreAndVerify(t *testing.T) {
	t.Parallel()
	s := withOneMonitor(t)
	s.expect(serve+" --partitions 2", exitUsage, "add --nats")
	daemon := s.start(serve)
	url := " --url " + daemon.await(readyLine)[0]
	s.expect(serve, exitFailure, "in use by another monitord")
	taken := strings.TrimPrefix(url, " --url http://")
	s.expect(serve+" --data second --listen "+taken, exitFailure, "--listen gives")
	s.expect(serve+" --data second --nats-listen "+taken, exitFailure, "--nats-listen gives")
	s.expect("send --source m rows.csv"+url, 0, "20 rows accepted")

	s.write("c.yaml", oneMonitor+"  - {name: added, model: {type: bernoulli}, test: {null_value: 0.5}}\n")
	s.check(daemon.cmd.Process.Signal(syscall.SIGHUP))
	daemon.await("reloaded the config")
	states := s.expect("status --json"+url, 0, `(?s)"verdict":"reject".*"monitor":"added"`)
	s.expect("verify"+url, 0, "the same state and the same 1 decision")
	s.expect("backup copy.zip"+url, 0, "Wrote copy.zip")
	daemon.stop()
	s.expect("verify --data monitord-data", 0, "the same state and the same 1 decision")

	s.expect("restore copy.zip", exitFailure, "restore into an empty folder")
	s.expect("restore --data new rows.csv", exitFailure, "not a backup of monitord")
	s.expect("restore --data new copy.zip", 0, "Restored")
	daemon = s.start(serve + " --data new")
	s.expect("status --json --url "+daemon.await(readyLine)[0], 0, "^"+regexp.QuoteMeta(states)+"$")
	daemon.stop()

	s.write("new/partition-0/store.db", "nonsense")
	s.expect("verify --data new", exitFailure, "damaged")
}

func TestClusterCommand(t *testing.T) {
	t.Parallel()
	s := withOneMonitor(t)
	cluster := s.start("cluster -c c.yaml --port 0 --nats-port 0")
	workers := cluster.await(`^Workers: (\S+) (\S+)`)
	s.expect("send --source m rows.csv --url "+workers[0], 0, "Sent 20 rows")
	s.expect("decisions --url "+workers[1], 0, "reject above")
	cluster.stop()
}

func TestTheStrokeTrialThroughNATS(t *testing.T) {
	t.Parallel()
	s, path := shell{t, t.TempDir()}, testenv.Data(t, "stroke_trial.csv")
	transcript, err := txtar.ParseFile("testdata/stroke.txtar")
	s.check(err)
	s.write("c.yaml", string(transcript.Files[0].Data))
	content, err := os.ReadFile(path)
	s.check(err)
	rows, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	s.check(err)

	daemon := s.start(serve)
	addresses := daemon.await(readyLine)
	conn, err := nats.Connect(addresses[1])
	s.check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.check(err)
	decisions, err := conn.SubscribeSync("monitord.decisions.>")
	s.check(err)
	for patients := range slices.Chunk(rows[1:], 20) {
		objects := make([]map[string]string, len(patients))
		for i, cells := range patients {
			objects[i] = map[string]string{}
			for column, name := range rows[0] {
				objects[i][name] = cells[column]
			}
		}
		body, err := json.Marshal(objects)
		s.check(err)
		_, err = js.Publish(t.Context(), "monitord.obs.stroke", body)
		s.check(err)
	}
	replayed := s.expect("replay --json -c c.yaml "+path, 0, `"type":"decision"`)
	var published string
	for range strings.Count(replayed, `"type":"decision"`) {
		m, err := decisions.NextMsg(time.Minute)
		s.check(err)
		published += string(m.Data) + "\n"
	}
	t.Log(published)
	if got := published + s.expect("status --json --url "+addresses[0], 0, ""); got != replayed {
		t.Errorf("the daemon gave\n%s\nand replay\n%s", got, replayed)
	}
	daemon.stop()
}
