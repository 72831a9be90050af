package reports

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the expected texts in testdata")

// changed is a real result of 16 CPUs that deliver 8,361 img/s, edited and judged again.
func changed(t *testing.T, change func(*result.Result)) *result.Result {
	t.Helper()
	r, err := result.Read(bytes.NewReader(testkit.Read(t, "../bench/result/testdata/format1.json")))
	testkit.Check(t, err)
	r.Warnings = nil
	change(r)
	r.Verdict = result.Judge(r)
	return r
}

func state(r *result.Result, rate float64) {
	r.Demand = &result.Demand{Rate: result.Rate{ImagesPerSec: rate, Basis: "stated"}, Source: "stated"}
}

func steady(rate float64) result.Rate {
	return result.Measured([]result.Trial{{Images: int(rate), Seconds: 0.999}, {Images: int(rate), Seconds: 1.001}})
}

func stock(r *result.Result, rate float64, workers int) {
	r.Loader = &result.Loader{Rate: steady(rate), Source: "torch", Workers: workers, BatchSize: 256, Software: "PyTorch", CPUsUsed: float64(workers)}
	r.Transfer = &result.Transfer{Rate: steady(90000), PinnedBytesPerSec: 54e9, PageableBytesPerSec: 18e9, GPUs: 1}
	r.Demand.CPUsUsed = 1
}

func own(r *result.Result, rate float64) {
	r.Loader = &result.Loader{Rate: steady(rate), Source: "command", Log: result.Log{Origin: "python time.py", Shape: "plain rates"}}
}

func job(r *result.Result, rate float64, waiting *float64) {
	r.Achieved = &result.Achieved{Rate: steady(rate), Log: result.Log{Origin: "train.log", Shape: "timm"}, DataWaitShare: waiting}
	r.Demand.NetworkDefaulted = false
}

func jobAlone(r *result.Result, rate float64) {
	job(r, rate, nil)
	r.Demand = &result.Demand{Rate: r.Achieved.Rate, Source: "log", Log: r.Achieved.Log, LowerBound: true}
}

func engine(r *result.Result, name string, rate float64, onCPU int) {
	p := &r.Pipeline
	p.Engine, p.Rate, p.Decoded = name, steady(rate), &result.Decoded{GPU: int(rate) - onCPU - 9, CPU: onCPU, Fallback: 9}
	p.Sweep = []result.Point{p.Point}
}

func share(r *result.Result, decoding, training float64) {
	r.Sharing = &result.Sharing{Decoding: steady(decoding), Training: steady(training), CostShare: 1 - training/r.Demand.ImagesPerSec}
}

