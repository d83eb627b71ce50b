package upload

import (
	"bytes"
	"iter"
	"math"
	"strconv"

	"github.com/monitord/monitord/internal/base/spill"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// Header goes with each part of an upload. It is stored in the stream, as JSON.
type Header struct {
	intake.Upload
	// Sent is on the first part of an upload that was made from a file.
	Sent *Sent `json:"sent,omitzero"`
}

// Part is one message of an upload.
type Part struct {
	Header
	// Key is made from the rows, so that a part which comes again counts once.
	Key  string
	Body []byte
}

func (f *File) headerOf(s Sent) Header {
	o := f.options
	return Header{Upload: intake.Upload{
		ID: s.Upload, Name: s.Name, OneLook: f.OneLook,
		Confirm: o.Confirm, Complete: o.Complete && s.ID == f.Sent.ID, AsOf: o.AsOf,
	}}
}

// NewRows yields the rows that no earlier file had, in order of time. Each is valid until the next.
func (f *File) NewRows() iter.Seq[Row] {
	if f.Repeated == f.Sent.Rows {
		return func(func(Row) bool) {}
	}
	return f.inOrder(f.pieces[len(f.pieces)-1])
}

// inOrder keeps the file's order among equal times, unless that is by arm or outcome.
func (f *File) inOrder(p piece) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		sorter := spill.NewSorter(&shelf{spool: f.spool, places: map[uint64][2]int64{}})
		var record []byte
		for r := range f.spool.rows(p.from, p.to) {
			if f.Sorted || f.grouped {
				key := spill.Key{Major: r.At}
				if f.grouped {
					key.Minor = r.mix
				}
				record = r.appendTo(record[:0])
				sorter.Add(key, record)
			} else if !yield(r) {
				return
			}
		}
		for _, record := range sorter.Sorted() {
			if !yield(decodeRow(record)) {
				return
			}
		}
	}
}

// Parts yields the file as one upload or, if it has grown, as one for each time that it did. A body is valid until
// the next. If Err is then set, the last upload was left unfinished.
func (f *File) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, p := range f.pieces {
			if !f.yieldParts(p, yield) {
				return
			}
		}
	}
}

func (f *File) yieldParts(p piece, yield func(Part) bool) bool {
	header, ends := f.headerOf(p.Sent), f.partEnds(p)
	header.Sent = &p.Sent
	var body []byte
	part := func() Part { return Part{header, p.ID + "-" + strconv.Itoa(header.Part), body} }
	size, line := 0, -1
	for r := range f.inOrder(p) {
		if size >= ends[header.Part] {
			if !yield(part()) {
				return false
			}
			header.Part, header.Sent, body, line = header.Part+1, nil, body[:0], -1
		}
		if r.Line != line {
			body = row.AppendLine(body, r.Line)
		}
		body, size = append(append(body, r.Text...), '\n'), size+len(r.Text)+1
		line = r.Line + 1 + bytes.Count(r.Text, []byte("\n"))
	}
	header.Last = true
	return f.Err() == nil && yield(part())
}

// partEnds gives the bytes of rows up to the end of each part. They follow from the file's own order, so that
// sorting it makes no further part, whose key would be new to a monitor that has had the others.
func (f *File) partEnds(p piece) (ends []int) {
	size, start := 0, 0
	for r := range f.spool.rows(p.from, p.to) {
		if size += len(r.Text) + 1; size-start >= partBytes {
			ends, start = append(ends, size), size
		}
	}
	return append(ends, math.MaxInt)
}
