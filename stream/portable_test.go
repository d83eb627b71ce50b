package stream

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestAStreamRestoresAsAFolderWithItsHolesHeadersAndTimes(t *testing.T) {
	t.Parallel()
	s, bus := start(t, Limits{})
	snapshots := testenv.Must(bus.js.Stream(t.Context(), snapshotStream))
	for i, kept := range "0110010110" {
		m := &nats.Msg{Subject: snapshotPrefix + string(kept), Data: bytes.Repeat([]byte{byte(i)}, blockBytes/3)}
		if i%2 == 0 {
			m.Header = nats.Header{"A": {"b"}}
		}
		testenv.Must(bus.js.PublishMsg(t.Context(), m))
	}
	testenv.OK(snapshots.Purge(t.Context(), jetstream.WithPurgeSubject(snapshotPrefix+"0")))
	content := func() (text string) {
		log := bus.log(snapshotStream)
		for _, m := range testenv.Must(log.between(t.Context(), anySubject, 1, math.MaxUint64, math.MaxInt)) {
			text += fmt.Sprintln(m.Seq, m.Time, m.Subject, m.Header, len(m.Data), m.Data[0])
		}
		return text + fmt.Sprint(testenv.Must(log.State(t.Context())).Last)
	}
	want := content()
	var backup bytes.Buffer
	testenv.OK(bus.Backup(t.Context(), &backup, 1))
	testenv.OK(bus.js.DeleteStream(t.Context(), snapshotStream))
	testenv.OK(bus.restore(t.Context(), testenv.Must(zip.NewReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()))), snapshotStream, true))
	testenv.OK(s.restart())
	for bus.Conn().FlushTimeout(retryPause) != nil {
	}
	if got := content(); got != want {
		t.Errorf("restored\n%s\nof\n%s", got, want)
	}
}

func FuzzArchives(f *testing.F) {
	var seed bytes.Buffer
	w := archive.NewWriter(&seed)
	for _, h := range []archive.Header{{Name: "state.json", PayloadSize: 2}, {Name: "a", Sequence: 3, HeaderSize: 1, PayloadSize: 1}, {}} {
		testenv.OK(w.WriteHeader(&h))
		testenv.Must(w.Write([]byte("{}")[:h.HeaderSize+h.PayloadSize]))
	}
	testenv.OK(w.Close())
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		var backup, folder bytes.Buffer
		compressed := s2.NewWriter(&backup, s2.WriterConcurrency(1))
		testenv.Must(compressed.Write(content))
		testenv.OK(compressed.Close())
		if writeAsFolder(&folder, &backup, "S", []byte("{}")) == nil {
			testenv.Must(io.Copy(io.Discard, s2.NewReader(&folder)))
		}
	})
}
