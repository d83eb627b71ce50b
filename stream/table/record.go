package table

import (
	"bytes"
	"errors"
)

var errAfterQuote = errors.New(`a cell goes on after its closing quote: write a quote inside a quoted cell as ""`)

// record is one line of a table, or several if a quoted cell has line breaks.
// encoding/csv allocates for each record, has no limit on its size, and takes no lone CR for a line's end.
type record struct {
	cells     [][]byte
	text      []byte // without its line end
	size      int    // with it
	lines     int
	err       error
	unescaped []byte
}

type splitResult uint8

const (
	complete splitResult = iota
	needsMore
	quoteOpen
)

// split reads the record at the start of data. final says that no more data will follow.
func (r *record) split(data []byte, separator byte, final bool) splitResult {
	r.cells, r.unescaped, r.lines, r.err = r.cells[:0], r.unescaped[:0], 1, nil
	start := 0
	var quoted []byte
	closedAt := -1
	for i := 0; ; i++ {
		for i < len(data) && data[i] != separator && data[i] > '"' {
			i++
		}
		if i == len(data) && !final {
			return needsMore
		}
		if i < len(data) && data[i] != separator && data[i] != '\n' && data[i] != '\r' {
			if data[i] == '"' && closedAt < 0 && isBlank(data[start:i]) {
				var length int
				if quoted, length = r.unquote(data[i+1:]); length < 0 {
					return quoteOpen
				}
				i += length
				closedAt = i + 1
			}
			continue
		}
		cell := data[start:i]
		if closedAt >= 0 {
			if !isBlank(data[closedAt:i]) {
				r.err = errAfterQuote
			}
			cell, closedAt = quoted, -1
		}
		r.cells, start = append(r.cells, cell), i+1
		if i == len(data) || data[i] != separator {
			return r.end(data, i, final)
		}
	}
}

func (r *record) end(data []byte, at int, final bool) splitResult {
	r.text, r.size = data[:at], min(at+1, len(data))
	if at < len(data) && data[at] == '\r' {
		if r.size == len(data) && !final {
			return needsMore
		}
		if r.size < len(data) && data[r.size] == '\n' {
			r.size++
		}
	}
	return complete
}

// unquote reads what follows an opening quote. Its length includes the closing quote, or is -1 without one.
func (r *record) unquote(data []byte) (cell []byte, length int) {
	start := len(r.unescaped)
	for {
		i := bytes.IndexByte(data[length:], '"')
		if i < 0 {
			return nil, -1
		}
		r.unescaped = append(r.unescaped, data[length:length+i]...)
		if length += i + 1; length == len(data) || data[length] != '"' {
			cell = r.unescaped[start:]
			r.lines += bytes.Count(cell, []byte("\n"))
			return cell, length
		}
		r.unescaped = append(r.unescaped, '"')
		length++
	}
}

// width counts the cells up to the last one that is not blank.
func (r *record) width() int {
	n := len(r.cells)
	for n > 0 && isBlank(r.cells[n-1]) {
		n--
	}
	return n
}

// fit gives the record n cells, and returns its width. In a sheet, a row ends at its last filled cell, and
// what stands beside the table is a note.
func (r *record) fit(n int) int {
	for len(r.cells) < n {
		r.cells = append(r.cells, nil)
	}
	r.cells = r.cells[:n]
	return r.width()
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }
