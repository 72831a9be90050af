package result

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/iobound/iobound/internal/testkit"
)

// Each format version keeps a saved file, which must open whole in every later release.
func TestSavedResultsOpenWhole(t *testing.T) {
	for name, want := range map[string]struct {
		bound, source string
		workers       int
	}{"format1.json": {"gpu", "probe", 16}, "format1_loader.json": {"loader", "probe", 16}, "format1_diagnosis.json": {"decode", "stated", 2},
		"format1_ranks.json": {"decode", "stated", 4}} {
		saved := testkit.Read(t, "testdata/"+name)
		r, err := Read(bytes.NewReader(saved))
		testkit.Check(t, err)
		var again strings.Builder
		testkit.Check(t, r.Write(&again))
		if diff := cmp.Diff(string(saved), again.String()); diff != "" {
			t.Error(diff)
		}
		if r.Verdict.Bound != want.bound || r.Pipeline.Workers != want.workers || r.Demand.Source != want.source || len(r.Storage.Rate().Trials) != 6 {
			t.Errorf("%+v", r)
		}
	}
}

func TestSavedResultsWithoutAVerdictOpenWhole(t *testing.T) {
	for name, want := range map[string]func(*Result) bool{
		"interrupted": func(r *Result) bool { return r.Interrupted && r.Storage.Cold != nil },
		"baseline":    func(r *Result) bool { return len(r.Pipeline.Calibration) == len(r.Pipeline.Trials) },
		"guard_pass":  func(r *Result) bool { return r.Guard.Outcome == "pass" },
		"guard_fail":  func(r *Result) bool { return r.Guard.Outcome == "fail" },
	} {
		saved := testkit.Read(t, "testdata/format1_"+name+".json")
		r, err := Read(bytes.NewReader(saved))
		testkit.Check(t, err)
		var again strings.Builder
		if testkit.Check(t, r.Write(&again)); again.String() != string(saved) || !want(r) {
			t.Error(name, cmp.Diff(string(saved), again.String()))
		}
	}
}

func TestAResultWhoseRanksWereEditedIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*Result){
		"its cluster": func(r *Result) { r.Ranks = r.Ranks[:2] }, "cluster is": func(r *Result) { r.Cluster = nil },
		"ranks[1]": func(r *Result) { r.Ranks[1].Pipeline.Sweep = nil }, "ranks[3]": func(r *Result) { r.Ranks[3].Rank = 0 },
	} {
		r, err := Read(bytes.NewReader(testkit.Read(t, "testdata/format1_ranks.json")))
		testkit.Check(t, err)
		var file bytes.Buffer
		edit(r)
		testkit.Check(t, r.Write(&file))
		_, err = Read(&file)
		testkit.WantError(t, err, want, "edited or damaged")
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"pipeline": 3, "format": 2}`: "use a newer one", `{"format": 1}`: "not a result", `[1]`: "not a result", ``: "not a result",
	} {
		_, err := Read(strings.NewReader(text))
		testkit.WantError(t, err, want)
	}
}

func TestARateIsAllImagesOverAllTime(t *testing.T) {
	if got := Measured([]Trial{{100, 1}, {100, 1}, {100, 8}}).ImagesPerSec; got != 30 {
		t.Errorf("with a stall the rate is %v, want 30", got)
	}
	// These rates' logarithms have a standard error of 0.02594, and Student's t for 5 degrees of freedom is 2.571.
	r := Measured([]Trial{{90, 1}, {100, 1}, {100, 1}, {100, 1}, {100, 1}, {110, 1}})
	if math.Abs(r.Interval[0]-93.55) > 0.01 || math.Abs(r.Interval[1]-106.90) > 0.01 {
		t.Errorf("the interval is %v", r.Interval)
	}
	if got := Measured([]Trial{{5, 1}, {5, 1}}).Interval; got != [2]float64{5, 5} {
		t.Errorf("equal trials have the interval %v", got)
	}
	if got := Measured([]Trial{{5, 1}}).Interval; got != [2]float64{} {
		t.Errorf("one trial has the interval %v", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(testkit.Read(f, "testdata/format1.json"))
	f.Add(testkit.Read(f, "testdata/format1_loader.json"))
	f.Add(testkit.Read(f, "testdata/format1_ranks.json"))
	f.Add(testkit.Read(f, "testdata/format1_trace.json"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := Read(bytes.NewReader(data)); err == nil && (Judge(r) == nil) != (r.Demand == nil || r.Interrupted) {
			t.Fatal("a verdict needs demand and a whole run, and nothing more")
		}
	})
}
