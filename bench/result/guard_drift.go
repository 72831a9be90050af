package result

import (
	"math"

	"github.com/iobound/iobound/internal/student"
)

const (
	// The workload follows a real one's speed, and the free CPUs its share of them, to within these parts of the change.
	speedMismatch = 0.2
	freeMismatch  = 0.05
	// On another CPU, or in another build, the workload is a poorer guide.
	foreignMismatch = 0.3
	foreignDoubt    = 0.03
	// runDoubt is for slow swings that the workload misses, and that all of a run's trials share.
	runDoubt = 0.01
	// launchDoubt is for trials from a single launch, which cannot show how launches differ.
	launchDoubt = 0.02
	// Work that fills this share of its CPUs is held up by them. At the lower share it may not be at all.
	saturated, unsaturated = 0.85, 0.5
	// A rate may stray this far from its trials before the file counts as edited.
	editedShare = 0.02
)

// series is a rate's trials, with the machine's swings between them taken out. Logarithms make factors into sums.
type series struct {
	// rate is as measured, and logs are the trials' on the run's average machine.
	rate float64
	logs []float64
	// doubt is an error that all trials may share.
	doubt               float64
	damaged, calibrated bool

	// machine is the average of the trials' conditions.
	machine     condition
	conditions  []condition
	sensitivity sensitivity
	// steepest is how far the rate may follow the free CPUs, by what its own trials show.
	steepest float64
	// used and free are CPUs.
	used, free float64
}

// condition is the logarithms of the workload's speed and of the share of the CPUs that was free.
type condition struct{ speed, free float64 }

// sensitivity is how far a rate follows each part of a condition, from 0 to 1, as far as can be told.
type sensitivity struct{ speed, free span }

type span struct{ low, high float64 }

func (s span) middle() float64 { return (s.low + s.high) / 2 }

func (s span) half() float64 { return (s.high - s.low) / 2 }

// effect is what a change of condition does to the logarithm of a rate.
func (s sensitivity) effect(from, to condition) float64 {
	return s.speed.middle()*(to.speed-from.speed) + s.free.middle()*(to.free-from.free)
}

// series is for work on some number of threads, or zero for all CPUs.
func (r *Result) series(rate Rate, calibration []Calibration, threads int) series {
	s := series{rate: rate.ImagesPerSec, calibrated: len(rate.Trials) > 0 && len(calibration) >= len(rate.Trials), damaged: !positive(rate.ImagesPerSec)}
	for _, trial := range rate.Trials {
		s.damaged = s.damaged || trial.Images <= 0 || !positive(trial.Seconds)
		s.logs = append(s.logs, math.Log(float64(trial.Images)/trial.Seconds))
	}
	for _, c := range calibration {
		s.calibrated = s.calibrated && positive(c.Speed) && positive(c.CPUsFree) && c.CPUsUsed >= 0 && c.CPUsUsed < hugeFigure
	}
	if s.damaged || len(rate.Trials) == 0 {
		s.logs = []float64{math.Log(s.rate)}
		return s
	}
	own := Measured(rate.Trials)
	s.damaged = math.Abs(own.ImagesPerSec/s.rate-1) > editedShare
	// An allowance for drift is left out, since a guard cancels drift by calibration.
	if own.Interval[1] > 0 && rate.reach() > own.reach()+math.Log1p(editedShare/2) {
		s.doubt = rate.reach() // a log's figures were rounded
	}
	if s.calibrated {
		s.calibrate(rate.Trials, calibration, max(r.usableCPUs(), 0.01), threads)
	}
	return s
}

// hugeFigure is beyond any rate, time or count, and leaves their products finite.
const hugeFigure = 1e18

func positive(x float64) bool { return x > 1/hugeFigure && x < hugeFigure }

func (s *series) calibrate(trials []Trial, calibration []Calibration, cpus float64, threads int) {
	var seconds, speed float64
	for _, trial := range trials {
		seconds += trial.Seconds
	}
	for i, trial := range trials {
		c, weight := calibration[i], trial.Seconds/seconds
		speed, s.used, s.free = speed+weight*c.Speed, s.used+weight*c.CPUsUsed, s.free+weight*c.CPUsFree
	}
	s.machine = condition{math.Log(speed), math.Log(s.free / cpus)}
	room := s.free
	if threads > 0 {
		room = min(room, float64(threads))
	}
	// Work that mostly waits follows the CPUs little, and work that leaves some idle may not miss those that others take.
	heldUp := func(share float64) float64 { return min(max((share-unsaturated)/(saturated-unsaturated), 0), 1) }
	most := max(min(1, s.used), heldUp(s.used/room))
	var free []float64
	for i, c := range calibration[:len(trials)] {
		free = append(free, math.Log(c.CPUsFree/cpus))
		s.conditions = append(s.conditions, condition{math.Log(c.Speed), free[i]})
	}
	s.steepest = student.SteepestSlope(free, s.logs, 0.95)
	s.follow(sensitivity{speed: span{heldUp(s.used / room), most}, free: span{heldUp(s.used / s.free), most}})
}

// follow corrects the trials by a sensitivity, in place of the one that they had.
func (s *series) follow(now sensitivity) {
	for i, c := range s.conditions {
		s.logs[i] += s.sensitivity.effect(s.machine, c) - now.effect(s.machine, c)
	}
	s.sensitivity = now
}

// narrowToBusier lets two rates follow the free CPUs no further than the busier run's trials did.
// Work misses CPUs most where they are scarcest, so that also bounds what they did between the runs.
func narrowToBusier(before, after *series) {
	steepest := before.steepest
	if after.machine.free < before.machine.free {
		steepest = after.steepest
	}
	for _, s := range []*series{before, after} {
		narrowed := s.sensitivity
		narrowed.free.high = min(narrowed.free.high, max(narrowed.free.low, steepest))
		s.follow(narrowed)
	}
}

