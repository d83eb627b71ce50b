// Package row decodes observations from JSON into the cells that monitors ask for, without allocating.
package row

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// Limits on one observation. A row past either is refused.
const (
	MaxBytes = 512 << 10
	MaxDepth = 32 // objects and arrays inside each other
)

// Row is one observation. It is valid until the next one is read.
type Row struct {
	Cells   []Cell // one per requested field
	Line    int    // where the row starts, from 1; in a JSON array, its position
	Err     error  // why the row is malformed; its cells are then all Missing
	EventID []byte // for a CloudEvent, its source and id, which together mark a duplicate
	Input   []byte // the row as it arrived
}

// Fold appends name as it is compared when no name matches exactly: in lower case and without stray spaces.
func Fold(dst, name []byte) []byte {
	start, gap := len(dst), false
	for _, r := range string(name) {
		if unicode.IsSpace(r) {
			gap = len(dst) > start
			continue
		}
		if gap {
			dst, gap = append(dst, ' '), false
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

// TextCell returns the cell for a piece of text, which is Missing if the text is blank.
func TextCell(text []byte) Cell {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return Cell{}
	}
	return Cell{Text, text}
}
