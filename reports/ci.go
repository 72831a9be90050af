package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/aclements/go-moremath/stats"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// CI writes a result, with any guard that it holds, for another program. The format is "markdown",
// "junit" (which needs a guard), "benchstat", "github-action-benchmark" or "bencher".
func CI(w io.Writer, format string, r *result.Result) error {
	write := map[string]func(io.Writer, *result.Result) error{
		"markdown": markdown, "junit": junit, "benchstat": benchmarkLines, "github-action-benchmark": actionJSON, "bencher": bencherJSON,
	}[format]
	if write == nil {
		return fmt.Errorf("unknown format %q", format)
	}
	return write(w, r)
}

// tracked is a figure to follow from run to run. Its name is the key of a history, and must not change.
type tracked struct {
	name string
	// rate is set for a rate, and seconds for the time to a first batch.
	rate    *result.Rate
	seconds []float64
}

func trackedFigures(r *result.Result) (all []tracked) {
	add := func(t tracked) {
		if t.rate != nil && t.rate.ImagesPerSec > 0 || len(t.seconds) > 0 {
			all = append(all, t)
		}
	}
	add(tracked{name: "Pipeline", rate: &r.Pipeline.Rate})
	if r.Cluster != nil && r.Trace == nil {
		add(tracked{name: "Synchronous", rate: &r.Cluster.Synchronous})
	}
	if s := r.Storage; s != nil {
		add(tracked{name: "Storage/cache=cold", rate: s.Cold})
		add(tracked{name: "Storage/cache=warm", rate: s.Warm})
	}
	if l := r.Loader; l != nil && l.Source == "torch" {
		add(tracked{name: "StockLoader", rate: &l.Rate})
	} else if l != nil {
		add(tracked{name: "Loader", rate: &l.Rate})
		add(tracked{name: "LoaderStart", seconds: l.StartSeconds})
	}
	add(tracked{name: "FirstBatch", seconds: r.Pipeline.FirstBatchSeconds})
	return all
}

// benchmarkLines has a line a trial, in Go's benchmark format. An operation is an image, or a start.
func benchmarkLines(w io.Writer, r *result.Result) error {
	var text strings.Builder
	system, architecture, _ := strings.Cut(human.Plain(r.Host.Platform), "/")
	fmt.Fprintf(&text, "goos: %s\ngoarch: %s\npkg: iobound\ncpu: %s\nUnit img/s better=higher\n", system, architecture, human.Plain(r.Host.CPUModel))
	for _, t := range trackedFigures(r) {
		name := fmt.Sprintf("Benchmark%s-%d", t.name, max(1, r.Host.CPUs))
		for _, seconds := range t.seconds {
			fmt.Fprintf(&text, "%s\t1\t%.0f ns/op\n", name, seconds*1e9)
		}
		for _, trial := range cmp.Or(t.rate, &result.Rate{}).Trials {
			if images := float64(trial.Images); images > 0 && trial.Seconds > 0 {
				fmt.Fprintf(&text, "%s\t%d\t%.1f ns/op\t%.2f img/s\n", name, trial.Images, trial.Seconds*1e9/images, images/trial.Seconds)
			}
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// actionJSON is for the tool customBiggerIsBetter, so it has the rates alone.
func actionJSON(w io.Writer, r *result.Result) error {
	type entry struct {
		Name  string  `json:"name"`
		Unit  string  `json:"unit"`
		Value float64 `json:"value"`
		Range string  `json:"range,omitempty"`
		Extra string  `json:"extra"`
	}
	entries := []entry{}
	for _, t := range trackedFigures(r) {
		if t.rate == nil {
			continue
		}
		e := entry{Name: t.name, Unit: "img/s", Value: t.rate.ImagesPerSec, Extra: human.Count(len(t.rate.Trials), "trial") + " on " + human.Count(r.Host.CPUs, "CPU")}
		if interval := t.rate.Interval; interval[1] > 0 {
			e.Range = fmt.Sprintf("± %.1f", (interval[1]-interval[0])/2)
		}
		entries = append(entries, e)
	}
	return human.JSON(w, entries)
}

// bencherJSON uses the two measures that every Bencher project has. Its latency is in nanoseconds.
func bencherJSON(w io.Writer, r *result.Result) error {
	type metric struct {
		Value float64 `json:"value"`
		Lower float64 `json:"lower_value,omitempty"`
		Upper float64 `json:"upper_value,omitempty"`
	}
	all := map[string]map[string]metric{}
	for _, t := range trackedFigures(r) {
		if t.rate != nil {
			all[t.name] = map[string]metric{"throughput": {t.rate.ImagesPerSec, t.rate.Interval[0], t.rate.Interval[1]}}
		} else {
			all[t.name] = map[string]metric{"latency": {Value: stats.Mean(t.seconds) * 1e9}}
		}
	}
	return human.JSON(w, all)
}
