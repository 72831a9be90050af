package kernel

// Slack is how many bytes Upsample and ToRGBX may read and write past the end of a row. They need the capacity for it.
const Slack = 64

// Rounding is what Upsample adds to the even and to the odd samples, in 16ths.
type Rounding [2]int16

// libjpeg rounds up and down in turns, so that the errors cancel.
var (
	// RoundingAcross is for chroma at half the width, where near and far are the same row.
	RoundingAcross = Rounding{4, 8}
	// RoundingBothWays is for chroma at half the width and half the height.
	RoundingBothWays = Rounding{8, 7}
)

func upsampleGo(dst, near, far []byte, rounding Rounding) {
	column := func(i int) int16 { return 3*int16(near[i]) + int16(far[i]) }
	for i := range len(dst) / 2 {
		centre := 3 * column(i+1)
		dst[2*i] = byte((centre + column(i) + rounding[0]) >> 4)
		dst[2*i+1] = byte((centre + column(i+2) + rounding[1]) >> 4)
	}
}

// toRGBXGo has JFIF's factors, in 65536ths as libjpeg has them.
func toRGBXGo(dst, luma, cb, cr []byte) {
	const half = 1 << 15
	for x := range len(dst) / PixelBytes {
		y, blue, red := int32(luma[x]), int32(cb[x])-midGrey, int32(cr[x])-midGrey
		*(*[PixelBytes]byte)(dst[x*PixelBytes:]) = [PixelBytes]byte{
			clamp(y + (91881*red+half)>>16),
			clamp(y + (-22554*blue-46802*red+half)>>16),
			clamp(y + (116130*blue+half)>>16),
			255,
		}
	}
}
