package replay

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

// choose keeps the monitors that read a source, or all if it is empty, and the combinations of those.
func choose(all []config.Monitor, source string) ([]config.Monitor, error) {
	kept := map[string]bool{}
	for _, m := range all {
		kept[m.Name] = source == "" || m.Source == source
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(m config.Monitor) bool {
		if len(m.Combine) > 0 {
			return slices.ContainsFunc(m.Combine, func(part string) bool { return !kept[part] })
		}
		return !kept[m.Name]
	})
	if len(chosen) == 0 {
		return nil, CheckSource(all, source)
	}
	for _, m := range chosen {
		if m.Fields.Time == "" && (m.Window != nil || m.Detect != nil && m.Detect.Season > 0) {
			return nil, fmt.Errorf("monitor %q goes by the time of each row, and a file has no time of arrival: set fields.time", m.Name)
		}
	}
	return chosen, checkCombinations(chosen)
}

// checkCombinations refuses to give one file to two sources whose evidence is multiplied.
func checkCombinations(monitors []config.Monitor) error {
	for _, m := range monitors {
		var parts []*config.Monitor
		for _, part := range monitors {
			if slices.Contains(m.Combine, part.Name) {
				part.Source = ""
				parts = append(parts, &part)
			}
		}
		if len(parts) > 1 {
			if _, err := m.Compile(parts...); err != nil {
				return fmt.Errorf("monitor %q would count each row more than once, since all its parts read this one file: "+
					"give each part a where that picks its own rows, or pick one source with --source", m.Name)
			}
		}
	}
	return nil
}

// CheckSource reports whether none of the monitors reads a source.
func CheckSource(monitors []config.Monitor, source string) error {
	if sources := sourcesOf(monitors); !slices.Contains(sources, source) {
		return fmt.Errorf("no monitor reads the source %q: %s", source, suggest.Fix(source, sources))
	}
	return nil
}

func sourcesOf(monitors []config.Monitor) []string {
	var sources []string
	for _, m := range monitors {
		if m.Source != "" && !slices.Contains(sources, m.Source) {
			sources = append(sources, m.Source)
		}
	}
	return sources
}

// feed gives the file's rows to the monitors of one source.
type feed struct {
	message intake.Message
	cells   []int // where the source's fields are in the file's rows; nil if they come first and in order
	row     row.Row
}

// connect selects in the file every field that a monitor reads.
func connect(e *engine.Engine, monitors []config.Monitor, file table.Reader) ([]feed, error) {
	for i := range monitors {
		if err := CheckColumns(&monitors[i], file); err != nil {
			return nil, err
		}
	}
	var feeds []feed
	var fields []string
	for _, source := range sourcesOf(monitors) {
		f := feed{message: intake.Message{Source: source}}
		for _, field := range e.Fields(source) {
			if !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
			if len(feeds) > 0 {
				f.cells = append(f.cells, slices.Index(fields, field))
			}
		}
		feeds = append(feeds, f)
	}
	return feeds, file.Select(fields)
}

// CheckColumns reports whether a table lacks a column that the monitor reads.
func CheckColumns(m *config.Monitor, file table.Reader) error {
	for key, column := range m.Columns() {
		err := file.Select([]string{column})
		if err == nil && key == "fields.time" {
			err = file.ReadAsTimes(column)
		}
		if err != nil {
			return fmt.Errorf("monitor %q, %s: %w", m.Name, key, err)
		}
	}
	return nil
}

func (f *feed) pass(e *engine.Engine, r *row.Row) {
	if f.cells != nil {
		cells := f.row.Cells[:0]
		for _, i := range f.cells {
			cells = append(cells, r.Cells[i])
		}
		f.row = *r
		f.row.Cells, r = cells, &f.row
	}
	e.ObserveRow(&f.message, r)
}

// Columns lists the fields that any of the monitors reads.
func Columns(monitors []config.Monitor) (columns []string) {
	for i := range monitors {
		for _, column := range monitors[i].Columns() {
			columns = append(columns, column)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}
