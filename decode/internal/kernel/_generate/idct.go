package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// dct emits the inverse DCT of one size. A vector of pairs holds two frequencies for each of eight columns or rows.
type dct struct {
	size                 int
	dst, stride, weights Register
	// magnitudes gathers the bits of all samples' magnitudes.
	magnitudes VecVirtual
}

func inverseDCT(size int, firstShift, secondShift uint8) {
	name := fmt.Sprintf("inverseDCT%dAVX2", size)
	TEXT(name, NOSPLIT, "func(dst []byte, stride, step int, blocks *int16, blockBytes, count int, quantisation, basis *int16) bool")
	Doc(fmt.Sprintf("%s is inverseDCTGo for one or more blocks of size %d.", name, size))
	Pragma("noescape")
	load := func(name string) Register { return Load(Param(name), GP64()) }
	d := dct{size: size, dst: base("dst"), stride: load("stride"), weights: load("basis"), magnitudes: broadcast(0)}
	step, block, blockBytes, count, quantisation := load("step"), load("blocks"), load("blockBytes"), load("count"), load("quantisation")

	// Each pass is a long chain of instructions. In loops of their own, those of neighbouring blocks overlap more.
	first, left := copyOf(block), copyOf(count)
	Label("firstPass")
	pairs := loadBlock(first)
	for i := range pairs {
		VPMULLW(Mem{Base: quantisation, Disp: 32 * i}, pairs[i], pairs[i])
	}
	halfway := d.pass(pairs, firstShift)
	if size == 8 {
		turned := transposed(halfway)
		halfway = turned[:]
	}
	for i, v := range halfway {
		VMOVDQU(v, Mem{Base: first, Disp: 32 * i})
	}
	ADDQ(blockBytes, first)
	DECQ(left)
	JNZ(LabelRef("firstPass"))

	Label("secondPass")
	pairs = loadBlock(block)
	zeros := YMM()
	VPXOR(d.magnitudes, d.magnitudes, zeros)
	for i := range pairs {
		VMOVDQU(zeros, Mem{Base: block, Disp: 32 * i})
	}
	if size == 8 {
		d.storeFull(d.pass(pairs, secondShift))
	} else {
		d.storeReduced(d.reducedPass(pairs[:len(halfway)], secondShift))
	}
	ADDQ(step, d.dst)
	ADDQ(blockBytes, block)
	DECQ(count)
	JNZ(LabelRef("secondPass"))

	inRange := GP8()
	VPTEST(broadcast(0xfe00fe00), d.magnitudes) // the bits of sampleLimit and above
	SETEQ(inRange)
	Store(inRange, ReturnIndex(0))
	finish()
}

func loadBlock(block Register) (vectors [4]VecVirtual) {
	for i := range vectors {
		vectors[i] = loaded(Mem{Base: block, Disp: 32 * i})
	}
	return vectors
}

// half is the constant that makes a shift round to the nearest number.
func (d *dct) half(shift uint8) Mem {
	return constant(fmt.Sprintf("half%d_%d", d.size, shift), binary.LittleEndian.AppendUint32(nil, 1<<(shift-1))...)
}

// pass is basis.pass for eight columns or rows at once. Each result holds two samples, as 16-bit
// values: in each half of the vector, four of the first sample and then four of the second.
func (d *dct) pass(pairs [4]VecVirtual, shift uint8) (packed []VecVirtual) {
	product := func(sample, pair int) VecVirtual {
		return apply(VPMADDWD, Mem{Base: d.weights, Disp: 32 * (4*sample + pair)}, pairs[pair])
	}
	half := loaded(d.half(shift))
	// Samples that mirror each other within the first half have the same products of even frequencies, but for a sign.
	count := d.size / 2
	evens := make([]VecVirtual, count)
	for i := range (count + 1) / 2 {
		evens[i] = apply(VPSUBD, product(i, 0), half)
		if count > 1 {
			second := product(i, 1)
			evens[count-1-i] = apply(VPADDD, second, evens[i])
			VPSUBD(second, evens[i], evens[i])
		}
	}
	samples := make([]VecVirtual, d.size)
	for i, even := range evens {
		odd := apply(VPADDD, product(i, 2), product(i, 3))
		samples[i] = apply(VPSRAD, U8(shift), apply(VPADDD, odd, even))
		samples[d.size-1-i] = apply(VPSRAD, U8(shift), apply(VPSUBD, odd, even))
	}
	for i := 0; i < d.size; i += 2 {
		packed = append(packed, apply(VPACKSSDW, samples[i+1], samples[i]))
	}
	return packed
}

