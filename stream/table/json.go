package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/stream/row"
)

// jsonRows is what the two layouts of a JSON file share.
type jsonRows struct {
	decoder *row.Decoder
	last    *row.Row
}

func (*jsonRows) Columns() []string { return nil }

func (j *jsonRows) Select(fields []string) error {
	j.decoder = row.NewDecoder(fields)
	return nil
}

func (*jsonRows) ReadAsTimes(string) error { return nil }

func (j *jsonRows) SelectAll() error { return j.Select(nil) }

func (j *jsonRows) AppendJSON(dst []byte) []byte { return append(dst, j.last.Input...) }

// jsonLines gives the decoder a file in pieces that end between objects.
type jsonLines struct {
	jsonRows
	in          *window
	linesBefore int // of the piece being read
	linesCut    int
	overlong    bool // the rest of a line that did not fit is still to be skipped
}

func (j *jsonLines) Err() error { return j.in.err }

func (j *jsonLines) Next() (*row.Row, bool) {
	for {
		var ok bool
		if j.last, ok = j.decoder.Next(); ok {
			j.last.Line += j.linesBefore
			return j.last, true
		}
		piece := j.cut()
		if len(piece) == 0 {
			return nil, false
		}
		j.linesBefore = j.linesCut
		j.linesCut += bytes.Count(piece, []byte("\n"))
		j.decoder.Reset(piece)
	}
}

func (j *jsonLines) cut() []byte {
	in := j.in
	for j.overlong {
		if i := bytes.IndexByte(in.data, '\n'); i >= 0 {
			in.data, j.overlong = in.data[i:], false
		} else if in.data = nil; !in.fill() {
			return nil
		}
	}
	end := bytes.LastIndex(in.data, []byte("\n{")) + 1
	for end == 0 {
		searched := max(0, len(in.data)-1)
		if !in.fill() {
			break
		}
		if i := bytes.LastIndex(in.data[searched:], []byte("\n{")); i >= 0 {
			end = searched + i + 1
		}
	}
	if end == 0 && !in.ended {
		end = bytes.LastIndexByte(in.data, '\n') + 1
		j.overlong = end == 0
	}
	if end == 0 {
		end = len(in.data)
	}
	piece := in.data[:end]
	in.data = in.data[end:]
	return piece
}

// jsonArray reads the elements of an array of any size, or of several in a row.
type jsonArray struct {
	jsonRows
	allowance *io.LimitedReader // bounds the memory that one element can take
	tokens    *jsontext.Decoder
	position  int
	err       error
}

func newJSONArray(in io.Reader) *jsonArray {
	allowance := &io.LimitedReader{R: in}
	// The row decoder refuses these, an element at a time.
	tokens := jsontext.NewDecoder(allowance, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &jsonArray{allowance: allowance, tokens: tokens}
}

func (j *jsonArray) Err() error { return j.err }

func (j *jsonArray) Next() (*row.Row, bool) {
	for j.err == nil {
		var ok bool
		if j.last, ok = j.decoder.Next(); ok {
			j.last.Line = j.position
			return j.last, true
		}
		switch err := j.advance(); {
		case err != nil && j.allowance.N == 0:
			j.err = fmt.Errorf("element %d of the JSON array is larger than %d KiB", j.position+1, row.MaxBytes>>10)
		case errors.Is(err, io.EOF):
			return nil, false
		case err != nil:
			j.err = fmt.Errorf("the JSON array is malformed after element %d: %w", j.position, err)
		}
	}
	return nil, false
}

func (j *jsonArray) advance() error {
	j.allowance.N = 8 * row.MaxBytes
	if kind := j.tokens.PeekKind(); kind == ']' || kind == '[' && j.tokens.StackDepth() == 0 {
		_, err := j.tokens.ReadToken()
		return err
	}
	element, err := j.tokens.ReadValue()
	if err == nil {
		j.position++
		j.decoder.Reset(element)
	}
	return err
}
