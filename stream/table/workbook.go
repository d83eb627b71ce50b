package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/base/suggest"
)

const (
	// A workbook is held in memory as it is saved, and its large sheets are unpacked into temporary files.
	maxWorkbookBytes = 256 << 20
	maxUnpackedBytes = 4 << 30
	// lastDay is that of the year 9999, where Excel's dates end.
	lastDay = 2958465
)

// dateMark follows the number of a date cell. It is for private use in Unicode. Excelize can write dates itself, but
// takes five times as long.
const dateMark = "\uE000"

// meaning is what a number format says that a number is.
type meaning uint8

const (
	aNumber meaning = iota
	aDate
	aDuration // or a time of day
)

// sheet reads one sheet of an .xlsx workbook, as the CSV file that it could be saved as.
type sheet struct {
	*delimited
	book *excelize.File
	text *sheetText
}

func (s *sheet) Close() error { return errors.Join(s.text.rows.Close(), s.book.Close()) }

func openWorkbook(file io.Reader, options Options) (_ Reader, err error) {
	defer catchDamage("workbook", &err)
	limited := &io.LimitedReader{R: file, N: maxWorkbookBytes}
	book, err := excelize.OpenReader(limited, excelize.Options{UnzipSizeLimit: maxUnpackedBytes})
	if limited.N == 0 {
		return nil, fmt.Errorf("the workbook is larger than %d MiB: save the sheet as CSV", maxWorkbookBytes>>20)
	} else if err != nil {
		return nil, fmt.Errorf("this is a damaged workbook, or another kind of zip archive (%w): save the sheet as .xlsx or CSV", err)
	}
	var chosen *sheet
	if err = showValues(book); err == nil {
		chosen, err = chooseSheet(book, options)
	}
	if err != nil {
		book.Close()
		return nil, err
	}
	return chosen, nil
}

// catchDamage is deferred around a library that may panic on a damaged file.
func catchDamage(what string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the %s is damaged: %v", what, cause)
	}
}

// chooseSheet takes the one that was named, or else the visible one with the most of the wanted columns.
func chooseSheet(book *excelize.File, options Options) (*sheet, error) {
	names := book.GetSheetList()
	if options.Sheet != "" {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, options.Sheet) }) {
			return nil, fmt.Errorf("the workbook has no sheet %q: %s", options.Sheet, suggest.Fix(options.Sheet, names))
		}
		return openSheet(book, options.Sheet, options)
	}
	var best []string
	var failure error
	most := 0
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		s, err := openSheet(book, name, options)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		s.text.rows.Close()
		found := len(slices.DeleteFunc(slices.Clone(options.Wanted), func(field string) bool {
			_, err := s.find(field)
			return err != nil
		}))
		if found > most {
			best, most = nil, found
		}
		if found == most {
			best = append(best, name)
		}
	}
	switch len(best) {
	case 0:
		return nil, cmp.Or(failure, errors.New("this zip archive has no sheet: unpack it, or save the sheet as .xlsx or CSV"))
	case 1:
		return openSheet(book, best[0], options)
	}
	return nil, fmt.Errorf("the rows could be in any of the sheets %s: name one with --sheet", plain.List(best, "and"))
}

func openSheet(book *excelize.File, name string, options Options) (*sheet, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", name, err)
	}
	properties, _ := book.GetWorkbookProps() // it was read for the rows
	from1904 := properties.Date1904 != nil && *properties.Date1904
	s := &sheet{book: book, text: &sheetText{rows: rows, from1904: from1904}}
	if s.delimited, err = s.findTable(options); err != nil {
		rows.Close()
		return nil, fmt.Errorf("sheet %q: %w", name, err)
	}
	return s, nil
}

func (s *sheet) findTable(options Options) (*delimited, error) {
	in := newWindow(s.text)
	for len(in.data) < sampleBytes && in.fill() {
	}
	if in.err != nil {
		return nil, in.err
	}
	sample := in.data[:min(len(in.data), sampleBytes)]
	rows := splitSample(sample, ',', layoutRows+options.HeaderLine)
	i := findHeader(rows, options.HeaderLine)
	if i < 0 {
		return nil, noHeader(options.HeaderLine)
	}
	return openDelimited(in, sample, layout{separator: ',', header: rows[i], sheet: true}, options)
}

// showValues replaces the workbook's number formats, so that a cell gives its value and not its looks: 0.125 for
// 13%. Only its format tells a date from a number.
func showValues(book *excelize.File) error {
	formats := map[meaning]*int{aNumber: new(-1)} // with a format that it doesn't know, excelize gives the number
	for m, code := range []string{aDate: `0.00000000"` + dateMark + `"`, aDuration: "[h]:mm:ss"} {
		if code != "" {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			if err != nil {
				return err
			}
			formats[meaning(m)] = book.Styles.CellXfs.Xf[style].NumFmtID
		}
	}
	own := map[int]meaning{}
	for _, format := range book.Styles.NumFmts.NumFmt {
		own[format.NumFmtID] = meaningOfCode(format.FormatCode)
	}
	for i, style := range book.Styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil {
			m, isOwn := own[*id]
			if !isOwn {
				m = meaningOfBuiltIn(*id)
			}
			book.Styles.CellXfs.Xf[i].NumFmtID = formats[m]
		}
	}
	return nil
}

// meaningOfBuiltIn follows ECMA-376, part 1, section 18.8.30.
func meaningOfBuiltIn(id int) meaning {
	switch {
	case id >= 18 && id <= 21, id >= 45 && id <= 47, id == 32, id == 33:
		return aDuration
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return aDate
	}
	return aNumber
}

func meaningOfCode(code string) meaning {
	parser := nfp.NumberFormatParser()
	var parts string
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeDateTimes || token.TType == nfp.TokenTypeElapsedDateTimes {
				parts += strings.ToLower(token.TValue)
			}
		}
	}
	switch {
	case parts == "":
		return aNumber
	case strings.ContainsAny(parts, "hs") && !strings.ContainsAny(parts, "yd"):
		return aDuration
	}
	return aDate
}

// sheetText gives a sheet as CSV, with one line for each row.
type sheetText struct {
	rows     *excelize.Rows
	from1904 bool // days are counted from then, and not from 1900
	unread   bytes.Buffer
	writer   *csv.Writer
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

func (t *sheetText) Read(p []byte) (_ int, err error) {
	defer catchDamage("workbook", &err)
	if t.writer == nil {
		t.writer = csv.NewWriter(&t.unread)
	}
	for t.unread.Len() == 0 {
		if !t.rows.Next() {
			return 0, cmp.Or(t.rows.Error(), io.EOF)
		}
		cells, err := t.rows.Columns()
		if err != nil {
			return 0, err
		}
		for i, cell := range cells {
			if days, isDate := strings.CutSuffix(cell, dateMark); isDate {
				cell = t.date(days)
			}
			cells[i] = lineBreaks.Replace(cell)
		}
		if err := t.writer.WriteAll([][]string{cells}); err != nil {
			return 0, err
		}
	}
	return t.unread.Read(p)
}

// date writes a count of days as a date, with its time if it has one.
func (t *sheetText) date(days string) string {
	x, err := strconv.ParseFloat(days, 64)
	at, outOfRange := excelize.ExcelDateToTime(x, t.from1904)
	if err != nil || outOfRange != nil || x > lastDay {
		return "not a date: " + days
	}
	return strings.TrimSuffix(at.Round(time.Second).Format(time.DateTime), " 00:00:00")
}
