package chart

import (
	"cmp"
	"fmt"
)

// Stack draws charts one below the other, as one SVG file.
func Stack(charts ...Chart) []byte {
	var body []byte
	var width, top float64
	for _, c := range charts {
		w, h := cmp.Or(c.Width, defaultWidth), cmp.Or(c.Height, defaultHeight)
		body = fmt.Appendf(body, `<svg y="%g" width="%g" height="%g">%s</svg>`, top, w, h, c.SVG())
		width, top = max(width, w), top+h
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g">%s</svg>`, width, top, body)
}
