package daemon

import (
	"errors"
	"testing"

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
	if n := testing.AllocsPerRun(1000, func() { testenv.OK(r.take(t.Context(), stream.Position{}, m)) }); n != 0 || r.engine.Monitors()[0].Accepted != 2002 {
		t.Fatalf("%v allocations a message", n)
	}
}

func TestAMessageFromANewerVersionIsNeverSkipped(t *testing.T) {
	for _, m := range []stream.Message{
		stream.Pack(stream.Entry{Kind: stream.Audited + 1}),
		stream.Pack(stream.Entry{Kind: stream.Changed, Body: []byte(`{"action":"put","unheard_of":1}`)}),
	} {
		if r := configured(plainMonitor); !errors.Is(r.take(t.Context(), stream.Position{Seq: 1}, &m), stream.ErrNewer) || r.At.Seq != 0 {
			t.Errorf("passed over %q", m.Data)
		}
	}
}
