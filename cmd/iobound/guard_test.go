package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// These guard a loader whose rates are printed, not timed, so the machine's noise plays no part.
// A trial takes at least a batch, so large ones try enough records to judge the failed share on any CPU.
const loaderOnly = "data/pets --test-io --disp-batches 1000000 --skip pipeline,first_batch,loader-start " + tiny + "--trials 2 --batch-size 64 "

// printing is a loader that leaves a mark in the file "turns", and prints a rate. $n counts the marks.
func printing(mark, rate string) string {
	return fmt.Sprintf(`printf %s >> turns; n=$(wc -c < turns); for i in 1 2 3 4 5 6 7 8; do echo "$((%s)) images/sec"; done`, mark, rate)
}

func wantStatus(t *testing.T, o outcome, status int, parts ...string) {
	t.Helper()
	if testkit.WantText(t, o.stdout+o.stderr, parts...); o.status != status {
		t.Errorf("status %d, want %d: %+v", o.status, status, o)
	}
}

func TestARunIsHeldAgainstItsBaselineAndCheckAgrees(t *testing.T) {
	inWorkspace(t)
	succeed(t, loaderOnly+"--save-baseline ci/base.json --loader-cmd", printing("a", "1000"))
	for rate, want := range map[string]struct {
		status int
		text   string
	}{"990": {exitDone, "The guard passes"}, "800": {exitFailed, "The guard fails: your loader is 20% slower."}} {
		wantStatus(t, iobound(t, loaderOnly+"--baseline ci/base.json --out new --format junit=new/junit.xml --loader-cmd", printing("b", rate)), want.status, want.text, "Changed: loader")
		wantStatus(t, iobound(t, "check ci/base.json new --skip pipeline,first_batch,loader_start"), want.status, want.text)
		testkit.WantText(t, string(testkit.Read(t, "new/report.html")), want.text)
		testkit.WantText(t, string(testkit.Read(t, "new/junit.xml")), fmt.Sprintf(`failures="%d"`, want.status))
	}
	wantStatus(t, iobound(t, loaderOnly+"--baseline ci/base.json --recipe val"), exitUndecided, "different settings (recipe)", "Different: recipe, from train to val.")
	wantStatus(t, iobound(t, loaderOnly+"--baseline ci/base.json"), exitDone, "Your loader's code was not checked")

	before := testkit.Read(t, "ci/base.json")
	wantStatus(t, iobound(t, loaderOnly+"--baseline ci/base.json --save-baseline ci/base.json --loader-cmd", printing("b", "500")), exitFailed, "left as it was")
	if !bytes.Equal(before, testkit.Read(t, "ci/base.json")) {
		t.Error("a failed run became the baseline")
	}
	testkit.Check(t, os.WriteFile("data/pets/cat/broken.jpg", []byte("\xff\xd8\xff"), 0o644))
	wantStatus(t, iobound(t, loaderOnly+"--baseline ci/base.json"), exitFailed, "the share of failed records went from 0%", "broken.jpg", "Changed: images, from 3 to 4.")
}

func TestCommandsTakeTurnsAndGetTrialsUntilItIsClear(t *testing.T) {
	inWorkspace(t)
	noisy := []string{printing("o", "1000"), "--loader-cmd", printing("n", "900 + n % 3 * 100")}
	o := iobound(t, loaderOnly+"--json --baseline-cmd", noisy...)
	r, err := result.Read(strings.NewReader(o.stdout))
	testkit.Check(t, err)
	turns := string(testkit.Read(t, "turns"))
	if launches := len(r.Loader.Trials); o.status != exitDone || launches < 5 || launches != len(r.Loader.Baseline.Trials) || len(turns) != 2*launches || !strings.HasPrefix(turns, "onnoonno") {
		t.Errorf("status %d after %s: %+v", o.status, turns, r.Guard)
	}
	if math.Abs(r.Guard.Confidence-0.99) > 1e-9 {
		t.Errorf("five looks gave a confidence of %v", r.Guard.Confidence)
	}
	wantStatus(t, iobound(t, loaderOnly+"--time-budget 1ms --baseline-cmd", noisy...), exitUndecided, "cannot judge your loader", "trials would be enough, and the new run has 2")
	wantStatus(t, iobound(t, loaderOnly+"--baseline-cmd false --loader-cmd", printing("n", "1")), exitUnusable, "--baseline-cmd: it failed")
}

func TestASlowStartOfTheLoaderFails(t *testing.T) {
	t.Parallel() // it mostly sleeps
	const loader = "yes 1000 images/sec | head"
	o := iobound(t, tenRecords(t)+"/a.rec --test-io --disp-batches 1000000 "+tiny+"--trials 3 --baseline-cmd", "sleep 0.1; "+loader, "--loader-cmd", "sleep 2; "+loader)
	wantStatus(t, o, exitFailed, "The guard fails: your loader's start went from")
}

