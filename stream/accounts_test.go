package stream

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
)

func client(t *testing.T, s *Server, secret string) jetstream.JetStream {
	conn := testenv.Must(nats.Connect(s.URL(), nats.Token(secret), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	t.Cleanup(conn.Close)
	return testenv.Must(jetstream.New(conn))
}

func withRecords(t *testing.T) (*Server, *Bus) {
	s, bus := start(t, Limits{})
	for name, prefix := range map[string]string{Decisions: decisionPrefix, Rejected: rejectedPrefix, BlindedDecisions: blindedDecisionPrefix} {
		testenv.OK(NewOutlet(bus.Log(name), 0, Cursor{}).Publish(t.Context(), []Record{{ID: "1", Subject: prefix + "m", Data: []byte(name)}}))
	}
	return s, bus
}

func TestAnonymousClientsPublishAndConsumeAsUsual(t *testing.T) {
	t.Parallel()
	s, bus := withRecords(t)
	js := client(t, s, "")
	testenv.Must(js.Publish(t.Context(), ObservationPrefix+"s", []byte("acked")))
	testenv.OK(js.Conn().Publish(ObservationPrefix+"s", []byte("core")))
	wantRead(t, &Reader{Log: bus.Log(Observations)}, "acked", "core")

	for _, subject := range []string{decisionPrefix + ">", rejectedPrefix + "m"} {
		name := testenv.Must(js.StreamNameBySubject(t.Context(), subject))
		ordered := testenv.Must(testenv.Must(js.Stream(t.Context(), name)).OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}}))
		durable := testenv.Must(js.CreateOrUpdateConsumer(t.Context(), name, jetstream.ConsumerConfig{Durable: "mine"}))
		acked := testenv.Must(durable.Next())
		testenv.OK(acked.DoubleAck(t.Context()))
		pushed := testenv.Must(testenv.Must(js.Conn().JetStream()).SubscribeSync(subject, nats.OrderedConsumer()))
		for _, got := range [][]byte{testenv.Must(ordered.Next()).Data(), acked.Data(), testenv.Must(pushed.NextMsg(time.Minute)).Data} {
			if string(got) != name {
				t.Errorf("read %q from %s", got, name)
			}
		}
	}

	live := testenv.Must(js.Conn().SubscribeSync(decisionPrefix + ">"))
	testenv.OK(js.Conn().Flush())
	testenv.OK(NewOutlet(bus.Log(Decisions), 0, Cursor{}).Publish(t.Context(), []Record{{ID: "2", Subject: decisionPrefix + "m"}}))
	testenv.Must(live.NextMsg(time.Minute))
}

func TestClientsAreKeptToTheirRights(t *testing.T) {
	t.Parallel()
	s, _ := withRecords(t)
	if _, err := nats.Connect(s.URL(), nats.Token("wrong")); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("a wrong token got %v", err)
	}
	daemonOnly := []string{
		decisionPrefix + "m", rejectedPrefix + "m", blindedDecisionPrefix + "m", controlSubject,
		"$JS.API.STREAM.PURGE." + Observations, "$JS.API.STREAM.DELETE." + Decisions, "$JS.API.STREAM.UPDATE." + Decisions,
		"$JS.API.STREAM.MSG.DELETE." + Decisions, "$JS.API.STREAM.CREATE.copy",
		"$JS.API.CONSUMER.CREATE." + Observations, "$JS.API.STREAM.MSG.GET." + Observations,
	}
	blinded := "$JS.API.CONSUMER.CREATE." + BlindedDecisions
	for secret, denied := range map[string][]string{
		"":          {blinded},
		"ingest":    {blinded, "$JS.API.CONSUMER.CREATE." + Decisions},
		"read":      {blinded, "$JS.API.STREAM.INFO." + BlindedDecisions, ObservationPrefix + "s"},
		"unblinded": {ObservationPrefix + "s"},
	} {
		for _, subject := range append(denied, daemonOnly...) {
			conn := client(t, s, secret).Conn()
			testenv.OK(conn.Publish(subject, []byte("{}")))
			testenv.OK(conn.Flush())
			if !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
				t.Errorf("%q may publish on %s", secret, subject)
			}
		}
	}
}

func TestBlindedTrafficIsNotOverheard(t *testing.T) {
	t.Parallel()
	s, bus := withRecords(t)
	listener := client(t, s, "").Conn()
	overheard := testenv.Must(listener.SubscribeSync(">"))
	testenv.OK(listener.Flush())

	testenv.Must(client(t, s, "ingest").Publish(t.Context(), ObservationPrefix+"s", []byte("by arm")))
	wantRead(t, &Reader{Log: bus.Log(Observations)}, "by arm")
	testenv.Must(bus.Append(t.Context(), Entry{Source: "s", Body: []byte("by arm, over HTTP")}))
	testenv.Must(bus.Log(Observations).Next(t.Context(), 2))
	js := client(t, s, "unblinded")
	pulled := testenv.Must(testenv.Must(js.OrderedConsumer(t.Context(), BlindedDecisions, jetstream.OrderedConsumerConfig{})).Next())
	pushed := testenv.Must(testenv.Must(testenv.Must(js.Conn().JetStream()).SubscribeSync("", nats.BindStream(BlindedDecisions))).NextMsg(time.Minute))
	if string(pulled.Data()) != BlindedDecisions || string(pushed.Data) != BlindedDecisions {
		t.Fatalf("the unblinded reader got %q and %q", pulled.Data(), pushed.Data)
	}

	testenv.OK(listener.Flush())
	if m, err := overheard.NextMsg(0); err == nil {
		t.Fatalf("overheard %s: %q", m.Subject, m.Data)
	}
}

func TestRepliesAndDeliveriesCannotReachTheDaemonsStreams(t *testing.T) {
	t.Parallel()
	s, bus := withRecords(t)
	js := client(t, s, "")
	for _, subject := range []string{decisionPrefix + "m", controlSubject} {
		testenv.OK(js.Conn().PublishRequest(ObservationPrefix+"s", subject, nil))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		testenv.Must(js.CreatePushConsumer(ctx, Rejected, jetstream.ConsumerConfig{DeliverSubject: subject}))
		cancel()
	}
	time.Sleep(200 * time.Millisecond)
	publish(t, bus, "last")
	for name, want := range map[string]uint64{Decisions: 1, Observations: 3} {
		if got := testenv.Must(bus.Log(name).State(t.Context())).Last; got != want {
			t.Errorf("%s has %d messages, want %d", name, got, want)
		}
	}
}
