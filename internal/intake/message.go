package intake

import "time"

// Message is a body of observations from one source.
type Message struct {
	Seq    uint64    // position in the stream; 0 for a file
	Time   time.Time // when it was received
	Source string
	Key    string // optional idempotency key: each run of a monitor counts one message with it
	Body   []byte
}
