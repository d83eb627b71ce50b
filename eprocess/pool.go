package eprocess

import "reflect"

// poolable is a process whose log likelihood ratios can be added, rung by rung, to those of others of its design.
// The sum is then mixed once. See "Strata" in docs/methods/e-processes.md.
type poolable interface {
	Process
	// sum returns a process with the evidence of the receiver and other, which may be nil. It is only for queries.
	// It uses the memory of old, an earlier result, unless that is nil.
	sum(other, old poolable) poolable
	modelOf() *Model
}

// borrower is a process that forecasts better when it knows what its pool has seen. It uses only closed blocks.
type borrower interface{ borrow(pool poolable) }

// reuse returns old as a *T, or a new one.
func reuse[T any](old poolable) *T {
	if into, ok := any(old).(*T); ok {
		return into
	}
	return new(T)
}

// A sumTree keeps the sum of some processes up to date, at a cost that is logarithmic in their number.
// The first level holds the processes, each further one the sums of pairs, and the last the sum of all.
type sumTree [][]poolable

func (t sumTree) total() poolable { return t[len(t)-1][0] }

func (t *sumTree) add(p poolable) {
	if len(*t) == 0 {
		*t = sumTree{nil}
	}
	(*t)[0] = append((*t)[0], p)
	t.changed(len((*t)[0]) - 1)
}

// changed brings the sums above the i-th process up to date.
func (t *sumTree) changed(i int) {
	for level := 0; len((*t)[level]) > 1; level++ {
		if level+1 == len(*t) {
			*t = append(*t, nil)
		}
		below, above := (*t)[level], &(*t)[level+1]
		if i /= 2; i == len(*above) {
			*above = append(*above, nil)
		}
		var other poolable
		if 2*i+1 < len(below) {
			other = below[2*i+1]
		}
		(*above)[i] = below[2*i].sum(other, (*above)[i])
	}
}

// lendTo lets the i-th process borrow from the total, and returns it.
func (t sumTree) lendTo(i int) poolable {
	p := t[0][i]
	if b, ok := p.(borrower); ok && len(t) > 1 {
		b.borrow(t.total())
	}
	return p
}

func (t *sumTree) observe(i int, o *Observation) {
	t.lendTo(i).Observe(*o)
	t.changed(i)
}

func (t *sumTree) flush(whole bool) {
	for i := range (*t)[0] {
		flush(t.lendTo(i), whole)
		t.changed(i)
	}
}

// A Pool is the evidence of independent studies of one θ, such as the sites of a trial. It is an e-process even if
// each study was begun or ended in view of the others.
//
// Studies whose designs differ at most in their allocation are strata: their likelihood ratios are multiplied, and
// mixed once. The e-values of such groups, and of any other studies, are multiplied as in [Product], which pays
// for the unknown effect in each factor. Pass a pool through [Reconcile] before forming a posterior.
type Pool struct {
	// Process is the product of the groups' totals.
	Process
	parts   []Process
	places  []place
	groups  []sumTree
	factors product
}

// place is where a study is in its pool. One that can't be pooled has no group.
type place struct {
	factor, group, member int
	pooled                bool
}

// NewPool pools processes, of which there must be at least one. From then on, feed them only through the pool.
func NewPool(parts ...Process) *Pool {
	p := &Pool{parts: parts}
	p.regroup()
	return p
}

func (p *Pool) regroup() {
	p.places, p.groups, p.factors = nil, nil, nil
	for i, part := range p.parts {
		at := place{factor: len(p.factors), group: len(p.groups)}
		member, ok := poolableIn(part)
		if at.pooled = ok; !ok {
			p.places, p.factors = append(p.places, at), append(p.factors, part)
			continue
		}
		for _, earlier := range p.places[:i] {
			if earlier.pooled && earlier.member == 0 && member.modelOf().poolsWith(p.groups[earlier.group][0][0].modelOf()) {
				at, at.member = earlier, len(p.groups[earlier.group][0])
				break
			}
		}
		if at.member == 0 {
			p.groups, p.factors = append(p.groups, nil), append(p.factors, nil)
		}
		p.groups[at.group].add(member)
		p.places, p.factors[at.factor] = append(p.places, at), p.groups[at.group].total()
	}
	if p.Process = p.factors; len(p.factors) == 1 {
		p.Process = p.factors[0]
	}
}

// poolableIn returns what a pool can add up of a process. Of a [Planned] one, that is the default collection: its
// plan is for its own horizon alone.
func poolableIn(p Process) (poolable, bool) {
	if plan := plannedIn(p); plan != nil {
		p = plan.own
	}
	member, ok := p.(poolable)
	return member, ok
}

// poolsWith reports whether two models' designs differ at most in their allocation.
func (m *Model) poolsWith(other *Model) bool {
	if m == other {
		return true
	}
	a, b := m.design, other.design
	a.Arms, a.Allocation, b.Arms, b.Allocation = nil, 0, nil, 0
	return reflect.DeepEqual(a, b)
}

// Parts returns the studies' processes, for queries.
func (p *Pool) Parts() []Process { return p.parts }

// change applies a change to the i-th study, and brings its group's sums up to date.
func (p *Pool) change(i int, apply func(Process)) {
	at := p.places[i]
	if !at.pooled {
		apply(p.parts[i])
		return
	}
	p.groups[at.group].lendTo(at.member)
	apply(p.parts[i])
	p.groups[at.group].changed(at.member)
}

// ObserveIn adds an observation to the i-th study.
func (p *Pool) ObserveIn(i int, o Observation) { p.change(i, func(part Process) { part.Observe(o) }) }

// FlushIn is [Flush] for the i-th study.
func (p *Pool) FlushIn(i int) { p.change(i, Flush) }

// Observe adds an observation to the last study.
func (p *Pool) Observe(o Observation) { p.ObserveIn(len(p.parts)-1, o) }

// Restore replaces the i-th study's state by one that a process of its design has written.
func (p *Pool) Restore(i int, state []byte) (err error) {
	p.change(i, func(part Process) { err = part.UnmarshalBinary(state) })
	return err
}

func (p *Pool) flush(whole bool) {
	for i := range p.parts {
		p.change(i, func(part Process) { flush(part, whole) })
	}
}

// Support implements [Discrete].
func (p *Pool) Support() []float64 { return supportOf(p.parts[0]) }

// AppendBinary writes the same state as a [Product] of the studies.
func (p *Pool) AppendBinary(b []byte) ([]byte, error) { return product(p.parts).AppendBinary(b) }

// UnmarshalBinary restores what AppendBinary wrote.
func (p *Pool) UnmarshalBinary(b []byte) error {
	err := product(p.parts).UnmarshalBinary(b)
	for _, at := range p.places {
		if at.pooled {
			p.groups[at.group].changed(at.member)
		}
	}
	return err
}
