package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// fixView is a fix in words. Gain says where it was measured, unless that is the user's own job. Code may be empty, or have several lines.
type fixView struct{ Setting, Gain, Code string }

// fixViews lists a result's fixes, the best first.
func fixViews(r *result.Result) (views []fixView) {
	if r.Verdict == nil {
		return nil
	}
	for _, f := range r.Verdict.Fixes {
		// A saved setting may end in its command.
		setting := strings.TrimSuffix(f.Setting, " ("+f.Code+")")
		views = append(views, fixView{setting, gainWords(f, r.Trace != nil), f.Code})
	}
	return views
}

func gainWords(f result.Fix, traced bool) string {
	if f.Basis == "untested" && f.SeenIn == "pipeline" {
		return "not tried in a loader, so the gain is not known"
	} else if f.Basis == "untested" {
		return "not tried, so the gain is not known"
	}
	text := fmt.Sprintf("%s img/s, %sx", human.Number(f.PredictedImagesPerSec), gainText(f.Gain))
	if f.Interval[1] > 0 {
		text += " (" + gainRange(f.Interval) + ")"
	}
	how := "measured"
	if f.Basis == "derived" {
		how = "estimated"
	}
	switch {
	case traced && f.Basis == "derived":
		return text + ", estimated from the loader's times"
	case traced:
		return text
	case f.SeenIn == "your_loader":
		return text + ", " + how + " in your loader"
	case f.SeenIn == "stock_loader":
		return text + ", " + how + " in a stock DataLoader"
	}
	return text + ", " + how + " in iobound's pipeline only"
}

// gainRange shows as many digits as tell its ends apart.
func gainRange(interval [2]float64) string {
	if low, high := gainText(interval[0]), gainText(interval[1]); low != high {
		return low + " to " + high
	}
	return fmt.Sprintf("%.2f to %.2f", interval[0], interval[1])
}

// gainText keeps a small gain from being rounded to none.
func gainText(factor float64) string {
	if factor < 1.1 {
		return fmt.Sprintf("%.2f", factor)
	}
	return twoDigits(factor)
}

func noGainLine(r *result.Result) string {
	names := r.Verdict.NoGain
	if names == nil {
		return ""
	}
	words := map[string]string{
		"workers": "num_workers", "threads": "fewer threads", "affinity": "a wider affinity", "resize": "smaller images",
		"draft": "decoding at a reduced size", "decode": "decoding to tensors", "uint8": "uint8 batches", "loader": "iobound.Loader",
	}
	var tried []string
	for _, name := range names {
		tried = append(tried, cmp.Or(words[name], name))
	}
	if r.Trace == nil {
		return "No gain in a stock DataLoader from: " + strings.Join(tried, ", ")
	}
	return "No gain from: " + strings.Join(tried, ", ")
}

func fixesTitle(r *result.Result) string {
	untried := func(f result.Fix) bool { return f.Basis == "untested" }
	switch {
	case r.Trace != nil && r.Trace.Observed:
		return "Fixes, not tried"
	case r.Trace == nil || r.Verdict != nil && slices.ContainsFunc(r.Verdict.Fixes, untried):
		return "Fixes"
	}
	return "Fixes, tried in your loader"
}

func notOffered(t *result.Trace) string {
	if t.PipelineObstacle == "" {
		return ""
	}
	return "iobound.Loader cannot replace your loader, since " + t.PipelineObstacle + "."
}
