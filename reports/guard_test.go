package reports

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/perf/benchfmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

const (
	baselinePath = "../bench/result/testdata/format1_baseline.json"
	samePath     = "../bench/result/testdata/format1_guard_pass.json"
	slowerPath   = "../bench/result/testdata/format1_guard_fail.json"
)

func inFormat(t *testing.T, format string, r *result.Result) string {
	t.Helper()
	var text strings.Builder
	testkit.Check(t, CI(&text, format, r))
	return text.String()
}

func TestGuardsInWords(t *testing.T) {
	const golden = "testdata/guards.txt"
	baseline, brief, unlike := saved(t, baselinePath), saved(t, samePath), saved(t, samePath)
	brief.Pipeline.Rate = result.Measured(brief.Pipeline.Trials[:2])
	unlike.Pipeline.Workers, unlike.Settings.Cache = 8, "cold"
	var text strings.Builder
	for _, g := range []*result.Guard{
		saved(t, samePath).Guard, saved(t, slowerPath).Guard, result.Check(baseline, brief, result.Limits{}), result.Check(baseline, unlike, result.Limits{}),
		result.Check(nil, baseline, result.Limits{MinRate: 100, MinHeadroom: 1.2}), result.Check(nil, saved(t, diagnosisPath), result.Limits{MinHeadroom: 1.2}),
	} {
		testkit.Check(t, GuardText(&text, g))
		text.WriteString("\n=====\n\n")
	}
	text.WriteString(inFormat(t, "markdown", saved(t, slowerPath)))
	if *update {
		testkit.Check(t, os.WriteFile(golden, []byte(text.String()), 0o644))
	}
	if diff := cmp.Diff(string(testkit.Read(t, golden)), text.String()); diff != "" {
		t.Error(diff)
	}
}

func TestBenchstatsOwnReaderGetsEveryTrial(t *testing.T) {
	r := saved(t, slowerPath)
	r.Host.CPUModel = "x\nBenchmarkPipeline-2 1 1 img/s"
	reader := benchfmt.NewReader(strings.NewReader(inFormat(t, "benchstat", r)), "")
	var rates []float64
	for reader.Scan() {
		switch line := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(line)
		case *benchfmt.Result:
			if rate, _ := line.Value("img/s"); string(line.Name.Base()) == "Pipeline" {
				rates = append(rates, rate)
			}
		}
	}
	if !slices.EqualFunc(rates, r.Pipeline.Trials, func(rate float64, trial result.Trial) bool {
		return math.Abs(rate*trial.Seconds/float64(trial.Images)-1) < 1e-4
	}) {
		t.Errorf("%v from %v", rates, r.Pipeline.Trials)
	}
	if reader.Units().GetBetter("img/s") != 1 {
		t.Error("a higher rate must count as better")
	}
}

func TestTheTrackersGetTheRates(t *testing.T) {
	r := saved(t, slowerPath)
	var action []map[string]any
	var bencher map[string]map[string]map[string]float64
	testkit.Check(t, json.Unmarshal([]byte(inFormat(t, "github-action-benchmark", r)), &action))
	testkit.Check(t, json.Unmarshal([]byte(inFormat(t, "bencher", r)), &bencher))
	if e := action[0]; e["name"] != "Pipeline" || e["value"] != r.Pipeline.ImagesPerSec || slices.ContainsFunc(action, func(e map[string]any) bool { return e["unit"] != "img/s" }) {
		t.Errorf("%v", action)
	}
	want := map[string]float64{"value": r.Pipeline.ImagesPerSec, "lower_value": r.Pipeline.Interval[0], "upper_value": r.Pipeline.Interval[1]}
	if first := bencher["FirstBatch"]["latency"]["value"]; !cmp.Equal(bencher["Pipeline"]["throughput"], want) || first != 1e9*r.Pipeline.FirstBatchSeconds[0] {
		t.Errorf("%v", bencher)
	}
}

