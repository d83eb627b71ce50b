package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/monitord/monitord/internal/daemon"
)

// The worst failure for a sender is a batch that is stored while its answer is lost.
func TestSendCountsEachRowOnceWhenAnswersAreLost(t *testing.T) {
	dir := t.TempDir()
	monitors, data := filepath.Join(dir, "monitors.yaml"), filepath.Join(dir, "data.csv")
	// The rows repeat, so that batches can be told apart only by their place.
	for path, content := range map[string]string{
		monitors: "monitors: [{name: m, model: {type: gaussian, sd: 1}}]",
		data:     "value\n" + strings.Repeat("0.5\n", 100_000),
	} {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	d, err := daemon.Start(t.Context(), daemon.Options{ConfigFile: monitors, Dir: filepath.Join(dir, "state")})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	target, _ := url.Parse(d.URL())
	proxy := httputil.NewSingleHostReverseProxy(target)
	var posts atomic.Int64
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1)%3 == 0 {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer lossy.Close()

	expect := func(status int, text string, args ...string) {
		t.Helper()
		var out bytes.Buffer
		got := run(t.Context(), append(args, "--url", lossy.URL), &console{out: &out, err: &out})
		if got != status || !strings.Contains(out.String(), text) {
			t.Fatalf("%v: exit status %d, with %s", args, got, &out)
		}
	}
	count := func(n int) { t.Helper(); expect(0, fmt.Sprintf(`"n":%d,`, n), "status", "--json") }
	expect(1, "safe to run the same command again", "send", "--source", "m", "--patience", "0s", data)
	expect(0, "Sent 100,000 rows", "send", "--source", "m", data)
	count(100_000)
	expect(0, "100,000 rows accepted", "send", "--source", "m", "--name", "tuesday", data)
	count(200_000)
}

func TestSendWaitsForADaemonThatIsStarting(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "monitord.yaml")
	must(os.WriteFile(config, []byte("monitors: [{name: m, model: {type: t}}]"), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	address := listener.Addr().String()
	must(listener.Close())

	send := exec.CommandContext(t.Context(), "monitord", "send", "--source", "m", "--url", address, "-")
	send.Stdin = strings.NewReader("value\n1\n2\n")
	pipe, err := send.StderrPipe()
	must(err)
	must(send.Start())
	notes := bufio.NewReader(pipe)
	_, err = notes.ReadString('\n') // the first try has failed
	must(err)

	d, err := daemon.Start(t.Context(), daemon.Options{ConfigFile: config, Dir: filepath.Join(dir, "data"), Listen: address})
	must(err)
	defer func() { must(d.Close()) }()
	rest, _ := io.ReadAll(notes)
	if err := send.Wait(); err != nil || !strings.Contains(string(rest), "m: 2 rows accepted") {
		t.Errorf("send gave %v, and said %q", err, rest)
	}
}
