package replay

import "github.com/monitord/monitord/stream/row"

// A file is decoded on one processor while the engine counts on another. Batches are small enough to stay in the cache.
const (
	batchRows    = 1024
	batchBytes   = 256 << 10
	batchesAhead = 4
)

// batch holds copies of some rows.
type batch struct {
	rows  []row.Row
	times []int64
	cells []row.Cell
	text  []byte
	// What is known of the file up to the batch's end.
	outOfTime, grouped bool
}

func (b *batch) add(r *row.Row, at int64) {
	start := len(b.cells)
	b.cells = append(b.cells, r.Cells...)
	cells := b.cells[start:]
	for i := range cells {
		cells[i].Text = b.keep(cells[i].Text)
	}
	b.rows = append(b.rows, row.Row{Cells: cells, Line: r.Line, Err: r.Err, EventID: b.keep(r.EventID), Input: b.keep(r.Input)})
	b.times = append(b.times, at)
}

func (b *batch) keep(text []byte) []byte {
	if text == nil {
		return nil
	}
	start := len(b.text)
	b.text = append(b.text, text...)
	return b.text[start:len(b.text):len(b.text)]
}

// readAhead passes batches from the goroutine that fills them to the one that takes them.
type readAhead struct {
	full, free chan *batch
	stopped    chan struct{}
	// filling and seal belong to the filler. Seal has the last word on each batch.
	filling *batch
	seal    func(*batch)
	err     error // set before full is closed
}

func newReadAhead() *readAhead {
	a := &readAhead{
		full: make(chan *batch, batchesAhead), free: make(chan *batch, batchesAhead), stopped: make(chan struct{}),
		filling: new(batch), seal: func(*batch) {},
	}
	for range batchesAhead - 1 {
		a.free <- new(batch)
	}
	return a
}

// start runs fill, which adds rows until they end or add returns false.
func (a *readAhead) start(fill func() error) {
	go func() {
		a.err = fill()
		a.flush()
		close(a.full)
	}()
}

func (a *readAhead) add(r *row.Row, at int64) bool {
	if a.filling == nil {
		return false
	}
	if a.filling.add(r, at); len(a.filling.rows) == batchRows || len(a.filling.text) >= batchBytes {
		a.flush()
	}
	return true
}

func (a *readAhead) flush() {
	b := a.filling
	if b == nil || len(b.rows) == 0 {
		return
	}
	a.seal(b)
	a.full <- b
	select {
	case b = <-a.free:
		*b = batch{rows: b.rows[:0], times: b.times[:0], cells: b.cells[:0], text: b.text[:0]}
		a.filling = b
	case <-a.stopped:
		a.filling = nil
	}
}

// next takes back the last batch and returns another, or nil at the end.
func (a *readAhead) next(last *batch) *batch {
	if last != nil {
		a.free <- last
	}
	return <-a.full
}

// stop returns once the filler has.
func (a *readAhead) stop() {
	close(a.stopped)
	for range a.full {
	}
}
