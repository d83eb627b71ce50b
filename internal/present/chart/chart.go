// Package chart draws monitord's figures as SVG, with gonum/plot. The markup has no styles or scripts, so it can be
// placed in a page under a strict content security policy, and a style sheet can recolour it by class.
package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	defaultWidth  = 460
	defaultHeight = 280
	fontSize      = 13.5
	legendRow     = 19
)

// A Chart is one figure. Marks that have a Name are listed in its legend. Points that are not finite are left out,
// and the infinite ends of bands and whiskers run to the edge.
type Chart struct {
	Title         string // for screen readers; not drawn
	Width, Height float64
	X, Y          Axis
	Bands         []Band
	Rules         []Rule
	Lines         []Line
	Whiskers      []Whiskers
}

// A Line joins points, or marks them when Dots is set.
type Line struct {
	Name         string
	X, Y         []float64
	Ink          Ink
	Dashed, Dots bool
	Thin         bool // for a long, noisy series
}

// A Band shades the region between Lo and Hi.
type Band struct {
	Name      string
	X, Lo, Hi []float64
	Ink       Ink
}

// A Rule is a line across the chart.
type Rule struct {
	Name     string
	At       float64
	Vertical bool
	Ink      Ink
	Pattern  Pattern
}

// A Pattern tells rules apart without their colours.
type Pattern uint8

// The patterns.
const (
	Dashed Pattern = iota
	Dotted
	Solid
)

var dashes = [...][]vg.Length{Dashed: {5, 4}, Dotted: {1.5, 3}, Solid: nil}

// Whiskers are estimates with their intervals, one to a row, as in a forest plot.
type Whiskers struct {
	Name         string
	Y, X, Lo, Hi []float64
	Ink          Ink
	Square       bool
}

// SVG returns the chart as an svg element, which is also a complete SVG file.
func (c Chart) SVG() []byte {
	width, height := vg.Length(c.Width), vg.Length(c.Height)
	if width == 0 {
		width = defaultWidth
	}
	if height == 0 {
		height = defaultHeight
	}
	p := plot.New()
	p.BackgroundColor = nil
	xs, ys := c.coordinates()
	c.X.apply(&p.X, xs)
	c.Y.apply(&p.Y, ys)
	legend := c.addMarks(p)

	svg := newCanvas(width, height, c.Title)
	area := draw.Crop(draw.NewCanvas(svg, width, height), 2, -8, 2, -2)
	p.Draw(drawLegend(area, legend))
	return svg.finish()
}

// coordinates lists the values that each axis has to span.
func (c Chart) coordinates() (xs, ys []float64) {
	for _, b := range c.Bands {
		xs, ys = append(xs, b.X...), slices.Concat(ys, b.Lo, b.Hi)
	}
	for _, r := range c.Rules {
		if r.Vertical {
			xs = append(xs, r.At)
		} else {
			ys = append(ys, r.At)
		}
	}
	for _, l := range c.Lines {
		xs, ys = append(xs, l.X...), append(ys, l.Y...)
	}
	for _, w := range c.Whiskers {
		xs, ys = slices.Concat(xs, w.X, w.Lo, w.Hi), append(ys, w.Y...)
	}
	return xs, ys
}

type legendEntry struct {
	name   string
	swatch []plot.Thumbnailer
}

