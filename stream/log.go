package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Message is one stored message.
type Message struct {
	Seq     uint64
	Time    int64 // when the server stored it, in Unix nanoseconds
	Subject string
	Header  nats.Header
	Data    []byte
}

// State is what a stream holds now.
type State struct {
	ID          string // differs once the stream is recreated
	First, Last uint64 // First is Last+1 when it is empty
	Bytes       uint64
	Limit       int64 // the most bytes that it takes, or 0 for any number
	// Drops names a setting by which the stream removes messages other than its oldest, if it has one.
	Drops string
}

// Errors of a Log.
var (
	ErrNoStream  = jetstream.ErrStreamNotFound
	ErrNoMessage = jetstream.ErrMsgNotFound
	ErrOutrun    = errors.New("another writer came first")
)

// Log is a stream with only the promises that JetStream makes. Follow and
// Outlet build "exactly once" on it.
type Log interface {
	State(ctx context.Context) (State, error)
	// Next returns the first message at or after seq.
	Next(ctx context.Context, seq uint64) (*Message, error)
	// Deliver hands over messages from seq on, possibly some twice, until anything fails. It
	// first calls check, at a point after which a replaced stream would end the delivery.
	// A message is valid during the call only.
	Deliver(ctx context.Context, seq uint64, check func() error, handle func(*Message) error) error
	// Extend stores the messages directly after the sequence last, or only the first few or
	// none of them, with ErrOutrun, if anything else is stored in between.
	Extend(ctx context.Context, last uint64, messages []Message) error
}

type jetLog struct {
	js      jetstream.JetStream
	name    string
	filters []string // the subjects that Deliver is limited to, if any
	handle  atomic.Pointer[jetstream.Stream]
}

func (l *jetLog) State(ctx context.Context) (State, error) {
	found, err := l.js.Stream(ctx, l.name)
	if err != nil {
		return State{}, err
	}
	l.handle.Store(&found)
	info := found.CachedInfo()
	id, _ := identity(info.Config)
	if id == "" { // not made by us
		id = strconv.FormatInt(info.Created.UnixNano(), 10)
	}
	return State{
		ID: id, First: max(info.State.FirstSeq, 1), Last: info.State.LastSeq, Bytes: info.State.Bytes,
		Limit: max(info.Config.MaxBytes, 0), Drops: drops(info.Config),
	}, nil
}

func drops(c jetstream.StreamConfig) string {
	switch {
	case c.Retention == jetstream.InterestPolicy:
		return "interest retention"
	case c.Retention == jetstream.WorkQueuePolicy:
		return "work-queue retention"
	case c.MaxMsgsPerSubject > 0 && !c.DiscardNewPerSubject:
		return "max_msgs_per_subject"
	}
	return ""
}

const anySubject = ">"

func (l *jetLog) Next(ctx context.Context, seq uint64) (*Message, error) {
	return l.next(ctx, seq, anySubject)
}

func (l *jetLog) next(ctx context.Context, seq uint64, subject string) (*Message, error) {
	if l.handle.Load() == nil {
		if _, err := l.State(ctx); err != nil {
			return nil, err
		}
	}
	m, err := (*l.handle.Load()).GetMsg(ctx, max(seq, 1), jetstream.WithGetMsgSubject(subject))
	if err != nil {
		return nil, err
	}
	return &Message{Seq: m.Sequence, Time: m.Time.UnixNano(), Subject: m.Subject, Header: m.Header, Data: m.Data}, nil
}

const (
	heartbeat      = time.Second
	longestSilence = time.Minute
)

var (
	errInterrupted = errors.New("delivery was interrupted")
	errSkipped     = fmt.Errorf("%w: a message went astray", errInterrupted)
)

