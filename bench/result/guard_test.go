package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// trialsAround are a rate's trials, in turn a share above and below it.
func trialsAround(rate, noise float64, count int) Rate {
	var trials []Trial
	for i := range count {
		trials = append(trials, Trial{Images: 1000, Seconds: 1000 / rate * (1 + noise*float64(1-i%2*2))})
	}
	return Measured(trials)
}

func calibrated(count int, speed, used, free float64) (all []Calibration) {
	for range count {
		all = append(all, Calibration{Speed: speed, CPUsUsed: used, CPUsFree: free})
	}
	return all
}

// guarded is a quiet run at 1,000 img/s on 4 busy CPUs, with some changes.
func guarded(changes ...func(*Result)) *Result {
	point := Point{Workers: 4, Rate: trialsAround(1000, 0.01, 6), Calibration: calibrated(6, 5000, 3.9, 4), CPUMillisPerImage: 3.9, CPUMillis: CPUSplit{Decode: 3.4, Resize: 0.5}}
	r := &Result{
		Format: Format, Host: Host{CPUs: 4, CPUModel: "A"}, Settings: Settings{Recipe: "train", Shape: [3]int{3, 224, 224}, Pixels: "float32", BatchSize: 128, Order: "shuffle", Cache: "warm"},
		Dataset:  Dataset{Kind: "folder", Images: 1000, Bytes: 1e8, Profile: &Profile{Sampled: 256, Codecs: map[string]int{"jpeg": 256}, Width: [3]int{1, 500, 900}, Height: [3]int{1, 375, 900}}},
		Pipeline: Pipeline{Point: point, Engine: "turbo", Library: "libjpeg-turbo 2.1", Tried: 12000, FirstBatchSeconds: []float64{0.2}},
	}
	for _, change := range changes {
		change(r)
	}
	return r
}

func at(rate, noise float64, count int) func(*Result) {
	return func(r *Result) {
		r.Pipeline.Rate, r.Pipeline.Calibration = trialsAround(rate, noise, count), calibrated(count, 5000, 3.9, 4)
	}
}

func on(speed, used, free float64) func(*Result) {
	return func(r *Result) { r.Pipeline.Calibration = calibrated(len(r.Pipeline.Trials), speed, used, free) }
}

func launched(rate, speed, used, free float64) func(*Result) {
	return func(r *Result) {
		r.Loader = &Loader{Rate: trialsAround(rate, 0.01, 6), Source: "command", Calibration: calibrated(6, speed, used, free), StartSeconds: []float64{3, 3.1, 3, 3.1, 3, 3.1}}
	}
}

func stored(state string, rate, noise float64) func(*Result) {
	return func(r *Result) {
		measured := trialsAround(rate, noise, 6)
		r.Settings.Cache, r.Storage = state, &Storage{State: state, Cold: &measured, Warm: &measured, Calibration: calibrated(6, 5000, 0.1, 4)}
	}
}

func onAGPU(r *Result) { r.Pipeline.Decoded = &Decoded{GPU: 1} }

func starts(seconds ...float64) func(*Result) {
	return func(r *Result) { r.Pipeline.FirstBatchSeconds = seconds }
}

func failing(share float64, tried int) func(*Result) {
	return func(r *Result) { r.Pipeline.FailedShare, r.Pipeline.Tried = share, tried }
}

func findingOf(t *testing.T, g *Guard, name string) Finding {
	t.Helper()
	for _, f := range g.Findings {
		if f.Name == name {
			return f
		}
	}
	t.Fatalf("no %s in %+v", name, g)
	return Finding{}
}

func TestAPipelineThatWaitsForStorageIsNotCorrectedForItsDecoding(t *testing.T) {
	readBound := func(rate, speed float64) *Result {
		return guarded(at(rate, 0.01, 6), on(speed, 0.9, 4), stored("cold", rate, 0.01))
	}
	for _, c := range []struct {
		rate, speed float64
		want        string
	}{{200, 3500, passed}, {200, 7000, passed}, {160, 3500, failed}, {160, 7000, failed}} {
		if f := findingOf(t, Check(readBound(200, 5000), readBound(c.rate, c.speed), Limits{}), "pipeline"); f.Outcome != c.want {
			t.Errorf("%+v: %+v", c, f)
		}
	}
}

