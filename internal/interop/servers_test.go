package interop

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/daemon"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually is patient, so that a busy machine fails no test.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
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
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var listening = regexp.MustCompile(`Listening on.* address=(127\.0\.0\.1:[1-9]\d*)\s`)

// serve runs a server of the Prometheus family until the test ends, and returns its URL once it is ready.
func serve(t *testing.T, path, yaml string, args ...string) (url string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	server := exec.Command(path, append(args, "--web.listen-address=127.0.0.1:0", "--config.file="+file(t, yaml))...)
	server.Stderr = log
	check(t, server.Start())
	logged := func() []byte { content, _ := os.ReadFile(log.Name()); return content }
	t.Cleanup(func() {
		_, _, _ = server.Process.Kill(), server.Wait(), log.Close()
		if t.Failed() {
			t.Logf("%s", logged())
		}
	})
	eventually(t, path+" is ready", func() bool {
		match := listening.FindSubmatch(logged())
		if match == nil {
			return false
		}
		url = "http://" + string(match[1])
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
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatal(url, "answered", response.Status)
	}
	check(t, json.UnmarshalRead(response.Body, &answer))
	return answer
}

func startDaemon(t *testing.T, dir, yaml string) *daemon.Daemon {
	c, err := config.Parse("test.yaml", []byte(yaml))
	check(t, err)
	d, err := daemon.Start(t.Context(), daemon.Options{Config: c, Dir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}
