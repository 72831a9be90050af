package reports

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// labelledRanks is how many columns have room for a figure.
	labelledRanks = 8
	// aloneReach is how far above the ranks the column of one alone may rise, before it is cut.
	aloneReach = 3
)

// rankChart has a column for each rank, and one for the typical rank alone.
func rankChart(r *result.Result) *plot.Plot {
	p, columns := newChart("iobound's pipeline by rank"), rankColumns{}
	var ticks []plot.Tick
	for i, rank := range r.Ranks {
		column := rankColumn{at: float64(i), width: 1, rate: fullSpeed(rank.Pipeline).ImagesPerSec, colour: supplyColour}
		if lags(r, i) {
			column.colour, p.X.Label.Text = achievedColour, "rank (stragglers in pink)"
		}
		if columns = append(columns, column); i%((len(r.Ranks)+labelledRanks-1)/labelledRanks) == 0 {
			ticks = append(ticks, plot.Tick{Value: column.at, Label: strconv.Itoa(i)})
		}
	}
	if alone := r.Cluster.Alone; alone != nil && alone.Pipeline != nil {
		width := max(1, float64(len(r.Ranks))/labelledRanks)
		columns = append(columns, rankColumn{at: float64(len(r.Ranks)) - 0.5 + 0.75*width, width: width, rate: alone.Pipeline.ImagesPerSec, colour: storageColour})
		ticks = append(ticks, plot.Tick{Value: columns[len(r.Ranks)].at, Label: "alone"})
	}
	top, last := 0.0, columns[len(columns)-1]
	for _, column := range columns[:len(r.Ranks)] {
		top = max(top, column.rate)
	}
	top = max(top, min(last.rate, aloneReach*top))
	p.Add(columns)
	if r.Demand != nil {
		share := r.Demand.ImagesPerSec / float64(len(r.Ranks))
		p.Add(demandLine(share))
		p.Title.Text += " (dashes: the " + human.Number(share) + " that each needs)"
		top = max(top, share)
	}
	p.Add(rankLabels(columns))
	if p.X.Label.Text == "" {
		p.X.Label.Text = "rank"
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.6, last.at+0.6*last.width, plot.ConstantTicks(ticks)
	p.Y.Min, p.Y.Max, p.Y.Label.Text, p.Y.Tick.Marker = 0, 1.12*top, "images/sec", plot.TickerFunc(rateTicks)
	return p
}

type rankColumn struct {
	at, width, rate float64
	colour          color.Color
}

type rankColumns []rankColumn

func (column rankColumn) edges(c draw.Canvas, p *plot.Plot) (left, right, bottom, top vg.Length) {
	x, y := p.Transforms(&c)
	return x(column.at - 0.42*column.width), x(column.at + 0.42*column.width), y(0), y(min(column.rate, p.Y.Max))
}

func (all rankColumns) Plot(c draw.Canvas, p *plot.Plot) {
	for _, column := range all {
		left, right, bottom, top := column.edges(c, p)
		fillBox(c, column.colour, left, right, bottom, top)
		if column.rate > p.Y.Max {
			c.StrokeLine2(draw.LineStyle{Color: color.White, Width: 5}, left-2, top-24, right+2, top-14)
		}
	}
}

// rankLabels are the columns' figures. Each has a backing, which hides any line behind it.
type rankLabels rankColumns

func (all rankLabels) Plot(c draw.Canvas, p *plot.Plot) {
	label := textStyle(9, inkColour)
	label.XAlign = draw.XCenter
	for _, column := range all {
		left, right, _, top := column.edges(c, p)
		text, middle := human.Number(column.rate), (left+right)/2
		if half := label.Width(text)/2 + 1; half < middle-left+2 {
			fillBox(c, color.White, middle-half, middle+half, top+1, top+3+label.Font.Size)
			c.FillText(label, vg.Point{X: middle, Y: top + 2}, text)
		}
	}
}

// demandLine is a dashed level across a chart.
type demandLine float64

func (d demandLine) Plot(c draw.Canvas, p *plot.Plot) {
	_, y := p.Transforms(&c)
	level := y(float64(d))
	c.StrokeLine2(draw.LineStyle{Color: demandColour, Width: 1.5, Dashes: []vg.Length{6, 4}}, c.Min.X, level, c.Max.X, level)
}
