package kernel

// BlockValues is the number of coefficients in a JPEG block.
const BlockValues = 64

// Block holds a JPEG block's coefficients, or their quantisation steps, in the places that Place gives.
type Block [BlockValues]int16

// rank gives each frequency its turn in the vector code, which multiplies them in the pairs 0 4, 2 6, 1 3 and 5 7.
var rank = [8]int{0, 4, 2, 5, 1, 6, 3, 7}

// Place is where a Block holds a row's and a column's coefficient. The first one is the DC coefficient.
// Two rows are interleaved in each vector, which saves the inverse DCT its first shuffles.
func Place(row, column int) int { return rank[row]/2*16 + rank[column]*2 + rank[row]%2 }

// Blocks is a run of blocks whose samples lie side by side in a plane.
type Blocks struct {
	// Coefficients holds Count blocks, each Step blocks after the one before.
	Coefficients []Block
	Count, Step  int
	Quantisation *Block
	// Size is the side of a block in samples: 8, or 4, 2 or 1 to reduce the image.
	Size int
}

// basis is a one-dimensional inverse DCT in fixed point. Its weights and its rounding are what
// libjpeg's accurate integer method amounts to, so the samples are the same.
type basis struct {
	// weights has a row for each sample of the first half. The second half mirrors it, with the odd frequencies negated.
	weights [][8]int32
	// firstShift and secondShift scale the sums of the pass down the columns, and of that along the rows.
	firstShift, secondShift int
}

var bases = [...]basis{
	8: {[][8]int32{
		{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
		{8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
		{8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
		{8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
	}, 11, 18},
	4: {[][8]int32{
		{16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
		{16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
	}, 12, 19},
	2: {[][8]int32{{32768, 29692, 0, -10426, 0, 6967, 0, -5906}}, 13, 20},
}

// No encoder gets near these magnitudes. From them on, libjpeg's routines overflow, each in its own way.
const (
	sampleLimit  = 1 << 9
	halfwayLimit = 1 << 14
)

const midGrey = 128

func inverseDCTGo(dst []byte, stride, step int, b Blocks) (inRange bool) {
	inRange = true
	for i := range b.Count {
		block := &b.Coefficients[i*b.Step]
		if b.Size == 1 {
			mean := (int32(block[0])*int32(b.Quantisation[0]) + 4) >> 3
			dst[i*step] = clamp(mean + midGrey)
			inRange = inRange && within(mean, sampleLimit)
		} else if !bases[b.Size].transform(dst[i*step:], stride, block, b.Quantisation) {
			inRange = false
		}
		*block = Block{}
	}
	return inRange
}

func (b *basis) transform(dst []byte, stride int, block, quantisation *Block) (inRange bool) {
	size := 2 * len(b.weights)
	inRange = true
	var halfway [8][8]int32
	for column := range 8 {
		var frequencies [8]int32
		for row := range 8 {
			at := Place(row, column)
			frequencies[row] = int32(block[at] * quantisation[at])
		}
		values := b.pass(&frequencies, b.firstShift)
		for y, value := range values[:size] {
			halfway[y][column] = min(max(value, -1<<15), 1<<15-1)
			// At full size, a value past this limit also takes a sample past its own.
			inRange = inRange && (size == 8 || within(value, halfwayLimit))
		}
	}
	for y := range size {
		samples := b.pass(&halfway[y], b.secondShift)
		for x, sample := range samples[:size] {
			dst[y*stride+x] = clamp(sample + midGrey)
			inRange = inRange && within(sample, sampleLimit)
		}
	}
	return inRange
}

func (b *basis) pass(f *[8]int32, shift int) (values [8]int32) {
	for i := range b.weights {
		w := &b.weights[i]
		even := w[0]*f[0] + w[2]*f[2] + w[4]*f[4] + w[6]*f[6] + 1<<(shift-1)
		odd := w[1]*f[1] + w[3]*f[3] + w[5]*f[5] + w[7]*f[7]
		values[i] = (even + odd) >> shift
		values[2*len(b.weights)-1-i] = (even - odd) >> shift
	}
	return values
}

func within(value, limit int32) bool { return -limit < value && value < limit }

func clamp(value int32) byte { return byte(min(max(value, 0), 255)) }
