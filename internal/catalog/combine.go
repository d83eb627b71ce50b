package catalog

import (
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
)

// planCombinations gives each new combination its parts, and checks that no other loses the design
// of one of its own.
func (k Catalog) planCombinations(steps []Step) ([]Step, error) {
	after := map[string]Definition{}
	for _, m := range k.Runs {
		after[m.Config.Name] = m.Definition
	}
	for _, s := range steps {
		after[s.Config.Name] = s.Definition
	}
	partsOf := func(c *config.Monitor) (parts []*config.Monitor, err error) {
		for _, name := range c.Combine {
			part, ok := after[name]
			if !ok {
				return nil, fmt.Errorf("monitor %q combines %q: %w", c.Name, name, ErrNotFound)
			}
			parts = append(parts, part.Config)
		}
		return parts, nil
	}

	for _, m := range k.Runs {
		d := after[m.Config.Name]
		if len(d.Parts) == 0 || d.ArchivedBy != "" {
			continue
		}
		parts, err := partsOf(d.Config)
		if err != nil {
			return nil, err
		}
		changed := slices.IndexFunc(parts, func(part *config.Monitor) bool {
			return part.Fingerprint() != d.Parts[slices.Index(parts, part)].Fingerprint()
		})
		if changed < 0 {
			if err := checkRecounts(m, steps); err != nil {
				return nil, err
			}
			continue
		}
		if m.HasData {
			return nil, &conflictError{parts[changed].Name, fmt.Sprintf(
				"is combined by %q, which has data, so its design can't change; archive that first", m.Config.Name)}
		}
		steps = slices.DeleteFunc(steps, func(s Step) bool { return s.Config.Name == m.Config.Name })
		steps = append(steps, Step{Definition: d, Effect: "updated", Fresh: true})
	}
	for i := range steps {
		if s := &steps[i]; s.Fresh {
			var err error
			if s.Parts, err = partsOf(s.Config); err != nil {
				return nil, err
			}
		}
	}
	return steps, nil
}

// checkRecounts refuses a part's new run from the retained rows, which its combination has counted already.
func checkRecounts(combination *Run, steps []Step) error {
	for _, s := range steps {
		if s.Effect == "restarted" && s.ReadFrom != 0 && combination.HasData && slices.Contains(combination.Config.Combine, s.Config.Name) {
			return &conflictError{s.Config.Name, fmt.Sprintf(
				"would give %q the retained rows a second time; archive that first, or leave out `start`", combination.Config.Name)}
		}
	}
	return nil
}
