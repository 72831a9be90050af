package calibrate

// The workload must never change: stored baselines hold its speed. It calls no library, so that
// nothing which is guarded can slow it. A busy neighbour on the same core costs its first part
// less than it costs a JPEG decoder, and its second part more, so together they follow one.
type workload struct {
	codes [2048]uint16
	words [1024]uint64
	sums  [64]uint32
	total uint64
}

const mixingPasses = 104

func newWorkload() *workload {
	w, state := &workload{}, uint64(0x9e3779b97f4a7c15)
	random := func() uint64 {
		state ^= state << 13
		state ^= state >> 7
		state ^= state << 17
		return state
	}
	for i := range w.codes {
		w.codes[i] = uint16(random())
	}
	for i := range w.words {
		w.words[i] = random()
	}
	return w
}

// round takes about 0.2 ms.
func (w *workload) round() {
	w.lookUp()
	w.mix()
}

// lookUp is a chain of table reads with branches that are hard to predict.
func (w *workload) lookUp() {
	var skipped uint32
	for _, word := range w.words[:len(w.words)/2] {
		for left := 56; left > 0; {
			code := w.codes[word%uint64(len(w.codes))]
			length := int(code&7) + 2
			if word, left = word>>length, left-length; code&0x300 == 0 {
				skipped += uint32(code)
			} else {
				w.sums[code>>10] += uint32(code)
			}
		}
	}
	w.sums[0] += skipped
}

// mix is independent sums and shifts, which fill the core's units. It is unrolled, since the
// speed of a short loop depends on where the linker puts it.
func (w *workload) mix() {
	a, b, c, d, e, f := w.total, uint64(2), uint64(3), uint64(4), uint64(5), uint64(6)
	for range mixingPasses {
		for at := 0; at+8 <= len(w.words); at += 8 {
			p := (*[8]uint64)(w.words[at:])
			a, b, c, d, e, f = a+p[0], b^p[0]>>3, c+p[0]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[1], b^p[1]>>3, c+p[1]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[2], b^p[2]>>3, c+p[2]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[3], b^p[3]>>3, c+p[3]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[4], b^p[4]>>3, c+p[4]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[5], b^p[5]>>3, c+p[5]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[6], b^p[6]>>3, c+p[6]<<2, d^a, e+b, f-c
			a, b, c, d, e, f = a+p[7], b^p[7]>>3, c+p[7]<<2, d^a, e+b, f-c
		}
	}
	w.total = a + b + c + d + e + f
}
