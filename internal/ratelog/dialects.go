package ratelog

import (
	"math"
	"regexp"
)

// dialect is what is known of a program whose lines are named fields, beyond what the names say.
type dialect struct {
	program string
	sign    *regexp.Regexp
	adjust  func(e *entry, c *memory)
}

const torchvision = "torchvision's references"

var dialects = []dialect{
	{torchvision, regexp.MustCompile(`Epoch: \[\d+\]\s+\[.*img/s:.*\btime:\s*\S+\s+data:`), adjustTorchvision},
	{torchvision, regexp.MustCompile(`\[\s*\d+/\d+\]\s+eta:.*\btime:\s*\S+\s+data:`), adjustSmoothed},
	{"pytorch/examples", regexp.MustCompile(`Epoch: \[\d+\]\[\s*\d+/\s*\d+\]\s+Time[^(]*\([^)]*\)\s+Data`), func(*entry, *memory) {}},
	{"mmengine", regexp.MustCompile(`(Epoch|Iter)(\(train\))?\s+(\[\d+\])?\[\s*\d+/.*\btime:\s*\S+\s+data_time:`), adjustSmoothed},
	{"detectron2", regexp.MustCompile(`(\beta: [^:]+:\d\d:\d\d\s+iter: \d+\s|\biter: \d+\s+total_loss:).*\btime:`), adjustDetectron},
	{"Paddle", regexp.MustCompile(`batch_cost.*ips`), func(e *entry, _ *memory) { e.scope = oneGPU }},
	{"pix2pix", regexp.MustCompile(`\(epoch: \d+, iters: \d+, time: \S+ data: `), adjustPix2pix},
	{"Hugging Face's Trainer", regexp.MustCompile(`\btrain_(samples|steps)_per_second`), adjustSummary},
}

func findDialect(line string) *dialect {
	for i, d := range dialects {
		if d.sign.MatchString(line) {
			return &dialects[i]
		}
	}
	return nil
}

func speakDialect(e *entry, c *memory) {
	d := c.dialects.get(zeroed(c.line), findDialect)
	if d == nil {
		return
	}
	e.program = d.program
	e.source = fromProgram
	e.role = training
	e.doubt = 0
	d.adjust(e, c)
}

// smoothedSteps is how many steps torchvision's, mmengine's and detectron2's times are a mean of, at most.
const smoothedSteps = 20

func adjustSmoothed(e *entry, _ *memory) {
	e.step++
	if e.step <= smoothedSteps {
		e.lastResort = "an epoch's first steps, with their start-up"
	}
}

// torchvision's rate is one GPU's, and leaves the wait out.
func adjustTorchvision(e *entry, c *memory) {
	adjustSmoothed(e, c)
	e.scope = oneGPU
	e.images = max(e.images-e.imagesInWait, e.images*e.cost.slack/e.cost.value)
	e.imagesInWait = 0
}

// detectron2's time is a mean since the process began, and its data time one of the last steps.
func adjustDetectron(e *entry, c *memory) {
	e.step++
	e.wait = c.detectron.add(e.step, e.wait)
	e.point = e.running()
	c.sinceStart.limit(e)
}

// pix2pix's time is an image's, and leaves out its data time, which is a batch's.
func adjustPix2pix(e *entry, _ *memory) {
	e.waitApart = true
	e.imageTime = true
}

func adjustSummary(e *entry, _ *memory) {
	e.source = fromSummary
	e.scope = allGPUs
	e.lastResort = "the whole run, with its start-up, evaluation and saving"
}

// meanWait turns the latest data times into a mean since the process began.
type meanWait struct {
	lines, step int
	sum         float64
}

func (m *meanWait) add(step int, wait float64) (mean float64) {
	if step < m.step {
		*m = meanWait{}
	}
	if (step != m.step || m.lines == 0) && wait >= 0 {
		m.lines++
		m.step = step
		m.sum += wait
	}
	return m.sum / float64(m.lines)
}

// sinceStart follows a step counter that a resumed job does not start at zero.
type sinceStart struct {
	step    int
	resumed bool
}

// limit keeps a mean from being split into windows if nothing says how many steps it covers.
func (s *sinceStart) limit(e *entry) {
	const latestFirstLine = 200
	if s.step == 0 || e.step < s.step {
		s.resumed = e.step > latestFirstLine
	}
	s.step = e.step
	if s.resumed {
		e.total.slack = math.Inf(1)
	}
}
