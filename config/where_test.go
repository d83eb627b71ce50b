package config

import (
	"strings"
	"testing"
)

func TestConditionsMatchLabelsAndCompareNumbers(t *testing.T) {
	for _, c := range []struct{ values, in, out, words string }{
		{">30", "31|30.5|1e3|>30", "30|4||old|NaN", "x is above 30"},
		{">= 18 and < 65", "18|64.9", "17|65", "x is at least 18 and below 65"},
		{">=18|<65", "18|64", "17|65", "x is at least 18 and below 65"},
		{"<18|>65|unknown", "17|66|Unknown", "18|65", "x is below 18, above 65 or unknown"},
		{"<65|>=65", "<65|>=65|3|70", "old", "x is below 65 or at least 65"},
		{"!=0", "-1|0.1", "0|0.0|", "x is a number other than 0"},
		{"<=-1.5", "-1.5|-2", "-1", "x is at most -1.5"},
		{"UK|01", "uk|01", "1|NO", "x is UK or 01"},
	} {
		condition := Where{"x": strings.Split(c.values, "|")}.Conditions()[0]
		for want, cells := range map[bool]string{true: c.in, false: c.out} {
			for cell := range strings.SplitSeq(cells, "|") {
				if condition.Matches([]byte(cell)) != want {
					t.Errorf("%s: matching %q should be %v", c.values, cell, want)
				}
			}
		}
		if condition.String() != c.words {
			t.Errorf("%s reads as %q", c.values, condition)
		}
	}
}

func TestComparisonsPartRowsOnlyIfNoNumberMeetsBoth(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{">30", "<=30"}: true, {">30", ">40"}: false, {">30", "35"}: false, {">30", "25"}: true, {"a", "A"}: false,
	} {
		if got := (Where{"x": {pair[0]}}).excludes(Where{"x": {pair[1]}}); got != want {
			t.Errorf("%v: got %v", pair, got)
		}
	}
}