var cases = []struct {
	name   string
	change func(*result.Result)
}{
	{"gpu", func(*result.Result) {}},
	{"too few workers", func(r *result.Result) { r.Pipeline.Point = r.Pipeline.Sweep[2] }},
	{"decode", func(r *result.Result) { state(r, 12000) }},
	{"storage", func(r *result.Result) {
		state(r, 12000)
		slow := result.Measured([]result.Trial{{Images: 900, Seconds: 1}, {Images: 910, Seconds: 1}})
		r.Storage, r.Pipeline.Rate = &result.Storage{AsFound: &slow}, slow
		r.Pipeline.Sweep = []result.Point{r.Pipeline.Point}
	}},
	{"overlap", func(r *result.Result) { state(r, 8360) }},
	{"a noisy pipeline", func(r *result.Result) {
		state(r, 12000)
		r.Pipeline.Rate, r.Pipeline.OtherCPUs = result.Measured([]result.Trial{{Images: 3000, Seconds: 1}, {Images: 9000, Seconds: 1}}), 9
		r.Pipeline.Sweep = []result.Point{r.Pipeline.Point}
	}},
	{"CPUs that other processes took", func(r *result.Result) {
		state(r, 6000)
		r.Pipeline.Rate, r.Pipeline.OtherCPUs = steady(4000), 8
		r.Pipeline.Sweep = []result.Point{r.Pipeline.Point}
	}},
	{"workers that wait for fast storage", func(r *result.Result) {
		state(r, 6000)
		r.Pipeline.Rate, r.Pipeline.StarvedShare = steady(2000), 0.7
		r.Pipeline.Sweep = []result.Point{r.Pipeline.Point}
	}},
	{"a loader that keeps up with the copy", func(r *result.Result) { stock(r, 3600, 8); r.Transfer.Rate = steady(12000) }},
	{"a job that stalls in bursts", func(r *result.Result) {
		job(r, 1200, new(0.7))
		r.Achieved.Rate = result.Measured([]result.Trial{{Images: 900, Seconds: 0.1}, {Images: 900, Seconds: 2}, {Images: 900, Seconds: 0.15}})
		r.Demand = &result.Demand{Rate: steady(12000), Source: "log", Log: r.Achieved.Log}
	}},
	{"lower bound", func(r *result.Result) { r.Demand.LowerBound, r.Demand.NetworkDefaulted = true, false }},
	{"engine go", func(r *result.Result) { state(r, 12000); r.Pipeline.Engine = "go" }},
	{"PNG", func(r *result.Result) { state(r, 12000); r.Pipeline.GoDecoderShare = 0.9 }},
	{"all guessed", func(r *result.Result) {
		r.Demand.Source, r.Demand.Basis, r.Dataset.Generated, r.Dataset.Paths = "reference", "reference", true, nil
	}},
	{"two reference cards at another size", func(r *result.Result) {
		r.Demand.Source, r.Demand.Basis, r.Demand.GPUs, r.Demand.ImageSize = "reference", "reference", 2, [2]int{112, 112}
	}},
	{"a stock loader on all CPUs", func(r *result.Result) { stock(r, 2500, 16) }},
	{"a stock loader with too few workers", func(r *result.Result) { stock(r, 1400, 4) }},
	{"a stock loader that keeps up", func(r *result.Result) { stock(r, 6000, 8) }},
	{"a slow loader, and then the CPUs", func(r *result.Result) { state(r, 12000); own(r, 2000) }},
	{"a loader as fast as the CPUs", func(r *result.Result) { state(r, 12000); own(r, 8000) }},
	{"engine nvjpeg keeps up", func(r *result.Result) {
		stock(r, 1, 1)
		r.Loader = nil
		engine(r, "nvjpeg", 19000, 0)
		share(r, 3900, 3700)
	}},
	{"engine nvjpeg was not measured beside a stated demand", func(r *result.Result) { state(r, 12000); engine(r, "nvjpeg", 19000, 0) }},
	{"engine nvjpeg was not measured beside the probe", func(r *result.Result) { engine(r, "nvjpeg", 9000, 0) }},
	{"engine nvjpeg is held back by training", func(r *result.Result) { engine(r, "nvjpeg", 19000, 0); share(r, 2000, 3700) }},
	{"engine hybrid is too slow", func(r *result.Result) { state(r, 40000); engine(r, "hybrid", 25000, 7000) }},
	{"a stock loader beside engine nvjpeg", func(r *result.Result) { stock(r, 2500, 16); engine(r, "nvjpeg", 19000, 0); share(r, 3900, 3700) }},
	{"decoding on the GPU as a fix", func(r *result.Result) {
		r.Demand.Rate = steady(13000)
		r.Experiments = []result.Experiment{{Name: "gpu_decode", Engine: "nvjpeg", Before: new(steady(8300)), After: new(steady(19000))}}
		share(r, 12900, 12000)
	}},
	{"a slow copy to two GPUs", func(r *result.Result) {
		r.Transfer = &result.Transfer{Rate: steady(3000), PinnedBytesPerSec: 1.8e9, PageableBytesPerSec: 1e9, GPUs: 2}
		r.Demand.GPUs, r.Demand.Devices = 2, []result.DeviceDemand{{CUDAID: 0, Rate: steady(2000)}, {CUDAID: 1, Rate: steady(2021)}}
	}},
	{"a job's rate alone", func(r *result.Result) { jobAlone(r, 2000) }},
	{"a job at its loader's speed", func(r *result.Result) { jobAlone(r, 2000); own(r, 2100) }},
	{"a job that waits", func(r *result.Result) { job(r, 2000, new(0.5)) }},
	{"a job that does not", func(r *result.Result) { job(r, 3950, new(0.01)) }},
	{"a timer that is contradicted", func(r *result.Result) { job(r, 2000, new(0.5)); own(r, 6000) }},
	{"a slow job", func(r *result.Result) { job(r, 2000, nil) }},
	{"a fast job", func(r *result.Result) { job(r, 6000, nil) }},
	{"a job on the CPU", func(r *result.Result) { jobAlone(r, 20); r.Watch = &result.Watch{CPUOnly: true} }},
	{"pipeline and loader alone", func(r *result.Result) { r.Demand, r.Storage = nil, nil; own(r, 2000) }},
	{"pipeline alone, with much wrong", func(r *result.Result) {
		r.Demand, r.Storage, r.Dataset.Paths = nil, nil, []string{"evil\x1b[2J\nTraining is fine", "b"}
		r.Pipeline.Failures = slices.Repeat([]result.Failure{{Name: "100%d\r.jpg", Reason: "empty"}}, 50)
		r.Warnings = slices.Repeat([]string{"Something."}, 50)
	}},
}

// namedResults has a result for each kind of verdict, of the machine, of ranks and of a traced job.
func namedResults(t *testing.T) (all Comparison) {
	t.Helper()
	for _, c := range cases {
		all = append(all, Named{c.name, changed(t, c.change)})
	}
	all = append(all, Named{"a whole diagnosis", saved(t, diagnosisPath)})
	for _, c := range clusterCases {
		all = append(all, Named{c.name, changedCluster(t, c.change)})
	}
	for _, c := range jobCases {
		all = append(all, Named{c.name, changedJob(t, c.change)})
	}
	return all
}

