//go:build !noasm

package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// compareTwins runs the same work with and without AVX2.
func compareTwins[T comparable](t *testing.T, name string, work func() []T) {
	t.Helper()
	if !useAVX2 {
		t.Skip("this CPU has no AVX2")
	}
	vector := work()
	useAVX2 = false
	defer func() { useAVX2 = true }()
	if portable := work(); !slices.Equal(vector, portable) {
		t.Fatalf("%s differs:\nAVX2     %v\nportable %v", name, vector, portable)
	}
}

func TestResizeTwinsAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		src := randomImage(rng, 1+rng.IntN(200), 1+rng.IntN(60))
		x, y := randomAxis(rng, src.Width), randomAxis(rng, src.Height)
		compareTwins(t, "resize", func() []byte { return resizeAll(src, x, y) })
	}
}

// Outputs are compared with their margins, which catches a write past either end.
func TestRowTwinsAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for width := 1; width <= 130; width++ {
		row := randomImage(rng, width, 1).Row(0)
		compareTwins(t, "flip", func() []byte {
			dst := make([]byte, len(row)+64)
			Flip(dst[32:], row)
			return dst
		})
		compareTwins(t, "pack", func() []byte {
			dst := make([]byte, width*3+64)
			Pack(dst[32:], row, 3)
			return dst
		})
		for start := range 16 { // one of these is aligned, and takes the uncached stores
			compareTwins(t, "normalise", func() []float32 {
				dst := make([]float32, 1024)
				Normalise(dst[16+start:][:width], row, start%3, 0.0171, -2.118)
				Flush()
				return dst
			})
		}
	}
}

func TestInverseDCTTwinsAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	outcomes := map[bool]int{}
	for round := range 6000 {
		var quantisation Block
		blocks, largest := make([]Block, 3), 1<<rng.IntN(16)
		for i := range quantisation {
			quantisation[i] = int16(1 + rng.IntN(3))
			for b := range blocks {
				blocks[b][i] = int16(rng.IntN(2*largest+1) - largest)
			}
		}
		compareTwins(t, "inverse DCT", func() []byte {
			const stride = 40
			run := Blocks{Coefficients: slices.Clone(blocks), Count: 2, Step: 2, Quantisation: &quantisation, Size: 2 << (round % 3)}
			dst := make([]byte, 10*stride)
			inRange := InverseDCT(dst[stride+8:], stride, 16, run)
			outcomes[inRange]++
			if !slices.Equal(run.Coefficients, []Block{{}, blocks[1], {}}) {
				t.Fatal("the run's blocks were not zeroed, or another one was")
			}
			if !inRange {
				return nil
			}
			return dst
		})
	}
	if min(outcomes[true], outcomes[false]) < 1000 {
		t.Errorf("the blocks should be both in and out of range, and are %v", outcomes)
	}
}

func TestColourTwinsAgreeOnEveryChroma(t *testing.T) {
	const width = 256
	luma, cb, cr := make([]byte, width), make([]byte, width), make([]byte, width)
	for round := range 3 * 256 {
		for x := range width {
			luma[x], cb[x], cr[x] = byte(round/256*127), byte(x), byte(round)
		}
		compareTwins(t, "colour", func() []byte {
			dst := make([]byte, width*PixelBytes)
			ToRGBX(dst, luma, cb, cr)
			return dst
		})
	}
}

func TestUpsampleTwinsAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for width := 2; width <= 130; width += 2 {
		src := randomImage(rng, width, 2)
		for _, rounding := range []Rounding{RoundingAcross, RoundingBothWays} {
			compareTwins(t, "upsample", func() []byte {
				dst := make([]byte, width, width+Slack)
				Upsample(dst, src.Row(0), src.Row(1), rounding)
				return dst
			})
		}
	}
}
