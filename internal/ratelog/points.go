package ratelog

import "math"

// entry is what one line says.
type entry struct {
	traits
	point
	// trains is set if the line shows that it is of training, and other if it shows that it is not.
	trains, other bool
	// problem says why the line cannot be read.
	problem string
}

// traits are what the lines of one series have in common.
type traits struct {
	// program prints such lines, and label tells apart its bars, or the names of its fields.
	program, label string
	source         source
	role           role
	scope          scope
	// perBatch is set if a cost is a batch's and not an image's, and timed if the line has a data timer.
	perBatch, timed bool
	hasLoss         bool
	// doubt is what else than one step's seconds its time may be.
	doubt doubt
	// timeRegex and rateRegex pick its figures out, with %s for the name of the group.
	timeRegex, rateRegex string
	// waitApart is set if the time leaves the data time out, and imageTime if it is then an image's.
	waitApart, imageTime bool
}

// source says how surely a line is the program's own account of its steps. The surest comes first.
type source int

const (
	fromUser source = iota
	fromProgram
	fromFields
	fromBar
	fromSummary
)

type role int

const (
	either role = iota
	training
	loading
)

// scope says whose images a rate counts.
type scope int

const (
	unsaid scope = iota
	allGPUs
	// oneNode is for streams that are parts of one job, and add up.
	oneNode
	oneGPU
)

type doubt int

const (
	// bareTime is a field that is only called "time".
	bareTime doubt = 1 << iota
	// likelyStep is one of those that stands beside a data time or its own mean.
	likelyStep
	noTimeUnit
	// noRateUnit is a "speed" that may count images or batches.
	noRateUnit
	// mayCountImages is a bar that calls its steps batches, or nothing, and looks like one of images.
	mayCountImages
)

// point is a line's figures.
type point struct {
	// stream tells apart the nodes, labs or ranks of one log.
	stream string
	// epoch and step tell a repeat from a new line. Without a step, every line is new.
	epoch string
	step  int
	// length is a bar's last step.
	length int
	// cost is the seconds that an image or a batch took, and is infinite in a stall. wait is the part of it spent on data.
	cost figure
	wait float64
	// total is set where the line covers all the steps so far: it is the sum of their costs.
	total figure
	// images is the line's rate times its step time, if it has both, and imagesInWait its rate times its data time.
	images, imagesInWait float64
	// stamp is the line's time of day in seconds, if it has one.
	stamp float64
	// lastResort, if set, says why the line counts only when there is no other.
	lastResort string

	line string
	// pass counts the epochs of a stream.
	pass int
	// paused is set if other work, such as validation, came since the line before.
	paused bool
}

// running marks the cost and the wait as means over the steps so far.
func (p point) running() point {
	p.total = p.cost.times(float64(p.step))
	return p
}

// times scales all of the point's seconds.
func (p point) times(factor float64) point {
	p.cost = p.cost.times(factor)
	p.total = p.total.times(factor)
	p.wait *= factor
	return p
}

// withWait is for a cost that left the wait out.
func (p point) withWait() point {
	wait := p.wait
	p = p.times(1 + wait/p.cost.value)
	p.wait = wait
	return p
}

func (p point) stalled() bool { return math.IsInf(p.cost.value, 1) }

func (p point) continues(before point) bool { return p.pass == before.pass && p.step > before.step }
