package stream

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func client(t *testing.T, s *Server, secret string) jetstream.JetStream {
	conn := must(nats.Connect(s.URL(), nats.Token(secret), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

func withRecords(t *testing.T) (*Server, *Bus) {
	s, bus := start(t, Limits{})
	for name, prefix := range map[string]string{Decisions: DecisionPrefix, Rejected: RejectedPrefix, BlindedDecisions: BlindedDecisionPrefix} {
		ok(NewOutlet(bus.Log(name), 0, Cursor{}).Publish(t.Context(), []Record{{ID: "1", Subject: prefix + "m", Data: []byte(name)}}))
	}
	return s, bus
}

func TestAnonymousClientsPublishAndConsumeAsUsual(t *testing.T) {
	t.Parallel()
	s, bus := withRecords(t)
	js := client(t, s, "")
	must(js.Publish(t.Context(), ObservationPrefix+"s", []byte("acked")))
	ok(js.Conn().Publish(ObservationPrefix+"s", []byte("core")))
	wantRead(t, &Reader{Log: bus.Log(Observations)}, "acked", "core")

	for _, subject := range []string{DecisionPrefix + ">", RejectedPrefix + "m"} {
		name := must(js.StreamNameBySubject(t.Context(), subject))
		ordered := must(must(js.Stream(t.Context(), name)).OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}}))
		durable := must(js.CreateOrUpdateConsumer(t.Context(), name, jetstream.ConsumerConfig{Durable: "mine"}))
		acked := must(durable.Next())
		ok(acked.DoubleAck(t.Context()))
		pushed := must(must(js.Conn().JetStream()).SubscribeSync(subject, nats.OrderedConsumer()))
		for _, got := range [][]byte{must(ordered.Next()).Data(), acked.Data(), must(pushed.NextMsg(time.Minute)).Data} {
			if string(got) != name {
				t.Errorf("read %q from %s", got, name)
			}
		}
	}

	live := must(js.Conn().SubscribeSync(DecisionPrefix + ">"))
	ok(js.Conn().Flush())
	ok(NewOutlet(bus.Log(Decisions), 0, Cursor{}).Publish(t.Context(), []Record{{ID: "2", Subject: DecisionPrefix + "m"}}))
	must(live.NextMsg(time.Minute))
}

func TestClientsAreKeptToTheirRights(t *testing.T) {
	t.Parallel()
	s, _ := withRecords(t)
	if _, err := nats.Connect(s.URL(), nats.Token("wrong")); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("a wrong token got %v", err)
	}
	daemonOnly := []string{
		DecisionPrefix + "m", RejectedPrefix + "m", BlindedDecisionPrefix + "m", controlSubject,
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
			ok(conn.Publish(subject, []byte("{}")))
			ok(conn.Flush())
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
	overheard := must(listener.SubscribeSync(">"))
	ok(listener.Flush())

	must(client(t, s, "ingest").Publish(t.Context(), ObservationPrefix+"s", []byte("by arm")))
	wantRead(t, &Reader{Log: bus.Log(Observations)}, "by arm")
	must(bus.Append(t.Context(), Entry{Source: "s", Body: []byte("by arm, over HTTP")}))
	must(bus.Log(Observations).Next(t.Context(), 2))
	js := client(t, s, "unblinded")
	pulled := must(must(js.OrderedConsumer(t.Context(), BlindedDecisions, jetstream.OrderedConsumerConfig{})).Next())
	pushed := must(must(must(js.Conn().JetStream()).SubscribeSync("", nats.BindStream(BlindedDecisions))).NextMsg(time.Minute))
	if string(pulled.Data()) != BlindedDecisions || string(pushed.Data) != BlindedDecisions {
		t.Fatalf("the unblinded reader got %q and %q", pulled.Data(), pushed.Data)
	}

	ok(listener.Flush())
	if m, err := overheard.NextMsg(0); err == nil {
		t.Fatalf("overheard %s: %q", m.Subject, m.Data)
	}
}

func TestRepliesAndDeliveriesCannotReachTheDaemonsStreams(t *testing.T) {
	t.Parallel()
	s, bus := withRecords(t)
	js := client(t, s, "")
	for _, subject := range []string{DecisionPrefix + "m", controlSubject} {
		ok(js.Conn().PublishRequest(ObservationPrefix+"s", subject, nil))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		must(js.CreatePushConsumer(ctx, Rejected, jetstream.ConsumerConfig{DeliverSubject: subject}))
		cancel()
	}
	time.Sleep(200 * time.Millisecond)
	publish(t, bus, "last")
	for name, want := range map[string]uint64{Decisions: 1, Observations: 3} {
		if got := must(bus.Log(name).State(t.Context())).Last; got != want {
			t.Errorf("%s has %d messages, want %d", name, got, want)
		}
	}
}
