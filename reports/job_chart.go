package reports

import (
	"fmt"
	"image"
	"image/color"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const timelineHeight, timelineSlices = 75, 380

// jobPicture has a traced job's rates beside its loader's steps, above its timeline.
func jobPicture(r *result.Result) image.Image {
	v := newJobView(r)
	var below vg.Length
	if v.TimelineTitle != "" {
		below = timelineHeight
	}
	return drawPicture(v.Answer, v.Reason, jobNotes(r, v), chartHeight+below, func(charts draw.Canvas) {
		half := charts.Size().X/2 + pictureMargin/2
		jobRateChart(v).Draw(draw.Crop(charts, 0, -half, below, 0))
		if v.Steps != nil {
			stepChart(v).Draw(draw.Crop(charts, half, 0, below, 0))
		}
		if below > 0 {
			timelineChart(r, v).Draw(draw.Crop(charts, 0, 0, 0, -chartHeight-pictureMargin/2))
		}
	})
}

func jobNotes(r *result.Result, v jobView) (notes []string) {
	notes = append(notes, v.TimelineNote)
	for i, fix := range v.Fixes[:min(len(v.Fixes), shownFixes)] {
		notes = append(notes, fmt.Sprintf("Fix %d. %s: %s.", i+1, fix.Setting, fix.Gain))
	}
	if v.NoGain != "" {
		notes = append(notes, v.NoGain+".")
	}
	notes = append(notes, v.Advice)
	if r.Guard != nil {
		notes = append(notes, newGuardView(r.Guard).Headline)
	}
	for _, f := range v.Facts {
		notes = append(notes, f.Name+": "+f.Text)
	}
	notes = append(notes, "Whiskers are 95% intervals, cut at twice the rate. iobound, "+r.Started.Format(time.DateOnly)+".")
	for _, warning := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		notes = append(notes, "Warning: "+warning)
	}
	return notes
}

func fillBox(c draw.Canvas, colour color.Color, left, right, bottom, top vg.Length) {
	c.FillPolygon(colour, []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
}

func jobRateChart(v jobView) *plot.Plot {
	p := barChart("Rates", v.Rates, v.Rates)
	var ticks []plot.Tick
	for i, one := range v.Rates {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: one.caption})
	}
	p.Y.Tick.Marker = plot.ConstantTicks(ticks)
	return p
}

func stepChart(v jobView) *plot.Plot {
	p := newChart(v.LoaderTitle)
	var ticks []plot.Tick
	for i, step := range v.Steps {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: human.Plain(human.Clip(step.Name, stepNameColumns))})
	}
	p.Add(stepBars(v.Steps))
	p.X.Min, p.X.Max = 0, 0
	for _, step := range v.Steps {
		p.X.Max = max(p.X.Max, 1.45*step.MillisPerImage)
	}
	p.X.Label.Text, p.X.Tick.Marker = "ms per image (green computing, orange waiting)", plot.TickerFunc(rateTicks)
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
		fillBox(c, demandColour, computed, end, middle-halfHeight, middle+halfHeight)
		c.FillText(label, vg.Point{X: end + 5, Y: middle}, step.Time+", "+human.Percent(step.Share))
	}
}

func timelineChart(r *result.Result, v jobView) *plot.Plot {
	p := newChart(v.TimelineTitle + " (blue training, orange waiting)")
	p.Add(waitStrip(waitShares(r.Trace, timelineSlices)))
	p.HideAxes()
	return p
}

// waitStrip has the share of each slice of time that was spent waiting.
type waitStrip []float64

func (waits waitStrip) Plot(c draw.Canvas, _ *plot.Plot) {
	fillBox(c, supplyColour, c.Min.X, c.Max.X, c.Min.Y, c.Max.Y)
	width := c.Size().X / vg.Length(len(waits))
	// One outline leaves no seams between the slices.
	outline := []vg.Point{{X: c.Max.X, Y: c.Max.Y}, {X: c.Min.X, Y: c.Max.Y}}
	for i, share := range waits {
		left, level := c.Min.X+vg.Length(i)*width, c.Max.Y-vg.Length(min(max(share, 0), 1))*c.Size().Y
		outline = append(outline, vg.Point{X: left, Y: level}, vg.Point{X: left + width, Y: level})
	}
	c.FillPolygon(demandColour, outline)
}
