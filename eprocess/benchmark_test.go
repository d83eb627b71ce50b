package eprocess_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/monitord/monitord/eprocess"
)

var sink float64

// BenchmarkUpdateAndTest times one observation of a monitor that starts afresh every so many rows, or when
// it rejects. The baseline reads the same rows and sums them.
func BenchmarkUpdateAndTest(b *testing.B) {
	const total = 200_000
	for _, c := range lawCases() {
		for _, life := range []int{1000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d rows", c.name, life), func(b *testing.B) {
				m := c.model(b)
				var rows []Observation
				for run := range total / life {
					rows = append(rows, c.rows(run, life)...)
				}
				b.ReportAllocs()
				b.ResetTimer()
				for done := 0; done < b.N; {
					p, decided := m.NewProcess(), false
					for _, o := range rows[done%total:][:min(life, b.N-done)] {
						p.Observe(o)
						decided = decided || p.Fault() != "" || p.Reaches(c.design.Null, Both, math.Ln2+math.Ln10)
					}
					done += life
				}
			})
		}
	}
	b.Run("baseline", func(b *testing.B) {
		rows := lawCases()[0].rows(0, total)
		b.ResetTimer()
		for i := range b.N {
			sink += rows[i%total].Value
		}
	})
}

// BenchmarkGaussianSlice times one observation of a slice with no effect, which is tested after each.
func BenchmarkGaussianSlice(b *testing.B) {
	m := lawCase{design: Design{Model: Gaussian{SD: 1}}}.model(b)
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = rand.NormFloat64()
	}
	for _, life := range []int{1000, 100_000} {
		b.Run(fmt.Sprintf("%d rows", life), func(b *testing.B) {
			for done, from := 0, 0; done < b.N; from = (from + life) % len(values) {
				taken, _ := ObserveUntil(m.NewProcess(), values[from:from+life], 0, Both, math.Log(20))
				done += taken
			}
		})
	}
	b.Run("baseline", func(b *testing.B) {
		sum := 0.0
		for done := 0; done < b.N; done += len(values) {
			for _, x := range values {
				sum += x
			}
		}
		sink = sum
	})
}

// BenchmarkInterval times an interval, with one evaluation of the evidence as its baseline.
func BenchmarkInterval(b *testing.B) {
	for _, c := range lawCases() {
		for _, n := range []int{1000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d rows", c.name, n), func(b *testing.B) {
				p := c.fed(c.model(b), 0, n)
				b.Run("interval", func(b *testing.B) {
					for b.Loop() {
						Interval(p, Both, 0.05)
					}
				})
				b.Run("baseline", func(b *testing.B) {
					for b.Loop() {
						p.LogE(c.truth)
					}
				})
			})
		}
	}
}

// BenchmarkPlanned times one observation of a test that ends at its horizon or when it rejects, with each collection.
func BenchmarkPlanned(b *testing.B) {
	const horizon, lives = 8000, 50
	for _, c := range []lawCase{
		{"gaussian", Design{Model: Gaussian{SD: 1}}, 0, one(normal(0.016, 0, 1))},
		{"two rates", difference(Design{Model: Bernoulli{}}), 0, randomised(0.5, coin(0.1, 0.11))},
		{"mean", difference(Design{Model: Mean{}}), 0, randomised(0.5, normal(0, 0.032, 1))},
		{"logrank", ratio(Design{Model: Logrank{Durations: true}}), 0, followed(0.5, 0.96, 1e-3)},
	} {
		var rows [lives][]Observation
		for run := range rows {
			rows[run] = c.rows(run, horizon)
		}
		for _, c.design.Collection = range []CollectionSpec{Mixture{}, Planned{Horizon: horizon}} {
			m := c.model(b)
			b.Run(c.name+"/"+nameOf(c.design.Collection), func(b *testing.B) {
				for done, run := 0, 0; done < b.N; run++ {
					p := m.NewProcess()
					for _, o := range rows[run%lives] {
						p.Observe(o)
						if done++; p.Fault() != "" || p.Reaches(c.design.Null, Both, math.Ln2+math.Ln10) {
							break
						}
					}
				}
			})
		}
	}
}
