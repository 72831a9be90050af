package ratelog

import (
	"cmp"
	"math"
)

// point is what one line says.
type point struct {
	// stream tells apart the nodes, labs or bars of one log.
	stream string
	// epoch and step tell a repeat from a new line. Without a step, every line is new.
	epoch string
	step  int
	// cost is the seconds an image took or, if perBatch, a batch. wait is the part of it spent on data, if timed.
	cost            figure
	wait            float64
	perBatch, timed bool
	// total is set where the line covers all the steps so far: it is the sum of their costs.
	total figure
	// lastResort, if set, says why the line counts only when there is no other.
	lastResort string
}

// running marks the cost and the wait as means over the steps so far.
func (p point) running() point {
	p.total = p.cost.times(float64(p.step))
	return p
}

// readWindow is for a rate in images, over the time since the line before.
func readWindow(m *match, _ *Parser) point {
	return point{stream: m.text("stream"), epoch: m.text("epoch"), step: m.count("step"), cost: m.figure("rate").inverse()}
}

func readGluonEpoch(m *match, p *Parser) point {
	at := readWindow(m, p)
	at.lastResort = "whole epochs, with their start-up"
	return at
}

// Each of MatConvNet's labs prints the rate of all of them.
func readLabWindow(m *match, p *Parser) point {
	at := readWindow(m, p)
	at.stream = p.lab
	return at
}

func readLabMean(m *match, p *Parser) point {
	at := readLabWindow(m, p).running()
	if m.has("last") && at.step < 4 {
		at.lastResort = "the first three batches, whose mean includes start-up"
	}
	return at
}

// readOneLab is for the versions in which a lab prints its own rate. Its share of the batch says how many labs there are.
func readOneLab(m *match, p *Parser) point {
	at := readLabWindow(m, p)
	if mine, all := m.count("mine"), m.count("all"); mine > 0 && all >= mine {
		p.firstLab = cmp.Or(p.firstLab, p.lab)
		if at.cost = at.cost.times(1 / math.Round(float64(all)/float64(mine))); p.lab != p.firstLab {
			return point{}
		}
	}
	return at.running()
}

func readTimm(m *match, p *Parser) point {
	at := readWindow(m, p)
	at.step++
	at.wait, at.timed = at.cost.value*m.figure("data").value/m.figure("time").value, true
	return at.running()
}

// smoothedSteps is how many steps torchvision's and detectron2's times are a mean of.
const smoothedSteps = 20

// readTorchvision's rate leaves the wait out, and the two times say how much that is.
func readTorchvision(m *match, p *Parser) point {
	at, time := readStepTimes(m, p), m.figure("time")
	fed := m.figure("rate").inverse()
	at.cost, at.perBatch = fed.times(time.value/max(time.value-at.wait, time.slack)), false
	at.wait, p.rankBatch = at.cost.value-fed.value, time.value/at.cost.value
	return at
}

func readStepTimes(m *match, _ *Parser) point {
	at := point{epoch: m.text("epoch"), step: m.count("step") + 1, cost: m.figure("time"), wait: m.figure("data").value, perBatch: true, timed: true}
	if at.step <= smoothedSteps {
		at.lastResort = "an epoch's first steps, with their start-up"
	}
	return at
}

func readExamples(m *match, p *Parser) point {
	at := readStepTimes(m, p)
	if p.countsFromZero = p.countsFromZero || m.has("old") || m.count("step") == 0; !p.countsFromZero {
		at.step--
	}
	at.lastResort = ""
	return at.running()
}

// readDetectron's time is a mean since the process began, and its data time one of the last steps.
func readDetectron(m *match, p *Parser) point {
	at := readStepTimes(m, p)
	if p.waits.lines == 0 || at.step < p.waits.step {
		// After a resume nothing says how many steps the mean is over.
		p.waits = meanWait{fromStart: at.step <= 2*smoothedSteps}
	}
	if at.step != p.waits.step && at.wait >= 0 {
		p.waits.lines, p.waits.step, p.waits.sum = p.waits.lines+1, at.step, p.waits.sum+at.wait
	}
	at.wait, at.lastResort = p.waits.sum/float64(p.waits.lines), ""
	if at = at.running(); !p.waits.fromStart {
		at.total.slack = math.Inf(1)
	}
	return at
}

type meanWait struct {
	fromStart   bool
	lines, step int
	sum         float64
}

func readKeras(m *match, p *Parser) point {
	unit := map[string]float64{"s": 1, "ms": 1e-3, "us": 1e-6}[m.text("unit")]
	at := point{stream: m.text("total"), epoch: p.epoch, step: m.count("step"), cost: m.figure("time").times(unit), perBatch: true}
	if m.figure("time") == (figure{1, 0.5}) {
		at.cost = figure{1.25, 0.25}.times(unit) // below 1 the next unit is used
	}
	// The time left is the same mean times the steps left, and so has more digits.
	if left := m.count("total") - at.step; left > 0 {
		if finer := m.clock("left").times(1 / float64(left)); finer.slack < at.cost.slack && math.Abs(finer.value-at.cost.value) <= at.cost.slack+finer.slack {
			at.cost = finer
		}
	}
	if m.has("val") {
		at.lastResort = "whole epochs, whose time includes validation"
	}
	if at.step > 1 {
		at.total = at.cost.times(float64(at.step - 1)) // the mean leaves step 1 out
	} else {
		at.lastResort = "the first step, with its start-up"
	}
	return at
}

// readBar goes by the bar's clock, since its rate may be smoothed or a mean.
func readBar(m *match, p *Parser) point {
	at := readNamed(m, p)
	at.stream, at.epoch, at.step, at.total = m.text("total"), m.text("epoch"), m.count("step"), m.clock("elapsed")
	// A clock that has just moved on did so within the steps since the line before.
	if gap := float64(at.step-p.bar.step) * at.cost.value; at.stream == p.bar.stream && at.total.value > p.bar.total.value && gap > 0 && gap < 2*at.total.slack {
		p.bar, at.total = at, figure{at.total.value - at.total.slack + gap/2, gap / 2}
	} else {
		p.bar = at
	}
	return at
}

// readNamed is for a pattern whose groups say what they hold, as a user's may.
func readNamed(m *match, _ *Parser) (at point) {
	switch {
	case m.has("rate"):
		at.cost = m.figure("rate").inverse()
	case m.has("batches"):
		at.cost, at.perBatch = m.figure("batches").inverse(), true
	case m.has("time"):
		at.cost, at.perBatch = m.figure("time"), true
	case m.pattern.SubexpNames()[1] == "":
		at.cost = m.parse(m.groups[1]).inverse()
	}
	if at.timed = m.has("data") && m.has("time"); at.timed {
		at.wait = at.cost.value * m.figure("data").value / m.figure("time").value
	}
	return at
}
