package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/upload"
)

// errSorted ends a pass that took a file's order on trust, and was wrong to.
var errSorted = errors.New("the rows must be put in another order")

// pass is one run of the engine over the files. The first takes the rows as they come, which costs nothing when
// they are in order, and holds its decisions back until it knows that they were. If not, a careful one follows.
type pass struct {
	*Result
	options     Options
	inputs      []*input
	careful     bool
	decisions   *publisher
	cursors     []*cursor // those with rows left
	uploads     int
	lastRefused intake.Refusal
}

func (p *pass) read(ctx context.Context) error {
	p.cursors = cursorsFor(p.inputs)
	all := slices.Clone(p.cursors)
	defer func() {
		for _, c := range all {
			_ = c.close() // any that is still open was cut short by another error
		}
	}()
	for _, c := range all {
		if err := p.advance(ctx, c); err != nil {
			return err
		}
	}
	for len(p.cursors) > 0 && !p.decisions.failed() {
		c := p.cursors[0]
		for _, other := range p.cursors[1:] {
			if other.before(c) {
				c = other
			}
		}
		if err := p.count(ctx, c); err != nil {
			return err
		}
	}
	if p.options.CloseWindows {
		p.Engine.CloseWindows()
	}
	return p.drain(ctx)
}

func cursorsFor(inputs []*input) (cursors []*cursor) {
	for _, in := range inputs {
		i := slices.IndexFunc(cursors, func(c *cursor) bool { return c.files[0].Source == in.Source })
		if i < 0 {
			i, cursors = len(cursors), append(cursors, &cursor{})
		}
		cursors[i].files = append(cursors[i].files, in)
	}
	return cursors
}

// count gives the engine the cursor's next row or, if there is no other to merge with, the rest of its batch.
func (p *pass) count(ctx context.Context, c *cursor) error {
	end := c.next + 1
	if len(p.cursors) == 1 {
		end = len(c.batch.rows)
	}
	for p.Rows += int64(end - c.next); c.next < end; c.next++ {
		for i := range c.feeds {
			c.feeds[i].pass(p.Engine, &c.batch.rows[c.next])
		}
		if p.Engine.Backlog() > 0 {
			if err := p.drain(ctx); err != nil {
				return err
			}
		}
	}
	if c.next < len(c.batch.rows) {
		return nil
	}
	return p.advance(ctx, c)
}

// advance moves a cursor to its next batch, in this file or a later one.
func (p *pass) advance(ctx context.Context, c *cursor) error {
	for ; c.done < len(c.files); c.done++ {
		if c.file == nil {
			if err := c.open(ctx, p); err != nil {
				return c.blame(err)
			}
		}
		grouped := c.batch != nil && c.batch.grouped
		if c.batch, c.next = c.ahead.next(c.batch), 0; c.batch != nil {
			p.decisions.doubt(c.batch.grouped)
			return errors.Join(p.checkOrder(c, c.batch.outOfTime), ctx.Err(), p.ledger.Err())
		}
		if err := c.close(); err != nil {
			return c.blame(err)
		}
		if err := errors.Join(p.checkOrder(c, grouped), p.finish(ctx, c)); err != nil {
			return err
		}
	}
	p.cursors = slices.DeleteFunc(p.cursors, func(other *cursor) bool { return other == c })
	return nil
}

// checkOrder ends the pass for a file that is sorted in a way that misleads, unless it is too late for another.
func (p *pass) checkOrder(c *cursor, misleads bool) error {
	if !misleads {
		return nil
	}
	if !slices.ContainsFunc(p.inputs, func(in *input) bool { return !in.canRewind() }) && p.decisions.discard() {
		return errSorted
	}
	p.Files[slices.Index(p.inputs, c.files[c.done])].Unsorted = true
	return nil
}

// finish tells the monitors that a file has ended, and keeps what they made of it.
func (p *pass) finish(ctx context.Context, c *cursor) error {
	if p.decisions.discarded() {
		return nil
	}
	isLast := len(p.cursors) == 1 && c.done == len(c.files)-1
	c.upload.Last, c.upload.Complete = true, isLast && p.options.CloseWindows
	for i := range c.feeds {
		p.Engine.Observe(c.feeds[i].message)
	}
	file := &p.Files[slices.Index(p.inputs, c.files[c.done])]
	for _, s := range p.Engine.Monitors() {
		for _, r := range s.Uploads {
			if r.Upload == c.upload.ID {
				file.Receipts = append(file.Receipts, upload.Receipt{Monitor: s.Config.Name, Receipt: r})
			}
		}
	}
	return p.drain(ctx)
}

// drain takes the engine's output.
func (p *pass) drain(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), p.ledger.Err()); err != nil {
		return err
	}
	out := p.Engine.Drain()
	for _, pending := range out.Decisions {
		p.decisions.add(pending)
	}
	for _, r := range out.Refusals {
		sameRow := p.RefusedRows > 0 && r.Line == p.lastRefused.Line && r.File == p.lastRefused.File
		if !sameRow {
			p.RefusedRows++
		}
		if len(p.Refusals) < keptRefusals && (!sameRow || r.Reason != p.lastRefused.Reason) {
			p.Refusals = append(p.Refusals, r)
		}
		p.lastRefused = r
	}
	return nil
}
