package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/iobound/iobound/bench"
)

const (
	barSteps    = 100
	redrawEvery = 100 * time.Millisecond
)

// progress shows a bar on a terminal and, with --test-io, MXNet's lines. Failing to show
// either is no reason to stop measuring, so write errors are dropped.
type progress struct {
	terminal io.Writer // nil if standard error is not one
	bar      *progressbar.ProgressBar
	stage    string

	lines io.Writer // nil without --test-io
	every int
	// counts has one for each stage, since stages take turns.
	counts map[string]*batchCount
}

// batchCount is a stage's batches, and the images and the time since its last line.
type batchCount struct {
	batches, images int
	elapsed         time.Duration
}

func newProgress(f *runFlags, stdout, stderr io.Writer) *progress {
	p := &progress{terminal: terminalOrNil(stderr), every: f.dispBatches, counts: map[string]*batchCount{}}
	if f.settings.TestIO {
		p.lines = stdout
		if f.printsForPrograms() {
			p.lines = stderr
		}
	}
	return p
}

// wait shows a spinner, for work of unknown length.
func (p *progress) wait(what string) {
	p.stage = ""
	p.begin(what, -1)
}

func (p *progress) begin(what string, steps int) {
	p.finish()
	if p.terminal != nil {
		p.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(what), progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(redrawEvery), progressbar.OptionSetSpinnerChangeInterval(redrawEvery),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
}

func (p *progress) report(event bench.Progress) {
	if event.Waiting {
		p.wait(event.Stage)
		return
	}
	if event.Stage != p.stage {
		p.stage = event.Stage
		p.begin("measuring "+event.Stage, barSteps)
	}
	// Several ranks time their storage too, which is no speed of MXNet's.
	if p.lines != nil && !strings.HasPrefix(event.Stage, "storage") {
		p.countBatch(event)
	}
	p.set(event.Done)
}

// countBatch prints a line for every so many batches.
func (p *progress) countBatch(event bench.Progress) {
	c := p.counts[event.Stage]
	if c == nil {
		c = &batchCount{}
		p.counts[event.Stage] = c
	}
	c.batches++
	c.images += event.Images
	c.elapsed += event.Elapsed
	if c.batches%p.every != 0 {
		return
	}
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	_, _ = fmt.Fprintf(p.lines, "Batch [%d]\tSpeed: %.2f samples/sec\n", c.batches-1, float64(c.images)/c.elapsed.Seconds())
	c.images, c.elapsed = 0, 0
}

func (p *progress) set(done float64) {
	if p.bar != nil {
		// A bar that reaches its end never draws again, and a stage can start over.
		_ = p.bar.Set(min(int(done*barSteps), barSteps-1))
	}
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
