package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// maxPayload is the largest message that the embedded server takes.
const maxPayload = 8 << 20

// ServerOptions configures the embedded server.
type ServerOptions struct {
	// Dir must be locked by the caller: NATS doesn't.
	Dir    string
	Listen string
	TLS    *tls.Config
	// Authorize returns the rights of a client's token or password, which may be empty.
	Authorize func(secret string) (Rights, bool)
	// Subjects are further subjects that clients with the ingest right may publish on.
	Subjects []string
	Log      *slog.Logger
}

// Server is the embedded nats-server. It syncs each write before it acknowledges it.
type Server struct {
	options ServerOptions
	keys    accountKeys
	running atomic.Pointer[server.Server]

	mu        sync.Mutex // held while the server is started or stopped
	listening bool
	own       []*nats.Conn
	logger    *serverLog
}

// StartServer starts the server for this process alone; Listen lets clients in.
func StartServer(options ServerOptions) (*Server, error) {
	s := &Server{options: options, keys: newAccountKeys()}
	return s, s.start()
}

func (s *Server) start() error {
	host, portText, err := net.SplitHostPort(s.options.Listen)
	if err != nil {
		return err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return fmt.Errorf("the port of %s is not a number", s.options.Listen)
	}
	if port == 0 {
		port = server.RANDOM_PORT
	}
	door := &doorkeeper{keys: s.keys, authorize: s.options.Authorize}
	inner, err := server.NewServer(&server.Options{
		ServerName: "monitord", Host: host, Port: port, DontListen: true, NoSigs: true,
		TLSConfig: s.options.TLS, CustomClientAuthentication: door,
		MaxPayload: maxPayload,
		JetStream:  true, StoreDir: s.options.Dir, SyncAlways: true,
		// The streams have their own limits. The default depends on the disk's free space at start.
		JetStreamMaxStore: 1 << 50, JetStreamMaxMemory: 64 << 20,
		// Room for a burst of publishes that don't wait for their acks.
		StreamMaxBufferedMsgs: 1 << 20, StreamMaxBufferedSize: 256 << 20,
	})
	if err != nil {
		return fmt.Errorf("embedded NATS: %w", err)
	}
	s.logger = &serverLog{log: s.options.Log.With("component", "nats")}
	inner.SetLogger(s.logger, false, false)
	inner.Start()
	if err = s.logger.fatal(); err == nil {
		err = door.createAccounts(inner, s.options.Subjects)
	}
	if err != nil {
		inner.Shutdown()
		return fmt.Errorf("embedded NATS: %w", err)
	}
	s.running.Store(inner)
	return nil
}

// Listen opens the server's port.
func (s *Server) Listen() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening = true
	return s.listen()
}

func (s *Server) listen() error {
	inner := s.running.Load()
	inner.AcceptLoop(make(chan struct{}))
	if err := s.logger.fatal(); err != nil {
		return fmt.Errorf("embedded NATS: %w", err)
	}
	s.options.Listen = inner.Addr().String()
	return nil
}

// URL is where clients reach the server, once it listens.
func (s *Server) URL() string { return s.running.Load().ClientURL() }

// InProcessConn implements nats.InProcessConnProvider across restarts.
func (s *Server) InProcessConn() (net.Conn, error) { return s.running.Load().InProcessConn() }

// PrivateInbox keeps what is delivered to the daemon, raw observations above all, out of _INBOX.>, which
// readers import for their push consumers.
var PrivateInbox = nats.CustomInboxPrefix("_MONITORD")

// Connect returns the daemon's own connection.
func (s *Server) Connect() (*Bus, error) {
	b := &Bus{}
	js, err := b.dial("", "", nats.InProcessServer(s), nats.Token(s.keys.open), PrivateInbox)
	if err != nil {
		return nil, err
	}
	blinded, err := b.dial("", "", nats.InProcessServer(s), nats.Token(s.keys.blinded), PrivateInbox)
	if err != nil {
		js.Conn().Close()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own = append(s.own, js.Conn(), blinded.Conn())
	b.js, b.blinded = js, blinded
	return b, nil
}

// Supervise restarts the server whenever it is unhealthy, until ctx ends. After a failed
// write, as on a full disk, NATS refuses all further ones until it has read its files again.
func (s *Server) Supervise(ctx context.Context) {
	pulse := time.NewTicker(2 * time.Second)
	defer pulse.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-pulse.C:
		}
		inner := s.running.Load()
		health := inner.Healthz(nil)
		// The check allows a millisecond for seeing that the port is open, which a busy machine can miss.
		late := strings.HasPrefix(health.Error, "failed to be ready for connections")
		if (health.Error == "" || late) && inner.JetStreamEnabled() {
			continue
		}
		s.options.Log.Error("restarting the embedded NATS", "cause", health.Error)
		if err := s.restart(); err != nil {
			s.options.Log.Error("the embedded NATS did not start", "error", err)
		}
	}
}

func (s *Server) restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	if err := s.start(); err != nil || !s.listening {
		return err
	}
	// The daemon's subscriptions come back before any client can publish to them.
	giveUp := time.Now().Add(requestTimeout)
	for _, conn := range s.own {
		for conn.FlushTimeout(retryPause) != nil && !conn.IsClosed() && time.Now().Before(giveUp) {
			time.Sleep(retryPause)
		}
	}
	return s.listen()
}

// Reconfigure makes every client prove its rights again. With other subjects, it restarts the server.
func (s *Server) Reconfigure(subjects []string) error {
	s.mu.Lock()
	same := slices.Equal(subjects, s.options.Subjects)
	s.options.Subjects = subjects
	s.mu.Unlock()
	if !same {
		return s.restart()
	}
	inner := s.running.Load()
	clients, err := inner.Connz(&server.ConnzOptions{Limit: server.DEFAULT_MAX_CONNECTIONS})
	if err != nil {
		return err
	}
	for _, client := range clients.Conns {
		if client.IP != "" { // not in this process
			_ = inner.DisconnectClientByID(client.Cid) // it may have left
		}
	}
	return nil
}

// Close stops the server.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

func (s *Server) stop() {
	inner := s.running.Load()
	inner.Shutdown()
	inner.WaitForShutdown()
}

// serverLog passes the server's log to slog, and keeps the error that would have ended the process.
type serverLog struct {
	log  *slog.Logger
	last atomic.Pointer[string]
	// hushed is set while complaints are to be expected.
	hushed atomic.Bool
}

func (l *serverLog) Noticef(format string, v ...any) { l.pass(slog.LevelDebug, format, v) }
func (l *serverLog) Warnf(format string, v ...any)   { l.pass(slog.LevelWarn, format, v) }
func (l *serverLog) Errorf(format string, v ...any)  { l.pass(slog.LevelError, format, v) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}
func (l *serverLog) Fatalf(format string, v ...any)  { l.last.Store(new(fmt.Sprintf(format, v...))) }

func (l *serverLog) pass(level slog.Level, format string, v []any) {
	if l.hushed.Load() {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, fmt.Sprintf(format, v...))
}

func (l *serverLog) fatal() error {
	if text := l.last.Load(); text != nil {
		return errors.New(*text)
	}
	return nil
}
