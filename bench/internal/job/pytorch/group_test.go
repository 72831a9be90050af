package pytorch

import (
	"context"
	"errors"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/testkit"
)

func startTwo(t *testing.T, script string) *Group {
	t.Helper()
	g := NewGroup(testkit.FakePython(t, script), "probe")
	t.Cleanup(g.Close)
	_, err := Start[struct{}](t.Context(), g, []Arguments{{"name": "first"}, {"name": "second"}}, time.Minute)
	testkit.Check(t, err)
	return g
}

// secondDoes runs a script in the second process once it has its first command after start.
func secondDoes(script string) string {
	return `case $request in *second*) say '{"ready": {}}'; read -r command; ` + script + `;; *) serve {} 1;; esac`
}

func TestTrialsOfProcessesAddUp(t *testing.T) {
	g := startTwo(t, `case $request in *first*) serve {} 100;; *) serve {} 50;; esac`)
	var trials Trials
	for range 2 {
		trial, err := g.Trial(t.Context(), time.Second)
		testkit.Check(t, err)
		trials = append(trials, trial)
	}
	if total := trials.Total(); total.ImagesPerSec != 150 || len(total.Trials) != 2 || trials.Rate(1).ImagesPerSec != 50 || g.ImagesRead() != 300 {
		t.Errorf("%+v of %d images", total, g.ImagesRead())
	}
	g.Close()
	testkit.WantError(t, g.Do(t.Context(), "resume", nil), "stopped")
}

func TestAFailureInATurnHasThatProcesssOutputAndStopsTheGroup(t *testing.T) {
	g := startTwo(t, secondDoes("echo it broke >&2; exit 3"))
	_, err := g.Trial(t.Context(), time.Second)
	var failure *command.Error
	if !errors.As(err, &failure) || failure.Error() != "exit status 3" || !slices.Equal(failure.Tail, []string{"it broke"}) {
		t.Errorf("%#v", err)
	}
	if again := g.Do(t.Context(), "pause", nil); !errors.Is(again, err) {
		t.Errorf("then %v", again)
	}
}

func TestAGroupGoesOnAfterARefusalThatItRecoveredFrom(t *testing.T) {
	g := startTwo(t, secondDoes(`say '{"refusal": {"kind": "unavailable", "message": "lacks it"}, "recovered": true}'; read -r command; say {}`))
	testkit.WantError(t, g.Do(t.Context(), "load_decoding", nil), "python lacks it")
	testkit.Check(t, g.Do(t.Context(), "pause", nil))
}

func TestACommandEndsWithItsContext(t *testing.T) {
	g := startTwo(t, `say '{"ready": {}}'; sleep 1000`)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	// The pipe cannot hold this, and nothing reads it.
	if err := g.Do(ctx, "load_decoding", Arguments{"workload": strings.Repeat("x", 1<<20)}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error %v", err)
	}
}

func TestOnlyOurOwnPackageIsImported(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("there is no python3")
	}
	wrong := []byte("raise SystemExit('the wrong one was imported')")
	t.Setenv("PYTHONPATH", testkit.Files(t, map[string][]byte{
		"sitecustomize.py": []byte("import iobound"), "iobound/__init__.py": nil, "iobound/probe.py": wrong, "iobound/protocol.py": wrong,
		"torch.py": []byte("raise ImportError('the installed one')"),
	}))
	t.Chdir(testkit.Files(t, map[string][]byte{"torch/__init__.py": wrong, "iobound/__init__.py": wrong, "json.py": wrong}))
	_, err = Start[struct{}](t.Context(), NewGroup(python, "probe"), []Arguments{{}}, time.Minute)
	testkit.WantError(t, err, "cannot import PyTorch (the installed one)")
}

func FuzzParseReply(f *testing.F) {
	f.Add(`{"trial": {"images": 5, "seconds": 2}, "beside": {"images": 1, "seconds": 1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parseReply("trial", text)
		if err != nil || r.Refusal != nil {
			return
		}
		rate := Trials{{Each: []result.Trial{*r.Trial}}}.Total().ImagesPerSec
		if !(rate > 0) || math.IsInf(rate, 0) {
			t.Fatalf("%+v", r)
		}
	})
}
