package table

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/stream/row"
)

// MissingColumnError says that the header lacks a field.
type MissingColumnError struct {
	Field      string
	Columns    []string
	HeaderLine int // 0 for a file that has no lines
}

func (e *MissingColumnError) Error() string {
	return fmt.Sprintf("%s has no column %q: %s", headerOn(e.HeaderLine), e.Field, suggest.Fix(e.Field, e.Columns))
}

func headerOn(line int) string {
	if line == 0 {
		return "the file"
	}
	return fmt.Sprint("the header on line ", line)
}

// findColumn looks for a name exactly, and then in any letter case and with stray spaces.
func findColumn(columns []string, field string, headerLine int) (int, error) {
	asIs := func(name string) string { return name }
	folded := func(name string) string { return string(row.Fold(nil, []byte(name))) }
	for _, form := range []func(string) string{asIs, folded} {
		matches := func(name string) bool { return form(name) == form(field) }
		if i := slices.IndexFunc(columns, matches); i >= 0 {
			if slices.ContainsFunc(columns[i+1:], matches) {
				return 0, fmt.Errorf("%s has two columns named %q: rename one", headerOn(headerLine), field)
			}
			return i, nil
		}
	}
	return 0, &MissingColumnError{field, columns, headerLine}
}
