package main

import (
	"fmt"
	"math"
)

// chart draws a bar for each rate, all to one scale. Ours is of the whole run, and a peer's is its steady one.
func chart(heats []heat, runners []runner) []byte {
	const width, left, longest, top, step, gap = 720, 190, 460, 64, 22, 14
	rate := func(h heat, i int) float64 {
		if i == 0 || math.IsNaN(h.results[i].steady.rate) {
			return h.results[i].whole.rate
		}
		return h.results[i].steady.rate
	}
	var most float64
	for _, h := range heats {
		for i := range h.results {
			most = max(most, rate(h, i))
		}
	}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="bold">Kafka to Redis, millions of records a second</text>
<text x="16" y="45" fill="#59636e">go-trident from its start to its last count; the others once warm</text>
`, width, top+len(heats)*(len(runners)*step+gap))
	y := top
	for _, h := range heats {
		svg = fmt.Appendf(svg, "<text x=\"16\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y+13, h.workload)
		for i, who := range runners {
			length, fill := rate(h, i)/most*longest, "#afb8c1"
			if i == 0 {
				fill = "#0969da"
			}
			svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="17" fill="%s"/><text x="%.1f" y="%[2]d">%.2[9]f</text>`+"\n",
				left-8, y+13, who.name, left, y, length, fill, left+length+6, rate(h, i)/1e6)
			y += step
		}
		y += gap
	}
	return append(svg, "</svg>\n"...)
}
