package row

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"
)

var (
	errNotTime   = errors.New("is not a time: write it as 2024-03-31T12:00:00Z, as 2024-03-31 or as Unix seconds")
	errDateOrder = errors.New("could have the day or the month first: write it as 2024-03-31, or for a table pass --dates")
	errTimeRange = errors.New("is outside the years 1700 to 2200")

	// Times in this range fit in 64 bits of nanoseconds, with room for a window.
	earliest = time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)
	latest   = time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC)

	yearLast = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)

	namedMonthLayouts = []string{
		time.RFC1123Z, "Mon, 2 Jan 2006 15:04:05 GMT", time.ANSIC, "02/Jan/2006:15:04:05 -0700", "Jan 2006", "January 2006",
	}
	namedMonthDates = []string{
		"2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
		"2-Jan-2006", "2-Jan-06", "02Jan2006", "Monday, January 2, 2006", "Monday, 2 January 2006",
	}
	trailingClock = regexp.MustCompile(`,? \d\d?:\d\d.*$`)
)

// Time returns the moment that the cell names, in UTC. It reads dates with the year first or with the
// month's name, and Unix seconds, milliseconds, microseconds and nanoseconds. A time with no zone is in UTC.
func (c Cell) Time() (time.Time, error) {
	t, err := c.LocalTime()
	return t.UTC(), err
}

// LocalTime is Time on the clock of the offset that the cell carries.
func (c Cell) LocalTime() (time.Time, error) {
	if c.Kind == Missing {
		return time.Time{}, errMissing
	}
	t, ok := parseYearFirst(c.Text)
	if !ok {
		t, ok = parseUnix(c)
	}
	if !ok {
		t, ok = parseNamedMonth(c.Text)
	}
	switch {
	case !ok && yearLast.Match(c.Text):
		return time.Time{}, errDateOrder
	case !ok:
		return time.Time{}, errNotTime
	case t.Before(earliest) || !t.Before(latest):
		return time.Time{}, errTimeRange
	}
	return t, nil
}

// parseUnix tells the unit by the size: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
func parseUnix(c Cell) (time.Time, bool) {
	x, err := c.Float()
	if err != nil || math.Abs(x) > 9e18 {
		return time.Time{}, false
	}
	switch size := math.Abs(x); {
	case size < 1e11:
		x *= 1e6
	case size < 1e14:
		x *= 1e3
	case size >= 1e17:
		if ns, err := strconv.ParseInt(string(c.Text), 10, 64); err == nil {
			return time.Unix(0, ns).UTC(), true
		}
		x /= 1e3
	}
	return time.UnixMicro(int64(math.Round(x))).UTC(), true
}

// parseYearFirst reads RFC 3339 and its looser relatives in one pass, since time.Parse allocates for each layout that fails.
func parseYearFirst(text []byte) (time.Time, bool) {
	s := scanner{rest: text}
	year := s.number(4, 4, 9999)
	if s.failed || len(s.rest) == 0 || s.rest[0] < '-' || s.rest[0] > '/' {
		return time.Time{}, false
	}
	separator := string(s.rest[:1])
	s.take(separator)
	month, day := s.number(1, 2, 12), 1
	if s.take(separator) {
		day = s.number(1, 2, 31)
	} else if separator == "." {
		return time.Time{}, false // 2024.5 is a number
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if s.failed || month == 0 || date.Day() != day {
		return time.Time{}, false
	}
	return withClock(date, s.rest)
}

func parseNamedMonth(text []byte) (time.Time, bool) {
	for _, layout := range namedMonthLayouts {
		if t, err := time.ParseInLocation(layout, string(text), time.UTC); err == nil {
			return t, true
		}
	}
	clockText := trailingClock.Find(text)
	for _, layout := range namedMonthDates {
		if date, err := time.Parse(layout, string(text[:len(text)-len(clockText)])); err == nil {
			return withClock(date, bytes.TrimPrefix(clockText, []byte(",")))
		}
	}
	return time.Time{}, false
}

// withClock reads what follows a date, and returns that time of the day.
func withClock(date time.Time, text []byte) (time.Time, bool) {
	if len(text) == 0 {
		return date, true
	}
	s := scanner{rest: text}
	if !s.take("T") && !s.take(" ") && !s.take("t") {
		return date, false
	}
	hour := s.number(1, 2, 23)
	if !s.take(":") {
		return date, false
	}
	clock := time.Duration(s.number(2, 2, 59)) * time.Minute
	if s.take(":") {
		clock += time.Duration(s.number(2, 2, 60))*time.Second + s.fraction()
	}
	s.take(" ")
	if pm := s.take("PM") || s.take("pm"); pm || s.take("AM") || s.take("am") {
		s.failed = s.failed || hour > 12
		if hour %= 12; pm {
			hour += 12
		}
		s.take(" ")
	}
	offset := s.zoneOffset()
	t := date.Add(clock + time.Duration(hour)*time.Hour - offset)
	if offset != 0 {
		t = t.In(zone(offset))
	}
	return t, !s.failed && len(s.rest) == 0
}

// zones has every offset that is in use, by quarters of an hour, so that reading one allocates nothing.
var zones = func() (zones [2*quartersADay + 1]*time.Location) {
	for i := range zones {
		zones[i] = time.FixedZone("", (i-quartersADay)*int(quarter/time.Second))
	}
	return zones
}()

const quarter, quartersADay = 15 * time.Minute, 96

func zone(offset time.Duration) *time.Location {
	if i := int(offset/quarter) + quartersADay; offset%quarter == 0 && i >= 0 && i < len(zones) {
		return zones[i]
	}
	return time.FixedZone("", int(offset/time.Second))
}

type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) take(prefix string) bool {
	if len(s.rest) < len(prefix) || string(s.rest[:len(prefix)]) != prefix {
		return false
	}
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) number(minDigits, maxDigits, limit int) int {
	n, digits := 0, 0
	for ; digits < min(maxDigits, len(s.rest)) && isDigit(s.rest[digits]); digits++ {
		n = 10*n + int(s.rest[digits]-'0')
	}
	s.rest = s.rest[digits:]
	s.failed = s.failed || digits < minDigits || n > limit
	return n
}

func (s *scanner) fraction() time.Duration {
	if !s.take(".") && !s.take(",") {
		return 0
	}
	before := len(s.rest)
	ns := s.number(1, 9, 1e9)
	for range 9 - (before - len(s.rest)) {
		ns *= 10
	}
	return time.Duration(ns)
}

func (s *scanner) zoneOffset() time.Duration {
	if s.take("Z") || s.take("z") || s.take("UTC") || s.take("GMT") {
		return 0
	}
	west := s.take("-")
	if !west && !s.take("+") {
		return 0
	}
	offset := time.Duration(s.number(2, 2, 23)) * time.Hour
	if s.take(":") || len(s.rest) > 0 {
		offset += time.Duration(s.number(2, 2, 59)) * time.Minute
	}
	if west {
		return -offset
	}
	return offset
}
