//go:build linux

package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// roleVariable makes the test binary a daemon or a NATS node, which a test can then kill.
const roleVariable = "MONITORD_TEST_ROLE"

const noMount = "no-mount"

type role struct {
	Daemon *Options
	Node   *nodeOptions
	// Disk is the size of a file system that only this process sees, and Memory the most that it may allocate.
	Disk, Memory uint64
}

func TestMain(m *testing.M) {
	encoded := os.Getenv(roleVariable)
	if encoded == "" {
		os.Exit(m.Run())
	}
	go func() { // don't outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	var r role
	testenv.OK(json.Unmarshal([]byte(encoded), &r))
	if r.Disk > 0 && syscall.Mount("tmpfs", r.Daemon.Dir, "tmpfs", 0, fmt.Sprint("size=", r.Disk)) != nil {
		fmt.Println(noMount)
		return
	}
	if r.Memory > 0 {
		testenv.OK(syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: r.Memory, Max: r.Memory}))
	}
	if r.Node != nil {
		fmt.Println(startNode(*r.Node).ClientURL())
	} else {
		LimitMemory()
		r.Daemon.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		d := testenv.Must(Start(context.Background(), *r.Daemon))
		fmt.Println(d.URL(), d.NATSURL())
	}
	select {}
}

type process struct {
	*exec.Cmd
	out  *bufio.Reader
	kill func()
}

func launch(t testing.TB, r role) *process {
	if r.Daemon != nil {
		options := *r.Daemon
		options.Log, r.Daemon = nil, &options
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+string(canonical.JSON(r))), t.Output()
	testenv.Must(cmd.StdinPipe())
	p := &process{Cmd: cmd, out: bufio.NewReader(testenv.Must(cmd.StdoutPipe()))}
	if r.Disk > 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
	}
	if err := cmd.Start(); err != nil && r.Disk > 0 {
		t.Skip("this system allows no user namespaces: ", err)
	} else if err != nil {
		t.Fatal(err)
	}
	p.kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(p.kill)
	return p
}

// addresses waits until the process is ready.
func (p *process) addresses(t testing.TB) (url, natsURL string) {
	t.Helper()
	line, err := p.out.ReadString('\n')
	if err != nil {
		t.Fatal("the process did not start: ", err)
	}
	if url, natsURL, _ = strings.Cut(strings.TrimSpace(line), " "); url == noMount {
		t.Skip("this system allows no mounts in a user namespace")
	}
	return url, natsURL
}

// publish sends the workload's i-th body, by NATS or by HTTP.
func publish(ctx context.Context, url string, js jetstream.JetStream, i, rows int) (err error) {
	if i%2 == 0 && url != "" {
		_, _, err = request(ctx, http.MethodPost, url+"/api/v1/sources/s/observations", fmt.Sprint(i), batch(i, rows))
	} else {
		_, err = js.PublishMsg(ctx, &nats.Msg{Subject: stream.ObservationPrefix + "s", Data: batch(i, rows)}, jetstream.WithMsgID(fmt.Sprint(i)))
	}
	return err
}

// Of the workload's steps, these many lie between two bodies of changingData, and between two moves.
const changingEvery, movesEvery = 20, 7

// sendChanging sends what belongs to the workload's i-th step: a week's table, and some users of the study.
func sendChanging(ctx context.Context, url string, i int) error {
	if i%changingEvery != 0 {
		return nil
	}
	for source, body := range map[string][]byte{"t": slices.Concat(export(i / changingEvery)...), "u": users(i / changingEvery)} {
		if _, _, err := request(ctx, http.MethodPost, url+"/api/v1/sources/"+source+"/observations", fmt.Sprint(i), body); err != nil {
			return err
		}
	}
	return nil
}

func moveOne(ctx context.Context, url string, i, partitions int) (err error) {
	if i%movesEvery == 0 && partitions > 1 {
		monitors := parse(workload + changingData).Monitors
		name := monitors[i/movesEvery%len(monitors)].Name
		_, _, err = request(ctx, http.MethodPost, fmt.Sprintf("%s/api/v1/monitors/%s/move?to=%d", url, name, i%partitions), "", nil)
	}
	return err
}

// matchChanging compares the table and the study with those of a daemon that got each body once, and never failed.
func matchChanging(t *testing.T, url string, steps int) {
	calm := start(t, testOptions(t, workload+changingData))
	for i := range steps {
		testenv.OK(sendChanging(t.Context(), calm.URL(), i))
	}
	settle(t, calm)
	for _, m := range calm.Config().Monitors {
		for _, path := range []string{"/decisions?limit=1000&monitor=" + m.Name, "/monitors/" + m.Name + "/hypotheses"} {
			var records [2]string
			for i, url := range []string{url, calm.URL()} {
				page := fetch[struct {
					Decisions []result.Record `json:"decisions"`
					States    []result.Record `json:"hypotheses"`
				}](t, http.MethodGet, url+"/api/v1"+path)
				records[i] = string(canonical.JSON(page))
			}
			if m.Source != "s" && records[0] != records[1] {
				t.Errorf("%s differs:\n%s", path, firstDifference(records[0], records[1]))
			}
		}
	}
}

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const rows, yaml = 50, workload + changingData + "retention: {max_age: 1s}\n" // so that kills meet snapshots and trims too
	options, random, sent := testOptions(t, yaml), rand.New(rand.NewPCG(1, 1)), 0
	for kill := range testenv.Runs(3, 100) {
		options.Partitions = min(1+kill/testenv.Runs(1, 10), 3)
		if kill%5 == 2 { // one more, while it recovers
			p := launch(t, role{Daemon: &options})
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			p.kill()
		}
		p := launch(t, role{Daemon: &options})
		url, natsURL := p.addresses(t)
		js := natsClient(t, natsURL)
		ctx, cancel := context.WithCancel(t.Context())
		life := time.Duration(random.IntN(testenv.Runs(100, 1200))) * time.Millisecond
		for first := sent; errors.Join(publish(ctx, url, js, sent, rows), sendChanging(ctx, url, sent), moveOne(ctx, url, sent, options.Partitions)) == nil; sent++ {
			if sent == first+10 {
				time.AfterFunc(life, func() { p.kill(); cancel() })
			}
		}
		cancel()
		p.kill()
		js.Conn().Close()
	}
	url, natsURL := launch(t, role{Daemon: &options}).addresses(t)
	testenv.OK(publish(t.Context(), url, natsClient(t, natsURL), sent, rows)) // the last may or may not have been stored
	testenv.OK(sendChanging(t.Context(), url, sent))
	matchReplay(t, url, workload, sent+1, rows)
	matchChanging(t, url, sent+1)
	wantVerified(t, fetch[api.Verifications](t, http.MethodPost, url+"/api/v1/verify").Partitions)
}
