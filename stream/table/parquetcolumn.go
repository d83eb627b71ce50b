package table

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/monitord/monitord/stream/row"
)

// leafValues reads the values of a leaf column, through all its pages and row groups.
type leafValues struct {
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer [parquetBatch]parquet.Value
	unread []parquet.Value
}

// more fills unread, unless it has values. They are valid until it is filled again.
func (l *leafValues) more() error {
	for len(l.unread) == 0 {
		if l.reader == nil {
			parquet.Release(l.page)
			var err error
			if l.page, err = l.pages.ReadPage(); err != nil {
				return err
			}
			l.reader = l.page.Values()
		}
		n, err := l.reader.ReadValues(l.buffer[:])
		if l.unread = l.buffer[:n]; errors.Is(err, io.EOF) {
			l.reader = nil
		} else if err != nil {
			return err
		} else if n == 0 {
			return io.ErrNoProgress
		}
	}
	return nil
}

func (l *leafValues) close() { l.pages.Close() }

// parquetColumn turns a column with one value for each row into cells.
type parquetColumn struct {
	leafValues
	name   string
	member []byte // nil if it was selected before
	cell   int    // its place in a row
	format valueFormat
	cells  []row.Cell
	text   []byte
}

func newParquetColumn(node *parquet.Column, name string, cell int) *parquetColumn {
	return &parquetColumn{
		leafValues: leafValues{pages: node.Pages()}, name: name, member: memberName(name), cell: cell, format: formatOf(node.Type()),
	}
}

// read fills the cells of the next n rows.
func (c *parquetColumn) read(n int) error {
	c.cells, c.text = c.cells[:0], c.text[:0]
	for len(c.cells) < n {
		if err := c.more(); err != nil {
			return err
		}
		values := c.unread[:min(len(c.unread), n-len(c.cells))]
		c.unread = c.unread[len(values):]
		for i := range values {
			c.cells = append(c.cells, c.format.cell(&c.text, &values[i]))
		}
	}
	return nil
}
