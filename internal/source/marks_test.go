package source

import (
	"testing"
	"time"

	"github.com/monitord/monitord/stream"
)

func TestOnlySubscriptionsAreForgotten(t *testing.T) {
	var marks Marks
	kept := Mark{Source: "s", From: stream.Position{Stream: "theirs", Seq: 7, Time: 1}}
	marks.Advance(kept)
	for day := range 100 {
		from := stream.Position{Stream: string(rune('0' + day)), Seq: 1}
		marks.Advance(Mark{Source: "s", From: from, Seen: int64(day) * int64(24*time.Hour)})
	}
	if len(marks) != 3 || marks.Advance(kept) || marks.Last("s", Streamed) != kept.From {
		t.Fatalf("%+v", marks)
	}
}
