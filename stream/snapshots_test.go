package stream

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestSnapshotsAreWholeOrAbsentAndFewAreKept(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	publish(t, bus, "1", "2", "3", "4", "5", "6")
	testenv.OK(bus.Trim(t.Context(), 3))
	id := testenv.Must(bus.Log(Observations).State(t.Context())).ID
	content := make([]byte, 2*snapshotChunk+1)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(content))
	for _, seq := range []uint64{1, 2, 4, 5, 3} { // the last is from an owner that was paused
		testenv.OK(bus.PutSnapshot(t.Context(), Snapshot{At: Position{Stream: id, Seq: seq}}, bytes.NewReader(content[seq:])))
	}
	cutShort := io.MultiReader(bytes.NewReader(content), iotest.ErrReader(io.ErrUnexpectedEOF))
	if bus.PutSnapshot(t.Context(), Snapshot{At: Position{Stream: id, Seq: 6}}, cutShort) == nil {
		t.Error("stored half a snapshot")
	}
	var kept []uint64
	for _, s := range testenv.Must(bus.Snapshots(t.Context(), 0)) {
		var got bytes.Buffer
		if testenv.OK(bus.ReadSnapshot(t.Context(), s, &got)); !bytes.Equal(got.Bytes(), content[s.At.Seq:]) {
			t.Errorf("snapshot %d has changed", s.At.Seq)
		}
		kept = append(kept, s.At.Seq)
	}
	if held := testenv.Must(bus.Log(snapshotStream).State(t.Context())).Bytes; !slices.Equal(kept, []uint64{5, 4, 2}) || held > 3*uint64(len(content))+4096 {
		t.Errorf("kept %v in %d bytes", kept, held)
	}
	if one, two := testenv.Must(bus.Covered(t.Context(), id, 1)), testenv.Must(bus.Covered(t.Context(), id, 2)); one != 5 || two != 0 {
		t.Errorf("one partition covers %d, and with another that has no snapshot %d", one, two)
	}
}

func TestSpareSnapshotsAreKeptOnlyWithinTheLimit(t *testing.T) {
	var list []Snapshot
	for seq := uint64(4); seq > 0; seq-- {
		list = append(list, Snapshot{At: Position{Seq: seq}, Bytes: 100})
	}
	for limit, want := range map[int64]int{0: 3, 600: 3, 400: 2, 100: 1} {
		dropped := spare(list, State{First: 1, Limit: limit})
		if len(list)-len(dropped) != want || slices.Contains(dropped, list[0]) {
			t.Errorf("with a limit of %d, dropped %v", limit, dropped)
		}
	}
}
