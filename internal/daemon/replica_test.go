package daemon

import (
	"errors"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/stream"
)

func configured(yaml string) *replica {
	r := &replica{engine: engine.New(engine.Options{})}
	testenv.OK(r.engine.Apply(catalog.Change{Action: catalog.Reload, Monitors: parse(yaml).Monitors}))
	return r
}

func TestAKnownKeyCostsNoAllocation(t *testing.T) {
	r := configured("monitors: [{name: s, by: [key], model: {type: gaussian, sd: 1}}]")
	m := &stream.Message{Subject: stream.ObservationPrefix + "s", Data: []byte(`{"key":"a","value":1}` + "\n" + `{"key":"a","value":-1}`)}
	if n := testing.AllocsPerRun(1000, func() { testenv.OK(r.take(stream.Position{}, m)) }); n != 0 || r.engine.Monitors()[0].Accepted != 2002 {
		t.Fatalf("%v allocations a message", n)
	}
}

func TestAMessageFromANewerVersionIsNeverSkipped(t *testing.T) {
	for _, m := range []stream.Message{
		stream.Pack(stream.Entry{Kind: stream.Passed + 1}),
		stream.Pack(stream.Entry{Kind: stream.Changed, Body: []byte(`{"action":"put","unheard_of":1}`)}),
	} {
		if r := configured(plainMonitor); !errors.Is(r.take(stream.Position{Seq: 1}, &m), stream.ErrNewer) || r.At.Seq != 0 {
			t.Errorf("passed over %q", m.Data)
		}
	}
}

func TestOnlySubscriptionsAreForgotten(t *testing.T) {
	var p progress
	kept := relayMark{Source: "s", From: stream.Position{Stream: "theirs", Seq: 7, Time: 1}}
	p.advance(kept)
	for day := range 100 {
		p.advance(relayMark{Source: "s", From: stream.Position{Stream: string(rune('0' + day)), Seq: 1}, Seen: int64(day) * int64(24*time.Hour)})
	}
	if len(p.Relayed) != 3 || p.advance(kept) || p.relayedFrom("s", false) != kept.From {
		t.Fatalf("%+v", p.Relayed)
	}
}
