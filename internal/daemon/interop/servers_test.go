package interop

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/daemon"
)

// patience is long, so that a busy machine fails no test.
func patience() time.Duration { return time.Duration(testenv.Runs(2, 15)) * time.Minute }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience()); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came true that", what)
		}
	}
}

// program finds a program under one of its names.
func program(t *testing.T, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip(names[0], "is not installed")
	return ""
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var listening = regexp.MustCompile(`Listening on.* address=(127\.0\.0\.1:[1-9]\d*)\s`)

// launch runs a server until the test ends, and returns the address that its log gives.
func launch(t *testing.T, address *regexp.Regexp, path string, args ...string) (host string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testenv.Check(t, err)
	server := exec.Command(path, args...)
	server.Stderr = log
	testenv.Check(t, server.Start())
	logged := func() []byte { content, _ := os.ReadFile(log.Name()); return content }
	t.Cleanup(func() {
		_, _, _ = server.Process.Kill(), server.Wait(), log.Close()
		if t.Failed() {
			t.Logf("%s", logged())
		}
	})
	eventually(t, path+" listens", func() bool { return address.Match(logged()) })
	return string(address.FindSubmatch(logged())[1])
}

// serve launches a server of the Prometheus family, and returns its URL once it is ready.
func serve(t *testing.T, path, yaml string, args ...string) (url string) {
	url = "http://" + launch(t, listening, path, append(args, "--web.listen-address=127.0.0.1:0", "--config.file="+file(t, yaml))...)
	eventually(t, path+" is ready", func() bool {
		response, err := http.Get(url + "/-/ready")
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return url
}

func get[T any](t *testing.T, url string) (answer T) {
	t.Helper()
	response, err := http.Get(url)
	testenv.Check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatal(url, "answered", response.Status)
	}
	testenv.Check(t, json.UnmarshalRead(response.Body, &answer))
	return answer
}

func startDaemon(t *testing.T, dir, yaml string) *daemon.Daemon {
	c, err := config.Parse("test.yaml", []byte(yaml))
	testenv.Check(t, err)
	d, err := daemon.Start(t.Context(), daemon.Options{Config: c, Dir: dir})
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, d.Close()) })
	return d
}

// metric reads one of the daemon's metrics that has no labels.
func metric(t *testing.T, d *daemon.Daemon, name string) float64 {
	response, err := http.Get(d.URL() + "/metrics")
	testenv.Check(t, err)
	defer response.Body.Close()
	match := regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindSubmatch(testenv.Must(io.ReadAll(response.Body)))
	return testenv.Must(strconv.ParseFloat(string(match[1]), 64))
}
