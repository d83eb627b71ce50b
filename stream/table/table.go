// Package table reads CSV, TSV, JSON, Excel and Parquet files as people save them, gzipped or not.
//
// How a file is read depends on the file and the Options alone, never on the fields that are selected,
// so a row gives the same cells here as its AppendJSON form gives in a row.Decoder.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/klauspost/compress/gzip"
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
	// Sheet names a workbook's sheet, or the member of a JSON object that holds the rows.
	Sheet string
	// Wanted are fields that the caller will select. With no Sheet, the one that has most of them is read.
	Wanted []string
	// OnlyText refuses workbooks and Parquet, which can take much more memory than their size.
	OnlyText bool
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
	// Close removes any temporary files. It leaves the file itself open.
	Close() error
}

var (
	jsonStart    = regexp.MustCompile(`\A\s*(?:\{|(?:.*\n){1,3}\{")`) // the first lines may be damaged
	wrappedArray = regexp.MustCompile("\\A\\s*(?:```|//|/\\*|#).*\\n\\s*(?:\\[\\s*\\{|\\{\\s*\\n)")
	arrayStart   = regexp.MustCompile(`\A\s*\[\s*[{\]]`)
)

// Open works out the format of a file from its content. Call Select or SelectAll before Next.
// Parquet is read in place if the file is Stored, and else from a temporary copy.
func Open(file io.Reader, options Options) (Reader, error) {
	in := bufio.NewReader(&firstError{in: file})
	if startsWith(in, gzipStart) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipError(err)
		}
		file = gunzipped{unzipped}
		in = bufio.NewReader(&firstError{in: file})
	}
	switch {
	case options.OnlyText && (startsWith(in, zipStart) || startsWith(in, parquetStart)):
		return nil, errors.New("this is not CSV or JSON: send a workbook or a Parquet file with `monitord send`")
	case startsWith(in, zipStart):
		return openWorkbook(in, options)
	case startsWith(in, parquetStart):
		return openParquet(file, in, options.Dates)
	case startsWith(in, oldOfficeStart):
		return nil, errors.New("this is an .xls workbook, or one with a password: save it as .xlsx or CSV, with no password")
	}
	return openText(in, options)
}

// How the formats that are not text begin.
const (
	gzipStart      = "\x1f\x8b"
	zipStart       = "PK\x03\x04"
	parquetStart   = "PAR1\x15" // and the start of a Thrift structure, so that PAR1 can be the name of a column
	oldOfficeStart = "\xd0\xcf\x11\xe0"
)

// otherCompressions are zstd, xz, bzip2 and gzip inside gzip.
var otherCompressions = []string{"\x28\xb5\x2f\xfd", "\xfd7zXZ", "BZh91AY", gzipStart}

// startsWith waits for no more of a pipe than it must.
func startsWith(in *bufio.Reader, start string) bool {
	for n := range len(start) {
		if seen, _ := in.Peek(n + 1); string(seen) != start[:n+1] {
			return false
		}
	}
	return true
}

// gunzipped words its errors for the file's owner.
type gunzipped struct{ in io.Reader }

func (g gunzipped) Read(p []byte) (int, error) {
	n, err := g.in.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error { return fmt.Errorf("the gzip file is cut short or damaged: %w", err) }

func openText(file io.Reader, options Options) (Reader, error) {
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
	case slices.ContainsFunc(otherCompressions, func(start string) bool { return bytes.HasPrefix(sample, []byte(start)) }):
		return nil, errors.New("the file is compressed, and not with gzip: unpack it, or pipe it in and give - as its name")
	case arrayStart.Match(sample):
		return newJSONArray(in, ""), nil
	case wrappedArray.Match(sample):
		return nil, errors.New("a comment or a Markdown fence comes before the JSON: remove it")
	case jsonStart.Match(sample[:min(len(sample), 4096)]):
		return openObjects(in, options)
	case bytes.IndexByte(sample[:min(len(sample), 8)], 0) >= 0:
		return nil, errors.New("this is not text: save it as CSV in UTF-8, or pass --encoding utf-16le if that is what it is")
	}
	l, err := findLayout(sample, options.HeaderLine)
	if err != nil {
		return nil, err
	}
	return openDelimited(in, sample, l, options)
}

// firstError repeats the first error of its input, since bufio.Reader.Peek reports one only once.
type firstError struct {
	in  io.Reader
	err error
}

func (f *firstError) Read(p []byte) (n int, _ error) {
	if f.err == nil {
		n, f.err = f.in.Read(p)
	}
	return n, f.err
}
