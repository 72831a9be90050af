package reports

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

const tracePath = "../bench/result/testdata/format1_trace.json"

// jobCases edit a real result of a job that waits 61% of the time.
var jobCases = []struct {
	name   string
	change func(*result.Result)
}{
	{"a traced job", func(*result.Result) {}},
	{"a traced job on two GPUs", func(r *result.Result) { r.Demand.GPUs = 2 }},
	{"a traced job whose own process is the limit", func(r *result.Result) {
		r.Demand.GPUs, r.Demand.Rate, r.Trace.GPUBusyShare, r.Loader.Tried = 1, r.Achieved.Rate, new(0.2), nil
	}},
	{"a traced job that loses a little", func(r *result.Result) {
		r.Achieved.Rate, r.Demand.Rate, r.Loader.Tried, r.Trace.Timeline = steadyRate(430), steadyRate(465), nil, nil
	}},
	{"a traced job that loading only slows down", func(r *result.Result) {
		r.Achieved.Rate, r.Demand.Rate, r.Achieved.DataWaitShare, r.Trace.Timeline = steadyRate(400), steadyRate(465), new(0.005), nil
		r.Loader.Tried = []result.Tried{{Name: "resize", Before: steadyRate(400), After: steadyRate(408)}}
	}},
	{"a traced job whose workers share a lock", func(r *result.Result) {
		r.Loader.Steps = []result.Step{
			{Name: "waiting for a lock", Kind: "other", MillisPerImage: 2.4, WaitMillis: 2.4, Share: 0.6},
			{Name: "decode", Kind: "decode", MillisPerImage: 1.6, Share: 0.4},
		}
		r.Loader.Tried = nil
	}},
	{"a traced job whose workers hide their waits", func(r *result.Result) {
		r.Loader.Workers, r.Trace.DataLoader.Workers = 16, 16
		r.Loader.Steps = []result.Step{
			{Name: "read", Kind: "read", MillisPerImage: 12, WaitMillis: 12, Share: 0.75},
			{Name: "Warp", Kind: "transform", MillisPerImage: 4, Share: 0.25},
		}
		r.Loader.Tried = nil
	}},
	{"a traced job with slow hand-overs", func(r *result.Result) {
		r.Trace.Ranks[0].WaitShare, r.Trace.Ranks[0].HandoverShare, r.Trace.Timeline, r.Loader.Tried = 0.6, 0.55, nil, nil
		r.Loader.Steps = []result.Step{{Name: "decode", Kind: "decode", MillisPerImage: 0.5, Share: 1}}
	}},
	{"a traced loader alone", func(r *result.Result) {
		r.Demand, r.Achieved, r.Storage, r.Pipeline, r.Trace.Timeline = nil, nil, nil, result.Pipeline{}, nil
	}},
	{"an observed job", func(r *result.Result) {
		r.Trace.Observed, r.Trace.Epochs, r.Loader.Tried = true, slices.Repeat([]result.JobEpoch{{Images: 9, Seconds: 1, ImagesPerSec: 9}}, 90), nil
	}},
	{"a traced job with a slow rank", func(r *result.Result) {
		r.Loader.Steps[0].Name, r.Loader.Steps[0].Kind = "RandomlyChosenColourAndShapeChange", "transform"
		r.Trace.Ranks = []result.JobRank{{Node: "a", LoaderImagesPerSec: 300}, {Rank: 1, Node: "b", LoaderImagesPerSec: 150}}
		r.Cluster = &result.Cluster{Nodes: 2, SlowestRank: 1, Stragglers: []result.Straggler{{Rank: 1, Part: "loader", Share: 0.5}}}
	}},
	{"an interrupted job", func(r *result.Result) { r.Interrupted, r.Loader.Steps = true, nil }},
}

func steadyRate(images int) result.Rate {
	return result.Measured([]result.Trial{{Images: images, Seconds: 1}, {Images: images, Seconds: 1.001}})
}

func changedJob(t *testing.T, change func(*result.Result)) *result.Result {
	t.Helper()
	r := saved(t, tracePath)
	change(r)
	r.Verdict = result.Judge(r)
	return r
}

func TestEveryReportOfATracedJob(t *testing.T) {
	all := Comparison{{"machine", saved(t, diagnosisPath)}}
	for _, c := range jobCases {
		r := changedJob(t, c.change)
		testkit.Check(t, CI(io.Discard, "markdown", r))
		if r.Verdict == nil {
			testkit.Check(t, PNG(io.Discard, r))
		}
		all = append(all, Named{c.name, r})
	}
	for _, some := range []Comparison{all, all[:3]} {
		testkit.Check(t, some.Text(io.Discard))
		testkit.Check(t, some.HTML(io.Discard))
	}
	img := picture(t, saved(t, tracePath))
	if ratio := float64(barLength(img, achievedColour)) / float64(barLength(img, demandColour)); math.Abs(ratio-0.39) > 0.02 {
		t.Errorf("the job's bar has %.2f of the length of that with free data", ratio)
	}
}

func TestAJobsWordsStayText(t *testing.T) {
	const hostile = "<script>\x1b[2J|"
	r := saved(t, tracePath)
	r.Loader.Steps[0].Name, r.Loader.Steps[0].File, r.Trace.Command, r.Verdict.Fixes[0].Code = hostile, hostile, []string{hostile}, "a\n"+hostile
	var text, page, markdown strings.Builder
	testkit.Check(t, Text(&text, r))
	testkit.Check(t, HTML(&page, r))
	testkit.Check(t, CI(&markdown, "markdown", r))
	if strings.Contains(text.String()+page.String(), "\x1b") || strings.Contains(page.String()+markdown.String(), "<script>") {
		t.Errorf("%s\n%s", &text, &markdown)
	}
	testkit.WantText(t, page.String(), "<pre>a\n&lt;script&gt;")
}

func TestTheTimelineShowsEachWaitInItsPlace(t *testing.T) {
	line := &timeline{steps: []result.JobStep{{WorkSeconds: 1, WaitSeconds: 3}, {WorkSeconds: 3, WaitSeconds: 1}}}
	for _, want := range []string{"█░░░███░", "▒▒▒▒▓▓▓▓"} {
		if got := timelineGlyphs(line.lostShares(8)); got != want {
			t.Errorf("%s, want %s", got, want)
		}
		line.merged = true
	}
}

func TestTheTimelineOfAJobThatNeverWaitsStillShowsWhatLoadingCosts(t *testing.T) {
	line := &timeline{steps: []result.JobStep{{WorkSeconds: 4}, {WorkSeconds: 4}}}
	line.reconcile(0, 0.75)
	if got := timelineGlyphs(line.lostShares(8)); got != "█░░░█░░░" || !strings.Contains(line.Lost, "slowed") {
		t.Errorf("%s is %s", got, line.Lost)
	}
}
