package poll

import (
	"context"
	"errors"
	"math"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/source/promql"
)

// queryReader evaluates the query at the end of each step.
func queryReader(server v1.API, source *config.Prometheus) (reader, error) {
	q, err := promql.Parse(source.Query)
	if err != nil {
		return nil, err
	}
	text := q.Within(time.Duration(source.Every))
	return func(ctx context.Context, from, to time.Time) (rows []row, err error) {
		value, err := query(ctx, server, text, to)
		if err != nil {
			return nil, err
		}
		vector, ok := value.(model.Vector)
		if scalar, isScalar := value.(*model.Scalar); isScalar {
			vector = model.Vector{{Value: scalar.Value}}
		} else if !ok {
			return nil, errors.New("the answer holds no numbers: check the url")
		}
		return rowsOf(vector, from.Add(-q.Offset))
	}, nil
}

func rowsOf(vector model.Vector, since time.Time) (rows []row, err error) {
	for _, s := range vector {
		if s.Histogram != nil {
			return nil, refusef("the query gives a histogram, not a number: wrap it in a function such as histogram_quantile")
		}
		if finite(s.Value) {
			rows = append(rows, row{s.Metric, map[string]float64{config.PolledValue: float64(s.Value)}, since})
		}
	}
	return rows, nil
}

func finite(v model.SampleValue) bool { return !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) }
