package replay

import (
	"slices"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

// feed gives a file's rows to the monitors of one source.
type feed struct {
	message intake.Message
	cells   []int // where the source's fields are in the file's rows, or -1; nil if they come first and in order
	row     row.Row
}

// connect selects in the file every field that a monitor reads. Those that are not among its needs may be absent.
func connect(e *engine.Engine, in *input, file table.Reader, about *intake.Upload) (feeds []feed, fields []string, err error) {
	if err := in.needs.Check(file); err != nil {
		return nil, nil, err
	}
	place := func(field string) int {
		if !slices.Contains(fields, field) && file.Select([]string{field}) == nil {
			fields = append(fields, field)
		}
		return slices.Index(fields, field)
	}
	for _, source := range in.sources {
		f, inOrder := feed{message: intake.Message{Source: source, Upload: about}}, true
		for i, field := range e.Fields(source) {
			f.cells = append(f.cells, place(field))
			inOrder = inOrder && f.cells[i] == i
		}
		if inOrder {
			f.cells = nil
		}
		feeds = append(feeds, f)
	}
	for _, field := range in.needs.Fields() {
		place(field)
	}
	return feeds, fields, file.Select(fields)
}

func (f *feed) pass(e *engine.Engine, r *row.Row) {
	if f.cells != nil {
		cells := f.row.Cells[:0]
		for _, i := range f.cells {
			if cells = append(cells, row.Cell{}); i >= 0 {
				cells[len(cells)-1] = r.Cells[i]
			}
		}
		f.row = *r
		f.row.Cells, r = cells, &f.row
	}
	e.ObserveRow(&f.message, r)
}
