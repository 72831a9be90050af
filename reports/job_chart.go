package reports

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/internal/human"
)

const timelineHeight, timelineSlices = 75, 380

func stepChart(v jobView) *plot.Plot {
	p := newChart(v.LoaderTitle)
	var ticks []plot.Tick
	for i, step := range v.Steps {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: shortened(step.Name, stepNameColumns)})
	}
	p.Add(stepBars(v.Steps))
	p.X.Min, p.X.Max = 0, 0
	for _, step := range v.Steps {
		p.X.Max = max(p.X.Max, 1.45*step.MillisPerImage)
	}
	p.X.Label.Text, p.X.Tick.Marker = "ms per image (green: computing; orange: waiting)", plot.TickerFunc(rateTicks)
	p.Y.Min, p.Y.Max = 0.4-float64(len(v.Steps)), 0.6
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Padding, p.Y.Width = plot.ConstantTicks(ticks), 0, 4, 0
	return p
}

type stepBars []stepView

func (steps stepBars) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	halfHeight := min(15, 0.38*(y(1)-y(0)))
	label := textStyle(10, inkColour)
	label.YAlign = draw.YCenter
	for i, step := range steps {
		middle, computed, end := y(float64(-i)), x(step.MillisPerImage-step.WaitMillis), x(step.MillisPerImage)
		fillBox(c, loaderColour, x(0), computed, middle-halfHeight, middle+halfHeight)
		fillBox(c, lostColour, computed, end, middle-halfHeight, middle+halfHeight)
		c.FillText(label, vg.Point{X: end + 5, Y: middle}, step.Time+", "+human.Percent(step.Share))
	}
}

func (t *timeline) draw(c draw.Canvas) {
	p := newChart(t.Title + " (grey: training; orange: " + t.Lost + ")")
	p.Add(waitStrip(t.lostShares(timelineSlices)))
	p.HideAxes()
	p.Draw(draw.Crop(c, 0, 0, 0, -pictureMargin/2))
}

// waitStrip has the share of each slice of time that was spent waiting.
type waitStrip []float64

func (waits waitStrip) Plot(c draw.Canvas, _ *plot.Plot) {
	fillBox(c, trainingColour, c.Min.X, c.Max.X, c.Min.Y, c.Max.Y)
	width := c.Size().X / vg.Length(len(waits))
	// One outline leaves no seams between the slices.
	outline := []vg.Point{{X: c.Max.X, Y: c.Max.Y}, {X: c.Min.X, Y: c.Max.Y}}
	for i, share := range waits {
		left, level := c.Min.X+vg.Length(i)*width, c.Max.Y-vg.Length(min(max(share, 0), 1))*c.Size().Y
		outline = append(outline, vg.Point{X: left, Y: level}, vg.Point{X: left + width, Y: level})
	}
	c.FillPolygon(lostColour, outline)
}
