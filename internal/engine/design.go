package engine

import (
	"bytes"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/selection"
)

// absent is the position of a field, arm or treatment that there isn't.
const absent = -1

// design is what is derived from a monitor's config, once. It is never modified.
type design struct {
	*config.Design
	config *config.Monitor
	parts  []*design
	rule   *decision.Rule
	ratio  *eprocess.SampleRatio // nil for one sample
	width  int                   // hypotheses per key
	live   bool                  // logrank, with a message for each entry and exit
	// exposure is set where fields.count is an amount of time or space, not a number of observations.
	exposure    bool
	timed       bool // decisions carry a time
	fingerprint string

	// One shard's share of the monitor's budgets.
	shards     int
	alpha      float64
	familySize int
	maxKeys    int
}

func compile(definition Definition, partitions int) (*design, error) {
	c, parts := definition.Config, definition.Parts
	compiled, err := c.Compile(parts...)
	if err != nil {
		return nil, err
	}
	d := &design{
		Design: compiled, config: c, rule: compiled.Test.Rule(), width: c.HypothesesPerKey(), shards: shardsAmong(definition, partitions),
		alpha: compiled.Test.Alpha, familySize: c.Family.Size, maxKeys: c.MaxKeys,
		live:     c.Model.Type == "logrank" && c.Fields.Duration == "",
		exposure: c.Model.Type == "poisson", timed: c.Fields.Time != "", fingerprint: c.Fingerprint(),
	}
	for _, part := range parts {
		p, err := compile(Definition{Config: part}, 1)
		if err != nil {
			return nil, err
		}
		d.parts, d.timed = append(d.parts, p), d.timed || p.timed
	}
	if c.Arms != nil && len(parts) == 0 {
		d.ratio = eprocess.NewSampleRatio(compiled.Shares, c.Fields.Count != "")
		if !d.rowsFollowShares() {
			d.ratio = eprocess.NewTally(len(compiled.Shares))
		}
	}
	if len(c.By) == 0 {
		d.familySize = max(d.familySize, d.width)
	}
	if d.shards > 1 {
		d.splitBudgets()
	}
	return d, nil
}

// rowsFollowShares is false where the sample-ratio guard has nothing to test. An exposure is no number of units,
// and its row may be a unit or a day of a whole arm, which come to the same only if the shares are equal.
func (d *design) rowsFollowShares() bool {
	fields := d.config.Fields
	return !d.exposure || fields.Count == "" || fields.Unit != "" || math.Abs(d.Shares[0]/d.Shares[1]-1) < 1e-9
}

// splitBudgets gives each shard an equal share of alpha. Keys fall on shards at random, so a shard
// has room for its mean number of them and seven standard deviations more.
func (d *design) splitBudgets() {
	if d.Family != selection.None {
		d.alpha /= float64(d.shards)
	}
	room := func(keys int) int {
		mean := float64(keys) / float64(d.shards)
		return min(keys, int(mean+7*math.Sqrt(mean))+10)
	}
	d.familySize = room(d.familySize/d.width) * d.width
	d.maxKeys = room(d.maxKeys)
}

func (d *design) newGroup(key []byte, ordinal int) *group {
	g := &group{ordinal: ordinal}
	if len(key) <= len(g.shortKey) {
		g.key = unsafe.String(&g.shortKey[0], copy(g.shortKey[:], key))
	} else {
		g.key = string(key)
	}
	if g.hypotheses = g.only[:]; d.width > 1 {
		g.hypotheses = make([]hypothesis, d.width)
	}
	for i := range g.hypotheses {
		g.hypotheses[i] = d.newHypothesis()
	}
	if d.ratio != nil {
		g.split = d.ratio.NewSplit()
	}
	return g
}

func (d *design) armLabels() []string {
	return append([]string{d.config.Arms.Control}, d.config.Arms.Treatment...)
}

// guard says why the sample-ratio guard of a key has fired, or is empty.
func (d *design) guard(g *group) string {
	if !g.split.Fired() {
		return ""
	}
	return d.ratio.Reason(&g.split, d.armLabels())
}

func (d *design) newHypothesis() hypothesis {
	switch {
	case d.Detector != nil:
		return hypothesis{detector: d.Detector.NewDetector()}
	case len(d.parts) > 0:
		return hypothesis{process: newCombination(d.parts)}
	}
	return hypothesis{process: d.NewProcess()}
}

// keyValues gives the name and value of each `by` field in a key, and then the treatment where
// there is a choice.
func (d *design) keyValues(key string, treatment int) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, name := range d.config.By {
			size, width := binary.Uvarint([]byte(key[:min(len(key), binary.MaxVarintLen16)]))
			if width <= 0 || size > uint64(len(key)-width) || !yield(name, key[width:width+int(size)]) {
				return
			}
			key = key[width+int(size):]
		}
		if d.width > 1 && treatment != absent {
			yield("arm", d.config.Arms.Treatment[treatment])
		}
	}
}

func (d *design) labels(key string, treatment int) Key {
	return maps.Collect(d.keyValues(key, treatment))
}

// changedKeys lists the top-level config keys in which two monitors differ.
func changedKeys(a, b *config.Monitor) string {
	before, after := topLevel(a), topLevel(b)
	differing := map[string]bool{}
	for _, side := range []map[string]jsontext.Value{before, after} {
		for name := range side {
			if !bytes.Equal(before[name], after[name]) {
				differing[name] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(differing)), ", ")
}

func topLevel(c *config.Monitor) (members map[string]jsontext.Value) {
	if err := json.Unmarshal(canonical.JSON(c), &members); err != nil {
		panic(err)
	}
	return members
}