func TestGatesNeedNoBaseline(t *testing.T) {
	inWorkspace(t)
	run := "data/pets --time-budget 1ms --cache warm " + tiny + "--trials 6 "
	wantStatus(t, iobound(t, run+"--gpu-rate 0.01 --min-rate 0.01 --min-headroom 1.2"), exitDone, "The guard passes: the rate is")
	wantStatus(t, iobound(t, "check iobound-out --min-rate 1e12"), exitFailed, "The guard fails: the rate is")
	wantStatus(t, iobound(t, "check iobound-out --min-rate 1e12 --json"), exitFailed, `"outcome": "fail"`)
	wantStatus(t, iobound(t, run+"--min-headroom 1.2"), exitUndecided, "demand is only assumed")
}

func TestAGuardsWrongUsageIsRefusedAndNothingIsLost(t *testing.T) {
	old := testkit.Read(t, "../../bench/result/testdata/format1.json")
	inWorkspace(t)
	testkit.Check(t, os.Mkdir(defaultOut, 0o755))
	for name, text := range map[string][]byte{
		"a.json": old, defaultOut + "/result.json": old, "coco.json": []byte(`{"images": []}`), "two.json": bytes.Repeat(old, 2),
		"newer.json": bytes.Replace(old, []byte(`"format": 1`), []byte(`"format": 2`), 1), "cut.json": old[:len(old)/2],
	} {
		testkit.Check(t, os.WriteFile(name, text, 0o644))
	}
	before := tree(t, ".")
	for line, want := range map[string]string{
		"check":                                                   "needs two results",
		"check a.json":                                            "needs two results",
		"check a.json newer.json":                                 "newer.json: the result has format 2",
		"check coco.json a.json":                                  "coco.json: not a result",
		"check a.json cut.json":                                   "cut.json: not a result of iobound run: unexpected EOF; give the whole file",
		"check a.json data/train.rec":                             "at byte 2",
		"check a.json two.json":                                   "two.json: a second result starts",
		"check a.json a.json --tolerance 100%":                    "below 100%",
		"check a.json a.json --tolerance NaN":                     "below 100%",
		"check a.json a.json --skip disk":                         "name some of pipeline",
		"check a.json a.json --format xml":                        "use one of markdown",
		"check a.json a.json --format junit=":                     "empty",
		"check a.json a.json --format junit=./a.json":             "would replace a result",
		"check a.json a.json --format junit=data":                 "is a folder",
		"check a.json a.json --format junit --json":               "both want standard output",
		"check a.json a.json --format junit --format bencher":     "add =FILE",
		"check a.json a.json --format junit=x --format bencher=x": "a file of its own",
		"report a.json --format junit":                            "guard's findings",
		"report a.json a.json --format benchstat":                 "for one result",
		"data/pets --baseline none.json":                          "--baseline none.json: no such file",
		"data/pets --baseline iobound-out":                        "would replace a result",
		"data/pets --baseline-cmd x":                              "give that with --loader-cmd",
		"data/pets --tolerance 5%":                                "--tolerance is for a guard",
		"data/pets --test-io --min-headroom 2":                    "needs demand",
		"--save-baseline data/train.rec":                          "ends in .json",
		"--save-baseline coco.json":                               "it exists",
		"--save-baseline newer.json":                              "it exists",
	} {
		wantStatus(t, iobound(t, line), exitUnusable, want)
	}
	if tree(t, ".") != before {
		t.Error("files were written")
	}
}

func TestATolerancesSpellingsAgree(t *testing.T) {
	for text, want := range map[string]float64{"10%": 0.1, "10": 0.1, "0.1": 0.1, "10 %": 0.1, "0.5%": 0.005, "1": 0.01} {
		var got float64
		if testkit.Check(t, share(&got).Set(text)); got != want {
			t.Errorf("%q is %v", text, got)
		}
	}
}

func TestAFormatIsWrittenIntoADeviceAndDoesNotReplaceIt(t *testing.T) {
	const saved = "../../bench/result/testdata/format1.json"
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	defer reader.Close()
	succeed(t, fmt.Sprintf("report %s --format benchstat=/dev/fd/%d", saved, writer.Fd()))
	testkit.Check(t, writer.Close())
	var text bytes.Buffer
	_, err = text.ReadFrom(reader)
	testkit.Check(t, err)
	testkit.WantText(t, text.String(), "BenchmarkPipeline-16\t")
}
