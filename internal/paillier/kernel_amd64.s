//go:build !purego

#include "textflag.h"

// STEP adds x[i]·y, and the high half of the step before, to z[i]. The two
// additions ride on separate flags, CF and OF, so neither waits for the other.
#define STEP(offset, previous, high) \
	MULXQ offset(SI), AX, high; \
	ADCXQ previous, AX;         \
	ADOXQ offset(DI), AX;       \
	MOVQ  AX, offset(DI)

// func addMulADX(z, x []uint64, y uint64) (carry uint64)
TEXT ·addMulADX(SB), NOSPLIT, $0-64
	MOVQ z_base+0(FP), DI
	MOVQ z_len+8(FP), CX
	MOVQ x_base+24(FP), SI
	MOVQ y+48(FP), DX
	XORL BX, BX
	XORL R9, R9 // zero, and clears both flags

block:
	STEP(0, BX, R8)
	STEP(8, R8, BX)
	STEP(16, BX, R8)
	STEP(24, R8, BX)
	STEP(32, BX, R8)
	STEP(40, R8, BX)
	STEP(48, BX, R8)
	STEP(56, R8, BX)
	ADCXQ R9, BX
	ADOXQ R9, BX
	ADDQ  $64, SI
	ADDQ  $64, DI
	SUBQ  $8, CX // never borrows, so it too clears both flags
	JNZ   block

	MOVQ BX, carry+56(FP)
	RET

// func lookUpAVX2(z, table []uint64, index int)
TEXT ·lookUpAVX2(SB), NOSPLIT, $0-56
	MOVQ         z_base+0(FP), DI
	MOVQ         z_len+8(FP), CX
	MOVQ         table_base+24(FP), SI
	MOVQ         table_len+32(FP), DX
	LEAQ         (SI)(DX*8), DX        // the table's end
	MOVQ         index+48(FP), AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, Y0
	VPCMPEQQ     Y1, Y1, Y1            // −1 in each lane
	VPXOR        Y2, Y2, Y2

	XORL BX, BX

clear:
	VMOVDQU Y2, (DI)(BX*8)
	ADDQ    $4, BX
	CMPQ    BX, CX
	JB      clear

entry:
	VPCMPEQQ Y0, Y2, Y3 // Y0 counts down, and is zero at the wanted entry
	VPADDQ   Y1, Y0, Y0
	XORL     BX, BX

block:
	VPAND   (SI)(BX*8), Y3, Y4
	VPAND   32(SI)(BX*8), Y3, Y5
	VPOR    (DI)(BX*8), Y4, Y4
	VPOR    32(DI)(BX*8), Y5, Y5
	VMOVDQU Y4, (DI)(BX*8)
	VMOVDQU Y5, 32(DI)(BX*8)
	ADDQ    $8, BX
	CMPQ    BX, CX
	JB      block

	LEAQ (SI)(CX*8), SI
	CMPQ SI, DX
	JB   entry

	VZEROUPPER
	RET
