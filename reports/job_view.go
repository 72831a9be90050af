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
	// timelineSteps is how many of a measured job's steps are drawn.
	timelineSteps = 24
)

// jobView is what the reports of a traced job have beyond the overview.
type jobView struct {
	LoaderTitle string
	Steps       []stepView
	// TimelineTitle is empty if there is no timeline.
	TimelineTitle, TimelineNote string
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
	v := jobView{
		LoaderTitle: loaderTitle(r), Steps: stepViews(r.Loader.Steps, shownSteps), TimelineTitle: timelineTitle(r.Trace),
		Epochs: epochRows(r.Trace), Ranks: jobRankRows(r), Facts: jobFacts(r),
	}
	if r.Verdict != nil {
		v.TimelineNote = timelineNote(r)
	}
	return v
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

func drawnSteps(t *result.Trace) []result.JobStep {
	if t.Observed {
		return t.Timeline
	}
	return t.Timeline[:min(len(t.Timeline), timelineSteps)]
}

func totalSeconds(steps []result.JobStep) (seconds float64) {
	for _, s := range steps {
		seconds += s.WorkSeconds + s.WaitSeconds
	}
	return seconds
}

func timelineTitle(t *result.Trace) string {
	steps := drawnSteps(t)
	switch seconds := totalSeconds(steps); {
	case !(seconds > 0):
		return ""
	case t.Observed:
		return "Your job's training, " + human.Seconds(seconds) + " in total"
	default:
		return fmt.Sprintf("%s of your job, %s", human.Count(len(steps), "step"), human.Seconds(seconds))
	}
}

// timelineNote keeps the timeline from seeming to contradict the answer. It may be empty.
func timelineNote(r *result.Result) string {
	const apart = 0.1
	switch seen, lost := *r.Achieved.DataWaitShare, r.Verdict.GPUWaitShare; {
	case r.Verdict.Bound == "unclear":
	case lost > seen+apart:
		return fmt.Sprintf("Waits for a batch take %s of the time. The rest of the loss is in steps that run slower while data is being loaded.", human.Percent(seen))
	case seen > lost+apart:
		return fmt.Sprintf("Waits for a batch take %s of the time, but earlier work goes on during some of them.", human.Percent(seen))
	}
	return ""
}

// waitShares cuts the timeline into cells of equal time, and gives the share of each that the job waited.
func waitShares(t *result.Trace, cells int) []float64 {
	steps := drawnSteps(t)
	shares, width, now := make([]float64, cells), totalSeconds(steps)/float64(cells), 0.0
	for _, s := range steps {
		from := now / width
		now += s.WorkSeconds + s.WaitSeconds
		to, weight := now/width, 1.0
		if t.Observed && to > from {
			weight = s.WaitSeconds / (s.WorkSeconds + s.WaitSeconds) // its waits lie all over a stretch
		} else {
			from += s.WorkSeconds / width
		}
		for i := range shares {
			shares[i] += weight * max(0, min(to, float64(i+1))-max(from, float64(i)))
		}
	}
	return shares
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
