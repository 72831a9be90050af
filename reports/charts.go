package reports

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// offScale is how far beyond the other rates a bar may reach before it is cut.
const offScale = 2

func newChart(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = title, 10
	restyle(&p.Title.TextStyle, 12, inkColour)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		restyle(&axis.Label.TextStyle, 10, noteColour)
		restyle(&axis.Tick.Label, 10, inkColour)
		axis.Color, axis.Tick.Color, axis.Padding = noteColour, noteColour, 0
	}
	return p
}

// restyle keeps a style's alignment.
func restyle(style *text.Style, size vg.Length, colour color.Color) {
	style.Font, style.Color = textStyle(size, colour).Font, colour
}

// rateTicks marks an axis from zero in steps of 1, 2 or 5 times a power of ten.
func rateTicks(_, top float64) (ticks []plot.Tick) {
	const most = 6
	step := math.Pow(10, math.Floor(math.Log10(top/most)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= top/most {
			step *= factor
			break
		}
	}
	for i := 0.0; i*step <= top && i <= most; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: human.Number(i * step)})
	}
	return ticks
}

// reach is the top of a rate's whisker, cut short where a few noisy trials would flatten the chart.
func reach(rate result.Rate) float64 {
	return min(max(rate.ImagesPerSec, rate.Interval[1]), 2*rate.ImagesPerSec)
}

// scaleOf gives the rate at which bars are cut, and the longest that is drawn.
func scaleOf(rates []stageRate) (limit, longest float64) {
	for _, stage := range rates {
		if !stage.mayBeCut(rates) {
			limit = max(limit, offScale*reach(stage.rate))
		}
	}
	for _, stage := range rates {
		longest = max(longest, min(reach(stage.rate), limit))
	}
	return limit, longest
}

// mayBeCut reports whether a rate is only the background to others: cached storage, the copy, or the machine's limit beside the user's own rate.
func (s stageRate) mayBeCut(all []stageRate) bool {
	hasOwn := slices.ContainsFunc(all, func(one stageRate) bool { return one.name == "achieved" || one.name == "loader" })
	return s.name == "storage" || s.name == "transfer" || hasOwn && (s.name == "pipeline" || s.name == "variant")
}

// barChart draws some rates to the scale of those given beside them.
func barChart(title string, rates, scale []stageRate) *plot.Plot {
	p, bars := newChart(title), rateBars{rates: rates}
	var ticks []plot.Tick
	for i, stage := range rates {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: human.Plain(stage.caption)})
	}
	bars.limit, p.X.Max = scaleOf(scale)
	p.X.Max *= 1.3
	p.Add(bars)
	p.X.Min, p.X.Label.Text, p.X.Tick.Marker = 0, "images/sec", plot.TickerFunc(rateTicks)
	p.Y.Min, p.Y.Max = 0.4-float64(len(bars.rates)), 0.6
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Padding, p.Y.Width = plot.ConstantTicks(ticks), 0, 4, 0
	return p
}

// rateBars draws a bar for each rate, with its interval and its value. A bar past the limit is drawn broken.
type rateBars struct {
	rates []stageRate
	limit float64
}

func (b rateBars) Plot(c draw.Canvas, p *plot.Plot) {
	const tip = 4
	x, y := p.Transforms(&c)
	halfHeight := min(15, 0.38*(y(1)-y(0)))
	colours := map[string]color.Color{
		"pipeline": supplyColour, "variant": storageColour, "loader": loaderColour, "demand": demandColour, "achieved": achievedColour,
	}
	whisker := draw.LineStyle{Color: inkColour, Width: 1}
	label := textStyle(11, inkColour)
	label.YAlign = draw.YCenter
	for i, stage := range b.rates {
		middle, end := y(float64(-i)), x(min(stage.rate.ImagesPerSec, b.limit))
		top, bottom := middle+halfHeight, middle-halfHeight
		fillBox(c, colours[stage.name], x(0), end, bottom, top)
		if stage.rate.ImagesPerSec > b.limit {
			c.StrokeLine2(draw.LineStyle{Color: color.White, Width: 5}, end-24, bottom-2, end-14, top+2)
		} else if interval := stage.rate.Interval; interval[1] > 0 {
			low := x(interval[0])
			end = x(min(reach(stage.rate), b.limit))
			c.StrokeLine2(whisker, low, middle, end, middle)
			c.StrokeLine2(whisker, low, middle-tip, low, middle+tip)
			c.StrokeLine2(whisker, end, middle-tip, end, middle+tip)
		}
		c.FillText(label, vg.Point{X: end + 5, Y: middle}, human.Number(stage.rate.ImagesPerSec))
	}
}

func fillBox(c draw.Canvas, colour color.Color, left, right, bottom, top vg.Length) {
	c.FillPolygon(colour, []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
}
