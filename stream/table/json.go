package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/base/suggest"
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

func (*jsonRows) Close() error { return nil }

func (*jsonRows) ReadAsTimes(string) error { return nil }

func (j *jsonRows) SelectAll() error { return j.Select(nil) }

func (j *jsonRows) AppendJSON(dst []byte) []byte { return append(dst, j.last.Input...) }

// openObjects tells JSON Lines from an object that holds the rows in one of its members.
func openObjects(in *window, options Options) (Reader, error) {
	arrays, outside := row.FindWrapped(in.peek(), options.Wanted)
	var names []string
	for _, w := range arrays {
		name := strings.Join(slices.Collect(w.At.Tokens()), ".")
		if names = append(names, name); name == options.Sheet {
			return newJSONArray(in, w.At), nil
		}
	}
	switch {
	case options.Sheet != "":
		return nil, fmt.Errorf("no member %q holds an array of objects: %s", options.Sheet, suggest.Fix(options.Sheet, names))
	case len(options.Wanted) > 0:
		arrays = row.Fullest(arrays, outside)
	case len(arrays) > 0 && !isOneValue(in.peek()):
		arrays = nil
	}
	switch len(arrays) {
	case 0:
		return &jsonLines{in: in}, nil
	case 1:
		return newJSONArray(in, arrays[0].At), nil
	}
	return nil, fmt.Errorf("the rows could be in any of the members %s: name one with --sheet", plain.List(names, "and"))
}

func isOneValue(in io.Reader) bool {
	tokens := jsontext.NewDecoder(in)
	return tokens.SkipValue() != nil || tokens.PeekKind() == 0
}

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
	at        jsontext.Pointer // where the array is in each value of the file
	depth     int              // of its elements while it is being read, or else 0
	found     bool             // the present value of the file has had one
	position  int
	err       error
}

func newJSONArray(in io.Reader, at jsontext.Pointer) *jsonArray {
	allowance := &io.LimitedReader{R: in}
	// The row decoder refuses these, an element at a time.
	tokens := jsontext.NewDecoder(allowance, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &jsonArray{allowance: allowance, tokens: tokens, at: at}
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
	kind := j.tokens.PeekKind()
	// An object that follows a bare array is a row too.
	if j.depth > 0 && kind == ']' || j.depth == 0 && (kind == '[' || j.at != "") {
		_, err := j.tokens.ReadToken()
		if j.depth = 0; kind == '[' && j.tokens.StackPointer() == j.at {
			j.depth, j.found = j.tokens.StackDepth(), true
		}
		if err == nil && j.tokens.StackDepth() == 0 {
			if !j.found {
				return fmt.Errorf("an object has no array at %s", j.at)
			}
			j.found = false
		}
		return err
	}
	element, err := j.tokens.ReadValue()
	if err == nil {
		j.position++
		j.decoder.Reset(element)
	}
	return err
}
