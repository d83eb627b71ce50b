package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/monitord/monitord/stream/row"
)

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // to memory
	w.Close()
	return out.String()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

type testSheet struct {
	name string
	rows [][]any
}

func sheetOf(name string, rows ...[]any) testSheet { return testSheet{name, rows} }

// shown is a number in a format: a built-in one, or a code.
type shown struct {
	number  float64
	builtIn int
	code    string
}

func workbookOf(tb testing.TB, sheets ...testSheet) string {
	book := excelize.NewFile()
	for _, s := range sheets {
		_, err := book.NewSheet(s.name)
		must(tb, err)
		if s.name == "1904" {
			must(tb, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
		}
		for i, cells := range s.rows {
			for j, value := range cells {
				at, _ := excelize.CoordinatesToCellName(j+1, i+1)
				if v, ok := value.(shown); ok {
					style := &excelize.Style{NumFmt: v.builtIn}
					if v.code != "" {
						style.CustomNumFmt = &v.code
					}
					id, err := book.NewStyle(style)
					must(tb, err)
					must(tb, book.SetCellStyle(s.name, at, at, id))
					value = v.number
				}
				must(tb, book.SetCellValue(s.name, at, value))
			}
		}
	}
	saved, err := book.WriteToBuffer()
	must(tb, err)
	return saved.String()
}

func TestWorkbookCellsGiveTheirValues(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{shown{number: 45293, builtIn: 14}, "2024-01-02"},
		{shown{number: 45293, builtIn: 17}, "2024-01-02"}, // shown as Jan-24
		{shown{number: 45293.75, builtIn: 22}, "2024-01-02 18:00:00"},
		{shown{number: 45293.75, code: `[$-407]dd\.mm\.yyyy`}, "2024-01-02 18:00:00"},
		{shown{number: 45293.999988425923, code: "mm/dd/yy h:mm AM/PM"}, "2024-01-02 23:59:59"},
		{shown{number: 45293.9999999999, builtIn: 14}, "2024-01-03"},
		{shown{number: 45293 + 1.25/86400, builtIn: 22}, "2024-01-02 00:00:01"},
		{shown{number: -3, builtIn: 14}, "not a date: -3.00000000"},
		{shown{number: 0.5, code: "hh:mm"}, "12:00:00"},
		{shown{number: 45293, code: `0 "days"`}, "45293"},
		{shown{number: 0.125, builtIn: 9}, "0.125"},
		{shown{number: -1234.567, code: `#,##0 [$€-407];[Red](#,##0)`}, "-1234.567"},
		{1.234, "1.234"},
		{true, "TRUE"},
		{"two\nlines", "two lines"},
		{"31/01/2024", "2024-01-31"},
	} {
		file := workbookOf(t, sheetOf("data", []any{"id", "value"}, []any{1, c.value}))
		if got := read(strings.NewReader(file), Options{}, "value"); got != c.want+"\n" {
			t.Errorf("%v: got %q, want %q", c.value, got, c.want)
		}
	}
}

