package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// words repeats two 16-bit values.
func words(first, second int16) VecVirtual {
	return broadcast(uint32(uint16(second))<<16 | uint32(uint16(first)))
}

func upsample() {
	TEXT("upsampleAVX2", NOSPLIT, "func(dst, near, far []byte, evenRounding, oddRounding int16)")
	Doc("upsampleAVX2 is upsampleGo for whole vectors.")
	Pragma("noescape")
	dst, remaining, near, far := base("dst"), length("dst"), base("near"), base("far")
	var roundings []VecVirtual
	for _, name := range []string{"evenRounding", "oddRounding"} {
		v := YMM()
		VMOVD(Load(Param(name), GP32()), v.AsX())
		roundings = append(roundings, apply(VPBROADCASTW, v.AsX()))
	}
	three := words(3, 3)

	Label("vector")
	column := func(offset int) VecVirtual {
		tripled := apply(VPMULLW, three, apply(VPMOVZXBW, Mem{Base: near, Disp: offset}))
		return apply(VPADDW, tripled, apply(VPMOVZXBW, Mem{Base: far, Disp: offset}))
	}
	centre := apply(VPMULLW, three, column(1))
	var samples []VecVirtual
	for i, rounding := range roundings {
		sum := apply(VPADDW, column(2*i), apply(VPADDW, rounding, centre))
		samples = append(samples, apply(VPSRLW, U8(4), sum))
	}
	VPOR(apply(VPSLLW, U8(8), samples[1]), samples[0], samples[0])
	VMOVDQU(samples[0], Mem{Base: dst})
	ADDQ(U8(16), near)
	ADDQ(U8(16), far)
	ADDQ(U8(32), dst)
	SUBQ(U8(32), remaining)
	JGT(LabelRef("vector"))
	finish()
}

func toRGBX() {
	TEXT("toRGBXAVX2", NOSPLIT, "func(dst, luma, cb, cr []byte)")
	Doc("toRGBXAVX2 is toRGBXGo for a multiple of 16 pixels.")
	Pragma("noescape")
	dst, width, luma, cb, cr := base("dst"), length("luma"), base("luma"), base("cb"), base("cr")
	// The factors are in 32768ths. Those of red and blue leave out a whole one, and give the same results as toRGBXGo's.
	toRed, toBlue, toGreen := words(13172, 13172), words(25297, 25297), words(-11277, -23401)
	midGrey, half, opaque := words(128, 128), broadcast(1<<14), words(255, 255)
	x := GP64()
	XORQ(x, x)

	Label("vector")
	samples := func(plane Register) VecVirtual { return apply(VPMOVZXBW, Mem{Base: plane, Index: x, Scale: 1}) }
	y, blue, red := samples(luma), apply(VPSUBW, midGrey, samples(cb)), apply(VPSUBW, midGrey, samples(cr))
	green := func(unpack func(...Op)) VecVirtual {
		return apply(VPSRAD, U8(15), apply(VPADDD, half, apply(VPMADDWD, toGreen, apply(unpack, red, blue))))
	}
	g := apply(VPADDW, y, apply(VPACKSSDW, green(VPUNPCKHWD), green(VPUNPCKLWD)))
	r := apply(VPADDW, apply(VPMULHRSW, toRed, red), apply(VPADDW, y, red))
	b := apply(VPADDW, apply(VPMULHRSW, toBlue, blue), apply(VPADDW, y, blue))

	rb, gx := apply(VPACKUSWB, b, r), apply(VPACKUSWB, opaque, g)
	rg, bx := apply(VPUNPCKLBW, gx, rb), apply(VPUNPCKHBW, gx, rb)
	for i, pixels := range []VecVirtual{apply(VPUNPCKLWD, bx, rg), apply(VPUNPCKHWD, bx, rg)} {
		VMOVDQU(pixels.AsX(), Mem{Base: dst, Index: x, Scale: 4, Disp: 16 * i})
		VEXTRACTI128(U8(1), pixels, Mem{Base: dst, Index: x, Scale: 4, Disp: 16*i + 32})
	}
	ADDQ(U8(16), x)
	CMPQ(x, width)
	JLT(LabelRef("vector"))
	finish()
}
