package reports

import (
	"cmp"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// offScale is how far beyond the other rates cached storage, the copy or the limit beside a traced job may reach before its bar is cut.
const offScale = 1.6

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

// allRates are the bars of a result.
func allRates(r *result.Result) []stageRate {
	if r.Trace != nil {
		return jobRates(r)
	}
	return append(stageRates(r), achievedRate(r)...)
}

// scaleOf gives the rate at which bars are cut, and the longest that is drawn.
func scaleOf(rates []stageRate) (limit, longest float64) {
	for _, stage := range rates {
		if stage.name != "storage" && stage.name != "transfer" && stage.caption != machineLimit {
			limit = max(limit, offScale*reach(stage.rate))
		}
	}
	for _, stage := range rates {
		longest = max(longest, min(reach(stage.rate), limit))
	}
	return limit, longest
}

func stageChart(r *result.Result) *plot.Plot {
	title := "Supply against demand"
	if r.Demand == nil {
		title = "Supply"
	}
	return barChart(title, allRates(r), allRates(r))
}

// barChart draws some rates to the scale of those given beside them.
func barChart(title string, rates, scale []stageRate) *plot.Plot {
	p, bars := newChart(title), rateBars{rates: rates}
	var ticks []plot.Tick
	for i, stage := range rates {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: stage.name + "\n" + human.Plain(stage.caption)})
	}
	bars.limit, p.X.Max = scaleOf(scale)
	p.X.Max *= 1.3
	p.Add(bars)
	p.X.Min, p.X.Label.Text, p.X.Tick.Marker = 0, "images/sec", plot.TickerFunc(rateTicks)
	p.Y.Min, p.Y.Max = 0.4-float64(len(bars.rates)), 0.6
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Padding, p.Y.Width = plot.ConstantTicks(ticks), 0, 4, 0
	return p
}

// rateBars draws a bar a rate, with its interval and its value. A bar past the limit is drawn broken.
type rateBars struct {
	rates []stageRate
	limit float64
}

func (b rateBars) Plot(c draw.Canvas, p *plot.Plot) {
	const tip = 4
	x, y := p.Transforms(&c)
	halfHeight := min(15, 0.38*(y(1)-y(0)))
	colours := map[string]color.Color{
		"storage": storageColour, "pipeline": supplyColour, "loader": loaderColour, "transfer": storageColour, "demand": demandColour, "achieved": achievedColour,
		"in step": supplyColour,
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

// scalingChart is by rank where there are several, and otherwise by worker count.
func scalingChart(r *result.Result) (*plot.Plot, error) {
	if r.Cluster != nil {
		return rankChart(r), nil
	}
	return workerChart(r)
}

func workerChart(r *result.Result) (*plot.Plot, error) {
	p := newChart("Pipeline by worker count")
	var points struct {
		plotter.XYs
		plotter.YErrors
	}
	var ticks []plot.Tick
	var values []string
	top, most := 0.0, r.Pipeline.Workers
	for _, point := range r.Pipeline.Sweep {
		high, low := reach(point.Rate), cmp.Or(point.Interval[0], point.ImagesPerSec)
		top, most = max(top, high), max(most, point.Workers)
		points.XYs = append(points.XYs, plotter.XY{X: float64(point.Workers), Y: point.ImagesPerSec})
		points.YErrors = append(points.YErrors, struct{ Low, High float64 }{point.ImagesPerSec - low, high - point.ImagesPerSec})
		ticks = append(ticks, plot.Tick{Value: float64(point.Workers), Label: strconv.Itoa(point.Workers)})
		values = append(values, human.Number(point.ImagesPerSec))
	}
	line, dots, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = supplyColour, 2
	dots.GlyphStyle = draw.GlyphStyle{Color: supplyColour, Radius: 3.5, Shape: draw.CircleGlyph{}}
	whiskers, err := plotter.NewYErrorBars(points)
	if err != nil {
		return nil, err
	}
	labels, err := plotter.NewLabels(plotter.XYLabels{XYs: points.XYs, Labels: values})
	if err != nil {
		return nil, err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i] = textStyle(9, supplyColour)
	}
	labels.Offset = vg.Point{X: 6, Y: -10}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = gridColour, nil
	p.Add(grid, line, whiskers, dots, labels)
	if r.Demand != nil {
		p.Add(demandLine{r.Demand.ImagesPerSec, "demand " + human.Number(r.Demand.ImagesPerSec)})
		top = max(top, r.Demand.ImagesPerSec)
	}
	p.X.Min, p.X.Max, p.X.Label.Text, p.X.Tick.Marker = 0, 1.15*float64(most), "decode workers", plot.ConstantTicks(ticks)
	p.Y.Min, p.Y.Max, p.Y.Label.Text, p.Y.Tick.Marker = 0, 1.12*top, "images/sec", plot.TickerFunc(rateTicks)
	return p, nil
}

// demandLine is a dashed, labelled level across a chart.
type demandLine struct {
	rate  float64
	label string
}

func (d demandLine) Plot(c draw.Canvas, p *plot.Plot) {
	_, y := p.Transforms(&c)
	level := y(d.rate)
	c.StrokeLine2(draw.LineStyle{Color: demandColour, Width: 1.5, Dashes: []vg.Length{6, 4}}, c.Min.X, level, c.Max.X, level)
	c.FillText(textStyle(10, demandColour), vg.Point{X: c.Min.X + 6, Y: level + 3}, d.label)
}
