package ratelog

import (
	"math"
	"regexp"
	"strings"
)

var (
	kerasBar = &shape{
		traits: traits{program: "Keras", source: fromBar, role: training, scope: allGPUs}, hint: "s/step|s/sample", read: readKeras,
		pattern: pattern(`^#{step}/(?:#{total}|Unknown) [^\d|]*(?P<left>[\d:]+)s? (?:.* )?(?P<time>\d[\d.,]*(?:s|ms|us))/(?P<unit>step|sample)`),
	}
	// kerasCounter is a line of Keras 2 within an epoch. It has no rate, and shows what the bar counts.
	kerasCounter = &shape{hint: "] - ETA: ", read: readKerasCounter, pattern: pattern(`^#{step}/#{total} \[[=>.]+\] - ETA: `)}

	kerasEpoch   = regexp.MustCompile(`^\s*Epoch (\d+)/\d+$`)
	kerasSamples = regexp.MustCompile(`^Train on (\d+) samples`)
	kerasMetric  = regexp.MustCompile(` - \S+: `)
)

// Under these limits, a bar of Keras 2 that does not say what it counts is taken for one of images.
// No step of an image model is as quick, and few epochs have so many.
const (
	quickestStep, quickStep = 1e-3, 30e-3
	longEpoch               = 10_000
)

// kerasMemory is what earlier lines said of Keras's bars.
type kerasMemory struct {
	epoch string
	// ended is the length of the epoch's bar, once that is full. What follows is evaluate() or predict().
	ended int
	// samples is the length of a bar that counts images, and batches that of one that counts batches.
	samples, batches int
	// divisor divides each count of the latest bar, of which there were counts.
	length, divisor, counts int
}

func (k *kerasMemory) note(line string) {
	if m := kerasEpoch.FindStringSubmatch(line); m != nil {
		k.epoch = m[1]
		k.ended = 0
	} else if m := kerasSamples.FindStringSubmatch(line); m != nil {
		k.samples = parseCount(m[1])
	}
}

func readKerasCounter(m *match, c *memory, _ *entry) {
	const enoughCounts, smallestBatch = 4, 8
	k := &c.keras
	if length := m.count("total"); length != k.length {
		*k = kerasMemory{epoch: k.epoch, ended: k.ended, samples: k.samples, batches: k.batches, length: length}
	}
	if m.count("step") == k.length {
		return // the last batch may be short
	}
	k.divisor = commonDivisor(k.divisor, m.count("step"))
	k.counts++
	if k.divisor == 1 {
		k.batches = k.length
	} else if k.counts >= enoughCounts && k.divisor >= smallestBatch {
		k.samples = k.length
	}
}

func readKeras(m *match, c *memory, e *entry) {
	k := &c.keras
	e.label = m.text("total")
	e.point = point{epoch: k.epoch, step: m.count("step"), length: m.count("total"), cost: kerasMean(m)}
	isRedrawn := e.step == k.ended && e.length == k.ended
	e.other = !kerasMetric.MatchString(c.line) || k.epoch != "" && k.ended > 0 && !isRedrawn
	e.trains = k.epoch != ""
	if e.step == e.length && k.ended == 0 {
		k.ended = e.length
	}
	k.findUnit(m, c.line, e)
	if strings.Contains(c.line, " val_") {
		e.lastResort = "whole epochs, whose time includes validation"
	}
	if e.step > 1 {
		e.total = e.cost.times(float64(e.step - 1)) // the mean leaves step 1 out
	} else {
		e.lastResort = "the first step, with its start-up"
	}
}

// findUnit tells images from batches. Up to version 2.3, Keras counts the images of an array, and still calls each a step.
func (k *kerasMemory) findUnit(m *match, line string, e *entry) {
	isOld := strings.Contains(line, "[==") && e.length != k.batches
	isLong := e.length >= longEpoch
	hasOldMetric := strings.Contains(line, " acc: ")
	switch {
	case m.text("unit") == "sample", e.length > 0 && e.length == k.samples:
	case isOld && isLong && e.cost.value < quickestStep:
	case isOld && (isLong || hasOldMetric) && e.cost.value < quickStep:
		e.perBatch = true
		e.doubt = mayCountImages
		e.timeRegex = `(?P<%s>\S+)/step - loss`
	default:
		e.perBatch = true
	}
}

func kerasMean(m *match) figure {
	mean := m.seconds("time")
	if mean.value == 2*mean.slack {
		mean = figure{1.25, 0.25}.times(mean.value) // it is 1, and below that the next unit is used
	}
	// The time left is the same mean times the steps left, and so has more digits.
	if left := m.count("total") - m.count("step"); left > 0 {
		finer := m.clock("left").times(1 / float64(left))
		if finer.slack < mean.slack && math.Abs(finer.value-mean.value) <= mean.slack+finer.slack {
			return finer
		}
	}
	return mean
}
