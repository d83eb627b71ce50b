package intake

import (
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

// A purchase names neither the experiment nor the country that its user was assigned in. Such an outcome belongs to
// every key that has the unit, now or later. It is kept in a record of its own, and copied to each of theirs.

// anyKey is the key of that record. No real key is written so, since it ends in the middle of a length.
const anyKey = "\x80"

func (in *input) recordKey() []byte {
	if in.keyed {
		return in.key
	}
	return []byte(anyKey)
}

// joinsKeys reports whether outcomes may come without their keys.
func (p *Population) joinsKeys() bool { return p.config.Assignment != nil && len(p.config.By) > 0 }

// joinKey gives a new record the outcomes that came before it, and has it sent those that come later.
func (p *Population) joinKey(r *record) {
	list := p.ledgerKey(tagUnitKeys, nil, r.name)
	keys, _ := p.get(list)
	p.put(list, codec.AppendBytes(slices.Clone(keys), r.key))
	if shared := &p.scratch.counting; p.load(shared, []byte(anyKey), r.name) {
		r.withdrawn = shared.withdrawn
		for _, f := range p.factsOf(shared) {
			r.facts = appendFact(r.facts, &f.head, f.values)
		}
	}
}

func (p *Population) forEachKey(unit []byte, visit func(r *record)) {
	keys, _ := p.get(p.ledgerKey(tagUnitKeys, nil, unit))
	for in := (codec.Decoder{Rest: slices.Clone(keys)}); len(in.Rest) > 0; {
		r := &p.scratch.record
		p.load(r, in.Bytes(), unit)
		visit(r)
	}
}
