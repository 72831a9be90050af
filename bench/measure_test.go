package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/testkit"
)

// brief is a short run on ten images, to tensors of 4x4 bytes.
func brief(t *testing.T, demand float64) Settings {
	t.Helper()
	return Settings{
		Paths: []string{testkit.Files(t, testkit.Levels(10))}, Recipe: Recipe{Shape: []int{1, 4, 4}}, Pixels: "uint8",
		BatchSize: 8, Readers: 2, Duration: 4 * time.Millisecond, GPU: GPU{Rate: demand},
	}
}

func mustMeasure(t *testing.T, s Settings) *result.Result {
	t.Helper()
	r, err := Measure(t.Context(), s)
	testkit.Check(t, err)
	return r
}

// printing is a loader's command that adds a line to a file at each launch, and prints a rate.
func printing(launches, rate string) string {
	return fmt.Sprintf(`echo {workers} >> %s; for i in 1 2 3 4 5 6 7 8; do echo "%s images/sec"; done`, launches, rate)
}

func TestAGoCallerGetsTheWholeProduct(t *testing.T) {
	s := brief(t, 0.2)
	s.Loader = Loader{Command: printing(os.DevNull, "0.05"), Workers: 256}
	s.Guard.Limits.MinRate = 1
	s.Command, s.Version, s.Warnings = []string{"mine"}, "v9", []string{"First."}
	r := mustMeasure(t, s)
	if r.Verdict.Bound != "loader" || r.Verdict.Fixes[0].Name != "loader" || r.Guard.Outcome != "fail" ||
		r.Command[0] != "mine" || r.Host.Version != "v9" || r.Warnings[0] != "First." || r.Settings.Shape != [3]int{1, 4, 4} {
		t.Errorf("%+v, %+v, %+v", r, r.Verdict, r.Guard)
	}
}

func TestADefaultRunAlsoMeasuresEngineFastIfItsLoaderIsTheLimit(t *testing.T) {
	if decode.FastestEngine() != "fast" {
		t.Skip("engine fast is not the fastest here")
	}
	files := testkit.Levels(3)
	files["progressive.jpg"] = testkit.Read(t, "../decode/testdata/formats/progressive.jpg")
	s := brief(t, 0.2)
	s.Paths = []string{testkit.Files(t, files)}
	if r := mustMeasure(t, s); r.Pipeline.Fast != nil {
		t.Errorf("engine fast was measured for the verdict %s", r.Verdict.Bound)
	}

	s.Loader = Loader{Command: printing(os.DevNull, "0.05"), Workers: 256}
	p := mustMeasure(t, s).Pipeline
	if f := p.Fast; p.Engine != "turbo" || p.FallbackShare != 0 || f == nil || len(f.Trials) != len(f.Before.Trials) || f.FallbackShare <= 0 || f.FallbackShare >= 1 {
		t.Errorf("engine %s, and %+v", p.Engine, f)
	}

	s.Engine = "fast"
	if p := mustMeasure(t, s).Pipeline; p.Engine != "fast" || p.Fast != nil {
		t.Errorf("a run on engine %s also has %+v", p.Engine, p.Fast)
	}
}

func TestDecidingRatesComeFirstTakeTurnsAndAreSpreadOverTheRun(t *testing.T) {
	s := brief(t, 1e-3)
	s.Workers = []int{64}
	var stages []string
	s.Progress = func(p Progress) {
		name := map[string]string{"64 workers": "P", "storage, warm": "S", "running --loader-cmd": "L"}[p.Stage]
		if name == "" && !p.Waiting {
			name = "-"
		}
		if name != "" {
			stages = append(stages, name)
		}
	}
	s.Loader.Command = printing(os.DevNull, "5")
	r := mustMeasure(t, s)
	if got, want := strings.Join(slices.Compact(stages), ""), "PSPSLPSL-PSL-PS"; got != want || r.Verdict.Bound != "gpu" {
		t.Errorf("the order was %s, want %s; %+v", got, want, r.Verdict)
	}
	for _, rate := range []result.Rate{r.Pipeline.Rate, *r.Storage.Warm, r.Loader.Rate} {
		if rate.DriftShare <= 0 {
			t.Errorf("%+v allows for no drift", rate)
		}
	}
}

func TestTypedTrialsAreTakenHoweverClearOrUnclearTheVerdictIs(t *testing.T) {
	for _, trials := range []int{1, 3, 14} {
		s := brief(t, 1e-3)
		s.Trials = trials
		r := mustMeasure(t, s)
		if len(r.Pipeline.Trials) != trials || len(r.Storage.Warm.Trials) != trials || r.Settings.TrialSeconds != 0.004 {
			t.Errorf("%d trials were asked for: %+v", trials, r.Pipeline.Rate)
		}
	}
}

func TestACommandIsLaunchedAgainOnlyWhereTheCacheCannotFlatterIt(t *testing.T) {
	for cache, want := range map[string]int{"warm": 3, "cold": 1} {
		launches, s := filepath.Join(t.TempDir(), "launches"), brief(t, 1e-3)
		s.Cache, s.Trials, s.Loader.Command = cache, 3, printing(launches, "5")
		mustMeasure(t, s)
		if got := strings.Count(string(testkit.Read(t, launches)), "\n"); got != want {
			t.Errorf("with a %s cache there were %d launches, want %d", cache, got, want)
		}
	}
}

func TestMoreWorkersTakeTurnsWithTheLoadersOwn(t *testing.T) {
	launches, s := filepath.Join(t.TempDir(), "launches"), brief(t, 0.9)
	s.Trials, s.Loader = 6, Loader{Command: printing(launches, "{workers}e-3"), Workers: 1}
	r := mustMeasure(t, s)
	if r.Host.CPUs < 2 {
		t.Skip("there is no CPU for another worker")
	}
	want := "1 1 1" + strings.Repeat(fmt.Sprint(" 1 ", r.Host.CPUs), 4)
	if got := strings.Join(strings.Fields(string(testkit.Read(t, launches))), " "); got != want || len(r.Loader.MoreWorkers.Baseline.Trials) != 4 {
		t.Errorf("the launches had %s workers, want %s", got, want)
	}
}

func TestSettingsThatNoFlagCouldGiveAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Settings){
		"different ids":     func(s *Settings) { s.GPU.IDs = "0,0" },
		"is no rate":        func(s *Settings) { s.GPU.Rate = -1 },
		"put a group":       func(s *Settings) { s.RatePattern = "a" },
		"unknown loader":    func(s *Settings) { s.Loader.Stock = "dali" },
		"height and width":  func(s *Settings) { s.Recipe.Shape = []int{224} },
		"no place among":    func(s *Settings) { s.Ranks = Ranks{Rank: 2, Size: 2, Folder: t.TempDir()} },
		"number and length": func(s *Settings) { s.Trials = -1 },
	} {
		s := brief(t, 1)
		change(&s)
		_, err := Measure(t.Context(), s)
		testkit.WantError(t, err, want)
	}
}
