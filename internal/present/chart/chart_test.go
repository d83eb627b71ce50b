package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
)

// texts parses the SVG and returns its lettering.
func texts(t *testing.T, svg []byte) (found []string) {
	t.Helper()
	for _, bad := range []string{"NaN", "Inf", "style="} {
		if bytes.Contains(svg, []byte(bad)) {
			t.Fatalf("%s in %s", bad, svg)
		}
	}
	decoder := xml.NewDecoder(bytes.NewReader(svg))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatalf("%v in %s", err, svg)
		}
		if text, ok := token.(xml.CharData); ok {
			found = append(found, string(text))
		}
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis Axis
		want []string
	}{
		{Axis{Min: -0.013, Max: 0.031}, []string{"-0.01", "0", "0.01", "0.02", "0.03"}},
		{Axis{Min: 0, Max: 19435}, []string{"0", "5,000", "10,000", "15,000"}},
		{Axis{Min: -0.2, Max: 0.1, Ratios: true}, []string{"0.8", "1.0", "1.2"}},
		{Axis{Min: -0.8, Max: 0.4, Ratios: true}, []string{"0.2", "0.5", "1", "2"}},
		{Axis{Min: 1e9, Max: 1e9 + 0.5}, []string{"1000000000.1", "1000000000.4"}},
		{Axis{Min: -1.2, Max: 2.1, Decades: true}, []string{"0.1", "1", "10", "100"}},
		{Axis{Min: 0, Max: 5000, Decades: true}, []string{"1", "1e1000", "1e5000"}},
	} {
		got := texts(t, Chart{X: c.axis, Y: Axis{Rows: []string{"row"}}}.SVG())
		for _, label := range c.want {
			if !slices.Contains(got, label) {
				t.Errorf("%+v has the ticks %q, without %q", c.axis, got, label)
			}
		}
	}
}

func TestAwkwardDataStillDraws(t *testing.T) {
	inf := math.Inf(1)
	for _, v := range [][]float64{{}, {3}, {3, 3}, {0, 5e-324}, {-inf, inf}, {1, inf}, {-math.MaxFloat64, math.MaxFloat64}, {1e18, 1e18 + 128}} {
		got := texts(t, Chart{
			Lines:    []Line{{Name: "line", X: v, Y: v}},
			Bands:    []Band{{X: v, Lo: v, Hi: v}},
			Whiskers: []Whiskers{{Y: v, X: v, Lo: v, Hi: v}},
		}.SVG())
		if !slices.Contains(got, "line") || len(got) < 5 {
			t.Errorf("%v gives only %q, want a legend and ticks", v, got)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `</text><img src=x onerror="alert(1)">&`
	got := texts(t, Chart{Title: name, Y: Axis{Rows: []string{name}}, Rules: []Rule{{Name: name}}}.SVG())
	if n := len(slices.DeleteFunc(got, func(s string) bool { return s != name })); n != 3 {
		t.Errorf("the name is there %d times as text, want 3", n)
	}
}
