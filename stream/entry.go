package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"strings"
)

// Kind is what an entry of the observation stream asks for.
type Kind uint8

// The kinds of entry. Their numbers are stored.
const (
	Observed  Kind = iota // Body holds observations of Source
	Changed               // Body holds a change of monitors
	Ticked                // time has passed; Body holds a Tick
	Oversized             // a message of Source was too large to relay; Body is its start
	Passed                // only From moves
	Part                  // Body is a piece of the next Changed entry with the same Key
	Stray                 // From.Seq is a message in the lane of Source, which no monitor reads; with no Source, none up to it is
	Audited               // Body is an entry for the audit log, and From.Seq its number in the partition that Source names
)

// These are added to the stored kind of an entry whose Since, or Upload, follows its Body.
const hasSince, hasUpload = 0x40, 0x20

// isBackfill is added to the stored kind too.
const isBackfill = 0x10

// Entry is one input of the engine. A publisher's message is one entry; the
// daemon packs many of its own into a message, which then share one sync.
type Entry struct {
	Kind   Kind
	Source string
	// Key is set when the publisher asked that a repeat be counted once.
	Key  string
	Body []byte
	// From is the entry's place in the user's stream that it was relayed from.
	From Position
	// Since is when the traffic that Body tells of began, in Unix nanoseconds, or 0 if the source doesn't say.
	Since int64
	// Backfill says that Body is history, and that the source has yet to reach the present.
	Backfill bool
	// Upload is set if Body is a part of one, and says which.
	Upload []byte
}

// packMagic starts a packed message, and holds the version of its layout.
const (
	packMark  = "\x00monitord"
	packMagic = packMark + "\x01"
)

// Errors of AppendEntries.
var (
	ErrForeign = errors.New("only monitord may publish on " + controlSubject)
	ErrNewer   = errors.New("it was written by a newer monitord: upgrade this one")
)

func (e *Entry) appendTo(b []byte) []byte {
	b = append(b, byte(e.Kind))
	if e.Since != 0 {
		b[len(b)-1] |= hasSince
	}
	if e.Upload != nil {
		b[len(b)-1] |= hasUpload
	}
	if e.Backfill {
		b[len(b)-1] |= isBackfill
	}
	for _, s := range []string{e.Source, e.Key, e.From.Stream} {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	for _, n := range []uint64{e.From.Epoch, e.From.Seq, uint64(e.From.Time), e.From.Hash, uint64(len(e.Body))} {
		b = binary.AppendUvarint(b, n)
	}
	if b = append(b, e.Body...); e.Since != 0 {
		b = binary.AppendUvarint(b, uint64(e.Since))
	}
	if e.Upload != nil {
		b = append(binary.AppendUvarint(b, uint64(len(e.Upload))), e.Upload...)
	}
	return b
}

// Size is at least the bytes that the entry takes in a message.
func (e *Entry) Size() int {
	return len(e.Body) + len(e.Upload) + len(e.Key) + len(e.Source) + len(e.From.Stream) + 64
}

// Pack makes the message that holds the entries.
func Pack(entries ...Entry) Message {
	data := []byte(packMagic)
	for i := range entries {
		data = entries[i].appendTo(data)
	}
	return Message{Subject: controlSubject, Data: data}
}

// AppendEntries appends the entries of a message of the observation stream. They alias m.Data.
func (m *Message) AppendEntries(entries []Entry) ([]Entry, error) {
	if source, ok := strings.CutPrefix(m.Subject, ObservationPrefix); ok {
		return append(entries, Entry{Source: source, Key: Key(m.Header), Body: m.Data}), nil
	}
	if !bytes.HasPrefix(m.Data, []byte(packMark)) {
		return entries, ErrForeign
	}
	rest, ok := bytes.CutPrefix(m.Data, []byte(packMagic))
	u, before := unpacker{rest: rest, ok: ok}, len(entries)
	for u.ok && len(u.rest) > 0 {
		kind := u.number()
		e := Entry{Kind: Kind(kind &^ (hasSince | hasUpload | isBackfill)), Source: string(u.bytes()), Key: string(u.bytes())}
		e.From = Position{Stream: string(u.bytes()), Epoch: u.number(), Seq: u.number(), Time: int64(u.number()), Hash: u.number()}
		e.Body, e.Backfill = u.bytes(), kind&isBackfill != 0
		if kind&hasSince != 0 {
			e.Since = int64(u.number())
		}
		if kind&hasUpload != 0 {
			e.Upload = u.bytes()
		}
		u.ok = u.ok && kind&^(hasSince|hasUpload|isBackfill) <= uint64(Audited)
		entries = append(entries, e)
	}
	if !u.ok {
		return entries[:before], ErrNewer
	}
	return entries, nil
}

type unpacker struct {
	rest []byte
	ok   bool
}

func (u *unpacker) number() uint64 {
	n, size := binary.Uvarint(u.rest)
	if size <= 0 {
		u.ok = false
		return 0
	}
	u.rest = u.rest[size:]
	return n
}

func (u *unpacker) bytes() []byte {
	n := u.number()
	if n > uint64(len(u.rest)) {
		u.ok = false
		return nil
	}
	b := u.rest[:n]
	u.rest = u.rest[n:]
	return b
}

// Key returns the idempotency key that NATS or HTTP headers ask for, or "": the LastingKey, else Nats-Msg-Id.
func Key(header map[string][]string) string { return cmp.Or(keys(header)) }

// LastingKey is Idempotency-Key, else the source and id of a binary-mode CloudEvent, else "".
func LastingKey(header map[string][]string) string {
	key, _ := keys(header)
	return key
}

func keys(header map[string][]string) (key, messageID string) {
	var eventSource, eventID string
	for name, values := range header {
		// NATS keeps the case of header names, and publishers differ.
		switch is := func(want string) bool { return strings.EqualFold(name, want) }; {
		case len(values) == 0:
		case is("Idempotency-Key"):
			key = max(key, values[0])
		case is("Nats-Msg-Id"):
			messageID = max(messageID, values[0])
		case is("ce-source"):
			eventSource = max(eventSource, values[0])
		case is("ce-id"):
			eventID = max(eventID, values[0])
		}
	}
	if key == "" && eventID != "" {
		key = eventAttribute(eventSource) + "\x00" + eventAttribute(eventID)
	}
	return key, messageID
}

// eventAttribute undoes the quoting and the percent-encoding of a CloudEvents header.
func eventAttribute(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = value[1 : len(value)-1]
	}
	return unescape(value)
}
