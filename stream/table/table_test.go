package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/monitord/monitord/stream/row"
)

func cellsOf(r *row.Row) string {
	var cells []string
	for _, c := range r.Cells {
		cells = append(cells, string(c.Text))
	}
	return strings.Join(cells, "|")
}

// read returns a line for each row and for the error that ended the file.
func read(file io.Reader, options Options, fields ...string) string {
	options.Wanted = fields
	reader, err := Open(file, options)
	if err == nil {
		defer reader.Close()
		err = reader.Select(fields)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var out strings.Builder
	for r, ok := reader.Next(); ok; r, ok = reader.Next() {
		if r.Err != nil {
			fmt.Fprintf(&out, "refused line %d: %v\n", r.Line, r.Err)
		} else {
			fmt.Fprintln(&out, cellsOf(r))
		}
	}
	if err := reader.Err(); err != nil {
		fmt.Fprint(&out, "error: ", err)
	}
	return out.String()
}

const clean = "arm,value,day\né,1.5,2024-01-02\nb,-1234.25,2024-01-31\n"

func savedForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":            clean,
		"byte-order mark":  "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR, no last one":  strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r")),
		"UTF-16 with tabs": utf16,
		"German":           "sep=;\narm;value;day\né;1,5;02.01.2024\nb;-1.234,25;31.01.2024\n",
		"French":           "arm;value;day\né;1,5;02/01/2024\nb;−1\u202f234,25;31/01/2024\n",
		"American":         "arm,value,day\né,1.5,1/2/24\nb,\"-1,234.25\",1/31/24\n",
		"title":            "Trial 7, March\n\n" + clean,
		"padded title":     "Trial 7,,\nby,me,\n,,\n" + clean + ",,\n\n",
		"comments":         "# exported\n# by me\n" + clean,
		"case and spaces":  " Arm , VALUE,Day\u00a0\n e\u0301 , 1.5, 2024-01-02\n\n \nb , -1234.25,2024-01-31\n",
		"row names":        `"","arm","value","day"` + "\n" + `"1", "é" ,1.5,"2024-01-02"` + "\n" + `"2","b",-1234.25,"2024-01-31"`,
		"notes":            "arm,note,value,day,\né,\"one,\n\"\"two\"\"\",1.5,2024-01-02,\nb,5\" nail,-1234.25,2024-01-31,\n",
		"joined":           "arm,value,day\né,1.5,2024-01-02\narm,value,day\nb,-1234.25,2024-01-31\n",
		"JSON Lines":       "\n" + `{"arm":"é","value":1.5,"day":"2024-01-02"}` + "\n" + `{"arm":"b","value":-1234.25,"day":"2024-01-31"}`,
		"one member": `{"Label":"x","Tags":[{"a":1}],"result":{"Datapoints":[{"arm":"é","value":1.5,"day":"2024-01-02"},` +
			`{"arm":"b","value":-1234.25,"day":"2024-01-31"}]},"Next":[]}`,
		"pages": `{"rows":[{"arm":"é","value":1.5,"day":"2024-01-02"}]}` + "\n" + `{"rows":[]}` + "\n" +
			`{"rows":[{"arm":"b","value":-1234.25,"day":"2024-01-31"}]}`,
		"gzip":            gzipped(clean),
		"gzip, in pieces": gzipped(clean[:20]) + gzipped(clean[20:]),
		"JSON array":      "[\n" + `{"arm":"e\u0301","value":1.5,"day":"2024-01-02"},` + "\n" + `{"arm":"b","value":-1234.25,"day":"2024-01-31"}]`,
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = "é|1.5|2024-01-02\nb|-1234.25|2024-01-31\n"
	for name, file := range savedForms() {
		if got := read(iotest.OneByteReader(strings.NewReader(file)), Options{}, "arm", "value", "day"); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

var valueCases = []struct {
	name, file string
	options    Options
	want       string // a prefix
}{
	{"one column with commas", "value\n1,5\n2\n", Options{}, "1.5\n2\n"},
	{"one column with a title", "Flow, by year\n\nvalue\n1\n2\n", Options{}, "1\n2\n"},
	{"one column, first value bad", "value\nabc\n2\n", Options{}, "abc\n2\n"},
	{"words after a blank row", "arm,value\na,yes\n\nb,no\na,no\n", Options{}, "yes\nno\nno\n"},
	{"mostly empty rows", "arm,value,x,y\na,,,\nb,1,,\na,,,\n", Options{}, "\n1\n\n"},
	{"thousands by another column", "value;x\n1.234;0,5\n", Options{}, "1234\n"},
	{"three decimals", "value,x\n1.234,7\n", Options{}, "1.234\n"},
	{"ambiguous point", "value;x\n1.234;7\n", Options{}, `error: line 2: 1.234 in column "value" could have`},
	{"ambiguous comma", "value,x\n\"1,234\",7\n", Options{}, `error: line 2: 1,234 in column "value" could have`},
	{"ambiguous elsewhere", "value;x\n7;1.234\n", Options{}, "7\n"},
	{"told the mark", "value;x\n1.234;7\n", Options{Decimal: Comma}, "1234\n"},
	{"ambiguous date", "value,x\n01/02/2024,7\n", Options{}, "01/02/2024\n"},
	{"told the order", "value,x\n01/02/2024 9:30,7\n", Options{Dates: DayFirst}, "2024-02-01 9:30\n"},
	{"told the header", "a,b\nvalue,x\n1,2\n", Options{HeaderLine: 2}, "1\n"},
	{"legacy encoding", "value,x\n\xe9,1\n", Options{}, "refused line 2: the text is not UTF-8"},
	{"told the encoding", "value,x\n\xe9,1\n", Options{Encoding: "windows-1252"}, "é\n"},
	{"long row", "arm,value\na,1\nb,1,5\na,2\n", Options{}, "1\nrefused line 3: the row has 3 cells and the header 2"},
	{"short row", "arm,value\n\"a\nb\",1\n0\nb,1\n", Options{}, "1\nrefused line 4: the row has only 1"},
	{"total", "arm,value\na,1\nb,2\nTotal,3\n\n", Options{}, "1\n2\nrefused line 4: the last row looks like a total"},
	{"total as a label", "arm,value\ntotal,1\nb,2\ntotal,3\n", Options{}, "1\n2\n3\n"},
	{"open quote", "arm,value\na,1\n\"b,2\na,3\n", Options{}, "1\nerror: line 3 opens a quote"},
	{"header only", "arm,value\n", Options{}, ""},
	{"no header", "1,2\n3,4\n", Options{}, "error: found no header"},
	{"misspelt column", "arm,valeu\na,1\n", Options{}, `error: the header on line 1 has no column "value": did you mean "valeu"?`},
	{"two columns of a name", "value,value\n1,2\n", Options{}, "error: the header on line 1 has two columns"},
	{"empty", "\n", Options{}, "error: the file is empty"},
	{"workbook", "PK\x03\x04…", Options{}, "error: this is a damaged workbook"},
	{"damaged first line", "oops\n{\"value\":1}\n", Options{}, "refused line 1: an observation must be a JSON object\n1\n"},
	{"array in a fence", "```json\n[\n {\"value\":1}]\n```", Options{}, "error: a comment or a Markdown fence"},
	{"two members with rows", `{"a":[{"value":1}],"b":[{"value":2}]}`, Options{}, "error: the rows could be in any of the members a and b"},
	{"told the member", `{"a":[{"value":1}],"b":[{"value":2}]}`, Options{Sheet: "b"}, "2\n"},
	{"a row with an array", `{"items":[{"value":7}],"value":1}`, Options{}, "1\n"},
	{"a page without rows", `{"a":[{"value":1}]} {"error":"timeout"}`, Options{}, "1\nerror: the JSON array is malformed after element 1"},
	{"cut member", `{"a":[{"value":1},{"value":2}`, Options{}, "1\n2\nerror: the JSON array is malformed after element 2"},
	{"cut gzip", gzipped("value\n1\n2\n")[:30], Options{}, "error: the gzip file is cut short"},
	{"a column like Parquet's mark", "PAR1,value\nx,1\n", Options{}, "1\n"},
	{"cut array", `[{"value":1},{"val`, Options{}, "1\nerror: the JSON array is malformed after element 1"},
	{"array without its end", `[{"value":1}`, Options{}, "1\nerror: the JSON array is malformed after element 1"},
}

func TestHardFiles(t *testing.T) {
	for _, c := range valueCases {
		got := read(strings.NewReader(c.file), c.options, "value")
		if !strings.HasPrefix(got, c.want) || got != c.want && (c.want == "" || strings.HasSuffix(c.want, "\n")) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRowsPastTheLimit(t *testing.T) {
	huge := strings.Repeat("x", 10*row.MaxBytes)
	for file, want := range map[string]string{
		"value\n1\n" + huge: "1\nerror: line 3 is longer than 512 KiB",
		`{"value":1}` + "\n" + `{"value":"` + huge + "\"}\n" + `{"value":3}` + "\nx": "1\nrefused line 2: the observation is larger than 512 KiB\n3\nrefused line 4: an observation must be a JSON object\n",
		`[{"value":1},{"value":"` + huge + `"}]`:                                     "1\nerror: element 2 of the JSON array is larger than 512 KiB",
	} {
		if got := read(strings.NewReader(file), Options{}, "value"); got != want {
			t.Errorf("got %.200q, want %q", got, want)
		}
	}
}

func TestReadErrorIsNotAnEnd(t *testing.T) {
	for _, file := range sampleFiles(60_000) {
		got := read(io.MultiReader(bytes.NewReader(file[:len(file)-3]), iotest.ErrReader(errors.New("disk failed"))), Options{}, "value")
		if !strings.Contains(got, "disk failed") || strings.Contains(got, "refused") {
			t.Errorf("ends in %q", got[max(0, len(got)-100):])
		}
	}
}

// sampleFiles returns the same rows in several formats.
func sampleFiles(rows int) map[string][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	table, lines := []byte("key,arm,value\r\n"), []byte{}
	for range rows {
		key, arm, value := random.IntN(1000), 'a'+random.IntN(2), random.NormFloat64()
		table = fmt.Appendf(table, "k%d,%c,%.4f\r\n", key, arm, value)
		lines = fmt.Appendf(lines, `{"key":"k%d","arm":"%c","value":%.4f}`+"\n", key, arm, value)
	}
	array := "[" + strings.ReplaceAll(string(bytes.TrimSpace(lines)), "\n", ",") + "]"
	return map[string][]byte{"csv": table, "jsonl": lines, "array": []byte(array), "member": []byte(`{"rows":` + array + "}")}
}

func TestFilesLargerThanTheWindow(t *testing.T) {
	const rows = 100_000
	files := sampleFiles(rows)
	want := read(bytes.NewReader(files["csv"]), Options{}, "key", "arm", "value")
	if n := strings.Count(want, "\n"); n != rows || strings.Contains(want, "refused") {
		t.Fatalf("read %d rows", n)
	}
	for _, format := range []string{"jsonl", "array", "member"} {
		if read(bytes.NewReader(files[format]), Options{}, "key", "arm", "value") != want {
			t.Errorf("%s differs from CSV", format)
		}
	}
	for format, line := range map[string]int{"csv": rows + 2, "jsonl": rows + 1} {
		if got := read(bytes.NewReader(append(files[format], "x"...)), Options{}, "value"); !strings.Contains(got, fmt.Sprint("refused line ", line)) {
			t.Errorf("%s: the last line is not number %d", format, line)
		}
	}
}

// FuzzTable checks that a file gives the same cells directly and through its JSON form.
func FuzzTable(f *testing.F) {
	for _, file := range savedForms() {
		f.Add(file)
	}
	for _, c := range valueCases {
		f.Add(c.file)
	}
	f.Add(workbookOf(f, sheetOf("data", []any{"value"}, []any{1.5})))
	f.Add(parquetOf(f, events))
	f.Fuzz(func(t *testing.T, file string) {
		fields := []string{"value"}
		direct, err := Open(strings.NewReader(file), Options{Wanted: fields})
		if err != nil || direct.Select(fields) != nil {
			return
		}
		sent, _ := Open(strings.NewReader(file), Options{Wanted: fields})
		if sent.SelectAll() != nil {
			return
		}
		daemon := row.NewDecoder(fields)
		for want, ok := direct.Next(); ok; want, ok = direct.Next() {
			got, ok := sent.Next()
			if ok && got.Err == nil {
				daemon.Reset(sent.AppendJSON(nil))
				got, ok = daemon.Next()
			}
			if !ok || (got.Err == nil) != (want.Err == nil) || want.Err == nil && cellsOf(got) != cellsOf(want) {
				t.Fatalf("line %d: got %+v, want %+v", want.Line, got, want)
			}
		}
	})
}

// FuzzRecord holds the splitter to encoding/csv on whatever that writes.
func FuzzRecord(f *testing.F) {
	f.Add("a", "b,\"c\"\n", " d")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var file bytes.Buffer
		if err := csv.NewWriter(&file).WriteAll([][]string{{a, b, c}}); err != nil {
			t.Fatal(err)
		}
		var r record
		result := r.split(file.Bytes(), ',', true)
		same := slices.EqualFunc(r.cells, []string{a, b, c}, func(got []byte, want string) bool { return string(got) == want })
		if result != complete || !same || r.size != file.Len() || r.err != nil {
			t.Fatalf("%q: got %q, %v", file.Bytes(), r.cells, r.err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	for format, file := range sampleFiles(rows) {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				reader, err := Open(bytes.NewReader(file), Options{})
				if err != nil || reader.Select([]string{"key", "arm", "value"}) != nil {
					b.Fatal(err)
				}
				for _, ok := reader.Next(); ok; _, ok = reader.Next() {
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
