package result

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

// ErrBlinded is wrapped by the error for a question whose answer would reveal a blinded result.
var ErrBlinded = errors.New("the monitor is blinded")

// Source is a daemon, or an engine that has read a file. It answers in full.
type Source interface {
	Monitors(ctx context.Context) ([]engine.Status, error)
	Query(ctx context.Context, q Query) (View, error)
}

// Reader is one viewer's way to a Source.
type Reader struct {
	Source   Source
	Renderer *Renderer
	// Sees says whether the viewer gets a monitor's results, or only its pooled counts. It is asked before
	// anything is handed out, so it can put the view on record, and fail if that fails.
	Sees func(ctx context.Context, m *config.Monitor) (bool, error)
}

// Monitor is a monitor's design and counts.
type Monitor struct {
	Name string `json:"name"`
	// Blinded says that the count of verdicts is withheld.
	Blinded bool `json:"blinded,omitzero"`
	engine.Status
}

// Hypotheses is a page of states. Next is the cursor of the next page, and empty on the last.
type Hypotheses struct {
	Hypotheses []Record `json:"hypotheses"`
	Next       string   `json:"next"`
}

// Monitors lists every monitor.
func (r Reader) Monitors(ctx context.Context) ([]Monitor, error) {
	statuses, err := r.Source.Monitors(ctx)
	if err != nil {
		return nil, err
	}
	monitors := make([]Monitor, len(statuses))
	for i, status := range statuses {
		if monitors[i], err = r.monitor(ctx, status); err != nil {
			return nil, err
		}
	}
	return monitors, nil
}

// Monitor returns one monitor.
func (r Reader) Monitor(ctx context.Context, name string) (Monitor, error) {
	statuses, err := r.Source.Monitors(ctx)
	if err != nil {
		return Monitor{}, err
	}
	i := slices.IndexFunc(statuses, func(s engine.Status) bool { return s.Config.Name == name })
	if i < 0 {
		return Monitor{}, fmt.Errorf("%w: %.80q", catalog.ErrNotFound, name)
	}
	return r.monitor(ctx, statuses[i])
}

func (r Reader) monitor(ctx context.Context, status engine.Status) (Monitor, error) {
	sees, err := r.Sees(ctx, status.Config)
	if !sees {
		status.Blind()
	}
	return Monitor{Name: status.Config.Name, Blinded: !sees, Status: status}, err
}

// Page is a page of states, with the run that they belong to.
type Page struct {
	catalog.Definition
	States  []Record
	Next    string
	Blinded bool
}

// States returns a page of states. A blinded page has one pooled record for each key.
func (r Reader) States(ctx context.Context, q Query) (Page, error) {
	view, sees, err := r.view(ctx, q)
	if err != nil {
		return Page{}, err
	}
	page := Page{Definition: view.Definition, Next: view.Next, Blinded: !sees}
	if sees {
		page.States, err = r.Renderer.States(view)
	} else {
		page.States = pool(view)
	}
	return page, err
}

// All returns the states of every page of a query, from its cursor on.
func (r Reader) All(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			page, err := r.States(ctx, q)
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, record := range page.States {
				if !yield(record, nil) {
					return
				}
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				return
			}
		}
	}
}

// Decide returns a page of states with their risks under a loss that was chosen late.
func (r Reader) Decide(ctx context.Context, q Query, loss config.Loss) (Hypotheses, error) {
	view, sees, err := r.view(ctx, q)
	if err != nil {
		return Hypotheses{}, err
	} else if !sees {
		return Hypotheses{}, fmt.Errorf("%w: the safest action would reveal its results", ErrBlinded)
	}
	records, err := r.Renderer.Decide(view, loss)
	return Hypotheses{Hypotheses: records, Next: view.Next}, err
}

// Hypothesis is all that a viewer may know of one hypothesis.
type Hypothesis struct {
	catalog.Definition
	Detail
}

// Hypothesis returns one hypothesis. A blinded one has a pooled record, and a trail with only sizes and times.
func (r Reader) Hypothesis(ctx context.Context, monitor string, number uint64, history bool) (Hypothesis, error) {
	view, sees, err := r.view(ctx, Query{Monitor: monitor, Hypothesis: &number, History: history})
	if err != nil {
		return Hypothesis{}, err
	} else if len(view.Snapshots) == 0 {
		return Hypothesis{}, fmt.Errorf("%w: %q has no hypothesis %d", catalog.ErrNotFound, monitor, number)
	}
	h := Hypothesis{Definition: view.Definition}
	if sees {
		h.Detail, err = r.Renderer.Detail(view)
		return h, err
	}
	h.Record = pool(view)[0]
	h.Trail = accrual(view, sees)
	return h, nil
}

// view decides on the definition that comes with the data, since a monitor may be restarted between two calls.
func (r Reader) view(ctx context.Context, q Query) (view View, sees bool, err error) {
	if view, err = r.Source.Query(ctx, q); err != nil {
		return view, false, err
	}
	m := view.Definition.Config
	several := m.HypothesesPerKey() > 1
	if err := checkKey(m, q.Key); err != nil {
		return view, false, err
	}
	if sees, err = r.Sees(ctx, m); sees || err != nil {
		return view, sees, err
	}
	if q.revealing() || several && q.Order == BySize {
		return view, false, fmt.Errorf("%w: this filter or order would reveal its results", ErrBlinded)
	}
	if several { // the first treatment stands for its key
		key := intake.Key{}
		maps.Copy(key, q.Key)
		key["arm"], q.Key = m.Arms.Treatment[0], key
		view, err = r.Source.Query(ctx, q)
	}
	return view, false, err
}

func checkKey(m *config.Monitor, key intake.Key) error {
	for field := range key {
		if !slices.Contains(m.By, field) && (m.HypothesesPerKey() == 1 || field != "arm") {
			return fmt.Errorf("%w: %.80q is not a field of the keys of %q", ErrBadQuery, field, m.Name)
		}
	}
	return nil
}

// pool builds blinded records from nothing but keys and sizes.
func pool(view View) []Record {
	records := make([]Record, len(view.Snapshots))
	for i, s := range view.Snapshots {
		records[i] = Record{
			Type: TypeState, Hypothesis: s.ID, Key: s.Key, N: s.N,
			Finding: &Finding{Split: s.Split},
		}.placed(view.Definition).Blind()
	}
	return records
}
