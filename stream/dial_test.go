package stream

import (
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestAnyPasswordWorksAndNoneIsPrinted(t *testing.T) {
	t.Parallel()
	passwords := []string{"hush/x", "123/hush", "hush#?x", "hush@x:y", "hush%zz", "hush x[", "hush://x", "hush,x"}
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true}
	for i, password := range passwords {
		options.Users = append(options.Users, &server.User{Username: string(rune('a' + i)), Password: password})
	}
	node := testenv.Must(server.NewServer(options))
	node.Start()
	defer node.Shutdown()
	if !node.ReadyForConnections(requestTimeout * 10) {
		t.Fatal("NATS did not start")
	}
	host := node.Addr().(*net.TCPAddr).String()
	for _, u := range options.Users {
		plain := u.Username + ":" + u.Password
		for credentials, works := range map[string]bool{
			plain: !strings.Contains(plain, ","), u.Username + ":" + url.PathEscape(u.Password): true, plain + "wrong": false,
		} {
			bus, err := Dial("nats://"+credentials+"@"+host, "")
			if (err == nil) != works || err != nil && strings.Contains(err.Error(), "hush") {
				t.Errorf("%s: %v", credentials, err)
			} else if err == nil {
				if bus.Address() != "nats://"+host {
					t.Errorf("the address is %s", bus.Address())
				}
				bus.Close()
			}
		}
	}
}

func FuzzAddresses(f *testing.F) {
	f.Add("p/a#ss", "127.0.0.1:4222")
	f.Fuzz(func(t *testing.T, password, host string) {
		if strings.ContainsAny(password+host, ",") || strings.Contains(host, "@") {
			return
		}
		escaped, err := escapeCredentials("nats://user:" + password + "@" + host)
		if err != nil {
			return
		}
		if got, _ := testenv.Must(url.Parse(escaped)).User.Password(); got != unescape(password) {
			t.Fatalf("%q became %q", password, got)
		}
	})
}
