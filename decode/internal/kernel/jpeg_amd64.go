//go:build !noasm

package kernel

// vectorBasis is a basis as the vector code reads it: as pairs of weights, in the order of rank.
// The even frequencies' weights are negated, because 16 bits hold -32768 and not 32768.
type vectorBasis struct {
	// repeated has, for each sample and each pair, a vector full of that pair.
	repeated [4][4][16]int16
	// whole has, for each sample of a reduced block, the even pairs twice and then the odd pairs twice.
	whole [2][16]int16
}

var vectorBases = [...]*vectorBasis{8: bases[8].vectors(), 4: bases[4].vectors(), 2: bases[2].vectors()}

func (b *basis) vectors() *vectorBasis {
	v := new(vectorBasis)
	for sample, weights := range b.weights {
		var ordered [8]int16
		for frequency, i := range rank {
			ordered[i] = int16(weights[frequency])
			if frequency%2 == 0 {
				ordered[i] = int16(-weights[frequency])
			}
		}
		for i := range 16 {
			for pair := range 4 {
				v.repeated[sample][pair][i] = ordered[2*pair+i%2]
			}
			if sample < len(v.whole) {
				v.whole[sample][i] = ordered[i/8*4+i%4]
			}
		}
	}
	return v
}

// InverseDCT writes the blocks' samples to dst, step bytes from one block to the next, and zeroes
// their coefficients. It reports whether all values were in the range where libjpeg gives the same samples.
func InverseDCT(dst []byte, stride, step int, b Blocks) (inRange bool) {
	if !useAVX2 || b.Size == 1 || b.Count == 0 {
		return inverseDCTGo(dst, stride, step, b)
	}
	dst = dst[:(b.Size-1)*stride+(b.Count-1)*step+b.Size]
	blocks := b.Coefficients[:(b.Count-1)*b.Step+1]
	transform := inverseDCT8AVX2
	switch b.Size {
	case 4:
		transform = inverseDCT4AVX2
	case 2:
		transform = inverseDCT2AVX2
	}
	return transform(dst, stride, step, &blocks[0][0], b.Step*2*BlockValues, b.Count, &b.Quantisation[0], &vectorBases[b.Size].repeated[0][0][0])
}

// Upsample doubles the width of a row of chroma with libjpeg's triangle filter, and blends three parts of
// the near row with one of the far row. Both rows start one sample early and end one sample late.
func Upsample(dst, near, far []byte, rounding Rounding) {
	if !useAVX2 {
		upsampleGo(dst, near, far, rounding)
		return
	}
	size := roundUp(len(dst), vectorBytes)
	upsampleAVX2(dst[:size], near[:size/2+2], far[:size/2+2], rounding[0], rounding[1])
}

// ToRGBX converts a row of YCbCr.
func ToRGBX(dst, luma, cb, cr []byte) {
	if !useAVX2 {
		toRGBXGo(dst, luma, cb, cr)
		return
	}
	width := roundUp(len(dst)/PixelBytes, 2*vectorPixels)
	toRGBXAVX2(dst[:width*PixelBytes], luma[:width], cb[:width], cr[:width])
}
