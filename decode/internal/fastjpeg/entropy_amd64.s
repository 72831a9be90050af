//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// This is machine.runGo. It is written by hand, because it needs every register and the layout of the Go types.
//
// DI points to the machine, and AX and CX are scratch. Each lane keeps three fields in registers:
// its stream, its state, and the address of its output. The frame has the addresses of the outputs' ends.

#define LANE(i, field) (machine_lanes+i*lane__size+field)(DI)
#define STATES(field) (machine_states+field)(DI)
#define END(i) (8*i)(SP)
#define ESCAPE_ENTRY 32(SP)

#define LOAD(i, stream, state, out) \
	MOVQ LANE(i, lane_stream), stream; \
	MOVQ LANE(i, lane_state), state; \
	LEAQ LANE(i, lane_output), out; \
	MOVQ LANE(i, lane_end), AX; \
	ADDQ out, AX; \
	MOVQ AX, END(i); \
	ADDQ LANE(i, lane_out), out

// SAVE keeps AX.
#define SAVE(i, stream, state, out) \
	MOVQ stream, LANE(i, lane_stream); \
	MOVQ state, LANE(i, lane_state); \
	LEAQ LANE(i, lane_output), CX; \
	SUBQ CX, out; \
	MOVQ out, LANE(i, lane_out)

// REFILL is lane.refill. It leaves lane.in in AX.
#define REFILL(i, stream) \
	TZCNTQ stream, CX; \
	MOVL   CX, AX; \
	SHRL   $3, AX; \
	ADDQ   LANE(i, lane_in), AX; \
	MOVQ   AX, LANE(i, lane_in); \
	ANDL   $7, CX; \
	MOVBEQ LANE(i, lane_window)(AX*1), stream; \
	ORQ    $1, stream; \
	SHLXQ  CX, stream, stream

#define START_ROUND(i, stream, stop) \
	REFILL(i, stream); \
	CMPQ AX, LANE(i, lane_limit); \
	JGE  stop

// FOLLOW does what the entry at index AX says. If that is an escape, it jumps with the entry in AX.
#define FOLLOW(i, stream, state, out, escape, stop) \
	MOVBLZX LANE(i, lane_entries+1)(AX*4), CX; \
	MOVL    LANE(i, lane_entries)(AX*4), AX; \
	ADDL    CX, state; \
	SHRXQ   AX, stream, CX; \
	NEGB    AX; \
	JZ      escape; \
	SHLXQ   AX, stream, stream; \
	SHRL    $16, AX; \
	ADDL    AX, CX; \
	MOVBLZX STATES(states_place)(state*1), AX; \
	MOVW    CX, (out)(AX*2); \
	ADDQ    STATES(states_stride)(state*8), out; \
	CMPQ    out, END(i); \
	JEQ     stop

// STEP is lane.step, as far as the entry is no escape.
#define STEP(i, stream, state, out, stop, escape, resume) \
	MOVQ    stream, AX; \
	SHRQ    $(64-const_indexBits), AX; \
	ADDL    STATES(states_table)(state*4), AX; \
	MOVWLZX STATES(states_base)(state*2), state; \
	FOLLOW(i, stream, state, out, escape, stop); \
resume:

// ESCAPE is the rest of lane.step. It lies outside the loop.
#define ESCAPE(i, stream, state, out, stop, escape, resume) \
escape: \
	SHRL  $16, AX; \
	MOVL  AX, ESCAPE_ENTRY; \
	REFILL(i, stream); \
	MOVQ  stream, CX; \
	SHLQ  $const_indexBits, CX; \
	SHRQ  $(64-const_subtableBits), CX; \
	MOVL  ESCAPE_ENTRY, AX; \
	ANDL  $15, AX; \
	SHRXL AX, CX, CX; \
	MOVL  ESCAPE_ENTRY, AX; \
	SHRL  $4, AX; \
	LEAL  (CX)(AX*2), AX; \
	FOLLOW(i, stream, state, out, stop, stop); \
	REFILL(i, stream); \
	JMP   resume