// addMarks adds the marks to p, back to front, leaving its axes as they are.
func (c Chart) addMarks(p *plot.Plot) (legend []legendEntry) {
	x, y := p.X, p.Y
	defer func() { p.X, p.Y = x, y }()
	// Far enough outside to be clipped away, near enough to keep the arithmetic finite.
	point := func(px, py float64) plotter.XY { return plotter.XY{X: near(x, px), Y: near(y, py)} }
	name := func(name string, swatch ...plot.Thumbnailer) {
		if name != "" {
			legend = append(legend, legendEntry{name, swatch})
		}
	}

	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = gridInk, nil
	if c.Y.Rows != nil {
		grid.Horizontal.Color, grid.Vertical.Color = nil, gridInk
	}
	p.Add(grid)

	for _, b := range c.Bands {
		ring := make(plotter.XYs, 2*len(b.X))
		for i := range b.X {
			ring[i], ring[len(ring)-1-i] = point(b.X[i], b.Lo[i]), point(b.X[i], b.Hi[i])
		}
		shade := &plotter.Polygon{XYs: []plotter.XYs{ring}, Color: wash{b.Ink}}
		p.Add(shade)
		name(b.Name, shade)
	}
	for _, r := range c.Rules {
		rule := &plotter.Line{XYs: plotter.XYs{point(x.Min, r.At), point(x.Max, r.At)}, LineStyle: stroke(r.Ink, 1.1, dashes[r.Pattern]...)}
		if r.Vertical {
			rule.XYs = plotter.XYs{point(r.At, y.Min), point(r.At, y.Max)}
		}
		p.Add(rule)
		name(r.Name, rule)
	}
	for _, l := range c.Lines {
		var points plotter.XYs
		for i := range l.X {
			if finite(l.X[i]) && finite(l.Y[i]) {
				points = append(points, point(l.X[i], l.Y[i]))
			}
		}
		if l.Dots || len(points) == 1 {
			dots := &plotter.Scatter{XYs: inside(points, x, y), GlyphStyle: glyph(l.Ink, false)}
			p.Add(dots)
			name(l.Name, dots)
			continue
		}
		line := &plotter.Line{XYs: points, LineStyle: stroke(l.Ink, 1.8)}
		if l.Thin {
			line.Width = 0.8
		}
		if l.Dashed {
			line.Dashes = []vg.Length{6, 3}
		}
		p.Add(line)
		name(l.Name, line)
	}
	for _, w := range c.Whiskers {
		style := stroke(w.Ink, 1.6)
		var points plotter.XYs
		for i := range w.Y {
			p.Add(&plotter.Line{XYs: plotter.XYs{point(w.Lo[i], w.Y[i]), point(w.Hi[i], w.Y[i])}, LineStyle: style})
			points = append(points, point(w.X[i], w.Y[i]))
		}
		dots := &plotter.Scatter{XYs: inside(points, x, y), GlyphStyle: glyph(w.Ink, w.Square)}
		p.Add(dots)
		name(w.Name, &plotter.Line{LineStyle: style}, dots)
	}
	return legend
}

// drawLegend sets the entries side by side along the top of area, and returns what is left below them.
func drawLegend(area draw.Canvas, entries []legendEntry) draw.Canvas {
	if len(entries) == 0 {
		return area
	}
	var left, top vg.Length
	for _, entry := range entries {
		legend := plot.NewLegend()
		legend.TextStyle = lettering(legend.TextStyle)
		legend.Top, legend.Left, legend.ThumbnailWidth = true, true, 18
		legend.Add(entry.name, entry.swatch...)
		width := legend.Rectangle(area).Size().X + 16
		if left > 0 && left+width > area.Size().X+16 {
			left, top = 0, top+legendRow
		}
		legend.Draw(draw.Crop(area, left, 0, 0, -top))
		left += width
	}
	return draw.Crop(area, 0, 0, 0, -top-legendRow-6)
}

func lettering(s text.Style) text.Style {
	s.Color, s.Font = textInk, font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}
	return s
}

func stroke(ink Ink, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: ink, Width: width, Dashes: dashes}
}

func glyph(ink Ink, square bool) draw.GlyphStyle {
	if square {
		return draw.GlyphStyle{Color: ink, Radius: 4.2, Shape: draw.BoxGlyph{}}
	}
	return draw.GlyphStyle{Color: ink, Radius: 3.6, Shape: draw.CircleGlyph{}}
}

func near(a plot.Axis, v float64) float64 {
	reach := 100 * (a.Max - a.Min)
	return min(max(v, a.Min-reach), a.Max+reach)
}

func inside(points plotter.XYs, x, y plot.Axis) plotter.XYs {
	return slices.DeleteFunc(points, func(p plotter.XY) bool {
		return !(x.Min <= p.X && p.X <= x.Max && y.Min <= p.Y && p.Y <= y.Max)
	})
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
