package report

import (
	"context"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/result"
)

// addStudies returns the names with each study's in place of its metrics', and notes the studies' answers.
func (r *Report) addStudies(ctx context.Context, names []string) ([]string, error) {
	unseeing := r.reader
	unseeing.Sees = func(context.Context, *config.Monitor) (bool, error) { return false, nil }
	monitors, err := unseeing.Monitors(ctx)
	if err != nil {
		return nil, err
	}
	for _, study := range result.Studies(monitors) {
		var metrics []string
		for _, m := range study.Monitors {
			metrics = append(metrics, m.Name)
		}
		if i := slices.Index(names, study.Name); i >= 0 {
			names = slices.Concat(names[:i], metrics, names[i+1:])
		}
		if !r.Closed || !slices.ContainsFunc(metrics, func(name string) bool { return slices.Contains(names, name) }) {
			continue
		}
		_, answer, err := r.reader.Answer(ctx, study.Name, nil, time.Time{})
		if err != nil {
			return nil, err
		}
		r.Answers = append(r.Answers, answer)
	}
	return names, nil
}
