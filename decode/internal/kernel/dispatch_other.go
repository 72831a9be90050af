//go:build !amd64 || noasm

package kernel

// Name says which routines run on this CPU.
func Name() string { return "portable" }

// Flip writes the pixels of src to dst in reverse order.
func Flip(dst, src []byte) { flipGo(dst, src) }

// Normalise writes value*scale+bias for one channel of each pixel.
func Normalise(dst []float32, src []byte, channel int, scale, bias float32) {
	normaliseGo(dst, src, channel, scale, bias)
}

// Flush makes what Normalise wrote visible to other goroutines.
func Flush() {}

// Pack writes the first channels of each pixel, without gaps.
func Pack(dst, src []byte, channels int) { packGo(dst, src, channels) }

func spreadWeights([]uint32, *filter) []uint32 { return nil }

func blendRows(dst, src []byte, stride int, weights []int8) { blendRowsGo(dst, src, stride, weights) }

func blendColumns(dst, src []byte, f *filter, _ []uint32) { blendColumnsGo(dst, src, f) }

// InverseDCT writes the blocks' samples to dst, step bytes from one block to the next, and zeroes
// their coefficients. It reports whether all values were in the range where libjpeg gives the same samples.
func InverseDCT(dst []byte, stride, step int, b Blocks) (inRange bool) {
	return inverseDCTGo(dst, stride, step, b)
}

// Upsample doubles the width of a row of chroma. Both source rows start one sample early and end one sample late.
func Upsample(dst, near, far []byte, rounding Rounding) { upsampleGo(dst, near, far, rounding) }

// ToRGBX converts a row of YCbCr.
func ToRGBX(dst, luma, cb, cr []byte) { toRGBXGo(dst, luma, cb, cr) }