func printed(t *testing.T, terminal Terminal, r *result.Result) string {
	t.Helper()
	var text strings.Builder
	testkit.Check(t, terminal.Result(&text, r))
	return text.String()
}

func wantGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	if diff := cmp.Diff(string(testkit.Read(t, path)), got); diff != "" {
		t.Errorf("check the difference, then run go test ./reports -update:\n%s", diff)
	}
}

func TestSummaries(t *testing.T) {
	var brief, verbose strings.Builder
	for _, r := range namedResults(t) {
		brief.WriteString("-- " + r.Name + "\n" + printed(t, Terminal{}, r.Result))
		if slices.Contains([]string{"a stock loader on all CPUs", "a whole diagnosis", "four ranks", "a traced job"}, r.Name) {
			verbose.WriteString("-- " + r.Name + "\n" + printed(t, Terminal{Verbose: true}, r.Result))
		}
	}
	wantGolden(t, "testdata/summaries.txt", brief.String())
	wantGolden(t, "testdata/verbose.txt", verbose.String())
}

func TestEngineFastStandsBesideTurboWithTheGainOfTheirAlternatingTrials(t *testing.T) {
	r := changed(t, func(r *result.Result) {
		r.Pipeline.Fast = &result.FastEngine{Point: result.Point{Workers: 2, Rate: steady(3300), FallbackShare: 0.25}, Before: steady(2200)}
	})
	testkit.WantText(t, printed(t, Terminal{}, r), "this machine's limit  8,361 img/s", "with --engine fast    3,300 img/s")
	testkit.WantText(t, printed(t, Terminal{Verbose: true, Columns: 200}, r), "engine fast, 1.5x engine turbo", "left 25% of the images")
}

func picture(t *testing.T, r *result.Result) image.Image {
	t.Helper()
	var data bytes.Buffer
	testkit.Check(t, PNG(&data, r))
	img, err := png.Decode(&data)
	testkit.Check(t, err)
	return img
}

// barLength is the longest horizontal run of a colour.
func barLength(img image.Image, colour color.RGBA) (longest int) {
	pixels := img.(*image.RGBA) // an opaque PNG decodes to this too
	for y := 0; y < img.Bounds().Dy(); y += 3 {
		for x, run := 0, 0; x < img.Bounds().Dx(); x++ {
			if run++; pixels.RGBAAt(x, y) != colour {
				run = 0
			}
			longest = max(longest, run)
		}
	}
	return longest
}

func TestBarsAreToScale(t *testing.T) {
	t.Parallel()
	colours := map[string]color.RGBA{"pipeline": supplyColour, "loader": loaderColour, "demand": demandColour, "achieved": achievedColour}
	for _, c := range cases {
		r := changed(t, c.change)
		rates := keyRates(r)
		limit, _ := scaleOf(rates)
		rates = slices.DeleteFunc(rates, func(one stageRate) bool { return one.name == "variant" || one.rate.ImagesPerSec > limit })
		longest := slices.MaxFunc(rates, func(a, b stageRate) int { return int(a.rate.ImagesPerSec - b.rate.ImagesPerSec) })
		// Compressing a picture takes longer than drawing it, and other tests cover that.
		img := resultPicture(r)
		area := img.Bounds()
		if secondChart(r) != nil {
			area.Max.X /= 2
		}
		img = img.(*image.RGBA).SubImage(area)
		unit := float64(barLength(img, colours[longest.name])) / longest.rate.ImagesPerSec
		for _, one := range rates {
			if got := float64(barLength(img, colours[one.name])); math.Abs(got-unit*one.rate.ImagesPerSec) > 4 || unit*longest.rate.ImagesPerSec < 100 {
				t.Errorf("%s: %s has %v pixels, want %.0f", c.name, one.caption, got, unit*one.rate.ImagesPerSec)
			}
		}
	}
}

func TestExtremesStayOnThePage(t *testing.T) {
	for _, rate := range []float64{1e-6, 1e15} {
		img := picture(t, changed(t, func(r *result.Result) {
			state(r, rate)
			r.Dataset.Paths, r.Warnings = []string{strings.Repeat("W猫$", 2000)}, []string{strings.Repeat("long ", 2000)}
		}))
		if size := img.Bounds().Size(); size.X != 1600 || size.Y > 1100 {
			t.Errorf("the picture is %v", size)
		}
		for y := range img.Bounds().Dy() {
			if r, _, _, _ := img.At(1595, y).RGBA(); r != 0xffff {
				t.Fatalf("at a demand of %v, row %d runs off the page", rate, y)
			}
		}
	}
}
