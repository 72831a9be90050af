package reports

import (
	"fmt"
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
