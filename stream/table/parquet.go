package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/monitord/monitord/internal/base/tempfile"
	"github.com/monitord/monitord/stream/row"
)

// parquetBatch is how many rows of each column are decoded at a time.
const parquetBatch = 256

// parquetFile reads only the selected columns. A struct's members are columns with dots in their names.
// Lists and maps are read as JSON, so that fields reach into them as they do there.
type parquetFile struct {
	file  *parquet.File
	copy  *tempfile.File // of a pipe
	dates DateOrder
	names []string
	nodes []*parquet.Column // for each name: a leaf, or a list or a map

	flat   []*parquetColumn
	lists  *parquetLists // nil if none is selected
	held   int           // rows in the batch
	next   int
	row    row.Row
	failed error
}

// Stored is a file that can be read in any order.
type Stored interface {
	io.ReaderAt
	Size() int64
}

// openParquet reads the file in place if it can, and else copies its content.
func openParquet(file, content io.Reader, dates DateOrder) (_ Reader, err error) {
	p := &parquetFile{dates: dates}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	defer catchDamage("Parquet file", &err)
	whole, ok := file.(Stored)
	if !ok {
		if p.copy, err = tempfile.New(); err != nil {
			return nil, err
		}
		size, err := io.Copy(p.copy, content)
		if err != nil {
			return nil, err
		}
		whole = io.NewSectionReader(p.copy, 0, size)
	}
	if err = checkFooter(whole); err == nil {
		p.file, err = parquet.OpenFile(whole, whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	}
	if err != nil {
		return nil, damagedParquet(err)
	}
	p.list(p.file.Root())
	return p, nil
}

// checkFooter keeps the library from making room for a footer that the file can't hold.
func checkFooter(file Stored) error {
	var end [8]byte
	if _, err := file.ReadAt(end[:], file.Size()-8); err != nil {
		return err
	}
	if int64(binary.LittleEndian.Uint32(end[:])) > file.Size() {
		return errors.New("it has no footer")
	}
	return nil
}

func damagedParquet(err error) error {
	return fmt.Errorf("the Parquet file is cut short or damaged: %w", err)
}

func (p *parquetFile) list(group *parquet.Column) {
	for _, c := range group.Columns() {
		if c.Leaf() || c.Repeated() || isListOrMap(c) {
			p.names, p.nodes = append(p.names, strings.Join(c.Path(), ".")), append(p.nodes, c)
		} else {
			p.list(c)
		}
	}
}

func (p *parquetFile) isList(i int) bool { return !p.nodes[i].Leaf() || p.nodes[i].Repeated() }

func (p *parquetFile) Columns() []string { return p.names }

func (p *parquetFile) Err() error { return p.failed }

func (p *parquetFile) Close() error {
	p.deselect()
	if p.copy == nil {
		return nil
	}
	return p.copy.Close()
}

func (p *parquetFile) deselect() {
	for _, c := range p.flat {
		c.close()
	}
	if p.lists != nil {
		p.lists.close()
	}
	p.flat, p.lists = nil, nil
}

// find returns the column of a field, or the list that it reaches into.
func (p *parquetFile) find(field string) (int, error) {
	for end := range len(field) {
		if field[end] == '.' || field[end] == '[' {
			if i, err := findColumn(p.names, field[:end], 0); err == nil && p.isList(i) {
				return i, nil
			}
		}
	}
	return findColumn(p.names, field, 0)
}

func (p *parquetFile) ReadAsTimes(field string) (err error) {
	defer catchDamage("Parquet file", &err)
	i, err := p.find(field)
	if err != nil || p.isList(i) {
		return err
	}
	sample := newParquetColumn(p.nodes[i], p.names[i], 0)
	defer sample.close()
	_ = sample.read(parquetBatch) // there may be fewer, and Next reports any damage
	var dates dateEvidence
	for _, cell := range sample.cells {
		dates.add(string(cell.Text))
	}
	return dates.checkTimes(field, p.dates)
}

func (p *parquetFile) SelectAll() error {
	return p.Select(slices.DeleteFunc(slices.Clone(p.names), func(name string) bool {
		_, err := p.find(name)
		return err != nil
	}))
}

func (p *parquetFile) Select(fields []string) (err error) {
	defer catchDamage("Parquet file", &err)
	p.deselect()
	p.row.Cells = make([]row.Cell, len(fields))
	for cell, field := range fields {
		i, err := p.find(field)
		if err != nil {
			return err
		}
		if !p.isList(i) {
			c := newParquetColumn(p.nodes[i], p.names[i], cell)
			if slices.ContainsFunc(p.flat, func(other *parquetColumn) bool { return other.name == c.name }) {
				c.member = nil
			}
			p.flat = append(p.flat, c)
			continue
		}
		if p.lists == nil {
			p.lists = &parquetLists{}
		}
		p.lists.add(p.nodes[i], p.names[i], field, cell)
	}
	return nil
}

func (p *parquetFile) Next() (*row.Row, bool) {
	if p.next == p.held {
		if p.failed == nil {
			p.failed = p.readBatch()
		}
		if p.failed != nil || p.held == 0 {
			p.next, p.held = 0, 0
			return nil, false
		}
	}
	r := &p.row
	r.Line, r.Err = r.Line+1, nil
	for _, c := range p.flat {
		r.Cells[c.cell] = c.cells[p.next]
	}
	if p.lists != nil {
		if p.failed = p.lists.read(r); p.failed != nil {
			p.next, p.held = 0, 0
			return nil, false
		}
	}
	p.next++
	return r, true
}

func (p *parquetFile) readBatch() (err error) {
	defer catchDamage("Parquet file", &err)
	p.next, p.held = 0, int(max(0, min(parquetBatch, p.file.NumRows()-int64(p.row.Line))))
	for _, c := range p.flat {
		if err := c.read(p.held); err != nil {
			return damagedParquet(fmt.Errorf("column %q, after row %d: %w", c.name, p.row.Line, err))
		}
	}
	return nil
}

func (p *parquetFile) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for _, c := range p.flat {
		if c.member != nil {
			dst = append(appendCell(append(dst, c.member...), p.row.Cells[c.cell]), ',')
		}
	}
	if p.lists != nil {
		dst = append(append(dst, p.lists.members()...), ',')
	}
	return append(dst[:max(start, len(dst)-1)], '}')
}

func appendCell(dst []byte, cell row.Cell) []byte {
	switch cell.Kind {
	case row.Missing:
		return append(dst, "null"...)
	case row.Number, row.Bool:
		return append(dst, cell.Text...)
	}
	dst, _ = jsontext.AppendQuote(dst, cell.Text) // bad UTF-8 is replaced
	return dst
}

func memberName(name string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, name) // bad UTF-8 is replaced
	return append(quoted, ':')
}
