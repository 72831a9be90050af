package reports

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// consumer names what takes the batches, as the subject of a sentence.
type consumer struct {
	name   string
	plural bool
}

// consumerOf says "GPU" only where one is known or assumed, and "your" only where it is the user's.
func consumerOf(r *result.Result) consumer {
	switch d := r.Demand; {
	case d.Source == "reference" && d.GPUs > 1:
		return consumer{fmt.Sprintf("%d %ss", d.GPUs, cardName(d)), true}
	case d.Source == "reference":
		return consumer{"an " + cardName(d), false}
	case d.GPUs > 1:
		return consumer{fmt.Sprintf("your %d GPUs", d.GPUs), true}
	case d.GPUs == 0 && (r.Trace != nil || d.Origin != ""), r.Watch != nil && r.Watch.CPUOnly:
		return consumer{"your job", false}
	case d.GPUs == 0 && r.Cluster != nil:
		return consumer{"your GPUs", true}
	}
	return consumer{"your GPU", false}
}

// does is the consumer with the form of a verb that suits it.
func (c consumer) does(singular, plural string) string {
	if c.plural {
		return c.name + " " + plural
	}
	return c.name + " " + singular
}

// cardName shortens a reference card's name, which is like "NVIDIA H100 80GB HBM3".
func cardName(d *result.Demand) string {
	card, _, _ := strings.Cut(strings.TrimPrefix(d.GPU, "NVIDIA "), " ")
	return card
}

// answer is the result in one short sentence. It says "waits" of what was seen, and "would wait" of a prediction.
func answer(r *result.Result) string {
	switch {
	case r.Interrupted:
		return interruption(r) + ", so there is no verdict."
	case r.Verdict == nil:
		return rateAnswer(r)
	case r.Verdict.Unclear == "cpu_only":
		return "Your job ran on the CPU, so there is no verdict."
	case r.Trace == nil && onlyMatchesAStage(r):
		return "Your job probably waits for data."
	case r.Verdict.Bound == "unclear" && r.Achieved == nil:
		return "It is not clear whether " + consumerOf(r).name + " would wait for data."
	case r.Verdict.Bound == "unclear":
		return "It is not clear whether " + consumerOf(r).does("waits", "wait") + " for data."
	case r.Verdict.Bound == "gpu":
		return capitalised(fedAnswer(r))
	}
	return capitalised(waitingAnswer(r))
}

// rateAnswer is for a run that measured loading alone.
func rateAnswer(r *result.Result) string {
	switch {
	case r.Trace != nil:
		return fmt.Sprintf("Your loader alone delivers %s img/s.", human.Number(r.Loader.ImagesPerSec))
	case r.Cluster != nil:
		return fmt.Sprintf("These %d ranks can load %s img/s at the speed of the slowest.", len(r.Ranks), human.Number(r.Cluster.Synchronous.ImagesPerSec))
	}
	return fmt.Sprintf("This machine can load %s img/s with %s.", human.Number(r.Pipeline.ImagesPerSec), human.Count(r.Pipeline.Workers, "worker"))
}

func fedAnswer(r *result.Result) string {
	who := consumerOf(r)
	switch {
	case waitsSlightly(r):
		return who.does("hardly waits", "hardly wait") + " for data."
	case r.Achieved != nil:
		return who.does("does", "do") + " not wait for data."
	case standsIn(r):
		return "a stock DataLoader is fast enough for " + who.name + "."
	case r.Verdict.SupplyFrom == "loader":
		return "your loader is fast enough for " + who.name + "."
	case tooFewWorkers(r):
		return fmt.Sprintf("%s can keep %s busy, but not with %s.", here(r), who.name, human.Count(r.Pipeline.Workers, "worker"))
	}
	return here(r) + " can load data fast enough for " + who.name + "."
}

func waitingAnswer(r *result.Result) string {
	who, share := consumerOf(r), human.Percent(r.Verdict.GPUWaitShare)
	if r.Demand.LowerBound && r.Verdict.GPUWaitShare < 0.005 {
		return who.does("waits", "wait") + " for data."
	}
	if r.Demand.LowerBound && r.Verdict.GPUWaitShare < 0.995 {
		share = "at least " + share
	}
	switch {
	case r.Trace != nil && r.Trace.Observed:
		return fmt.Sprintf("your job spent %s of its training time waiting for batches.", share)
	case wasSeen(r):
		return fmt.Sprintf("%s for data %s of the time.", who.does("waits", "wait"), share)
	}
	return fmt.Sprintf("%s would wait for data %s of the time.", who.name, share)
}

// caveat names the guesses and the stand-ins that the answer rests on. It may be empty.
func caveat(r *result.Result) string {
	switch {
	case r.Verdict == nil:
		return ""
	case r.Trace != nil && r.Trace.NoTraining:
		return "This assumes that the loop is your training loop: no backward pass was seen."
	case r.Trace != nil:
		return ""
	}
	var assumes, loader string
	if guessed := guesses(r); guessed != nil {
		assumes = "This assumes " + joinWithAnd(guessed) + "."
	}
	if r.Verdict.SupplyFrom == "" && r.Achieved == nil && (r.Loader == nil || r.Loader.Source == "torch") {
		loader = "Your own loader was not measured, and may be slower."
	} else if standsIn(r) {
		loader = "Your own loader was not measured."
	}
	return sentences(assumes, loader)
}

// guesses follow "This assumes".
func guesses(r *result.Result) (all []string) {
	if d := r.Demand; d.Source == "reference" || d.NetworkDefaulted {
		network := networkName(d.Network)
		if d.ImageSize != [2]int{r.Settings.Shape[1], r.Settings.Shape[2]} {
			network += fmt.Sprintf(" at %dx%d", d.ImageSize[0], d.ImageSize[1])
		}
		if d.Source == "reference" {
			network += " on " + consumerOf(r).name + " (a reference figure, not measured here)"
		}
		all = append(all, network)
	}
	if r.Dataset.Generated {
		all = append(all, "images like ImageNet's")
	}
	if standsIn(r) {
		all = append(all, r.Loader.Name())
	}
	if trustsIdleDecoder(r) {
		all = append(all, "that the GPU decodes as fast while it trains")
	}
	return all
}
