package engine

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/selection"
)

// Design is a metric's compiled config, with one shard's share of its budgets. It is never modified.
type Design struct {
	*config.Design
	Evaluator
	Config *config.Monitor
	Timed  bool // decisions carry a time

	ratio       *eprocess.SampleRatio // nil for one sample
	phases      []phase               // nil if the shares never change
	width       int                   // hypotheses per key
	live        bool                  // survival, with a message for each entry and exit
	fingerprint string
	rule        *decision.Rule
	// Rows are running totals, or the counts of a period, or single numbers that may hide a code for "not known".
	totals, periods, numbers bool

	shards     int
	alpha      float64
	familySize int
	maxKeys    int
	keyBytes   int64 // see budget
}

func compileAll(definition catalog.Definition, partitions int) ([]*Design, error) {
	d, err := Compile(definition, partitions)
	if err != nil {
		return nil, fmt.Errorf("monitor %q: %w", definition.Config.Name, err)
	}
	return []*Design{d}, nil
}

// Compile returns the design of one metric in a cluster of so many partitions.
func Compile(definition catalog.Definition, partitions int) (*Design, error) {
	c := definition.Config
	compiled, err := c.Compile(definition.Parts...)
	if err != nil {
		return nil, err
	}
	d := &Design{
		Design: compiled, Config: c, width: c.HypothesesPerKey(), shards: definition.Shards(partitions),
		alpha: compiled.Test.Alpha, familySize: c.Family.Size, maxKeys: c.MaxKeys,
		live: c.Live(), Timed: c.Fields.Time != "" || c.Fields.Entered != "", fingerprint: c.Fingerprint(),
	}
	d.totals, d.periods = c.Rows == config.Totals, c.Rows == config.Events && c.Fields.Count != "" && c.Fields.Unit == ""
	d.numbers = c.Fields.Count == "" && len(d.Outcomes) == 0 && !d.Binary && c.Detect == nil && c.Cap == nil &&
		(c.Window == nil || c.Window.Aggregate != config.AggregateSum && c.Window.Aggregate != config.AggregateCount)
	if err := d.chooseEvaluator(definition.Parts); err != nil {
		return nil, err
	}
	if c.Arms != nil && len(definition.Parts) == 0 {
		d.ratio = eprocess.NewSampleRatio(compiled.Shares, c.Fields.Count != "")
		if c.Gate != nil {
			d.ratio = d.ratio.Tolerating(eprocess.RouterError)
		}
		if !d.rowsFollow(d.Shares) {
			d.ratio = eprocess.NewTally(len(compiled.Shares))
		}
	}
	d.compilePhases(definition)
	if len(c.By) == 0 {
		d.familySize = max(d.familySize, d.width)
	}
	d.keyBytes = d.reckonKeyBytes()
	if d.shards > 1 {
		d.splitBudgets()
	}
	return d, nil
}

func (d *Design) chooseEvaluator(parts []*config.Monitor) error {
	d.rule = d.Test.Rule()
	test := &sequentialTest{d.Design, d.rule}
	combined := product{sequentialTest: test}
	for _, part := range parts {
		p, err := Compile(catalog.Definition{Config: part}, 1)
		if err != nil {
			return err
		}
		combined.parts, d.Timed = append(combined.parts, p), d.Timed || p.Timed
	}
	switch {
	case d.Detector != nil:
		d.Evaluator = changeDetector{d.Detector}
	case len(parts) > 0:
		d.Evaluator = combined
	default:
		d.Evaluator = test
	}
	return nil
}

// rowsFollow is false where the sample-ratio guard has nothing to test. A bandit has no planned shares. An exposure is no number of units,
// and its row may be a unit or a day of a whole arm, which come to the same only if the shares are equal.
func (d *Design) rowsFollow(shares []float64) bool {
	fields := d.Config.Fields
	equal := slices.Max(shares)-slices.Min(shares) < 1e-9
	return fields.Probability == "" && (!d.Exposure || fields.Count == "" || fields.Unit != "" || equal)
}

// splitBudgets gives each shard an equal share of alpha. Keys fall on shards at random, so a shard
// has room for its mean number of them and seven standard deviations more.
func (d *Design) splitBudgets() {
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

func (d *Design) newGroup(key []byte, ordinal int) *group {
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
		g.hypotheses[i].state = d.NewState()
	}
	if d.ratio != nil {
		g.split = d.ratio.NewSplit()
	}
	return g
}

// guard says why the sample-ratio guard of a key has fired, or is empty.
func (d *Design) guard(g *group) string {
	if !g.split.Fired() {
		return ""
	}
	return d.ratio.Reason(&g.split, d.Config.Arms.Labels())
}