func TestJUnitTellsTheOutcomesApartAndUsersTextStaysText(t *testing.T) {
	const hostile = "a|b ]]></failure><img src=x> [c](http://d) @e #1 `f`\n# g\x1b"
	r := saved(t, slowerPath)
	r.Guard = &result.Guard{Outcome: "fail", Obstacle: "unlike", Changes: []result.Change{{What: "CPU", Baseline: hostile}}, Findings: []result.Finding{
		{Name: "pipeline", Outcome: "pass"}, {Name: "loader", Outcome: "fail", Reason: hostile}, {Name: "storage", Outcome: "undecided"}, {Name: hostile, Outcome: "unchecked"},
	}}
	var got struct {
		Suite junitSuite `xml:"testsuite"`
	}
	testkit.Check(t, xml.Unmarshal([]byte(inFormat(t, "junit", r)), &got))
	if s := got.Suite; fmt.Sprint(s.Tests, s.Failures, s.Errors, s.Skipped, len(s.Cases)) != "5 1 2 1 5" || !strings.Contains(s.Cases[2].Failure.Message, "]]></failure><img src=x>") {
		t.Errorf("%+v", s)
	}
	markdown := inFormat(t, "markdown", r)
	testkit.WantText(t, markdown, `a\|b \]\]\>\</failure\>\<img src=x\> \[c\]`)
	var page strings.Builder
	testkit.Check(t, HTML(&page, r))
	for _, live := range []string{"@e", "#1", "://", "\n# g", "\x1b", " `f"} {
		if strings.Contains(markdown, live) {
			t.Errorf("the Markdown has %q", live)
		}
	}
	if strings.Contains(page.String(), "<img src=x>") {
		t.Error("the page has the user's tag")
	}
}

// history is days of runs, newest first. The machine swings, the data gets heavier on day 5, and the recipe changes on day 8.
func history(t *testing.T, days int) (c Comparison) {
	t.Helper()
	for day := days; day > 0; day-- {
		r := saved(t, baselinePath)
		speed, weight := 1-0.15*float64(day%2), map[bool]float64{true: 1.4, false: 1}[day >= 5]
		for i := range r.Pipeline.Trials {
			r.Pipeline.Trials[i].Seconds *= weight / speed
			r.Pipeline.Calibration[i].Speed *= speed
		}
		if r.Pipeline.Rate, r.Started = result.Measured(r.Pipeline.Trials), time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC); day >= 8 {
			r.Settings.Recipe = "val"
		}
		c = append(c, Named{fmt.Sprintf("day%d.json", day), r})
	}
	return c
}

func TestATrendShowsTheStepAndNotTheMachine(t *testing.T) {
	trend := history(t, 9).trend()
	if diff := cmp.Diff([]string{"Run 5 (day5.json): the pipeline slowed by 29%.", "Run 8 (day8.json): the settings changed."}, trend.events()); diff != "" {
		t.Error(diff)
	}
	points := trend.lines[0].points
	if math.Abs(points[1].steady/points[0].steady-1) > 1e-6 || math.Abs(points[0].measured.ImagesPerSec/points[1].measured.ImagesPerSec-0.85) > 1e-6 || points[7].joined || !points[8].joined {
		t.Errorf("%+v", points)
	}
	heights := map[int]int{}
	for _, days := range []int{2, 4, 9, 100} {
		var page, picture, text strings.Builder
		c := history(t, days)
		for _, err := range []error{c.HTML(&page), c.PNG(&picture), c.Text(&text)} {
			testkit.Check(t, err)
		}
		size, err := png.DecodeConfig(strings.NewReader(picture.String()))
		testkit.Check(t, err)
		if heights[days] = size.Height; strings.Contains(page.String(), "Trend of the pipeline") != (days > 2) || strings.Contains(page.String(), "ZgotmplZ") {
			t.Errorf("the page of %d days: %s", days, &page)
		}
		testkit.WantText(t, text.String(), fmt.Sprintf("day%d.json", days))
	}
	if heights[100] != heights[9] {
		t.Errorf("the picture grows with the history: %v", heights)
	}
}

// Every format takes any file that opens, however it was edited.
func FuzzFormats(f *testing.F) {
	f.Add(testkit.Read(f, slowerPath))
	f.Add([]byte(`{"format": 1, "pipeline": {"images_per_sec": 1}, "guard": {"findings": [{"name": "first_batch", "value": 0}, {"name": "min_rate", "value": 1}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := result.Read(strings.NewReader(string(data)))
		if err != nil {
			return
		}
		three := Comparison{{"a", r}, {"b", r}, {"c", r}}
		for _, err := range []error{Text(io.Discard, r), three.Text(io.Discard), three.HTML(io.Discard), CI(io.Discard, "markdown", r), CI(io.Discard, "benchstat", r)} {
			testkit.Check(t, err)
		}
		if err := CI(io.Discard, "junit", r); (err != nil) != (r.Guard == nil) {
			t.Error(err)
		}
	})
}

func TestAnEndlessIntervalIsNotSpeltOut(t *testing.T) {
	row := newFindingView(result.Finding{Name: "pipeline", Value: new(0.77), Interval: [2]float64{0, 7e22}, Limit: 0.9})
	testkit.WantText(t, strings.Join(row.Cells, "|"), "|-23.0%|-100.0% to over +10,000%|")
}
