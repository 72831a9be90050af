package reports

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// Steps beyond shownSteps, and those under leastShownShare, are summed up as "other".
	shownSteps, leastShownShare = 7, 0.02
)

// jobView is what the reports of a traced job have beyond the overview.
type jobView struct {
	LoaderTitle string
	Steps       []stepView
	// Timeline is nil if no step was timed.
	Timeline *timeline
	// Epochs and Ranks are tables with a head, or nil.
	Epochs, Ranks [][]string
	Facts         []fact
}

type stepView struct {
	result.Step
	// Note has the place of the user's own code, and how much of the step is waiting.
	Time, Note string
}

func newJobView(r *result.Result) jobView {
	return jobView{
		LoaderTitle: loaderTitle(r), Steps: stepViews(r.Loader.Steps, shownSteps), Timeline: newTimeline(r),
		Epochs: epochRows(r.Trace), Ranks: jobRankRows(r), Facts: jobFacts(r),
	}
}

// jobRates are named as a result of the machine's are, for colours and comparisons.
func jobRates(r *result.Result) (rates []stageRate) {
	if r.Achieved != nil && r.Demand != nil {
		free := stageRate{"demand", r.Demand.Rate, "with free data", "the job, fed cached batches"}
		if r.Trace.Observed {
			free.caption, free.detail = "without its waits", "the job, without its time inside next()"
		}
		detail := fmt.Sprintf("the job, which spends %s of its time inside next()", human.Percent(*r.Achieved.DataWaitShare))
		rates = append(rates, stageRate{"achieved", r.Achieved.Rate, "your job now", detail}, free)
	}
	if !r.Trace.Observed {
		rates = append(rates, stageRate{"loader", r.Loader.Rate, "your loader alone", "its loader, with no training step"})
	}
	if p := r.Pipeline; p.ImagesPerSec > 0 {
		limit := p.Rate
		if v := r.Verdict; v != nil && v.MachineImagesPerSec > 0 && v.MachineImagesPerSec != p.ImagesPerSec {
			limit = result.Rate{ImagesPerSec: v.MachineImagesPerSec, Basis: "derived"}
		}
		rates = append(rates, stageRate{"pipeline", limit, machineLimit, "iobound's own pipeline, which only reads, decodes and crops the same data"})
	}
	return rates
}

func loaderTitle(r *result.Result) string {
	title, millis := "Your loader", 0.0
	if c := r.Cluster; c != nil && c.Stragglers != nil {
		title = fmt.Sprintf("The loader of rank %d", c.SlowestRank)
	}
	for _, s := range r.Loader.Steps {
		millis += s.MillisPerImage
	}
	if millis > 0 {
		title += ", " + twoDigits(millis) + " ms per image"
	}
	workers := human.Count(r.Loader.Workers, "worker")
	if r.Loader.Workers == 0 {
		workers = "no workers"
	}
	if len(r.Trace.Ranks) > 1 {
		workers += " in total"
	}
	return fmt.Sprintf("%s, %s on %s", title, workers, cpusText(r.Trace.CPUs))
}

func stepViews(steps []result.Step, most int) (views []stepView) {
	other := result.Step{Name: "other", Kind: "other"}
	for i, s := range steps {
		if i < most && s.Share >= leastShownShare {
			views = append(views, newStepView(s))
			continue
		}
		other.MillisPerImage += s.MillisPerImage
		other.Share += s.Share
	}
	if other.Share >= leastShownShare/2 {
		views = append(views, newStepView(other))
	}
	return views
}

func newStepView(s result.Step) stepView {
	const notable = 0.2
	var notes []string
	if s.File != "" {
		notes = append(notes, fmt.Sprintf("%s:%d", filepath.Base(s.File), s.Line))
	}
	if waiting := s.WaitMillis / s.MillisPerImage; waiting >= notable {
		notes = append(notes, human.Percent(waiting)+" waiting")
	}
	return stepView{s, twoDigits(s.MillisPerImage) + " ms", strings.Join(notes, ", ")}
}

func epochRows(t *result.Trace) [][]string {
	if t.Epochs == nil {
		return nil
	}
	rows := [][]string{{"epoch", "time", "img/s", "waiting"}}
	for i, e := range t.Epochs {
		rows = append(rows, []string{fmt.Sprint(i + 1), human.Seconds(e.Seconds), human.Number(e.ImagesPerSec), human.Percent(e.WaitShare)})
	}
	return rows
}

func jobRankRows(r *result.Result) [][]string {
	if r.Cluster == nil {
		return nil
	}
	rows := [][]string{{"rank", "node", "loader alone", "waiting", ""}}
	for i, rank := range r.Trace.Ranks {
		row := []string{fmt.Sprint(rank.Rank), rank.Node, notMeasured, notMeasured, ""}
		if rank.LoaderImagesPerSec > 0 {
			row[2] = human.Number(rank.LoaderImagesPerSec) + " img/s"
		}
		if r.Achieved != nil {
			row[3] = human.Percent(rank.WaitShare)
		}
		if i == r.Cluster.SlowestRank && r.Cluster.Stragglers != nil {
			row[4] = "slowest"
		}
		rows = append(rows, row)
	}
	return rows
}

// jobFacts say what was measured, for a report that is passed around.
func jobFacts(r *result.Result) []fact {
	l, s := r.Trace.DataLoader, r.Settings
	loader := fmt.Sprintf("%s, batch_size=%d, num_workers=%d, prefetch_factor=%d, persistent_workers=%s, pin_memory=%s",
		l.Dataset, l.BatchSize, l.Workers, l.PrefetchFactor, capitalised(fmt.Sprint(l.PersistentWorkers)), capitalised(fmt.Sprint(l.PinMemory)))
	if l.IsPipeline() {
		loader = fmt.Sprintf("%s, batch_size=%d, workers=%d", l.Dataset, l.BatchSize, l.Workers)
	}
	if s.Shape[0] > 0 {
		loader += fmt.Sprintf("; images of %dx%dx%d %s", s.Shape[0], s.Shape[1], s.Shape[2], s.Pixels)
	}
	machine := strings.TrimSpace(cpusText(r.Trace.CPUs) + " " + r.Host.CPUModel)
	if d := r.Demand; d != nil && d.GPUs > 0 {
		machine += fmt.Sprintf(", %d of %s", d.GPUs, d.GPU)
	}
	data := ""
	if r.Dataset.Paths != nil {
		data = dataLine(r.Dataset)
	}
	return withText([]fact{{"Job", human.ShellLine(r.Trace.Command)}, {"Loader", loader}, {"Data", data}, {"Read as", r.Dataset.Understood},
		{"Object storage", objectsLine(r)}, {"Traffic", trafficLine(r.ObjectStorage)}, {"Software", r.Loader.Software}, {"Machine", machine}})
}