// transposed turns the first pass's rows into pairs for the second.
func transposed(rows []VecVirtual) (pairs [4]VecVirtual) {
	for i, pick := range []U8{0x88, 0xdd} {
		upper := apply(VSHUFPS, pick, rows[1], rows[0])
		lower := apply(VSHUFPS, pick, rows[3], rows[2])
		pairs[i], pairs[i+2] = YMM(), YMM()
		VINSERTI128(U8(1), lower.AsX(), upper, pairs[i])
		VPERM2I128(U8(0x31), lower, upper, pairs[i+2])
	}
	return pairs
}

// reducedPass is the second pass for four rows or two. Its results are laid out as those of pass, in their lower halves.
func (d *dct) reducedPass(rows []VecVirtual, shift uint8) (packed []VecVirtual) {
	const wholeAt = 4 * 4 * 32
	for _, row := range rows {
		// The shift turns halfwayLimit into sampleLimit.
		VPOR(apply(VPSRLW, U8(5), apply(VPABSW, row)), d.magnitudes, d.magnitudes)
	}
	half := loaded(d.half(shift))
	samples := make([]VecVirtual, d.size)
	for i := range d.size / 2 {
		var products []VecVirtual
		for _, row := range rows {
			products = append(products, apply(VPMADDWD, Mem{Base: d.weights, Disp: wholeAt + 32*i}, row))
		}
		sums, odd := YMM(), YMM()
		VPHADDD(products[len(products)-1], products[0], sums)
		VEXTRACTI128(U8(1), sums, odd.AsX())
		even := apply(VPSUBD, sums, half)
		samples[i] = apply(VPSRAD, U8(shift), apply(VPADDD, odd, even))
		samples[d.size-1-i] = apply(VPSRAD, U8(shift), apply(VPSUBD, odd, even))
	}
	for i := 0; i < d.size; i += 2 {
		v := YMM()
		VPACKSSDW(samples[i+1].AsX(), samples[i].AsX(), v.AsX())
		packed = append(packed, v)
	}
	return packed
}

// levels turns each four columns into bytes: in each half of the vector, four rows of four samples.
func (d *dct) levels(columns []VecVirtual) (squares []VecVirtual) {
	for _, v := range columns {
		VPOR(apply(VPABSW, v), d.magnitudes, d.magnitudes)
	}
	midGrey := constant(fmt.Sprint("midGrey", d.size), 0x80)
	byRow := constant(fmt.Sprint("byRow", d.size), 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15)
	for i := 0; i < len(columns); i += 2 {
		v := apply(VPACKSSWB, columns[min(i+1, len(columns)-1)], columns[i])
		VPXOR(midGrey, v, v)
		squares = append(squares, apply(VPSHUFB, byRow, v))
	}
	return squares
}

func (d *dct) storeFull(columns []VecVirtual) {
	squares := d.levels(columns)
	rows := []VecVirtual{apply(VPUNPCKLDQ, squares[1], squares[0]), apply(VPUNPCKHDQ, squares[1], squares[0])}
	at := copyOf(d.dst)
	for i := range 4 {
		two := rows[i%2]
		if i >= 2 {
			VEXTRACTI128(U8(1), two, two.AsX())
		}
		VMOVQ(two.AsX(), Mem{Base: at})
		VMOVHPS(two.AsX(), Mem{Base: at, Index: d.stride, Scale: 1})
		LEAQ(Mem{Base: at, Index: d.stride, Scale: 2}, at)
	}
}

func (d *dct) storeReduced(columns []VecVirtual) {
	square, at := d.levels(columns)[0].AsX(), copyOf(d.dst)
	for y := range d.size {
		if d.size == 4 {
			VPEXTRD(U8(y), square, Mem{Base: at})
		} else {
			VPEXTRW(U8(2*y), square, Mem{Base: at})
		}
		ADDQ(d.stride, at)
	}
}
