package fastjpeg

import (
	"bytes"
	"flag"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/decode/internal/kernel"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/testkit"
)

var rounds = flag.Int("rounds", 150, "how many groups of random files the seeded tests decode")

// comparer decodes files with this package and with libjpeg.
type comparer struct {
	tb        testing.TB
	rng       *rand.Rand
	decoder   *Decoder
	reference *libjpeg.Decoder
	// Of the crops, accepted counts those that were decoded, and refused those that were given up on the way.
	accepted, refused int
	// flawed counts the files that IsFlawless did not vouch for.
	flawed int
}

func newComparer(tb testing.TB, seed uint64) *comparer {
	tb.Helper()
	if libjpeg.Version() == "" {
		tb.Skip("this build has no libjpeg-turbo")
	}
	reference, err := libjpeg.NewDecoder()
	testkit.Check(tb, err)
	tb.Cleanup(reference.Close)
	return &comparer{tb: tb, rng: rand.New(rand.NewPCG(seed, seed)), decoder: NewDecoder(), reference: reference}
}

func (c *comparer) randomFiles() (files [][]byte) {
	for range 1 + c.rng.IntN(2*Lanes) {
		size := image.Pt(1+c.rng.IntN(100), 1+c.rng.IntN(100))
		if c.rng.IntN(20) == 0 {
			size = image.Pt(size.X*20, size.Y*2) // several windows, and rows of several spans
		}
		files = append(files, randomFile(c.rng, size))
	}
	return files
}

// randomRun touches each end of a side often.
func (c *comparer) randomRun(side int) (first, count int) {
	first = max(0, c.rng.IntN(side+side/3)-side/3)
	return first, min(side-first, 1+c.rng.IntN(side))
}

// compare decodes a random crop of each file. Whatever this package accepts, libjpeg must decode to the same pixels.
func (c *comparer) compare(files [][]byte) {
	c.tb.Helper()
	var crops []*Crop
	var sources [][]byte
	for _, data := range files {
		h, ok := Parse(data)
		if !ok || h.Width*h.Height > 1<<22 {
			continue
		}
		c.compareFlaws(data)
		r := libjpeg.Request{Reduce: 1 << max(0, c.rng.IntN(6)-2), Grey: c.rng.IntN(8) == 0}
		r.X, r.Width = c.randomRun(divideUp(h.Width, r.Reduce))
		r.Y, r.Height = c.randomRun(divideUp(h.Height, r.Reduce))
		if crop, ok := h.Crop(r); ok {
			crops, sources = append(crops, &crop), append(sources, data)
		}
	}
	calls := make([]int, len(crops))
	c.decoder.Decode(crops, func(i int, p *Picture) {
		calls[i]++
		if p == nil {
			c.refused++
			return
		}
		c.accepted++
		c.comparePixels(sources[i], crops[i], p)
	})
	if slices.ContainsFunc(calls, func(count int) bool { return count != 1 }) {
		c.tb.Fatalf("the crops were finished %v times", calls)
	}
}

func (c *comparer) compareFlaws(data []byte) {
	c.tb.Helper()
	if !c.decoder.IsFlawless(data) {
		c.flawed++
		return
	}
	_, _, err := c.reference.Open(data)
	testkit.Check(c.tb, err)
	if warning, err := c.reference.Check(); warning != "" || err != nil {
		c.tb.Fatalf("libjpeg warns %q or fails with %v on %x", warning, err, data)
	}
}

func (c *comparer) comparePixels(data []byte, crop *Crop, p *Picture) {
	c.tb.Helper()
	var got, want kernel.Image
	p.ToRGBX(&got)
	r := crop.request
	width, height, err := c.reference.Open(data)
	if err != nil || width != crop.header.Width || height != crop.header.Height {
		c.tb.Fatalf("libjpeg finds %dx%d pixels in %x: %v", width, height, data, err)
	}
	want.Reset(r.Width+libjpeg.MaxWidening, r.Height)
	left, err := c.reference.Decode(r, want.Pix, want.Stride)
	if err != nil {
		c.tb.Fatalf("libjpeg fails on %+v of %x: %v", r, data, err)
	}
	for y := range r.Height {
		for x := range r.Width {
			a, b := got.Row(y)[x*kernel.PixelBytes:][:3], want.Row(y)[(x+r.X-left)*kernel.PixelBytes:][:3]
			if !bytes.Equal(a, b) {
				c.tb.Fatalf("pixel %d,%d is %v, and %v in libjpeg, for %+v of %dx%d with %d blocks per MCU", x, y, a, b, r, width, height, crop.header.blocks())
			}
		}
	}
}

func TestValidFilesGiveLibjpegsPixels(t *testing.T) {
	c := newComparer(t, 1)
	for range *rounds {
		c.compare(c.randomFiles())
	}
	if c.refused+c.flawed > 0 || c.accepted < *rounds {
		t.Errorf("%d crops were decoded and %d refused, and %d files seemed flawed", c.accepted, c.refused, c.flawed)
	}
}

func damage(rng *rand.Rand, whole []byte) []byte {
	data := slices.Clone(whole)
	for range 1 + rng.IntN(2) {
		at := rng.IntN(len(data))
		if rng.IntN(3) == 0 { // just after a marker are the lengths, sizes and table numbers
			at = min(at+bytes.IndexByte(data[at:], markerPrefix)+1+rng.IntN(16), len(data)-1)
		}
		switch rng.IntN(6) {
		case 0:
			data = append(data[:at], markerPrefix, markerEOI)
		case 1:
			data = slices.Insert(data, at, markerPrefix, []byte{0, markerPrefix, markerRST0 + byte(rng.IntN(8))}[rng.IntN(3)])
		case 2:
			data = slices.Delete(data, at, min(at+1+rng.IntN(4), len(data)-1))
		case 3:
			data[at] = byte(rng.Uint32())
		default:
			data[at] ^= 1 << rng.IntN(8)
		}
	}
	return data
}

func TestDamagedFilesAreRefusedOrGiveLibjpegsPixels(t *testing.T) {
	c := newComparer(t, 2)
	for range *rounds {
		files := c.randomFiles()
		for range 10 {
			var damaged [][]byte
			for _, data := range files {
				damaged = append(damaged, damage(c.rng, data))
			}
			c.compare(damaged)
		}
	}
	if min(c.accepted, c.refused) < *rounds {
		t.Errorf("%d crops were decoded and %d refused: the damage should lead to both", c.accepted, c.refused)
	}
}

func FuzzAgainstLibjpeg(f *testing.F) {
	c := newComparer(f, 3)
	neighbours := c.randomFiles()
	for seed := range uint64(16) {
		f.Add(randomFile(c.rng, image.Pt(8+c.rng.IntN(30), 8+c.rng.IntN(30))), seed)
	}
	for _, name := range []string{"420", "422", "444", "grey", "restarts"} {
		f.Add(testkit.Read(f, "../../testdata/formats/"+name+".jpg"), uint64(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		c.tb, c.rng = t, rand.New(rand.NewPCG(seed, seed))
		c.compare([][]byte{data, neighbours[0], data, data, data})
	})
}
