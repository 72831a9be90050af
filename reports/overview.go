// Package reports puts results into words and pictures: a summary, a PNG, an HTML page, comparisons,
// trends and the formats of CI tools. It works from the results alone.
package reports

import (
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// overview is what the terminal, the page and the picture all open with. Any text but the answer may be empty.
type overview struct {
	Answer, Reason, Caveat string
	// Lost is nil without a clear verdict.
	Lost       *lostTime
	RatesTitle string
	// Rates are the few that the answer rests on. Their captions say whose they are.
	Rates                          []stageRate
	FixesTitle, NoGain, NotOffered string
	Fixes                          []fixView
	Advice                         string
	// NextStep introduces NextCommand.
	NextStep, NextCommand string
	// Warnings are those that could change what the user does.
	Warnings []string
}

// lostTime is the share of training's time that goes on data.
type lostTime struct {
	Share float64
	Text  string
}

func newOverview(r *result.Result) overview {
	o := overview{Answer: answer(r), Reason: reason(r), Caveat: caveat(r), Rates: keyRates(r), RatesTitle: "Supply"}
	o.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), func(warning string) bool { return slices.Contains(r.MinorWarnings, warning) })
	if r.Verdict == nil {
		return o
	}
	o.Lost = lostTimeOf(r)
	o.RatesTitle = "Supply against demand"
	o.FixesTitle = fixesTitle(r)
	o.Fixes = fixViews(r)
	o.NoGain = noGainLine(r)
	if r.Trace != nil {
		o.Advice = jobAdvice(r)
		o.NotOffered = notOffered(r.Trace)
		return o
	}
	if !fixIsEnough(r) {
		o.Advice = advice(r)
	}
	if o.NextStep = reasonToTrace(r); o.NextStep != "" {
		o.NextCommand = traceCommand
	}
	return o
}

func lostTimeOf(r *result.Result) *lostTime {
	v := r.Verdict
	if v.Bound == "unclear" || r.Demand.LowerBound && v.GPUWaitShare < 0.005 {
		return nil
	}
	share := human.Percent(v.GPUWaitShare)
	if r.Demand.LowerBound && v.GPUWaitShare < 0.995 {
		share = "At least " + share
	}
	text := share + " of the time would be lost to data"
	if wasSeen(r) {
		text = share + " of the time is lost to data"
	} else if v.SupplyFrom == "" {
		text += ", with iobound's pipeline"
	}
	return &lostTime{v.GPUWaitShare, text}
}

// Headline is a result's answer in one short sentence.
func Headline(r *result.Result) string { return answer(r) }

// headline is the answer with its cause and its caveat.
func headline(r *result.Result) string { return sentences(answer(r), reason(r), caveat(r)) }
