package reports

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/internal/human"
)

const trendHeight = 190

var measuredColour = color.Gray{0xa0}

func (t *trend) height() vg.Length {
	if t == nil {
		return 0
	}
	return vg.Length(len(t.lines)) * trendHeight
}

// draw stacks a chart for each rate, since storage is on another scale than the rest.
func (t *trend) draw(c draw.Canvas) {
	tiles := draw.Tiles{Cols: 1, Rows: len(t.lines), PadY: pictureMargin / 2}
	var ticks []plot.Tick
	for _, run := range t.labelled(10) {
		ticks = append(ticks, plot.Tick{Value: float64(run), Label: fmt.Sprintf("%d\n%s", run+1, t.runs[run].Started.Format("Jan 2"))})
	}
	var charts [][]*plot.Plot
	for _, line := range t.lines {
		p, grid := newChart("Trend of "+partNames[line.part]), plotter.NewGrid()
		grid.Horizontal.Color, grid.Vertical.Color = gridColour, nil
		p.Add(grid, line)
		p.X.Min, p.X.Max, p.X.Tick.Marker = -0.5, float64(len(t.runs))-0.5, plot.ConstantTicks(ticks)
		p.Y.Min, p.Y.Max, p.Y.Label.Text, p.Y.Tick.Marker = 0, line.top(), "images/sec", plot.TickerFunc(rateTicks)
		charts = append(charts, []*plot.Plot{p})
	}
	if charts == nil {
		return
	}
	for i, row := range plot.Align(charts, tiles, c) {
		charts[i][0].Draw(row[0])
	}
}

func (l trendLine) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	colour := map[string]color.Color{"pipeline": supplyColour, "loader": loaderColour, "storage": storageColour}[l.part]
	radius := min(3, max(1, (x(1)-x(0))/3))
	at := func(run int, rate float64) vg.Point { return vg.Point{X: x(float64(run)), Y: y(rate)} }
	for _, point := range l.points {
		c.DrawGlyph(draw.GlyphStyle{Color: measuredColour, Radius: radius, Shape: draw.CircleGlyph{}}, at(point.run, point.measured.ImagesPerSec))
	}
	for i, point := range l.points {
		here := at(point.run, point.steady)
		if point.joined {
			c.StrokeLines(draw.LineStyle{Color: colour, Width: 2}, []vg.Point{at(l.points[i-1].run, l.points[i-1].steady), here})
		}
		c.DrawGlyph(draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}, here)
	}
	for _, point := range l.points {
		const arm = 5
		if here, style := at(point.run, point.steady), (draw.LineStyle{Color: demandColour, Width: 2.5}); point.slower {
			c.StrokeLine2(style, here.X-arm, here.Y-arm, here.X+arm, here.Y+arm)
			c.StrokeLine2(style, here.X-arm, here.Y+arm, here.X+arm, here.Y-arm)
		}
	}
}

// trendView is a line in the coordinates of its SVG.
type trendView struct {
	Part, Title string
	Grid        []gridLine
	Labels      []trendLabel
	Points      []trendDot
	Path        string
}

type trendLabel struct {
	X         float64
	Run, Date string
}

type trendDot struct {
	X, Y, Measured float64
	Slower         bool
	Text           string
}

func (t *trend) views() (views []trendView) {
	const left, width, bottom, height = 62, 410, 170, 160
	x := func(run int) float64 { return left + width*(float64(run)+0.5)/float64(len(t.runs)) }
	for _, line := range t.lines {
		v, top := trendView{Part: line.part, Title: "Trend of " + partNames[line.part]}, line.top()
		y := func(rate float64) float64 { return bottom - height*rate/top }
		for _, tick := range rateTicks(0, top) {
			v.Grid = append(v.Grid, gridLine{y(tick.Value), tick.Label})
		}
		for _, run := range t.labelled(7) {
			v.Labels = append(v.Labels, trendLabel{x(run), fmt.Sprint(run + 1), t.runs[run].Started.Format("Jan 2")})
		}
		for _, p := range line.points {
			text := fmt.Sprintf("%s: %s img/s, measured as %s", t.runs[p.run].Name, human.Number(p.steady), human.Number(p.measured.ImagesPerSec))
			v.Points = append(v.Points, trendDot{x(p.run), y(p.steady), y(p.measured.ImagesPerSec), p.slower, text})
			v.Path += fmt.Sprintf("%s%.1f %.1f", map[bool]string{true: "L", false: "M"}[p.joined], x(p.run), y(p.steady))
		}
		views = append(views, v)
	}
	return views
}

type gridLine struct {
	Y     float64
	Label string
}
