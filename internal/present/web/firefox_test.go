package web_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/base/testenv"
)

// firefox is a headless one, driven through Marionette: JSON over TCP, each message after its length and a colon.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

// firefoxSettings have it choose a free port, and look up no name.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

func newFirefox(t *testing.T) firefox {
	path, err := exec.LookPath("firefox-esr")
	if err != nil {
		t.Skip("firefox-esr is not installed")
	}
	profile := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.CommandContext(t.Context(), path, "--headless", "--marionette", "--no-remote", "--profile", profile)
	// Wait returns once its children have closed this output too, and so have left the profile alone.
	output := &lockedBuffer{}
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "HOME="+profile), output, time.Minute
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed

	f := firefox{t: t}
	f.await("Firefox to listen", func() bool {
		port, err := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if err == nil {
			f.conn, err = new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return err == nil
	})
	t.Cleanup(func() { _ = f.conn.Close() })
	testenv.Check(t, f.conn.SetDeadline(time.Now().Add(5*time.Minute)))
	f.in = bufio.NewReader(f.conn)
	f.receive() // its greeting
	f.command("WebDriver:NewSession", `{}`)
	return f
}

func (f firefox) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (f firefox) receive() []byte {
	var size int
	testenv.Must(fmt.Fscanf(f.in, "%d:", &size))
	message := make([]byte, size)
	testenv.Must(io.ReadFull(f.in, message))
	return message
}

// command returns the value of the answer, if that is text.
func (f firefox) command(name, parameters string) string {
	f.t.Helper()
	message := fmt.Sprintf("[0,1,%q,%s]", name, parameters)
	testenv.Must(fmt.Fprintf(f.conn, "%d:%s", len(message), message))
	var answer [4]jsontext.Value // its kind, its number, an error and a result
	if testenv.Check(f.t, json.Unmarshal(f.receive(), &answer)); answer[2].Kind() != 'n' {
		f.t.Fatalf("%s: %s", name, answer[2])
	}
	var result struct {
		Value string `json:"value"`
	}
	testenv.Check(f.t, json.Unmarshal(answer[3], &result))
	return result.Value
}

func (f firefox) open(address string) {
	f.t.Helper()
	f.command("WebDriver:Navigate", fmt.Sprintf(`{"url":%q}`, address))
}

func (f firefox) until(condition string) {
	f.t.Helper()
	f.await(condition, func() bool {
		return f.command("WebDriver:ExecuteScript", fmt.Sprintf(`{"script":%q,"args":[]}`, "return String("+condition+")")) == "true"
	})
}

func TestInFirefox(t *testing.T) {
	f := newFirefox(t)
	s := start(t, showcase[:strings.Index(showcase, "monitors:")])
	f.open(s.URL() + "/studies/checkout")
	f.until(`!document.querySelector("#live").hidden`)
	s.send("users", users(0, 3000))
	f.until(`document.querySelector("#summary").textContent.includes("c is worse than old")`)
	f.until(`document.querySelector("#grid .interval").getBBox().width > 20`)
	f.until(`document.documentElement.scrollWidth <= innerWidth`)

	f.open(s.URL() + "/api/v1/report?closed=true")
	f.until(`document.querySelector("svg.chart").getBoundingClientRect().height > 100`)
	if pdf := testenv.Must(base64.StdEncoding.DecodeString(f.command("WebDriver:Print", `{}`))); !strings.HasPrefix(string(pdf), "%PDF") {
		t.Errorf("the report prints as %.20q", pdf)
	}
}
