package reports

import (
	"cmp"
	"fmt"
	"image/png"
	"io"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// Named is a result with the name that it goes by beside others.
type Named struct {
	Name string
	*result.Result
}

// Comparison is results side by side. Changes are given against the first.
type Comparison []Named

const (
	notMeasured = "-"
	// maxTitleRunes keeps a chart's title within its half of the picture.
	maxTitleRunes = 50
)

// table has a row for everything that any of the results holds. Each row starts with its name.
func (c Comparison) table() (rows [][]string) {
	add := func(name string, cell func(r *result.Result) string) {
		row := []string{name}
		for _, r := range c {
			row = append(row, cmp.Or(cell(r.Result), notMeasured))
		}
		if slices.ContainsFunc(row[1:], func(cell string) bool { return cell != notMeasured }) {
			rows = append(rows, row)
		}
	}
	rate := func(name string, of func(r *result.Result) *result.Rate) {
		add(name, func(r *result.Result) string {
			this, first := of(r), of(c[0].Result)
			if this == nil {
				return ""
			}
			text := strings.TrimSpace(human.Number(this.ImagesPerSec) + " img/s " + margin(*this))
			if r != c[0].Result && first != nil {
				text += fmt.Sprintf(" (%.2fx)", this.ImagesPerSec/first.ImagesPerSec)
			}
			return text
		})
	}
	add("verdict", func(r *result.Result) string { return cmp.Or(r.Verdict, &result.Verdict{}).Bound })
	rate("training", func(r *result.Result) *result.Rate {
		if r.Verdict == nil {
			return nil
		}
		return &result.Rate{ImagesPerSec: r.Verdict.PredictedImagesPerSec}
	})
	for _, name := range []string{"storage, cache as found", "storage, cold cache", "storage, warm cache", "pipeline", "synchronous", "loader", "transfer", "demand", "achieved"} {
		rate(name, func(r *result.Result) *result.Rate {
			for _, stage := range allRates(r) {
				if stage.label() == name || stage.name+", "+stage.caption == name {
					return &stage.rate
				}
			}
			return nil
		})
	}
	// An interrupted run may have no pipeline.
	ifRun := func(r *result.Result, text string) string { return map[bool]string{true: text}[r.Pipeline.Workers > 0] }
	add("CPU ms per image", func(r *result.Result) string { return ifRun(r, human.Number(r.Pipeline.CPUMillisPerImage)) })
	add("workers", func(r *result.Result) string {
		return ifRun(r, fmt.Sprintf("%d on %s", r.Pipeline.Workers, human.Count(r.Host.CPUs, "CPU")))
	})
	add("ranks", func(r *result.Result) string {
		if r.Cluster == nil {
			return ""
		}
		return fmt.Sprintf("%d on %s", rankCount(r), human.Count(r.Cluster.Nodes, "node"))
	})
	add("data", func(r *result.Result) string {
		if r.Trace != nil && r.Dataset.Paths == nil {
			return r.Trace.DataLoader.Dataset
		}
		return fmt.Sprintf("%s, %s, %s", r.Dataset.Kind, human.Count(r.Dataset.Images, "image"), human.Bytes(r.Dataset.Bytes))
	})
	add("recipe", func(r *result.Result) string {
		s := r.Settings
		if r.Trace != nil {
			s.Recipe = "the job's own"
		}
		return fmt.Sprintf("%s, %dx%dx%d %s%s", s.Recipe, s.Shape[0], s.Shape[1], s.Shape[2], s.Pixels, ifRun(r, ", engine "+r.Pipeline.Engine))
	})
	add("order", func(r *result.Result) string { return r.Settings.Order })
	add("cache", func(r *result.Result) string { return r.Settings.Cache })
	add("date", func(r *result.Result) string { return r.Started.Format(time.DateOnly) })
	return rows
}

func (c Comparison) keyRates() (rates []stageRate) {
	for _, r := range c {
		rates = append(rates, keyRates(r.Result)...)
	}
	return rates
}

// layout gives the title, the trend if there is one, and the results that are drawn in full.
func (c Comparison) layout() (title string, t *trend, each Comparison) {
	if t = c.trend(); len(c) > mostSideBySide {
		return t.title(), t, nil
	}
	return human.Count(len(c), "run") + " side by side", t, c
}

// PNG draws the trend of three results or more, and the rates of up to six to one scale, two in a row.
func (c Comparison) PNG(w io.Writer) error {
	title, t, each := c.layout()
	var notes []string
	for _, r := range each {
		notes = append(notes, fmt.Sprintf("%s: %s Data: %s.", r.Name, headline(r.Result), dataLine(r.Dataset)))
	}
	if t != nil {
		notes = slices.Concat(notes, t.events(), []string{trendKey})
	}
	tiles := draw.Tiles{Cols: 2, Rows: (len(each) + 1) / 2, PadX: pictureMargin, PadY: pictureMargin}
	barsHeight, gap := vg.Length(tiles.Rows)*chartHeight, vg.Length(min(1, len(each))*pictureMargin)
	picture := drawPicture(pictureText{title: title, notes: notes}, barsHeight+t.height(), func(charts draw.Canvas) {
		if t != nil {
			t.draw(draw.Crop(charts, 0, 0, 0, -barsHeight-gap))
		}
		for i, r := range each {
			name, bars := []rune(human.Plain(r.Name)), draw.Crop(charts, 0, 0, t.height(), 0)
			barChart(string(name[max(0, len(name)-maxTitleRunes):]), keyRates(r.Result), c.keyRates()).Draw(tiles.At(bars, i%2, i/2))
		}
	})
	return png.Encode(w, picture)
}

// HTML writes the same trend, and then the table and the reports of up to six results, to one scale.
func (c Comparison) HTML(w io.Writer) error {
	title, t, each := c.layout()
	p := page{Title: title, Wide: true}
	if t != nil {
		p.Trends, p.TrendNotes = t.views(), append(t.events(), trendKey)
	}
	if each == nil && t != nil {
		p.History = t.table()
	} else {
		p.Table = c.table()
	}
	for _, r := range each {
		p.Runs = append(p.Runs, newRunView(r.Name, r.Result, c.keyRates()))
	}
	return pageTemplate.Execute(w, p)
}
