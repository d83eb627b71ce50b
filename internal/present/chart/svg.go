package chart

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// An Ink is a colour with a role. The marks drawn in it have the class "ink-" followed by that role.
type Ink uint8

// Blue and vermilion stay apart under every common kind of colour blindness.
const (
	Primary Ink = iota
	Secondary
	Muted
	textInk
	gridInk
)

var inks = [...]struct {
	role string
	color.RGBA
}{
	Primary:   {"primary", color.RGBA{0x1f, 0x62, 0xb0, 0xff}},
	Secondary: {"secondary", color.RGBA{0xc2, 0x51, 0x0a, 0xff}},
	Muted:     {"muted", color.RGBA{0x77, 0x80, 0x8c, 0xff}},
	textInk:   {"text", color.RGBA{0x46, 0x50, 0x5c, 0xff}},
	gridInk:   {"grid", color.RGBA{0xdd, 0xe1, 0xe6, 0xff}},
}

// RGBA implements [color.Color].
func (i Ink) RGBA() (r, g, b, a uint32) { return inks[i].RGBA.RGBA() }

// A wash is a translucent ink.
type wash struct{ Ink }

// canvas is a [vg.Canvas] that writes presentation attributes and classes. The library's own SVG canvas writes
// style attributes, which a strict content security policy forbids and a dark theme cannot override.
type canvas struct {
	out bytes.Buffer
	pen
	saved []pen
}

type pen struct {
	color  color.Color
	width  vg.Length
	dashes []vg.Length
	groups int // elements opened by transforms since the last Push
}

func newCanvas(width, height vg.Length, title string) *canvas {
	c := &canvas{pen: pen{width: 1}}
	fmt.Fprintf(&c.out, `<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 %g %g" `+
		`font-family="Helvetica,Arial,Liberation Sans,sans-serif" stroke-linejoin="round"><title>%s</title>`,
		width, height, escaped(title))
	c.transform("matrix(1 0 0 -1 0 %g)", height) // vg's y runs upward
	return c
}

func (c *canvas) finish() []byte {
	return fmt.Append(c.out.Bytes(), strings.Repeat("</g>", c.groups), "</svg>")
}

func (c *canvas) SetLineWidth(width vg.Length)                { c.width = width }
func (c *canvas) SetLineDash(dashes []vg.Length, _ vg.Length) { c.dashes = dashes }
func (c *canvas) SetColor(color color.Color)                  { c.color = color }
func (c *canvas) Rotate(radians float64)                      { c.transform("rotate(%g)", radians*180/math.Pi) }
func (c *canvas) Translate(by vg.Point)                       { c.transform("translate(%g %g)", by.X, by.Y) }
func (c *canvas) Scale(x, y float64)                          { c.transform("scale(%g %g)", x, y) }
func (c *canvas) DrawImage(vg.Rectangle, image.Image)         { panic("chart: no mark is an image") }

func (c *canvas) transform(format string, args ...any) {
	fmt.Fprintf(&c.out, `<g transform="`+format+`">`, args...)
	c.groups++
}

func (c *canvas) Push() {
	c.saved = append(c.saved, c.pen)
	c.groups = 0
}

func (c *canvas) Pop() {
	c.out.WriteString(strings.Repeat("</g>", c.groups))
	last := len(c.saved) - 1
	c.pen, c.saved = c.saved[last], c.saved[:last]
}

func (c *canvas) Stroke(path vg.Path) {
	if c.width <= 0 {
		return
	}
	c.open("path")
	fmt.Fprintf(&c.out, ` fill="none" stroke="currentColor" stroke-width="%g"`, c.width)
	if len(c.dashes) > 0 {
		fmt.Fprintf(&c.out, ` stroke-dasharray="%s"`, strings.Trim(fmt.Sprint(c.dashes), "[]"))
	}
	c.trace(path)
}

func (c *canvas) Fill(path vg.Path) {
	c.open("path")
	c.out.WriteString(` fill="currentColor"`)
	c.trace(path)
}

func (c *canvas) FillString(face font.Face, at vg.Point, text string) {
	c.open("text")
	fmt.Fprintf(&c.out, ` fill="currentColor" font-size="%g" transform="scale(1 -1)" x="%.1f" y="%.1f"`, face.Font.Size, at.X, -at.Y)
	// The layout is that of Liberation Sans, which a wider font in its place must not spill out of.
	fmt.Fprintf(&c.out, ` textLength="%.1f" lengthAdjust="spacingAndGlyphs">%s</text>`, face.Width(text), escaped(text))
}

func (c *canvas) open(element string) {
	fmt.Fprintf(&c.out, "<%s", element)
	ink, _ := c.color.(Ink)
	if w, ok := c.color.(wash); ok {
		ink = w.Ink
		c.out.WriteString(` opacity="0.17"`)
	}
	i := inks[ink]
	fmt.Fprintf(&c.out, ` class="ink-%s" color="#%02x%02x%02x"`, i.role, i.R, i.G, i.B)
}

func (c *canvas) trace(path vg.Path) {
	c.out.WriteString(` d="`)
	for _, step := range path {
		switch step.Type {
		case vg.MoveComp:
			fmt.Fprintf(&c.out, "M%.1f %.1f", step.Pos.X, step.Pos.Y)
		case vg.LineComp:
			fmt.Fprintf(&c.out, "L%.1f %.1f", step.Pos.X, step.Pos.Y)
		case vg.ArcComp: // the only arcs are the full circles of dots, begun at their right
			fmt.Fprintf(&c.out, "a%[1]g %[1]g 0 1 0 -%[2]g 0a%[1]g %[1]g 0 1 0 %[2]g 0", step.Radius, 2*step.Radius)
		case vg.CloseComp:
			c.out.WriteByte('Z')
		}
	}
	c.out.WriteString(`"/>`)
}

func escaped(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder cannot fail
	return b.String()
}
