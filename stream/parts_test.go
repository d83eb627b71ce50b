package stream

import (
	"testing"
	"time"
)

func TestPartsOfChangesMayInterleaveOrNeverEnd(t *testing.T) {
	var p Parts
	for _, piece := range []string{"a1", "b1", "c1", "a2"} {
		p.Add(&Entry{Key: piece[:1], Body: []byte(piece)}, 0)
	}
	a := p.Join(&Entry{Key: "a", Body: []byte("a3")}, 1)
	b := p.Join(&Entry{Key: "b", Body: []byte("b2")}, int64(time.Hour))
	if string(a) != "a1a2a3" || string(b) != "b1b2" || p != nil {
		t.Fatalf("joined %s and %s, and kept %v", a, b, p)
	}
}
