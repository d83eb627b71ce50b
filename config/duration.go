package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written as in 90s, 1h30m, 7d or 2w.
type Duration time.Duration

const day = 24 * time.Hour

// maxDuration keeps sums of times and durations far from overflow.
const maxDuration = 30 * 365 * day

var daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)

// UnmarshalText reads Go's durations, and days and weeks too.
func (d *Duration) UnmarshalText(text []byte) error {
	inHours := daysOrWeeks.ReplaceAllStringFunc(string(text), func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			n = math.NaN()
		}
		if strings.HasSuffix(part, "w") {
			n *= 7
		}
		return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
	})
	parsed, err := time.ParseDuration(inHours)
	if err != nil || parsed < 0 || parsed > maxDuration {
		return fmt.Errorf("%q is not a length of time up to 30 years: write a number and a unit, such as 30s, 15m, 12h, 7d or 2w", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes what String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	if d != 0 && time.Duration(d)%day == 0 {
		return fmt.Sprintf("%dd", time.Duration(d)/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}
