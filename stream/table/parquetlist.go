package table

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/monitord/monitord/stream/row"
)

// parquetLists writes the selected lists and maps of each row as a JSON object, and reads their fields from that.
// A map becomes an array of {key, value} pairs, which is how Parquet keeps it.
type parquetLists struct {
	lists   []*parquetNode
	fields  []string
	cells   []int // where each field goes in a row
	decoder *row.Decoder
	object  []byte
}

// parquetNode assembles a nested value from the repetition and definition levels of its leaves
// (Melnik et al., "Dremel", 2010, section 4).
type parquetNode struct {
	column   *parquet.Column
	member   []byte
	children []*parquetNode
	leaves   []*leafValues
	format   valueFormat
	text     []byte
	// wrapper is set for the groups that the format puts around a list's elements.
	wrapper bool
}

func newParquetNode(c *parquet.Column, name string, inList bool) *parquetNode {
	n := &parquetNode{column: c, member: memberName(name)}
	if c.Leaf() {
		n.leaves, n.format = []*leafValues{{pages: c.Pages()}}, formatOf(c.Type())
		return n
	}
	isList := isListOrMap(c)
	n.wrapper = isList || inList && len(c.Columns()) == 1 && c.Name() != "array"
	for _, child := range c.Columns() {
		n.children = append(n.children, newParquetNode(child, child.Name(), isList))
		n.leaves = append(n.leaves, n.children[len(n.children)-1].leaves...)
	}
	return n
}

func isListOrMap(c *parquet.Column) bool {
	return len(c.Columns()) == 1 && c.Columns()[0].Repeated() && c.Type().LogicalType() != nil
}

func (p *parquetLists) add(c *parquet.Column, name, field string, cell int) {
	if !slices.ContainsFunc(p.lists, func(n *parquetNode) bool { return n.column == c }) {
		p.lists = append(p.lists, newParquetNode(c, name, false))
	}
	p.fields, p.cells = append(p.fields, field), append(p.cells, cell)
}

func (p *parquetLists) close() {
	for _, list := range p.lists {
		for _, leaf := range list.leaves {
			leaf.close()
		}
	}
}

// members returns those of the last row, without the braces around them.
func (p *parquetLists) members() []byte { return p.object[1 : len(p.object)-1] }

// read fills the row's cells that lie in lists.
func (p *parquetLists) read(r *row.Row) (err error) {
	defer catchDamage("Parquet file", &err)
	if p.object, err = appendMembers(p.object[:0], p.lists); err != nil {
		return damagedParquet(fmt.Errorf("row %d: %w", r.Line, err))
	}
	if p.decoder == nil {
		p.decoder = row.NewDecoder(p.fields)
	}
	decoded := p.decoder.Object(p.object)
	for i, cell := range p.cells {
		r.Cells[cell] = decoded.Cells[i]
	}
	if r.Err = decoded.Err; r.Err != nil {
		clear(r.Cells)
	}
	return nil
}

func appendMembers(dst []byte, nodes []*parquetNode) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, n := range nodes {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = n.appendValue(append(dst, n.member...)); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

var errLongList = errors.New("a list takes more than 64 MiB")

func (n *parquetNode) appendValue(dst []byte) (_ []byte, err error) {
	first := n.leaves[0]
	if err := first.more(); err != nil {
		return nil, err
	}
	if first.unread[0].DefinitionLevel() < n.column.MaxDefinitionLevel() {
		return append(dst, "null"...), n.skip()
	}
	if !n.column.Repeated() {
		return n.appendOne(dst)
	}
	for separator := byte('['); ; separator = ',' {
		if dst, err = n.appendOne(append(dst, separator)); err != nil {
			return nil, err
		}
		if len(dst) > 64<<20 {
			return nil, errLongList
		}
		if err := first.more(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if len(first.unread) == 0 || first.unread[0].RepetitionLevel() < n.column.MaxRepetitionLevel() {
			return append(dst, ']'), nil
		}
	}
}

// skip passes the one value that each leaf has for a node that is null or empty.
func (n *parquetNode) skip() error {
	for _, leaf := range n.leaves {
		if err := leaf.more(); err != nil {
			return err
		}
		leaf.unread = leaf.unread[1:]
	}
	return nil
}

func (n *parquetNode) appendOne(dst []byte) ([]byte, error) {
	switch {
	case n.format != nil:
		n.text = n.text[:0]
		return appendCell(dst, n.format.cell(&n.text, &n.leaves[0].unread[0])), n.skip()
	case n.wrapper:
		return n.children[0].appendValue(dst)
	}
	return appendMembers(dst, n.children)
}
