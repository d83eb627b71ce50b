package stream

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Dial connects to an outside NATS, and keeps reconnecting for as long as it takes. A domain is that of
// the JetStream to use, where it is not the server's own. No error holds a password.
func Dial(urls, domain string, options ...nats.Option) (*Bus, error) {
	urls, err := escapeCredentials(urls)
	if err != nil {
		return nil, err
	}
	b := &Bus{}
	if b.js, err = b.dial(urls, domain, options...); err != nil {
		return nil, err
	}
	b.blinded = b.js
	return b, nil
}

func (b *Bus) dial(urls, domain string, options ...nats.Option) (jetstream.JetStream, error) {
	conn, err := nats.Connect(urls, append(options,
		nats.Name("monitord"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond),
		nats.PingInterval(2*time.Second),
		// A publish during an outage fails, instead of landing after its caller was told that it had not.
		nats.ReconnectBufSize(-1),
		nats.PermissionErrOnSubscribe(true),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.complaint.note(err) }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { b.complaint.note(err) }),
	)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	if domain != "" {
		return jetstream.NewWithDomain(conn, domain, jetstream.WithDefaultTimeout(requestTimeout))
	}
	return jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
}

var errAddress = errors.New("the NATS URL is not valid: write nats://USER:PASSWORD@HOST:PORT, and a comma in a password as %2C")

// escapeCredentials lets a password hold the characters that URLs use themselves. The client library would
// take the start of such a password for a host, or quote the whole URL in its error.
func escapeCredentials(urls string) (string, error) {
	list := strings.Split(urls, ",")
	for i, address := range list {
		scheme, rest, hasScheme := strings.Cut(strings.TrimSpace(address), "://")
		if !hasScheme || strings.ContainsAny(scheme, ":@") {
			scheme, rest, hasScheme = "", strings.TrimSpace(address), false
		}
		if at := strings.LastIndex(rest, "@"); at >= 0 {
			if i > 0 && !hasScheme && !strings.Contains(list[i-1], "@") {
				return "", errAddress // the comma is a password's
			}
			rest = strings.ReplaceAll(userinfo(rest[:at]).String(), ",", "%2C") + rest[at:]
		}
		if _, err := url.Parse("nats://" + rest); err != nil {
			return "", errAddress
		}
		if list[i] = rest; hasScheme {
			list[i] = scheme + "://" + rest
		}
	}
	return strings.Join(list, ","), nil
}

// userinfo reads "token" or "user:password", each percent-encoded or as it is.
func userinfo(text string) *url.Userinfo {
	user, password, hasPassword := strings.Cut(text, ":")
	if !hasPassword {
		return url.User(unescape(user))
	}
	return url.UserPassword(unescape(user), unescape(password))
}

// unescape undoes percent-encoding, in text that has it.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// Address is the URL of the server that the bus is connected to, without credentials.
func (b *Bus) Address() string {
	address, err := url.Parse(b.Conn().ConnectedUrl())
	if err != nil {
		return ""
	}
	address.User = nil
	return address.String()
}

// A complaint is the latest error that the server or the connection raised outside of any call.
type complaint struct{ latest atomic.Pointer[timedError] }

type timedError struct {
	err error
	at  time.Time
}

func (c *complaint) note(err error) {
	if !errors.Is(err, nats.ErrSlowConsumer) { // the subscription's reader is told too
		c.latest.Store(&timedError{err, time.Now()})
	}
}

var errDisconnected = errors.New("not connected to NATS")

// Explain returns the cause of a call's failure, where that is known to be a lost connection or a missing
// permission, and else err. A denied request just times out. For nil it tells whether the bus is connected.
func (b *Bus) Explain(err error) error {
	var cause error
	if latest := b.complaint.latest.Load(); latest != nil && time.Since(latest.at) < 2*requestTimeout {
		cause = latest.err
	}
	switch connected := b.Conn().IsConnected(); {
	case !connected && cause != nil:
		return fmt.Errorf("%w: %w", errDisconnected, cause)
	case !connected:
		return errDisconnected
	case Transient(err) && errors.Is(cause, nats.ErrPermissionViolation):
		return cause
	}
	return err
}

// Servers is how many the cluster has that the bus is connected to, as far as it has been told.
func (b *Bus) Servers() int {
	if b.Conn().ConnectedClusterName() == "" {
		return 1
	}
	return len(b.Conn().Servers())
}