func TestWorkbooksAsPeopleKeepThem(t *testing.T) {
	header := []any{"arm", "value", "note"}
	data := sheetOf("data", []any{"Trial 7"}, nil, header, []any{"a", 1.25, "x"}, nil, []any{"b", "2,5"},
		[]any{"a", nil, "y", nil, "a remark"}, []any{"Total", 3.75})
	const rows = "1.25\n2.5\n\nrefused line 8: the last row looks like a total, not an observation: delete it\n"
	codes := sheetOf("codes", []any{"name", "meaning"}, []any{"arm", "what was given"})
	south := sheetOf("south", header, []any{"a", 7, "x"})
	whole := workbookOf(t, data)
	for name, c := range map[string]struct {
		file    string
		options Options
		want    string
	}{
		"one sheet":        {whole, Options{}, rows},
		"gzipped":          {gzipped(whole), Options{}, rows},
		"after a codebook": {workbookOf(t, codes, data), Options{}, rows},
		"two that fit":     {workbookOf(t, data, south), Options{}, "error: the rows could be in any of the sheets data and south"},
		"told the sheet":   {workbookOf(t, data, south), Options{Sheet: "south"}, "7\n"},
		"misspelt sheet":   {workbookOf(t, data, south), Options{Sheet: "suoth"}, `error: the workbook has no sheet "suoth"`},
		"a Mac's dates": {
			workbookOf(t, sheetOf("1904", header, []any{"a", shown{number: 43831, builtIn: 14}})), Options{}, "2024-01-02\n",
		},
		"thousands, or a number": {
			workbookOf(t, sheetOf("data", header, []any{"a", "1.234"}, []any{"b", "2,5"})), Options{}, "error: line 2: 1.234 in column",
		},
		"cut short": {whole[:len(whole)-30], Options{}, "error: this is a damaged workbook"},
	} {
		if got := read(strings.NewReader(c.file), c.options, "value"); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

type (
	parameter struct {
		Key   string `parquet:"key"`
		Value struct {
			Text   *string `parquet:"string_value"`
			Number *int64  `parquet:"int_value"`
		} `parquet:"value"`
	}
	event struct {
		Value  *float64  `parquet:"value"`
		Small  float32   `parquet:"small"`
		Arm    string    `parquet:"arm,dict"`
		Bought bool      `parquet:"bought"`
		Day    int32     `parquet:"day,date"`
		At     time.Time `parquet:"at,timestamp(microsecond)"`
		Price  int64     `parquet:"price,decimal(2:18)"`
		Wide   [9]byte   `parquet:"wide,decimal(3:20)"`
		Serial uint64    `parquet:"serial"`
		User   struct {
			Country string `parquet:"country"`
		} `parquet:"user"`
		Params []parameter      `parquet:"params,list"`
		Tags   map[string]int32 `parquet:"tags"`
		Scores []int32          `parquet:"scores"`
	}
)

var events = func() []event {
	first := event{
		Value: new(1.5), Small: 0.1, Arm: " e\u0301", Bought: true, Day: 19724, At: time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC),
		Price: -1250, Wide: [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 254}, Serial: math.MaxUint64,
		Params: []parameter{{Key: "page"}, {Key: "variant"}}, Tags: map[string]int32{"age": 30}, Scores: []int32{4, 5},
	}
	first.User.Country, first.Params[0].Value.Number, first.Params[1].Value.Text = "NL", new(int64(3)), new("b")
	return []event{first, {At: time.Unix(-1, 0)}, {Value: new(math.NaN()), At: time.Unix(0, 0), Scores: []int32{6, 7, 8}}}
}()

func parquetOf[Row any](tb testing.TB, rows []Row, options ...parquet.WriterOption) string {
	var out strings.Builder
	must(tb, parquet.Write(&out, rows, options...))
	return out.String()
}

func TestParquetTypes(t *testing.T) {
	file := parquetOf(t, events)
	for field, want := range map[string]string{
		"value": "1.5,,", "small": "0.1,0,0", "ARM": "é,,", "bought": "true,false,false", "day": "2024-01-02,1970-01-01,1970-01-01",
		"at":    "2024-01-02T03:04:05.000006Z,1969-12-31T23:59:59Z,1970-01-01T00:00:00Z",
		"price": "-12.5,0,0", "wide": "-0.002,0,0", "serial": "18446744073709551615,0,0", "user.country": "NL,,",
		"params.variant": "b,,", "params.page.int_value": "3,,", "params[1].key": "variant,,", "tags.age": "30,,", "scores.1": "5,,7",
	} {
		want = strings.ReplaceAll(want, ",", "\n") + "\n"
		for way, in := range map[string]io.Reader{
			"in place": strings.NewReader(file), "piped": bytes.NewBufferString(file), "gzipped": strings.NewReader(gzipped(file)),
		} {
			if got := read(in, Options{}, field); got != want {
				t.Errorf("%s, %s: got %q, want %q", field, way, got, want)
			}
		}
		if got := readAsSent(t, file, field); got != want {
			t.Errorf("%s, as JSON: got %q, want %q", field, got, want)
		}
	}
	if got := read(strings.NewReader(file), Options{}, "valeu"); !strings.Contains(got, `no column "valeu": did you mean "value"`) {
		t.Error(got)
	}
}

func TestParquetDaysAsNumbersAreNotTakenForUnixTime(t *testing.T) {
	reader, err := Open(strings.NewReader(parquetOf(t, []struct{ Day, At int64 }{{20240331, 1711843200}})), Options{})
	must(t, err)
	if must(t, reader.ReadAsTimes("at")); reader.ReadAsTimes("day") == nil {
		t.Error("20240331 was taken for a time")
	}
}

func readAsSent(t *testing.T, file, field string) (cells string) {
	reader, err := Open(strings.NewReader(file), Options{})
	must(t, err)
	must(t, reader.SelectAll())
	daemon := row.NewDecoder([]string{field})
	for _, ok := reader.Next(); ok; _, ok = reader.Next() {
		cells += cellsOf(daemon.Object(reader.AppendJSON(nil))) + "\n"
	}
	return cells
}

func TestParquetAcrossPagesAndRowGroups(t *testing.T) {
	type reading struct {
		Key   string  `parquet:"key,dict,zstd"`
		Value *int64  `parquet:"value,snappy"`
		List  []int64 `parquet:"list,list"`
	}
	var rows []reading
	var want strings.Builder
	for i := range int64(5000) {
		r := reading{Key: fmt.Sprint("k", i%7+i/1000), List: []int64{i, -i}}
		value := ""
		if i%3 > 0 {
			r.Value, value = &i, fmt.Sprint(i)
		}
		rows = append(rows, r)
		fmt.Fprintf(&want, "%s|%s|%d\n", r.Key, value, -i)
	}
	file := parquetOf(t, rows, parquet.MaxRowsPerRowGroup(1300), parquet.PageBufferSize(1000))
	if got := read(strings.NewReader(file), Options{}, "key", "value", "list.1"); got != want.String() {
		t.Errorf("got %.200q", got)
	}
	for name, damaged := range map[string]string{
		"cut": file[:len(file)/2], "with a hole": file[:2000] + strings.Repeat("\x00", 3000) + file[5000:],
	} {
		if got := read(strings.NewReader(damaged), Options{}, "key", "value", "list.1"); !strings.Contains(got, "damaged") {
			t.Errorf("%s: ends in %q", name, got[max(0, len(got)-100):])
		}
	}
}
