package web

import (
	"slices"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// uploadRow is what an upload changed. Metrics names those that it is true of, unless that is all of them.
type uploadRow struct {
	intake.Receipt
	Metrics []string
}

// uploadRows lists the latest uploads of a monitor, or of a study's metrics, newest first.
func uploadRows(monitors []result.Monitor) (rows []uploadRow) {
	for _, m := range monitors {
		name := m.Name
		if m.Config.Member != nil {
			name = m.Config.Member.Metric
		}
		for _, receipt := range slices.Backward(m.Uploads) {
			i := slices.IndexFunc(rows, func(r uploadRow) bool { return r.Receipt == receipt && !slices.Contains(r.Metrics, name) })
			if i < 0 {
				i, rows = len(rows), append(rows, uploadRow{Receipt: receipt})
			}
			rows[i].Metrics = append(rows[i].Metrics, name)
		}
	}
	for i := range rows {
		if len(rows[i].Metrics) == len(monitors) {
			rows[i].Metrics = nil
		}
	}
	slices.SortStableFunc(rows, func(a, b uploadRow) int { return b.Time.Compare(a.Time) })
	return rows
}
