package eprocess

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// defaultConcentrations are the sizes, per label, of the Dirichlet priors that the default mixture
// weighs equally: they expect shares that are off by about 70%, 13%, 2% and 0.4% of themselves.
var defaultConcentrations = [...]float64{1, 30, 1000, 30000}

// dirichletLogE is the Savage-Dickey e-value against the shares, with the prior Dirichlet(k × shares).
func dirichletLogE(counts, shares []float64, k float64) float64 {
	logE := -logRising(k, totalOf(counts))
	for i, count := range counts {
		logE += logRising(k*shares[i], count) - count*math.Log(shares[i])
	}
	return logE
}

// logRising is ln of a(a+1)…(a+n−1).
func logRising(a, n float64) float64 {
	top, _ := math.Lgamma(a + n)
	bottom, _ := math.Lgamma(a)
	return top - bottom
}

func dirichletMixtureLogE(counts, shares []float64) float64 {
	var terms [len(defaultConcentrations)]float64
	for i, k := range defaultConcentrations {
		terms[i] = dirichletLogE(counts, shares, k*float64(len(shares)))
	}
	return floats.LogSumExp(terms[:]) - math.Log(float64(len(terms)))
}

// pearson is the χ² statistic, which is at least the log of the largest likelihood ratio, and so
// of any mixture of them.
func pearson(counts, shares []float64) (statistic float64) {
	total := totalOf(counts)
	if total == 0 {
		return 0
	}
	for i, count := range counts {
		expected := total * shares[i]
		statistic += (count - expected) * (count - expected) / expected
	}
	return statistic
}

// totalOf adds in order; floats.Sum rounds differently as a slice's alignment changes.
func totalOf(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
