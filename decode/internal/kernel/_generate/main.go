// This program writes the AVX2 kernels. It is a module of its own so that users of iobound
// never download avo. Run it with `make generate`.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// zero, in a shuffle table, clears the byte.
const zero = 0x80

func main() {
	ConstraintExpr("!noasm")
	blendRows()
	blendColumns()
	flip()
	normalise("normaliseAVX2", "is normaliseGo for eight pixels or more.", func(v, dst Op) { VMOVUPS(v, dst) })
	normalise("normaliseUncachedAVX2", "is normaliseAVX2 for whole, aligned vectors, bypassing the cache.", VMOVNTPS)
	storeFence()
	pack()
	inverseDCT(8, 11, 18)
	inverseDCT(4, 12, 19)
	inverseDCT(2, 13, 20)
	upsample()
	toRGBX()
	Generate()
}

// table loads a vector of constant bytes. Sixteen bytes are repeated in both lanes.
func table(name string, bytes ...byte) VecVirtual { return loaded(constant(name, bytes...)) }

func loaded(from Mem) VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

// constant is table for a vector that stays in memory.
func constant(name string, bytes ...byte) Mem {
	data := GLOBL(name, RODATA|NOPTR)
	for i := 0; i < 32; i += 8 {
		var word uint64
		for k := range 8 {
			word |= uint64(bytes[(i+k)%len(bytes)]) << (8 * k)
		}
		DATA(i, U64(word))
	}
	return data
}

// apply emits an instruction whose result goes to a new register. The operands are in Go's order, the last one first.
func apply(instruction func(...Op), operands ...Op) VecVirtual {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

func broadcast(value uint32) VecVirtual {
	scalar, v := GP32(), YMM()
	MOVL(U32(value), scalar)
	VMOVD(scalar, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func base(name string) Register   { return Load(Param(name).Base(), GP64()) }
func length(name string) Register { return Load(Param(name).Len(), GP64()) }

func copyOf(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// eachVector runs body at byte offsets 0, 32, ... of size bytes, which must be 32 or more.
// The last vector overlaps the one before it where size is no multiple of 32.
func eachVector(size Register, body func(offset Register)) {
	offset, last := GP64(), copyOf(size)
	XORQ(offset, offset)
	SUBQ(U8(32), last)
	JZ(LabelRef("last"))
	Label("vector")
	body(offset)
	ADDQ(U8(32), offset)
	CMPQ(offset, last)
	JLT(LabelRef("vector"))
	Label("last")
	body(last)
}

func finish() {
	VZEROUPPER()
	RET()
}
