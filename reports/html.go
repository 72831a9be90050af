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
	//go:embed machine.html.tmpl
	machineSource string
	//go:embed report.css
	pageStyle template.CSS

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return pageStyle }, "plain": human.Plain, "percent": human.Percent, "seconds": human.Seconds, "digits": twoDigits,
		"lines": plainLines, "share": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}).Parse(pageSource + jobSource + machineSource))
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
	return pageTemplate.Execute(w, page{Title: answer(r), Runs: []runView{newRunView("", r, keyRates(r))}})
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
	Overview     overview
	Name, Repeat string
	Findings     *guardView
	// Bars are those of the overview, and AllBars those of every rate.
	Bars, AllBars []barView
	Thumbnails    []thumbnailView
	// The details are a traced job's, or else the machine's.
	Job     *jobPage
	Machine *machinePage
}

// machinePage has the details of a run without a job.
type machinePage struct {
	Training, Simulation, Host         string
	WorkersTitle                       string
	Workers, Readers, Orders, RankBars []barView
	RankFacts, LogFacts, Facts, Data   []fact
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

// newRunView draws the overview's bars to the scale of some rates, which may be those of several results.
func newRunView(name string, r *result.Result, scale []stageRate) runView {
	v := runView{
		Result: r, Overview: newOverview(r), Name: name, Repeat: human.ShellLine(r.Command), Findings: newGuardView(r.Guard),
		AllBars: bars(allRates(r), allRates(r)), Thumbnails: thumbnailViews(r),
	}
	v.Bars = captionedBars(v.Overview.Rates, scale)
	if r.Trace != nil {
		v.Job = newJobPage(r)
	} else {
		v.Machine = newMachinePage(r)
	}
	return v
}

func newMachinePage(r *result.Result) *machinePage {
	m := &machinePage{
		Training: trainingLine(r), Simulation: simulationLine(r), Host: machineLine(r) + ", " + r.Host.Platform, WorkersTitle: workersTitle,
		Workers: captionedBars(workerRates(r), workerRates(r)), RankBars: rankBars(r), RankFacts: clusterFacts(r), LogFacts: logFacts(r), Data: profileFacts(r),
	}
	m.Facts = slices.DeleteFunc(facts(r), func(f fact) bool {
		return !slices.Contains([]string{"epochs", "disk", "objects", "traffic", "CPU", "nvJPEG", "GPUs"}, f.Name)
	})
	if s := r.Storage; s != nil {
		m.Readers = readBars(s.Readers, func(p result.ReadPoint) string { return human.Count(p.Readers, "reader") })
		m.Orders = readBars(s.Orders, func(p result.ReadPoint) string { return p.Order })
	}
	return m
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
			Stage: strings.Replace(s.name, "in step", "pipeline", 1), Name: s.label(), Caption: s.caption,
			Value:  strings.TrimSpace(human.Number(s.rate.ImagesPerSec) + " img/s " + rateNote(s.rate)),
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

// captionedBars have only their captions, and no line of detail.
func captionedBars(rates, scale []stageRate) []barView {
	views := bars(rates, scale)
	for i := range views {
		views[i].Name, views[i].Caption, views[i].Detail = views[i].Caption, "", ""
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
