package replay

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/upload"
)

// choose gives each file its sources, and returns the monitors that read those, with their combinations.
func choose(all []config.Monitor, only string, inputs []*input) ([]config.Monitor, error) {
	if err := assign(all, only, inputs); err != nil {
		return nil, err
	}
	hasFile := func(source string) bool {
		return slices.ContainsFunc(inputs, func(in *input) bool { return slices.Contains(in.sources, source) })
	}
	kept := map[string]bool{}
	for _, m := range all {
		kept[m.Name] = slices.ContainsFunc(m.Sources(), hasFile)
	}
	// A study's answer needs all its metrics.
	studies := map[string]bool{}
	for _, m := range all {
		studies[m.StudyName()] = studies[m.StudyName()] || kept[m.Name]
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(m config.Monitor) bool {
		if len(m.Combine) > 0 {
			return slices.ContainsFunc(m.Combine, func(part string) bool { return !kept[part] })
		}
		return !studies[m.StudyName()]
	})
	var definitions []catalog.Definition
	for i, m := range chosen {
		if definitions = append(definitions, catalog.Definition{Config: &chosen[i]}); m.Fields.Time == "" && goesByTime(&m) {
			return nil, fmt.Errorf("monitor %q goes by the time of each row, and a file has no time of arrival: set fields.time", m.Name)
		}
		for _, source := range m.Sources() {
			if !hasFile(source) {
				return nil, fmt.Errorf("monitor %q reads the source %q: give it a file, as %s=FILE", m.Name, source, source)
			}
		}
	}
	for _, in := range inputs {
		in.needs = upload.NeedsOf(definitions, in.sources...)
		if err := checkCombinations(chosen, in.sources); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

func goesByTime(m *config.Monitor) bool {
	return m.Window != nil && m.Fields.Entered == "" || m.Detect.NeedsTimes()
}

// assign gives a file that names no source those that no other names, or only one.
func assign(monitors []config.Monitor, only string, inputs []*input) error {
	known := Sources(monitors)
	rest := slices.DeleteFunc(slices.Clone(known), func(source string) bool {
		return slices.ContainsFunc(inputs, func(in *input) bool { return in.Source == source })
	})
	for _, in := range inputs {
		if in.Source == "" {
			in.Source = only
		}
		switch in.sources = []string{in.Source}; {
		case in.Source == "" && len(rest) == 0:
			return fmt.Errorf("every source has a file already: write SOURCE=%s", in.Name)
		case in.Source == "":
			in.sources = rest
		case !slices.Contains(known, in.Source):
			return fmt.Errorf("no monitor reads the source %q: %s", in.Source, suggest.Fix(in.Source, known))
		}
	}
	return nil
}

// Sources lists those that the monitors read.
func Sources(monitors []config.Monitor) (sources []string) {
	for i := range monitors {
		for _, source := range monitors[i].Sources() {
			if !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// checkCombinations refuses to give one file to two sources whose evidence is multiplied.
func checkCombinations(monitors []config.Monitor, sources []string) error {
	for _, m := range monitors {
		var parts []*config.Monitor
		for _, part := range monitors {
			if slices.Contains(m.Combine, part.Name) {
				if slices.Contains(sources, part.Source) {
					part.Source = ""
				}
				parts = append(parts, &part)
			}
		}
		if len(parts) > 1 {
			if _, err := m.Compile(parts...); err != nil {
				return fmt.Errorf("monitor %q would count each row more than once, since all its parts read this one file: "+
					"give each part a where that picks its own rows, or give each source a file of its own", m.Name)
			}
		}
	}
	return nil
}
