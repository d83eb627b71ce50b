package result

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/selection"
)

// Limits on the size of a page.
const (
	DefaultLimit = 1000
	MaxLimit     = 10_000
)

// Order is what a page of hypotheses is sorted by.
type Order string

// The orders. ByEvidence and ByEstimate reveal results, as does a filter on them: blinding must refuse them.
const (
	ByArrival  Order = ""
	ByKey      Order = "key"
	BySize     Order = "n"
	ByEvidence Order = "evidence"
	ByEstimate Order = "estimate"
)

// ErrBadQuery is wrapped by the error for a query that makes no sense.
var ErrBadQuery = errors.New("bad query")

// Query selects a page of a monitor's hypotheses.
type Query struct {
	Monitor string `json:"monitor"`
	// Hypothesis picks one by its number, and History adds its trail.
	Hypothesis *uint64 `json:"hypothesis,omitzero"`
	History    bool    `json:"history,omitzero"`
	// Among picks some by their numbers, in this order, whatever else is asked.
	Among []uint64 `json:"among,omitzero"`
	// Bare asks for no more of each than its number, and for how many match.
	Bare bool `json:"bare,omitzero"`
	// Direction keeps the rejections and alarms to that side, and Flagged those that can't be trusted as they stand.
	Direction string `json:"direction,omitzero"`
	Flagged   bool   `json:"flagged,omitzero"`
	// Key keeps those with these values, and Search those with this text, or with its words and field=value pairs.
	Key        intake.Key         `json:"key,omitzero"`
	Search     string             `json:"search,omitzero"`
	Verdicts   []decision.Verdict `json:"verdicts,omitzero"`
	Order      Order              `json:"order,omitzero"`
	Descending bool               `json:"descending,omitzero"`
	Limit      int                `json:"limit,omitzero"`
	Cursor     string             `json:"cursor,omitzero"`
	// Census adds that of the monitor.
	Census bool `json:"census,omitzero"`
	// Answer asks for the Advice of a study or a gate in place of a page, with deadlines as of Now.
	Answer bool      `json:"answer,omitzero"`
	Now    time.Time `json:"now,omitzero"`
}

// View is the answer to a Query.
type View struct {
	Definition catalog.Definition `json:"definition"`
	Snapshots  []Placed           `json:"snapshots"`
	// Priors has each shard's empirical prior, where there is one and the page needs it.
	Priors map[int]*selection.Prior `json:"priors,omitzero"`
	// Next is the cursor of the next page, or empty.
	Next   string  `json:"next,omitzero"`
	Census *Census `json:"census,omitzero"`
	// Matching counts all that match a bare query, which has an order and no cursor.
	Matching int64 `json:"matching,omitzero"`
	// Gate is the answer of the monitor's gate, if it has one and that has answered.
	Gate   decision.Verdict `json:"gate,omitzero"`
	Advice *engine.Advice   `json:"advice,omitzero"`
}

// Placed is a snapshot with its place in the order.
type Placed struct {
	engine.Snapshot
	Position Position `json:"position,omitzero"`
}

// Position is where a hypothesis stands in a query's order.
type Position struct {
	Number float64 `json:"n,omitzero"`
	Text   string  `json:"t,omitzero"`
	ID     uint64  `json:"i,omitzero"`
}

// Compare orders two positions as a page does.
func (q *Query) Compare(a, b Position) int {
	order := cmp.Compare(a.Number, b.Number)
	if order == 0 {
		order = cmp.Or(strings.Compare(a.Text, b.Text), cmp.Compare(a.ID, b.ID))
	}
	if q.Descending {
		return -order
	}
	return order
}

// revealing reports whether the order or the filters depend on results.
func (q *Query) revealing() bool {
	return len(q.Verdicts) > 0 || q.Direction != "" || q.Flagged || q.Order == ByEvidence || q.Order == ByEstimate
}

func (q *Query) limit() int { return cmp.Or(q.Limit, DefaultLimit) }

// after returns the position that the cursor names, or nil.
func (q *Query) after() (after *Position, err error) {
	switch {
	case q.Limit < 0 || q.Limit > MaxLimit:
		return nil, fmt.Errorf("%w: limit must be between 1 and %d", ErrBadQuery, MaxLimit)
	case !slices.Contains([]Order{ByArrival, ByKey, BySize, ByEvidence, ByEstimate}, q.Order):
		return nil, fmt.Errorf("%w: the order %q is not one of key, n, evidence, estimate", ErrBadQuery, q.Order)
	case q.Direction != "" && opposite(q.Direction) == "":
		return nil, fmt.Errorf("%w: the direction %.80q is neither above nor below", ErrBadQuery, q.Direction)
	case q.Cursor == "":
		return after, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if err != nil || json.Unmarshal(data, &after) != nil {
		return nil, fmt.Errorf("%w: the cursor is not one that a page gave", ErrBadQuery)
	}
	return after, nil
}

// Merge makes one page of the answers that a monitor's partitions gave to q.
func (q Query) Merge(views ...View) View {
	merged := View{Priors: map[int]*selection.Prior{}}
	more := false
	for _, v := range views {
		merged.Definition = v.Definition
		if len(v.Snapshots) > 0 {
			merged.Census = v.Census
		}
		merged.joinAdvice(v)
		merged.Matching += v.Matching
		merged.Snapshots = append(merged.Snapshots, v.Snapshots...)
		maps.Copy(merged.Priors, v.Priors)
		more = more || v.Next != ""
	}
	slices.SortFunc(merged.Snapshots, func(a, b Placed) int { return q.Compare(a.Position, b.Position) })
	merged.cut(q.limit(), more)
	return merged
}

func (v *View) cut(limit int, more bool) {
	if len(v.Snapshots) > limit {
		v.Snapshots, more = v.Snapshots[:limit], true
	}
	if more {
		v.Next = base64.RawURLEncoding.EncodeToString(canonical.JSON(v.Snapshots[len(v.Snapshots)-1].Position))
	}
}
