package plain

import (
	"math"
	"testing"
)

func TestNumbersReadWell(t *testing.T) {
	for _, c := range [][2]string{
		{Counted(1, "row"), "1 row"},
		{Counted(19435, "hypothesis"), "19,435 hypotheses"},
		{Number(0.015149), "0.0151"},
		{Number(-2.5), "-2.5"},
		{Number(123456.7), "123,457"},
		{Number(1000), "1,000"},
		{Number(3.21e-9), "3.21e-09"},
		{Percent(0.95), "95%"},
		{Percent(1 - 0.000002), "99.9998%"},
		{Percent(0.000002), "0.0002%"},
		{Range(new(1e9+0.101), new(1e9+0.352)), "1,000,000,000.1 to 1,000,000,000.35"},
		{Range(nil, new(2.0)), "at most 2"},
		{Evidence(math.Log(20)), "20"},
		{Evidence(2000), "3.8e868"},
		{Evidence(math.MaxFloat64), "∞"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
