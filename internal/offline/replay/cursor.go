package replay

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/upload"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

// cursor goes through the files of the same sources, one after another.
type cursor struct {
	files   []*input
	done    int // of them
	earlier upload.History

	file   table.Reader // nil between files
	sorted *upload.File // nil if the file is read as it is
	upload intake.Upload
	feeds  []feed
	ahead  *readAhead
	batch  *batch // nil at the file's end
	next   int
}

// open starts on the next file. If careful is set, it first reads it whole, as `send` does.
func (c *cursor) open(ctx context.Context, p *pass) (err error) {
	in := c.files[c.done]
	c.ahead, c.batch, c.next = newReadAhead(), nil, 0
	if c.file, err = in.open(p.options.Reading, c.ahead.flush); err != nil {
		c.file = nil
		return err
	}
	fill, err := c.prepare(ctx, p, in)
	if err != nil {
		fill = func() error { return nil }
	}
	c.ahead.start(fill)
	return err
}

// prepare returns the function that reads the rows ahead.
func (c *cursor) prepare(ctx context.Context, p *pass, in *input) (fill func() error, err error) {
	o, needs := p.options, in.needs
	var fields []string
	if c.feeds, fields, err = connect(p.Engine, in, c.file, &c.upload); err != nil {
		return nil, err
	}
	c.upload = intake.Upload{ID: strconv.Itoa(p.uploads), Name: in.Name, Confirm: o.Confirm, AsOf: o.AsOf}
	p.uploads++
	if onlyTables := needs.Time == "" && needs.Tests == nil && needs.Unguarded == ""; !p.careful || onlyTables {
		return c.asItIs(upload.NewOrder(needs, fields), o), nil
	}
	c.sorted, err = upload.Read(ctx, c.file, upload.Options{
		Needs: needs, Earlier: c.earlier, Name: filepath.Base(in.Name), Confirm: o.Confirm, AsOf: o.AsOf,
	})
	if err != nil {
		return nil, err
	}
	c.earlier, c.upload.OneLook = c.earlier.With(c.sorted.Sent), c.sorted.OneLook
	p.Files[slices.Index(p.inputs, in)].Handling = c.sorted.Handling
	return func() error {
		decoder := row.NewDecoder(fields)
		for r := range c.sorted.NewRows() {
			decoded := decoder.Object(r.Text)
			if decoded.Line = r.Line; !c.ahead.add(decoded, r.At) {
				break
			}
		}
		return c.sorted.Err()
	}, nil
}

func (c *cursor) asItIs(order *upload.Order, o Options) func() error {
	c.ahead.seal = func(b *batch) { b.outOfTime, b.grouped = order.OutOfTime(), order.Grouped() }
	return func() error {
		for r, ok := c.file.Next(); ok; r, ok = c.file.Next() {
			if at, wanted := order.Add(r, o.AsOf); wanted && !c.ahead.add(r, at) {
				break
			}
		}
		return c.file.Err()
	}
}

// close ends the reading of the present file.
func (c *cursor) close() error {
	if c.file == nil {
		return nil
	}
	c.ahead.stop()
	if c.sorted != nil {
		c.sorted.Close()
	}
	err := errors.Join(c.ahead.err, c.file.Close())
	c.file, c.sorted = nil, nil
	return err
}

// blame names the present file.
func (c *cursor) blame(err error) error {
	if name := c.files[c.done].Name; err != nil && name != "" {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

// before reports whether the next row of c comes before that of other. Files without times take turns.
func (c *cursor) before(other *cursor) bool {
	a, b := c.batch.times[c.next], other.batch.times[other.next]
	return a < b || a == b && c.done < other.done
}
