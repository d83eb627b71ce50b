// Package plain writes numbers for people to read. Records and files keep every digit.
package plain

import (
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Count gives 19,435.
func Count[T ~int | ~int64 | ~uint64](n T) string { return english.Sprintf("%d", n) }

// Counted gives "1 row" or "2,000 rows".
func Counted[T ~int | ~int64 | ~uint64](n T, noun string) string {
	switch {
	case n == 1:
	case noun == "hypothesis":
		noun = "hypotheses"
	case noun == "study":
		noun = "studies"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Number gives three significant digits, or the whole part where that is longer.
func Number(x float64) string { return Within(x, 0) }

// Within is Number with as many more digits as it takes to tell x from its neighbours at this distance.
func Within(x, distance float64) string {
	size := math.Abs(x)
	switch {
	case math.IsInf(x, 1):
		return "∞"
	case math.IsInf(x, -1):
		return "-∞"
	case x == 0:
		return "0"
	}
	digits := 3
	if distance > 0 && distance < size {
		digits = min(15, max(digits, magnitude(size)-magnitude(distance)+2))
	}
	if size < 1e-5 || size >= 1e15 {
		return strconv.FormatFloat(x, 'g', digits, 64)
	}
	text := english.Sprintf("%.*f", max(0, digits-1-magnitude(size)), x)
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// Exact writes a number that the user typed.
func Exact(x float64) string { return Within(x, math.Abs(x)*1e-10) }

// List gives "a, b and c".
func List(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

func magnitude(x float64) int { return int(math.Floor(math.Log10(x))) }

// Percent gives a level such as 0.95 or 0.999998 as a percentage that is never rounded to 0 or 100.
func Percent(share float64) string { return Within(100*share, 100*(1-share)) + "%" }

// Range describes an interval whose nil ends are unbounded.
func Range(lo, hi *float64) string {
	switch {
	case lo == nil && hi == nil:
		return "any value"
	case lo == nil:
		return "at most " + Number(*hi)
	case hi == nil:
		return "at least " + Number(*lo)
	}
	return Within(*lo, *hi-*lo) + " to " + Within(*hi, *hi-*lo)
}

// Evidence gives the e-value whose natural log is logE, however large or small it is.
func Evidence(logE float64) string {
	exponent := math.Floor(logE / math.Ln10)
	switch {
	case math.Abs(exponent) < 6:
		return Number(math.Exp(logE))
	case exponent > 1e9:
		return "∞"
	case math.Exp(logE) == 0:
		return "0"
	}
	return strconv.FormatFloat(math.Floor(10*math.Exp(logE-exponent*math.Ln10))/10, 'f', 1, 64) + "e" + strconv.Itoa(int(exponent))
}