func TestStorageIsCorrectedForBusyCPUsOnlyAsFarAsItsTrialsFollowThem(t *testing.T) {
	// The rate is as given on 4 free CPUs, and follows their number by a power.
	run := func(rate, power float64, free ...float64) *Result {
		var trials []Trial
		var calibration []Calibration
		for i := range 6 {
			now := free[i%len(free)]
			trials = append(trials, Trial{Images: 1000, Seconds: 1000 / rate / math.Pow(now/4, power) * (1 + 0.002*float64(i%2))})
			calibration = append(calibration, Calibration{Speed: 5000, CPUsUsed: 0.4, CPUsFree: now})
		}
		return guarded(stored("cold", rate, 0), func(r *Result) { r.Storage.Cold, r.Storage.Calibration = new(Measured(trials)), calibration })
	}
	quiet := func() *Result { return run(200, 0, 4) }
	for name, c := range map[string]struct {
		baseline, candidate *Result
		want                string
	}{
		"a busy baseline":               {run(200, 0, 1.5, 2.5, 3), quiet(), passed},
		"a loss that load would excuse": {quiet(), run(165, 0, 1.5, 2.5, 3), failed},
		"a rate that follows the load":  {quiet(), run(200, 0.4, 1.5, 2.5, 3), undecided},
		"a load that never changes":     {quiet(), run(165, 0, 2.3), undecided},
	} {
		if f := findingOf(t, Check(c.baseline, c.candidate, Limits{}), "storage"); f.Outcome != c.want {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestEachPartIsJudged(t *testing.T) {
	for name, c := range map[string]struct {
		baseline, candidate *Result
		// want is the part, its outcome and the guard's.
		want, reason string
	}{
		"the same":                {guarded(), guarded(), "pipeline pass pass", ""},
		"faster":                  {guarded(), guarded(at(1500, 0.1, 6)), "pipeline pass pass", ""},
		"significant, and small":  {guarded(), guarded(at(950, 0.001, 6)), "pipeline pass pass", ""},
		"significant, and large":  {guarded(), guarded(at(800, 0.01, 6)), "pipeline fail fail", "ms of CPU"},
		"large, and noise":        {guarded(), guarded(at(800, 0.4, 6)), "pipeline undecided undecided", "noisy"},
		"none, and noise":         {guarded(), guarded(at(1000, 0.3, 6)), "pipeline undecided undecided", "noisy"},
		"at the limit":            {guarded(), guarded(at(905, 0.01, 6)), "pipeline undecided undecided", "close to the limit"},
		"without any noise":       {guarded(at(1000, 0, 6)), guarded(at(800, 0, 6)), "pipeline fail fail", ""},
		"one slow trial":          {guarded(), guarded(at(100, 0, 1)), "pipeline undecided undecided", "one trial"},
		"one baseline trial":      {guarded(at(100, 0, 1)), guarded(), "pipeline undecided undecided", "one trial"},
		"an edited rate":          {guarded(), guarded(func(r *Result) { r.Pipeline.ImagesPerSec = 500 }), "pipeline undecided undecided", "edited"},
		"a trial of no time":      {guarded(), guarded(func(r *Result) { r.Pipeline.Trials[0].Seconds = 0 }), "pipeline undecided undecided", "edited"},
		"a slower machine":        {guarded(), guarded(at(750, 0.01, 6), on(3750, 3.9, 4)), "pipeline pass pass", ""},
		"a busy machine":          {guarded(), guarded(at(700, 0.01, 6), on(5000, 2.75, 2.8)), "pipeline pass pass", ""},
		"hidden by a faster one":  {guarded(), guarded(on(6500, 3.9, 4)), "pipeline fail fail", ""},
		"a machine half as fast":  {guarded(), guarded(at(500, 0.01, 6), on(2500, 3.9, 4)), "pipeline undecided undecided", "too different to correct"},
		"CPUs left idle":          {guarded(), guarded(at(500, 0.01, 6), on(5000, 1.9, 4)), "pipeline fail fail", "waits more"},
		"waiting, on a fast CPU":  {guarded(on(5000, 0.1, 4)), guarded(on(7000, 0.07, 4)), "pipeline pass pass", ""},
		"waiting, on a slow CPU":  {guarded(on(5000, 0.1, 4)), guarded(at(750, 0.01, 6), on(3750, 0.1, 4)), "pipeline fail fail", ""},
		"a GPU, on a faster CPU":  {guarded(onAGPU), guarded(onAGPU, on(6500, 3.9, 4)), "pipeline undecided undecided", ""},
		"an uncalibrated one":     {guarded(func(r *Result) { r.Pipeline.Calibration = nil }), guarded(at(750, 0.01, 6), on(3750, 3.9, 4)), "pipeline fail fail", ""},
		"slower decoding":         {guarded(), guarded(at(700, 0.01, 6), func(r *Result) { r.Pipeline.CPUMillis.Decode = 5 }), "pipeline fail fail", "decoding takes 5 ms of CPU per image, against 3.4"},
		"slower reading":          {guarded(), guarded(at(500, 0.01, 6), func(r *Result) { r.Pipeline.StarvedShare = 0.5 }), "pipeline fail fail", "reading slowed"},
		"slower storage":          {guarded(stored("cold", 2000, 0.01)), guarded(stored("cold", 1500, 0.01)), "storage fail fail", ""},
		"noisy storage":           {guarded(stored("cold", 9000, 0.01)), guarded(stored("cold", 9000, 0.3)), "storage undecided undecided", ""},
		"a noisy, ample cache":    {guarded(stored("warm", 9000, 0.01)), guarded(stored("warm", 9000, 0.3)), "storage unchecked pass", "are not the limit"},
		"a slower, ample cache":   {guarded(stored("warm", 9000, 0.01)), guarded(stored("warm", 6000, 0.01)), "storage fail fail", ""},
		"a slower loader":         {guarded(launched(400, 5000, 3.9, 4)), guarded(launched(320, 5000, 3.9, 4)), "loader fail fail", ""},
		"one thread, slower CPU":  {guarded(launched(400, 5000, 1, 4)), guarded(launched(320, 4000, 1, 4)), "loader pass pass", ""},
		"one thread, busy others": {guarded(launched(400, 5000, 1, 2)), guarded(launched(400, 5000, 1, 4)), "loader undecided undecided", ""},
		"twice a brief start":     {guarded(), guarded(starts(0.4)), "first_batch pass pass", ""},
		"a long start":            {guarded(), guarded(starts(3, 3.1, 2.9)), "first_batch fail fail", ""},
		"one long start":          {guarded(), guarded(starts(30)), "first_batch undecided undecided", "one trial"},
		"two lone, like starts":   {guarded(starts(30)), guarded(starts(31)), "first_batch unchecked pass", "only once"},
		"a few more failures":     {guarded(), guarded(failing(0.001, 12000)), "failed_share pass pass", ""},
		"many more failures":      {guarded(), guarded(failing(0.02, 12000)), "failed_share fail fail", ""},
		"as many failures":        {guarded(failing(0.05, 12000)), guarded(failing(0.05, 12000)), "failed_share pass pass", ""},
		"a failure among few":     {guarded(failing(0, 20)), guarded(failing(0.05, 20)), "failed_share undecided undecided", "too few records"},
	} {
		g := Check(c.baseline, c.candidate, Limits{})
		f := findingOf(t, g, strings.Fields(c.want)[0])
		if got := fmt.Sprint(f.Name, " ", f.Outcome, " ", g.Outcome); got != c.want || !strings.Contains(f.Reason, c.reason) {
			t.Errorf("%s: %s (%s) %v, want %s (%s)", name, got, f.Reason, f.Interval, c.want, c.reason)
		}
	}
}

func TestTheIntervalAndTheTestAreThoseOfTheTextbook(t *testing.T) {
	plain := func(r *Result) { r.Pipeline.Calibration = nil }
	// Trials 5% either way have a deviation of 0.0548 in their logarithms. With t = 2.571, each mean is within 0.0575.
	f := findingOf(t, Check(guarded(at(1000, 0.05, 6)), guarded(at(850, 0.05, 6), plain), Limits{}), "pipeline")
	// Welch's t is 5.135 on 10 degrees of freedom.
	if math.Abs(f.Interval[0]-0.7836) > 1e-3 || math.Abs(f.Interval[1]-0.9220) > 1e-3 || math.Abs(*f.P-0.00044) > 1e-5 {
		t.Errorf("%v, p = %v", f.Interval, *f.P)
	}
	looked := findingOf(t, Check(guarded(at(1000, 0.05, 6)), guarded(at(850, 0.05, 6), plain, func(r *Result) { r.Looks = 4 }), Limits{}), "pipeline")
	if math.Abs(looked.Interval[1]-0.959) > 1e-3 {
		t.Errorf("after four looks t is 3.81, and the interval is not %v", looked.Interval)
	}
}

func TestTheTrialsThatAreAskedForSettleIt(t *testing.T) {
	for _, c := range []struct{ baselineNoise, noise float64 }{{0.01, 0.15}, {0.15, 0.15}} {
		baseline := guarded(at(1000, c.baselineNoise, 6))
		f := findingOf(t, Check(baseline, guarded(at(1000, c.noise, 6)), Limits{}), "pipeline")
		if f.Outcome != undecided || f.BaselineTooNoisy != (c.baselineNoise > 0.1) || f.TrialsNeeded > 30 {
			t.Fatalf("%+v", f)
		}
		even := f.TrialsNeeded + f.TrialsNeeded%2
		if f.BaselineTooNoisy {
			baseline = guarded(at(1000, c.baselineNoise, even))
		}
		if g := Check(baseline, guarded(at(1000, c.noise, even)), Limits{}); g.Outcome != passed {
			t.Errorf("%d trials gave %+v", even, g)
		}
	}
}

func TestTurnsCancelWhatBothCommandsShare(t *testing.T) {
	turns := func(rate float64) *Result {
		return guarded(func(r *Result) {
			launches := []float64{1, 1, 1, 1, 1, 1}
			r.Loader = &Loader{Rate: trialsAround(rate, 0.31, 6), Source: "command", StartSeconds: launches, Baseline: &Loader{Rate: trialsAround(400, 0.3, 6), StartSeconds: launches}}
		})
	}
	if same, slower := Check(nil, turns(400), Limits{}), Check(nil, turns(320), Limits{}); same.Outcome != passed || slower.Outcome != failed {
		t.Errorf("%+v, %+v", same, slower)
	}
}

func TestUnlikeRunsAreNotCompared(t *testing.T) {
	for want, change := range map[string]func(*Result){
		"recipe train val":        func(r *Result) { r.Settings.Recipe, r.Settings.Flip = "val", true },
		"shape 3x224x224 3x64x64": func(r *Result) { r.Settings.Shape = [3]int{3, 64, 64} },
		"engine turbo go":         func(r *Result) { r.Pipeline.Engine = "go" },
		"workers 4 2":             func(r *Result) { r.Pipeline.Workers = 2 },
		"cache warm as found":     func(r *Result) { r.Settings.Cache = "" },
		"pixels float32 uint8":    func(r *Result) { r.Settings.Pixels = "uint8" },
		"order shuffle chunk":     func(r *Result) { r.Settings.Order = "chunk" },
		"images per sample 1 2":   func(r *Result) { r.Dataset.ImagesPerSample = 2 },
		"batch size 128 8":        func(r *Result) { r.Settings.BatchSize = 8 },
		"crop area [0 0] [0.5 1]": func(r *Result) { r.Settings.Area = [2]float64{0.5, 1} },
	} {
		g := Check(guarded(), guarded(at(100, 0.01, 6), change), Limits{})
		if g.Outcome != undecided || len(g.Findings) > 0 || fmt.Sprint(g.Unlike) != "[{"+want+"}]" {
			t.Errorf("%s: %+v", want, g)
		}
	}
	stopped := guarded(func(r *Result) { r.Interrupted, r.Pipeline = true, Pipeline{} })
	for _, g := range []*Guard{Check(stopped, guarded(), Limits{MinRate: 1}), Check(guarded(), stopped, Limits{MinRate: 1})} {
		if g.Outcome != undecided || !strings.Contains(g.Obstacle, "interrupted") {
			t.Errorf("%+v", g)
		}
	}
}

func TestChangedDataIsComparedAndDescribed(t *testing.T) {
	g := Check(guarded(), guarded(at(500, 0.01, 6), func(r *Result) {
		r.Dataset.Kind, r.Settings.Order, r.Dataset.Bytes, r.Host.CPUModel, r.Pipeline.Library = "tar", "chunk", 3e8, "B", "libjpeg-turbo 3.0"
		r.Dataset.Profile.Codecs, r.Dataset.Profile.Width[1] = map[string]int{"jpeg": 192, "png": 64}, 800
	}), Limits{})
	testkit.WantText(t, fmt.Sprint(g.Outcome, g.Changes, g.Notes), "fail", "{kind of data folder tar}", "{mean file size 100.0 kB 300.0 kB}", "{median image size 500x375 800x375}",
		"{codec mix jpeg 100% jpeg 75%, png 25%}", "{decoding library libjpeg-turbo 2.1 libjpeg-turbo 3.0}", "{CPU A B}", "loader's code was not checked")
	resampled := guarded(func(r *Result) {
		r.Dataset.Profile.Codecs, r.Dataset.Profile.Width[1] = map[string]int{"jpeg": 255, "png": 1}, 490
	})
	if g := Check(guarded(), resampled, Limits{}); g.Changes != nil {
		t.Errorf("another sample of the same data has changed: %v", g.Changes)
	}
}

func TestALoaderThatOnlyOneHoldsOrAStandInIsNotChecked(t *testing.T) {
	own, stock := launched(400, 5000, 3.9, 4), func(r *Result) { r.Loader.Source = "torch" }
	for _, g := range []*Guard{Check(guarded(own), guarded(), Limits{}), Check(guarded(), guarded(own), Limits{}), Check(guarded(own, stock), guarded(own, stock), Limits{})} {
		if text := fmt.Sprint(g.Notes); g.Outcome != passed || !strings.Contains(text, "loader's code was not checked") || len(g.Findings) != 3 {
			t.Errorf("%+v", g)
		}
	}
}

func TestGatesAndLimits(t *testing.T) {
	demand := func(d Demand) func(*Result) {
		return func(r *Result) { d.ImagesPerSec, r.Demand = 500, &d }
	}
	stated, all := demand(Demand{Source: "stated"}), []string{"pipeline", "first_batch", "failed_share"}
	for i, c := range []struct {
		baseline, candidate *Result
		limits              Limits
		want                string
	}{
		{nil, guarded(), Limits{MinRate: 900}, passed},
		{nil, guarded(), Limits{MinRate: 1100}, failed},
		{nil, guarded(), Limits{MinRate: 1000}, undecided},
		{nil, guarded(launched(400, 5000, 3.9, 4)), Limits{MinRate: 900}, failed},
		{nil, guarded(stated), Limits{MinHeadroom: 1.8}, passed},
		{nil, guarded(stated), Limits{MinHeadroom: 2.2}, failed},
		{nil, guarded(stated, launched(550, 5000, 3.9, 4)), Limits{MinHeadroom: 1.2}, failed},
		{nil, guarded(), Limits{MinHeadroom: 1.2}, undecided},
		{nil, guarded(demand(Demand{Source: "reference"})), Limits{MinHeadroom: 1.2}, undecided},
		{nil, guarded(demand(Demand{Source: "reference"})), Limits{MinHeadroom: 9}, undecided},
		{nil, guarded(demand(Demand{Source: "probe", NetworkDefaulted: true})), Limits{MinHeadroom: 1.2}, undecided},
		{nil, guarded(demand(Demand{Source: "log", LowerBound: true})), Limits{MinHeadroom: 1.2}, undecided},
		{nil, guarded(demand(Demand{Source: "log", LowerBound: true})), Limits{MinHeadroom: 9}, failed},
		{guarded(func(r *Result) { r.Pipeline.Workers = 1 }), guarded(), Limits{MinRate: 1100}, failed},
		{guarded(func(r *Result) { r.Pipeline.Workers = 1 }), guarded(), Limits{MinRate: 900}, undecided},
		{guarded(), guarded(at(800, 0.01, 6)), Limits{Tolerance: 0.25}, passed},
		{guarded(), guarded(at(950, 0.001, 6)), Limits{Tolerance: 0.02}, failed},
		{guarded(), guarded(at(800, 0.01, 6)), Limits{Skip: all[:1]}, passed},
		{guarded(), guarded(), Limits{Skip: all}, undecided},
		{nil, guarded(), Limits{}, undecided},
	} {
		if g := Check(c.baseline, c.candidate, c.limits); g.Outcome != c.want {
			t.Errorf("case %d: %+v", i, g)
		}
	}
}

// Runs that stop at the first look that can tell must still be wrong rarely, however noisy they are.
func TestRepeatedLooksAtRandomTrialsAreRarelyWrong(t *testing.T) {
	const runs = 400
	rng := rand.New(rand.NewPCG(1, 2))
	grow := func(r *Result, rate, noise float64, count int) {
		trials := r.Pipeline.Trials
		for len(trials) < count {
			trials = append(trials, Trial{Images: 1000, Seconds: 1000 / rate * math.Exp(noise*rng.NormFloat64())})
		}
		r.Pipeline.Rate, r.Looks = Measured(trials), 5
	}
	empty := func(r *Result) { r.Pipeline.Point = Point{} }
	for _, c := range []struct {
		rate, noise float64
		outcome     string
		least, most int
	}{{1000, 0.25, failed, 0, runs / 40}, {1000, 0.04, passed, runs * 95 / 100, runs}, {800, 0.04, failed, runs * 99 / 100, runs}, {895, 0.1, passed, 0, runs / 40}} {
		count := 0
		for range runs {
			baseline, candidate, outcome := guarded(empty), guarded(empty), undecided
			grow(baseline, 1000, c.noise, 12)
			for trials := 6; trials <= 96 && outcome == undecided; trials *= 2 {
				grow(candidate, c.rate, c.noise, trials)
				outcome = Check(baseline, candidate, Limits{}).Outcome
			}
			if outcome == c.outcome {
				count++
			}
		}
		if count < c.least || count > c.most {
			t.Errorf("%+v: %d of %d", c, count, runs)
		}
	}
}

// Whatever opens can be checked, and its guard written.
func FuzzCheck(f *testing.F) {
	whole, err := json.Marshal(guarded(launched(400, 5000, 3.9, 4), stored("warm", 9000, 0.1), failing(0.1, 100)))
	testkit.Check(f, err)
	f.Add(whole, whole)
	f.Add(testkit.Read(f, "testdata/format1_loader.json"), testkit.Read(f, "testdata/format1.json"))
	bare := []byte(`{"format": 1, "looks": 9000000000000000000, "pipeline": {"images_per_sec": 1e300, "first_batch_seconds": [], "tried": -1}, "loader": {"baseline": {}}, "demand": {}}`)
	f.Add(bare, bare)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		baseline, _ := Read(bytes.NewReader(first))
		if candidate, err := Read(bytes.NewReader(second)); err == nil {
			_, err := json.Marshal(Check(baseline, candidate, Limits{MinRate: 100, MinHeadroom: 1.2}))
			testkit.Check(t, err)
		}
	})
}
