package daemon

import (
	"bytes"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/store"
)

func FuzzParcel(f *testing.F) {
	monitors := parse(workload + changingData).Monitors
	empty := func(t testing.TB, partition int) *replica {
		r := &replica{ledger: store.NewTemporaryLedger()}
		t.Cleanup(func() { r.ledger.Close() })
		r.engine = engine.New(engine.Options{Ledger: r.ledger, Partition: partition, Partitions: 2})
		testenv.OK(r.engine.Apply(catalog.Change{Action: catalog.Reload, Monitors: monitors, Setting: &catalog.Setting{}}))
		return r
	}
	from := empty(f, 0)
	from.engine.Observe(intake.Message{Source: "s", Body: batch(0, 5)})
	names := from.engine.Readers()
	var parcel bytes.Buffer
	testenv.OK(from.pack(&parcel, names))
	f.Add(parcel.Bytes())
	f.Add(parcel.Bytes()[:parcel.Len()/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		to := empty(t, 1)
		for _, name := range names {
			testenv.OK(to.engine.Apply(catalog.Change{Action: catalog.Move, Name: name, To: []int{1}, Setting: &catalog.Setting{}}))
		}
		err := to.unpackFrom(bytes.NewReader(data))
		if bytes.Equal(data, parcel.Bytes()) && (err != nil || to.engine.Monitors()[0].Accepted != from.engine.Monitors()[0].Accepted) {
			t.Fatalf("a sound parcel gave %v", err)
		}
	})
}
