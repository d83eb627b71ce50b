package row

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestFloat(t *testing.T) {
	for text, want := range map[string]float64{"7": 7, " -1.5 ": -1.5, "1E3": 1000, "+.5": 0.5, "1.0": 1} {
		if got, err := TextCell([]byte(text)).Float(); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]error{
		"": errMissing, "NaN": errNotFinite, "-inf": errNotFinite, "1e999": errNotFinite,
		"0x1p2": errNotNumber, "1_000": errNotNumber, "n/a": errNotNumber, "1,234": errComma,
	} {
		if _, err := TextCell([]byte(text)).Float(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestTime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-03-01T00:00:00Z": {"2024-03-01", "2024/3/1", "2024.03.01", "2024-03", "1 Mar 2024", "March 1, 2024", "01-MAR-24", "01mar2024", "2024-03-01 12:00 AM"},
		"2024-03-31T14:05:00Z": {
			"2024-03-31T14:05:00Z", "2024-03-31 14:05", "2024-03-31 2:05:00 PM", "2024-03-31T19:35:00+05:30", "2024-03-31 09:05:00 -0500",
			"2024-03-31 16:05:00+02", "2024-03-31 14:05:00 UTC", "31 Mar 2024 14:05:00", "Sun, 31 Mar 2024 14:05:00 GMT",
			"1711893900", "1711893900000", "1711893900000000", "1711893900000000000",
		},
		"2024-03-31T14:05:00.25Z": {"2024-03-31T14:05:00.25Z", "2024-03-31 14:05:00,250", "1711893900.25", "1711893900250"},
		"1970-01-01T00:33:44.5Z":  {"2024.5"},
	} {
		for _, text := range spellings {
			if got, err := TextCell([]byte(text)).Time(); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
		}
	}
	for text, want := range map[string]error{
		"": errMissing, "01/02/2024": errDateOrder, "2023-02-29": errNotTime, "2024-00-10": errNotTime, "2024-03-31 25:00": errNotTime,
		"2024-03-31 14:05 EST": errNotTime, "yesterday": errNotTime, "0001-01-01": errTimeRange, "9e10": errTimeRange,
	} {
		if _, err := TextCell([]byte(text)).Time(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestTimeDoesNotAllocate(t *testing.T) {
	for _, text := range []string{"2024-03-31T19:35:00.123456789+05:30", "1711893900123456789", "1711893900"} {
		cell := TextCell([]byte(text))
		if n := testing.AllocsPerRun(10, func() { _, _ = cell.Time() }); n != 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}

func TestShortDecimalsAreReadAsByStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		text := make([]byte, 1+r.IntN(17))
		for i := range text {
			text[i] = "00112233445566778899.-"[r.IntN(22)]
		}
		want, err := strconv.ParseFloat(string(text), 64)
		if got, ok := shortDecimal(text); ok && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
			t.Fatalf("%s: got %v", text, got)
		}
	}
}
