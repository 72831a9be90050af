package reports

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

var (
	//go:embed report.html.tmpl
	pageSource string
	//go:embed job.html.tmpl
	jobSource string
	//go:embed report.css
	pageStyle template.CSS

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return pageStyle }, "plain": human.Plain, "percent": human.Percent, "seconds": human.Seconds, "digits": twoDigits,
		"lines": plainLines, "share": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}).Parse(pageSource + jobSource))
)

// plainLines is human.Plain for a text whose line breaks are meant.
func plainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = human.Plain(line)
	}
	return strings.Join(lines, "\n")
}

// HTML writes the whole report as one file that needs no network and runs no script.
func HTML(w io.Writer, r *result.Result) error {
	return pageTemplate.Execute(w, page{Title: headline(r), Runs: []runView{newRunView("", r, allRates(r))}})
}

type page struct {
	Title string
	// Wide is for several results. Table has a column for each, or History a row.
	Wide           bool
	Table, History [][]string
	Trends         []trendView
	TrendNotes     []string
	Runs           []runView
}

// runView is a result in the words and proportions that the template needs.
type runView struct {
	*result.Result
	// Job is set for a traced job, which has a layout of its own.
	Job                              *jobPage
	Name, Headline, Training, Advice string
	Findings                         *guardView
	Bars                             []barView
	Fixes                            []fact
	Workers                          *sweepView
	Readers, Orders, RankBars        []barView
	RankFacts, LogFacts              []fact
	PacedText                        string
	Facts, Data                      []fact
	Thumbnails                       []thumbnailView
	Machine, Repeat                  string
}

// barView's lengths are shares of the track. High is zero without an interval.
type barView struct {
	Stage, Name, Caption, Value, Detail string
	Length, Low, High, Spread           float64
	Cut                                 bool
}

type thumbnailView struct {
	result.Thumbnail
	Source template.URL
}

func newRunView(name string, r *result.Result, scale []stageRate) runView {
	if r.Trace != nil {
		return newJobPage(name, r, scale)
	}
	v := runView{
		Result: r, Name: name, Headline: headline(r), Bars: bars(allRates(r), scale), Workers: newSweepView(r), PacedText: pacedLine(r.Paced),
		Data: profileFacts(r), Machine: machineLine(r) + ", " + r.Host.Platform, Repeat: human.ShellLine(r.Command), Findings: newGuardView(r.Guard),
	}
	v.RankBars, v.RankFacts = rankBars(r), clusterFacts(r)
	v.LogFacts = logFacts(r)
	v.Facts = slices.DeleteFunc(facts(r), func(f fact) bool {
		return !slices.Contains([]string{"epochs", "disk", "objects", "traffic", "CPU", "GPUs"}, f.Name)
	})
	if r.Verdict != nil {
		v.Training, v.Advice = human.Number(r.Verdict.PredictedImagesPerSec)+" img/s: "+prediction(r), strings.Join(append([]string{advice(r)}, lastSteps(r)...), " ")
		for _, fix := range r.Verdict.Fixes {
			v.Fixes = append(v.Fixes, fact{fix.Setting, fixGain(fix)})
		}
	}
	if s := r.Storage; s != nil {
		v.Readers = readBars(s.Readers, func(p result.ReadPoint) string { return human.Count(p.Readers, "reader") })
		v.Orders = readBars(s.Orders, func(p result.ReadPoint) string { return p.Order })
	}
	v.Thumbnails = thumbnailViews(r)
	return v
}

func thumbnailViews(r *result.Result) (views []thumbnailView) {
	if p := r.Dataset.Profile; p != nil {
		for _, t := range p.Thumbnails {
			views = append(views, thumbnailView{t, template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(t.JPEG))})
		}
	}
	return views
}

func bars(rates, scale []stageRate) (views []barView) {
	limit, longest := scaleOf(scale)
	share := func(rate float64) float64 { return min(rate, longest) / longest }
	for _, s := range rates {
		b := barView{
			Stage: strings.Replace(s.name, "in step", "pipeline", 1), Name: s.name, Caption: s.caption, Value: strings.TrimSpace(human.Number(s.rate.ImagesPerSec) + " img/s " + margin(s.rate)),
			Detail: s.rate.Basis + ": " + s.detail, Length: share(s.rate.ImagesPerSec), Cut: s.rate.ImagesPerSec > limit,
		}
		if s.rate.Interval[1] > 0 && !b.Cut {
			b.Low, b.High = share(s.rate.Interval[0]), share(reach(s.rate))
			b.Spread = b.High - b.Low
		}
		views = append(views, b)
	}
	return views
}

// readBars leaves the intervals out, as a few brief trials give very wide ones.
func readBars(points []result.ReadPoint, name func(result.ReadPoint) string) (views []barView) {
	longest := 0.0
	for _, p := range points {
		longest = max(longest, p.ImagesPerSec)
	}
	for _, p := range points {
		views = append(views, barView{Stage: "storage", Name: name(p), Value: human.Number(p.ImagesPerSec) + " img/s", Length: p.ImagesPerSec / longest})
	}
	return views
}

// sweepView is the worker sweep in the coordinates of its SVG.
type sweepView struct {
	Points []sweepPoint
	Grid   []gridLine
	Demand *gridLine
	Text   string
}

type sweepPoint struct {
	X, Y, Low, High float64
	Workers         int
	Rate            string
}

type gridLine struct {
	Y     float64
	Label string
}

func newSweepView(r *result.Result) *sweepView {
	const left, width, bottom, height = 56, 280, 170, 155
	if len(r.Pipeline.Sweep) < 2 {
		return nil
	}
	v, top, most := &sweepView{Text: sweepLine(&r.Pipeline)}, 0.0, 1
	for _, p := range r.Pipeline.Sweep {
		top, most = max(top, reach(p.Rate)), max(most, p.Workers)
	}
	y := func(rate float64) float64 { return bottom - height*rate/top }
	if r.Demand != nil {
		top = max(top, r.Demand.ImagesPerSec)
		v.Demand = &gridLine{y(r.Demand.ImagesPerSec), human.Number(r.Demand.ImagesPerSec)}
	}
	for _, tick := range rateTicks(0, top) {
		v.Grid = append(v.Grid, gridLine{y(tick.Value), tick.Label})
	}
	for _, p := range r.Pipeline.Sweep {
		point := sweepPoint{X: left + width*float64(p.Workers)/float64(most), Y: y(p.ImagesPerSec), High: y(reach(p.Rate)), Workers: p.Workers, Rate: human.Number(p.ImagesPerSec)}
		if point.Low = point.Y; p.Interval[0] > 0 {
			point.Low = y(p.Interval[0])
		}
		v.Points = append(v.Points, point)
	}
	return v
}

func profileFacts(r *result.Result) []fact {
	all, p := withText([]fact{{"Data", dataLine(r.Dataset)}, {"Read as", r.Dataset.Understood}, {"Recipe", recipeLine(r.Settings)}}), r.Dataset.Profile
	if p == nil {
		return all
	}
	var codecs []string
	for _, name := range slices.Sorted(maps.Keys(p.Codecs)) {
		codecs = append(codecs, name+" "+human.Percent(float64(p.Codecs[name])/float64(p.Sampled)))
	}
	return append(all, fact{"Sample", human.Count(p.Sampled, "image") + ": " + strings.Join(codecs, ", ")},
		fact{"Width", human.Spread(p.Width, human.Number[int])}, fact{"Height", human.Spread(p.Height, human.Number[int])},
		fact{"Size", human.Spread(p.Bytes, func(n int) string { return human.Bytes(int64(n)) })})
}
