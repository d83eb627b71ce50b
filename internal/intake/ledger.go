package intake

import (
	"encoding/binary"

	"github.com/monitord/monitord/internal/base/codec"
)

// Ledger keeps what grows with the data: ids, units, windows and history. Each run of a monitor has
// a space of its own. A ledger that fails to read must fail the commit that would store the result.
type Ledger interface {
	// Get returns a value that is valid until the next call.
	Get(space uint32, key []byte) (value []byte, ok bool)
	// Expect is a hint that Get will soon be asked for a key.
	Expect(space uint32, key []byte)
	// Put copies key and value.
	Put(space uint32, key, value []byte)
	Delete(space uint32, key []byte)
	Drop(space uint32)
}

// The kinds of ledger entry. They are stored, so they never change.
const (
	tagMessage      = 'm'
	tagID           = 'i'
	tagAssignmentID = 'a'
	tagRefused      = 'r'
	tagRecord       = 'U'
	tagFacts        = 'F'
	tagUnitKeys     = 'K'
	tagRoster       = 'R'
	tagDirectory    = 'D'
	tagChanged      = 'C'
	tagCheckpoint   = 'P'
	tagRun          = 't'
	tagTotals       = 'T'
	// TagHistory is the engine's.
	TagHistory = 'h'

	tagFormat1Unit  = 'u'
	tagFormat1Queue = 'q'
	tagFormat1Marks = 'c'
)

// IsID reports whether a key is that of an id or an idempotency key, which a ledger may forget once it is old.
func IsID(key []byte) bool {
	return key[0] == tagID || key[0] == tagAssignmentID || key[0] == tagMessage
}

// ledgerKey is valid until the next call. Ids and units are scoped by key: a user may be in several
// experiments, and two hospitals may each have a patient 1.
func (p *Population) ledgerKey(tag byte, key, name []byte) []byte {
	s := p.scratch
	s.ledgerKey = append(codec.AppendBytes(append(s.ledgerKey[:0], tag), key), name...)
	return s.ledgerKey
}

func (p *Population) numberedKey(tag byte, number uint64) []byte {
	s := p.scratch
	s.ledgerKey = binary.BigEndian.AppendUint64(append(s.ledgerKey[:0], tag), number)
	return s.ledgerKey
}

// partKey is that of one part of a numbered thing.
func (p *Population) partKey(tag byte, number, part int64) []byte {
	s := p.scratch
	s.ledgerKey = binary.BigEndian.AppendUint64(p.numberedKey(tag, uint64(number)), uint64(part))
	return s.ledgerKey
}

func (p *Population) get(key []byte) ([]byte, bool) { return p.ledger.Get(p.space, key) }
func (p *Population) put(key, value []byte)         { p.ledger.Put(p.space, key, value) }
func (p *Population) delete(key []byte)             { p.ledger.Delete(p.space, key) }
