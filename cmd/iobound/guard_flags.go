package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/bench"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/overwrite"
)

// A guard's outcome has been printed by the time that these are returned, so they only choose the exit status.
var (
	errGuardFailed    = errors.New("the guard failed")
	errGuardUndecided = errors.New("the guard could not judge")
)

func guardStatus(g *result.Guard) error {
	switch {
	case g == nil || g.Outcome == "pass":
		return nil
	case g.Outcome == "fail":
		return errGuardFailed
	}
	return errGuardUndecided
}

var skippable = []string{"pipeline", "synchronous", "storage", "loader", "first_batch", "loader_start", "failed_share"}

// guardFlags say what a result is compared with.
type guardFlags struct {
	bench.Guard
	// These are for run alone.
	baselinePath, savePath string
}

func (g *guardFlags) addLimits(flags *pflag.FlagSet) {
	l := &g.Limits
	l.Tolerance = 0.1
	flags.Var(share(&l.Tolerance), "tolerance", "the slowdown that a guard accepts (default 10%)")
	flags.Var(rate(&l.MinRate), "min-rate", "fail if the loader, or else the pipeline, gives fewer img/s")
	flags.Var(&parsed{kind: "RATIO", store: func(text string) (err error) {
		if l.MinHeadroom, err = strconv.ParseFloat(strings.TrimRight(text, "x×"), 64); err != nil || !(l.MinHeadroom >= 1e-6 && l.MinHeadroom <= 1e15) {
			return errors.New("give supply over demand as a number above 0, such as 1.2")
		}
		return nil
	}}, "min-headroom", "fail if supply over demand is below this, such as 1.2")
	flags.Var(&parsed{kind: "PARTS", store: func(text string) error {
		for name := range strings.SplitSeq(strings.ReplaceAll(text, "-", "_"), ",") {
			if l.Skip = append(l.Skip, strings.TrimSpace(name)); !slices.Contains(skippable, strings.TrimSpace(name)) {
				return fmt.Errorf("name some of %s", strings.Join(skippable, ", "))
			}
		}
		return nil
	}}, "skip", "do not judge some of: "+strings.Join(skippable, ", "))
}

func (g *guardFlags) addForRun(flags *pflag.FlagSet) {
	flags.Var(filled(&g.baselinePath, "FILE"), "baseline", "exit with 1 if this run is slower than that result, or 3 if it is unclear")
	flags.Var(filled(&g.BaselineCommand, "'CMD'"), "baseline-cmd", "the same for an older COMMAND or --loader-cmd, which takes turns with the new one")
	flags.Var(filled(&g.savePath, "FILE"), "save-baseline", "measure with more trials, and save a baseline")
	g.addLimits(flags)
	flags.Var(duration(&g.Budget), "time-budget", "the most time for the trials that a guard adds (default 2m)")
}

// share takes 10%, 10 or 0.1 for a tenth.
func share(into *float64) pflag.Value {
	return &parsed{kind: "PERCENT", store: func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		if *into, err = strconv.ParseFloat(strings.TrimSpace(number), 64); percent || *into >= 1 {
			*into /= 100
		}
		if err != nil || !(*into >= 1e-4 && *into < 1) {
			return errors.New("give a share above 0% and below 100%, such as 10%")
		}
		return nil
	}}
}

func (g *guardFlags) hasGates() bool { return g.Limits.MinRate > 0 || g.Limits.MinHeadroom > 0 }

func (g *guardFlags) judges() bool {
	return g.baselinePath != "" || g.BaselineCommand != "" || g.hasGates()
}

// prepareGuard completes the guard's settings, and finds out before measuring whether its files can be written.
func (f *runFlags) prepareGuard() (err error) {
	g := &f.guard
	if idle := f.typed("tolerance", "skip", "time-budget"); idle != nil && !g.judges() && g.savePath == "" {
		return fmt.Errorf("%s is for a guard; give --baseline, --baseline-cmd, --min-rate or --min-headroom", idle[0])
	}
	if g.baselinePath != "" {
		if g.Baseline, err = readResult(g.baselinePath); err != nil {
			return fmt.Errorf("--baseline %w", err)
		}
	}
	if err := g.checkSavePath(); err != nil {
		return fmt.Errorf("%s: %w", g.saveFlag(), err)
	}
	g.ForBaseline = g.savePath != ""
	f.settings.Guard = g.Guard
	return f.formats.check(f.json, g.judges())
}

func (g *guardFlags) saveFlag() string { return "--save-baseline " + g.savePath }

// checkSavePath keeps a forgotten file name from making the data the baseline's place.
func (g *guardFlags) checkSavePath() error {
	if g.savePath == "" {
		return nil
	}
	if !strings.HasSuffix(g.savePath, ".json") {
		return errors.New("give a file name that ends in .json")
	}
	if stat, err := os.Stat(g.savePath); err == nil && stat.IsDir() {
		return errors.New("it is a folder; give a file's name")
	} else if err == nil && stat.Size() > 0 {
		if _, err := readResult(g.savePath); err != nil {
			return errors.New("it exists, and is not a result that this iobound reads; remove it, or give another name")
		}
	}
	if err := checkWritable(filepath.Dir(g.savePath)); err != nil {
		return fmt.Errorf("%w; give a place that can be written", err)
	}
	return nil
}

func (g *guardFlags) saveBaseline(r *result.Result, stderr io.Writer) (written []string, err error) {
	if g.savePath == "" {
		return nil, nil
	}
	// Otherwise a second try would pass, against the slower run.
	if r.Interrupted || g.Baseline != nil && r.Guard.Outcome != "pass" && overwrite.Same(g.savePath, resultPath(g.baselinePath)) {
		tell(stderr, g.savePath+" was left as it was, since this run did not pass")
		return nil, nil
	}
	// A baseline is often committed, so the user's images stay out of it.
	baseline := *r
	if p := r.Dataset.Profile; p != nil {
		baseline.Dataset.Profile = new(*p)
		baseline.Dataset.Profile.Thumbnails = nil
	}
	if err := writeWhole(g.savePath, baseline.Write); err != nil {
		return nil, fmt.Errorf("writing %s: %w", g.savePath, err)
	}
	return []string{g.savePath}, nil
}