// Deliver reads through a push consumer with no acks. The client library's ordered consumer
// would do, but it resumes by itself, without a chance to check what it resumes on.
func (l *jetLog) Deliver(ctx context.Context, seq uint64, check func() error, handle func(*Message) error) error {
	conn := l.js.Conn()
	name, inbox, reconnects := "monitord_"+rand.Text(), conn.NewInbox(), conn.Stats().Reconnects
	creating, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	if _, err := l.js.CreatePushConsumer(creating, l.name, jetstream.ConsumerConfig{
		Name: name, DeliverSubject: inbox, FilterSubjects: l.filters,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seq,
		AckPolicy: jetstream.AckNonePolicy, FlowControl: true, IdleHeartbeat: heartbeat,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 2 * requestTimeout,
	}); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	d := &delivery{conn: conn, marker: "." + name + ".", handle: handle, fail: fail}
	sub, err := conn.Subscribe(inbox, d.receive)
	if err != nil {
		return err
	}
	defer d.end()
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed

	pulse := time.NewTicker(heartbeat / 4)
	defer pulse.Stop()
	for quiet := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-pulse.C:
		}
		if quiet += heartbeat / 4; d.heard() {
			quiet = 0
		}
		if conn.Stats().Reconnects != reconnects {
			return fmt.Errorf("%w: the connection was lost", errInterrupted)
		}
		// A server sends nothing, not even heartbeats, while it stores a long queue of publishes.
		if quiet > longestSilence || quiet > heartbeat*3/2 && !l.hasConsumer(ctx, name) {
			return fmt.Errorf("%w: NATS is silent", errInterrupted)
		}
	}
}

func (l *jetLog) hasConsumer(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	_, err := l.js.PushConsumer(ctx, l.name, name)
	return err == nil
}

// delivery is the receiving end of one consumer.
type delivery struct {
	conn   *nats.Conn
	marker string
	handle func(*Message) error
	fail   func(error)

	mu      sync.Mutex
	ended   bool
	active  bool
	count   uint64 // the consumer's own numbering, which shows a message lost on the way
	message Message
}

func (d *delivery) receive(m *nats.Msg) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		return
	}
	d.active = true
	if err := d.accept(m); err != nil {
		d.ended = true
		d.fail(err)
	}
}

func (d *delivery) accept(m *nats.Msg) error {
	if m.Subject == m.Sub.Subject {
		return d.status(m)
	}
	// The reply subject is $JS.ACK.….<consumer>.<attempt>.<seq>.<count>.<time>.<pending>.
	// Msg.Metadata would allocate to tell us the same.
	_, rest, _ := strings.Cut(m.Reply, d.marker)
	var fields [4]uint64
	for i, field := 0, 0; i < len(rest) && field < len(fields); i++ {
		if rest[i] == '.' {
			field++
		} else {
			fields[field] = fields[field]*10 + uint64(rest[i]-'0')
		}
	}
	if d.count++; fields[2] != d.count {
		return errSkipped
	}
	d.message = Message{Seq: fields[1], Time: int64(fields[3]), Subject: m.Subject, Header: m.Header, Data: m.Data}
	return d.handle(&d.message)
}

// status answers flow control, and learns from a heartbeat whether the last messages arrived.
func (d *delivery) status(m *nats.Msg) error {
	if status := m.Header.Get("Status"); status != "100" {
		return fmt.Errorf("%w: %s %s", errInterrupted, status, m.Header.Get("Description"))
	}
	if m.Reply != "" {
		return m.Respond(nil)
	}
	if m.Header.Get("Nats-Last-Consumer") != strconv.FormatUint(d.count, 10) {
		return errSkipped
	}
	if stalled := m.Header.Get("Nats-Consumer-Stalled"); stalled != "" {
		return d.conn.Publish(stalled, nil)
	}
	return nil
}

// heard reports whether anything arrived since the last call, or the handler is still busy.
func (d *delivery) heard() bool {
	if !d.mu.TryLock() {
		return true
	}
	defer d.mu.Unlock()
	active := d.active
	d.active = false
	return active
}

// end returns once the handler has run for the last time.
func (d *delivery) end() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ended = true
}
