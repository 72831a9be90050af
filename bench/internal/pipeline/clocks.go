package pipeline

import (
	"sync/atomic"
	"time"
)

// Clocks are where a stream's time went, summed over all of its workers or readers.
type Clocks struct {
	// Busy, Starved and Blocked are the workers': decoding, waiting for reads, and waiting for a free batch.
	Busy, Starved, Blocked time.Duration
	// InGoDecoders and Resizing are parts of Busy.
	InGoDecoders, Resizing time.Duration
	// ShortOfMemory is the workers' too, apart from the first three: waiting until the bound on memory lets an image in.
	ShortOfMemory               time.Duration
	ReadersBusy, ReadersBlocked time.Duration
	// Finished counts the images that the workers are done with, and LeftToTurbo those of them that engine fast did not decode itself.
	Finished, LeftToTurbo int64
	Routes
}

// Routes count the images of a GPU engine by where they were decoded.
type Routes struct {
	OnGPU, OnCPU, FellBack int
	// HuffmanOnCPU is a part of OnGPU.
	HuffmanOnCPU int
}

// Add adds what happened between two readings.
func (c *Clocks) Add(before, after Clocks) {
	c.Busy += after.Busy - before.Busy
	c.Starved += after.Starved - before.Starved
	c.Blocked += after.Blocked - before.Blocked
	c.ShortOfMemory += after.ShortOfMemory - before.ShortOfMemory
	c.InGoDecoders += after.InGoDecoders - before.InGoDecoders
	c.Resizing += after.Resizing - before.Resizing
	c.ReadersBusy += after.ReadersBusy - before.ReadersBusy
	c.ReadersBlocked += after.ReadersBlocked - before.ReadersBlocked
	c.Finished += after.Finished - before.Finished
	c.LeftToTurbo += after.LeftToTurbo - before.LeftToTurbo
	c.OnGPU += after.OnGPU - before.OnGPU
	c.OnCPU += after.OnCPU - before.OnCPU
	c.FellBack += after.FellBack - before.FellBack
	c.HuffmanOnCPU += after.HuffmanOnCPU - before.HuffmanOnCPU
}

// clock is a total of time that many goroutines add to.
type clock struct{ nanoseconds atomic.Int64 }

func (c *clock) add(took time.Duration) { c.nanoseconds.Add(int64(took)) }

func (c *clock) read() time.Duration { return time.Duration(c.nanoseconds.Load()) }

type clocks struct {
	attempts, leftToTurbo                          atomic.Int64
	busy, starved, blocked, inGoDecoders, resizing clock
	shortOfMemory                                  clock
	readersBusy, readersBlocked                    clock
}

// Clocks may be read at any time.
func (s *Stream) Clocks() Clocks {
	c := &s.clocks
	return Clocks{
		Busy: c.busy.read(), Starved: c.starved.read(), Blocked: c.blocked.read(),
		InGoDecoders: c.inGoDecoders.read(), Resizing: c.resizing.read(), ShortOfMemory: c.shortOfMemory.read(),
		ReadersBusy: c.readersBusy.read(), ReadersBlocked: c.readersBlocked.read(),
		Finished: c.attempts.Load(), LeftToTurbo: c.leftToTurbo.Load(), Routes: s.engine.routes(),
	}
}