#define STOP(i, stop) \
stop: \
	MOVQ $i, AX; \
	JMP  save

// These apply a macro to each of the first lanes.
#define REGISTERS1(F) F(0, BX, DX, SI)
#define REGISTERS2(F) REGISTERS1(F); F(1, BP, R8, R9)
#define REGISTERS3(F) REGISTERS2(F); F(2, R10, R11, R12)
#define REGISTERS4(F) REGISTERS3(F); F(3, R13, R14, R15)

#define START1 START_ROUND(0, BX, stop0)
#define START2 START1; START_ROUND(1, BP, stop1)
#define START3 START2; START_ROUND(2, R10, stop2)
#define START4 START3; START_ROUND(3, R13, stop3)

#define STOPS1 STOP(0, stop0)
#define STOPS2 STOPS1; STOP(1, stop1)
#define STOPS3 STOPS2; STOP(2, stop2)
#define STOPS4 STOPS3; STOP(3, stop3)

// Each lane's step has two labels of its own: one for its escape, and one to resume at.
#define STEPS1(F, e0, r0, e1, r1, e2, r2, e3, r3) F(0, BX, DX, SI, stop0, e0, r0)
#define STEPS2(F, e0, r0, e1, r1, e2, r2, e3, r3) STEPS1(F, e0, r0, e1, r1, e2, r2, e3, r3); F(1, BP, R8, R9, stop1, e1, r1)
#define STEPS3(F, e0, r0, e1, r1, e2, r2, e3, r3) STEPS2(F, e0, r0, e1, r1, e2, r2, e3, r3); F(2, R10, R11, R12, stop2, e2, r2)
#define STEPS4(F, e0, r0, e1, r1, e2, r2, e3, r3) STEPS3(F, e0, r0, e1, r1, e2, r2, e3, r3); F(3, R13, R14, R15, stop3, e3, r3)

// ROUND has stepsPerRefill steps.
#define ROUND(STEPS, F) \
	STEPS(F, ea0, ra0, ea1, ra1, ea2, ra2, ea3, ra3); \
	STEPS(F, eb0, rb0, eb1, rb1, eb2, rb2, eb3, rb3); \
	STEPS(F, ec0, rc0, ec1, rc1, ec2, rc2, ec3, rc3); \
	STEPS(F, ed0, rd0, ed1, rd1, ed2, rd2, ed3, rd3)

#define RUN(REGISTERS, START, STEPS, STOPS) \
	REGISTERS(LOAD); \
	PCALIGN $64; \
round: \
	START; \
	ROUND(STEPS, STEP); \
	JMP round; \
	ROUND(STEPS, ESCAPE); \
	STOPS; \
save: \
	REGISTERS(SAVE)

// func run1(m *machine) (stopped int)
TEXT ·run1(SB), NOSPLIT, $40-16
	MOVQ m+0(FP), DI
	RUN(REGISTERS1, START1, STEPS1, STOPS1)
	MOVQ AX, stopped+8(FP)
	RET

// func run2(m *machine) (stopped int)
TEXT ·run2(SB), NOSPLIT, $40-16
	MOVQ m+0(FP), DI
	RUN(REGISTERS2, START2, STEPS2, STOPS2)
	MOVQ AX, stopped+8(FP)
	RET

// func run3(m *machine) (stopped int)
TEXT ·run3(SB), NOSPLIT, $40-16
	MOVQ m+0(FP), DI
	RUN(REGISTERS3, START3, STEPS3, STOPS3)
	MOVQ AX, stopped+8(FP)
	RET

// func run4(m *machine) (stopped int)
TEXT ·run4(SB), NOSPLIT, $40-16
	MOVQ m+0(FP), DI
	RUN(REGISTERS4, START4, STEPS4, STOPS4)
	MOVQ AX, stopped+8(FP)
	RET
