package eprocess

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

func wantClose(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !scalar.EqualWithinAbsOrRel(got, want, tolerance, tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// exactTLogRatio is what tLogRatio bounds.
func exactTLogRatio(rows, cosine, shift float64) float64 {
	return math.Log(quad.Fixed(func(r float64) float64 {
		return math.Exp(distuv.Chi{K: rows}.LogProb(r) + shift*cosine*r - shift*shift/2)
	}, max(math.Sqrt(rows)-15, 0), math.Sqrt(rows)+15+math.Abs(shift), 400, nil, 0))
}

var peerChecks = map[string]func(t *testing.T, side Side, x []float64){
	"normal": func(t *testing.T, side Side, x []float64) {
		// One observation with the variance v has the same likelihood as a sum with that variance.
		sum, variance, precision, alpha := x[0], x[1], x[2], x[3]
		m := mustNew(t, Design{Model: Gaussian{SD: math.Sqrt(variance)}, Collection: SavageDickey{Prior: Normal{SD: variance / math.Sqrt(precision)}}})
		p := m.NewProcess()
		p.Observe(Observation{Value: sum})
		wantClose(t, "ln S", p.Evidence(0, side), x[4], 1e-9)
		p = m.NewProcess()
		p.Observe(Observation{Value: x[5]})
		wantClose(t, "ln S on the boundary", p.Evidence(0, side), -math.Log(alpha), 1e-8)
	},
	"beta": func(t *testing.T, side Side, x []float64) {
		p := mustNew(t, Design{Model: Bernoulli{Counts: true}, Null: x[2], Collection: SavageDickey{Prior: Beta{A: x[3], B: x[4]}}}).NewProcess()
		p.Observe(Observation{Value: x[0], Count: x[1]})
		wantClose(t, "ln S", p.Evidence(x[2], side), x[5], 1e-8)
	},
	"t": func(t *testing.T, side Side, x []float64) {
		rows, cosine := x[1], x[0]/math.Sqrt(x[0]*x[0]+x[1]-1)
		point := []rung{{step: x[2] * math.Sqrt(rows), weight: 1}}
		l := newLadder(point, point)
		exact := l.mix(side, func(r *rung) float64 { return exactTLogRatio(rows, cosine, r.step) })
		wantClose(t, "the exact ln S", exact, math.Log(x[3]), 1e-6)
		if ours := l.mix(side, func(r *rung) float64 { return tLogRatio(rows, cosine, r.step) }); ours > exact+1e-9 || ours < exact-0.1 {
			t.Errorf("ln S is %v, want a little under %v", ours, exact)
		}
	},
	"t-interval": func(t *testing.T, _ Side, x []float64) {
		rows, statistic := x[2], (x[5]-x[0])/x[1]*math.Sqrt(x[2])
		wantClose(t, "ln S at the end", tNormalPrior(rows, statistic*statistic/(rows-1), rows*x[3]), -math.Log(x[4]), 1e-8)
	},
}

func TestPeersAreMatchedWhereTheConstructionIsTheSame(t *testing.T) {
	file, err := os.Open("testdata/peers.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r := csv.NewReader(file)
	r.Comment, r.FieldsPerRecord = '#', -1
	records, err := r.ReadAll()
	if err != nil || len(records) == 0 {
		t.Fatal(len(records), err)
	}
	for _, record := range records {
		t.Run(record[0], func(t *testing.T) {
			numbers := make([]float64, len(record)-1)
			for i := range numbers {
				if numbers[i], err = strconv.ParseFloat(record[i+1], 64); err != nil {
					t.Fatal(err)
				}
			}
			peerChecks[record[0]](t, Side(numbers[0]), numbers[1:])
		})
	}
}
