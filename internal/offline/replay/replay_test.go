package replay

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream/table"
)

func TestFormatsGiveTheSameRecords(t *testing.T) {
	w := workloads[0]
	var lines, text, want bytes.Buffer
	w.write(&lines, "jsonl", 100_000, 1)
	w.write(&text, "csv", 100_000, 1)
	replayAll(t, w.monitors(t), &lines, &want)
	for format, file := range map[string][]byte{"CSV": text.Bytes(), "Parquet": asParquet(t, text.Bytes())} {
		var got bytes.Buffer
		replayAll(t, w.monitors(t), bytes.NewReader(file), &got)
		if !bytes.Contains(want.Bytes(), []byte(`"type":"decision"`)) || !bytes.Equal(want.Bytes(), got.Bytes()) {
			t.Errorf("JSON Lines gave %.300s, and %s %.300s", &want, format, &got)
		}
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	for _, format := range []string{"jsonl", "csv"} {
		small, large := workloads[0].heapAfter(t, format, 100_000), workloads[0].heapAfter(t, format, 400_000)
		if large > small+1e6 {
			t.Errorf("%s: the heap grew from %.0f to %.0f bytes", format, small, large)
		}
	}
}

func TestStopsEarly(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	errFull := errors.New("the output is full")
	for want, ctx := range map[error]context.Context{context.Canceled: cancelled, errFull: t.Context()} {
		file, err := table.Open(strings.NewReader(strings.Repeat(`{"key":1,"value":1}`+"\n", 100)), table.Options{})
		if err != nil {
			t.Fatal(err)
		}
		options := Options{Monitors: workloads[0].monitors(t), OnDecision: func(result.Record) error { return errFull }}
		if _, err := Run(ctx, options, file); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