// pipelinePair is the two runs' pipelines. Reading and decoding overlap, so where both ran at their
// storage's rate, they follow the CPUs only as far as reading does, however much decoding they did meanwhile.
func (c comparison) pipelinePair() (before, after series) {
	before, after = c.baseline.pipelineSeries(), c.candidate.pipelineSeries()
	readBound := func(r *Result) bool {
		return r.Storage.Rate() != nil && r.Pipeline.ImagesPerSec >= alike*r.Storage.Rate().ImagesPerSec && r.storageSeries().calibrated
	}
	if readBound(c.baseline) && readBound(c.candidate) {
		before.follow(c.baseline.storageSeries().sensitivity)
		after.follow(c.candidate.storageSeries().sensitivity)
	}
	return before, after
}

func (r *Result) pipelineSeries() series {
	p := &r.Pipeline
	s := r.series(p.Rate, p.Calibration, p.Workers)
	// A GPU engine keeps CPUs busy without being held up by them.
	if p.Decoded != nil {
		s.sensitivity.speed.low, s.sensitivity.free.low = 0, 0
	}
	return s
}

// storageSeries allows for reading being the kernel's work and the memory's, which follow the workload
// loosely, and for its many threads, which do more with their CPU time when others compete for it.
func (r *Result) storageSeries() series {
	const looseness, doubt = 0.35, 0.03
	s := r.series(*r.Storage.Rate(), r.Storage.Calibration, 0)
	s.sensitivity.speed.low *= looseness
	s.sensitivity.free.low *= looseness
	s.doubt += doubt * s.sensitivity.speed.high
	return s
}

func (r *Result) loaderSeries(l *Loader) series {
	// Its workers may be threads that share one interpreter, so they are no guide. About one busy CPU is one busy thread.
	const oneThread = 1.2
	s := r.series(l.Rate, l.Calibration, l.Workers)
	if s.calibrated && s.used < oneThread {
		s = r.series(l.Rate, l.Calibration, 1)
	}
	if len(l.StartSeconds) < 2 {
		s.doubt += launchDoubt
	}
	return s
}

// seriesOfTimes makes speeds of them.
func seriesOfTimes(seconds []float64) (s series) {
	total := 0.0
	for _, took := range seconds {
		s.logs, s.damaged, total = append(s.logs, -math.Log(took)), s.damaged || !positive(took), total+took
	}
	s.rate, s.damaged = float64(len(seconds))/total, s.damaged || len(seconds) == 0
	return s
}

// difference is the logarithm of one speed over another, and what it rests on.
type difference struct {
	centre        float64
	before, after []float64
	// paired trials took turns.
	paired bool
	// machine was taken out of centre. doubt is the error that more trials would not lessen.
	machine, doubt float64
}

// cancel takes the change in the machine out, and allows for doing so imperfectly.
func (d *difference) cancel(from, to condition, s sensitivity, extraMismatch float64) {
	d.machine = s.effect(from, to)
	d.centre -= d.machine
	d.doubt += math.Abs(to.speed-from.speed)*(s.speed.half()+(speedMismatch+extraMismatch)*s.speed.middle()) +
		math.Abs(to.free-from.free)*(s.free.half()+freeMismatch*s.free.middle())
}

func (c comparison) compareRates(name string, before, after series, paired bool) Finding {
	if before.damaged || after.damaged {
		return damagedFinding(name)
	}
	d := difference{
		centre: math.Log(after.rate / before.rate), before: before.logs, after: after.logs,
		paired: paired && len(before.logs) == len(after.logs), doubt: math.Hypot(before.doubt, after.doubt),
	}
	if before.calibrated && after.calibrated {
		narrowToBusier(&before, &after)
		// Either rate can be carried to the other's machine, so the one that is better understood is.
		s, extra := before.sensitivity, 0.0
		if other := after.sensitivity; other.speed.half()+other.free.half() < s.speed.half()+s.free.half() {
			s = other
		}
		if !paired {
			d.doubt += runDoubt * s.speed.high
		}
		if !paired && c.foreign() {
			extra, d.doubt = foreignMismatch, d.doubt+foreignDoubt*s.speed.high
			c.note("The CPU or the build of iobound differs, so calibration is less exact, and the intervals allow for that. --baseline-cmd compares loaders on one machine.")
		}
		d.cancel(before.machine, after.machine, s, extra)
	} else if !paired {
		c.noteUncalibrated(name)
	}
	f := c.judge(name, d, 1-c.Tolerance)
	f.Baseline, f.Candidate = &before.rate, &after.rate
	if f.Outcome != undecided && min(len(d.before), len(d.after)) == 1 {
		f.Outcome, f.Reason, f.BaselineTooNoisy = undecided, "one trial is too few to estimate the noise", len(d.before) == 1
		f.TrialsNeeded = max(f.Trials, fewestTrials)
	}
	return f
}

func (c comparison) noteUncalibrated(name string) {
	if c.candidate.Ranks != nil {
		c.note("With several ranks, changes in the machine's speed are not corrected, and no trials are added. If there are too few, give both runs more --trials.")
		return
	}
	c.note("Changes in the machine's speed were not corrected for the " + name + ". That needs calibrated trials in both results. Trials from a log or an older iobound are not calibrated, nor are very short ones.")
}

func (c comparison) foreign() bool {
	old, now := c.baseline.Host, c.candidate.Host
	return old.CPUModel != now.CPUModel || old.Platform != now.Platform || old.Compiler != now.Compiler || old.Version != now.Version
}

func damagedFinding(name string) Finding {
	return Finding{Name: name, Outcome: undecided, Reason: "its figures do not fit together, so a file was edited or damaged; run iobound again"}
}
