// Package table reads CSV, TSV, JSON Lines and JSON files as people save them, in constant memory.
//
// How a file is read depends on the file and the Options alone, never on the fields that are asked for,
// so a row gives the same cells here as its AppendJSON form gives in a row.Decoder.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/monitord/monitord/stream/row"
)

// Options settle what a file leaves ambiguous. The zero value works it out from the file's start.
type Options struct {
	Encoding   string // such as windows-1252; by default UTF-8, or UTF-16 with a byte-order mark
	HeaderLine int
	Decimal    Decimal
	Dates      DateOrder
}

// Reader reads the rows of one file.
type Reader interface {
	// Columns returns the names in the header, or nil for JSON.
	Columns() []string
	// Select says which cells rows are to have. It fails if the header lacks one of them.
	Select(fields []string) error
	// ReadAsTimes says that a column holds times, so that bare years are dates. It fails if the column has
	// other numbers that may not be Unix time.
	ReadAsTimes(field string) error
	// SelectAll prepares for AppendJSON.
	SelectAll() error
	// Next returns the next row, or false at the end or on an error that Err then reports.
	Next() (*row.Row, bool)
	// AppendJSON appends the last row, which must be sound, as a JSON object.
	AppendJSON(dst []byte) []byte
	Err() error
}

var (
	jsonStart    = regexp.MustCompile(`\A\s*(?:\{|(?:.*\n){1,3}\{")`) // the first lines may be damaged
	wrappedArray = regexp.MustCompile("\\A\\s*(?:```|//|/\\*|#).*\\n\\s*\\[\\s*\\{")
	arrayStart   = regexp.MustCompile(`\A\s*\[\s*[{\]]`)
)

// Open works out the format of a file from its content. Call Select or SelectAll before Next.
func Open(file io.Reader, options Options) (Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if options.Encoding != "" {
		encoding, err := htmlindex.Get(options.Encoding)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q: use a name such as windows-1252 or shift_jis", options.Encoding)
		}
		decoder = encoding.NewDecoder()
	}
	in := newWindow(transform.NewReader(file, unicode.BOMOverride(decoder)))
	// JSON Lines need no sample, so a live pipe is read as it comes.
	for len(in.data) < sampleBytes && !bytes.HasPrefix(in.data, []byte("{")) && in.fill() {
	}
	sample := in.data[:min(len(in.data), sampleBytes)]
	switch {
	case in.err != nil:
		return nil, in.err
	case len(bytes.TrimSpace(sample)) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(sample, []byte("PK\x03\x04")), bytes.HasPrefix(sample, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is a workbook or a zip archive: save the sheet as CSV")
	case bytes.HasPrefix(sample, []byte("\x1f\x8b")):
		return nil, errors.New("the file is compressed: pipe it through zcat, and give - as its name")
	case arrayStart.Match(sample):
		return newJSONArray(in), nil
	case wrappedArray.Match(sample):
		return nil, errors.New("a comment or a Markdown fence comes before the JSON array: remove it")
	case jsonStart.Match(sample[:min(len(sample), 4096)]):
		return &jsonLines{in: in}, nil
	case bytes.IndexByte(sample[:min(len(sample), 8)], 0) >= 0:
		return nil, errors.New("this is not text: save it as CSV in UTF-8, or pass --encoding utf-16le if that is what it is")
	}
	return openDelimited(in, sample, options)
}
