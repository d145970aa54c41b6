//go:build !purego

#include "textflag.h"
#include "avx2_amd64.h"

#define SQUARE(offset, tmp, sum) \
	VCVTPS2PD   offset(SI), tmp; \
	VFMADD231PD tmp, tmp, sum

TEXT ·sumSquaresAVX2(SB), NOSPLIT, $8-32
	ENTER
	MOVQ dst+0(FP), DI
	MOVQ panel_base+8(FP), SI
	MOVQ panel_len+16(FP), CX
	ZERO2(Y0, Y1); ZERO2(Y2, Y3)

loop:
	SQUARE(0, Y4, Y0); SQUARE(16, Y5, Y1); SQUARE(32, Y6, Y2); SQUARE(48, Y7, Y3)
	ADDQ $64, SI
	SUBQ $16, CX
	JNZ  loop

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	LEAVE

#define SCALE(offset, factors, nonzero) \
	VMULPS  offset(DI), factors, Y4; \
	VANDPS  nonzero, Y4, Y4; \
	VMOVUPS Y4, offset(DI)

TEXT ·scaleLanesAVX2(SB), NOSPLIT, $8-32
	ENTER
	MOVQ    panel_base+0(FP), DI
	MOVQ    panel_len+8(FP), CX
	MOVQ    factors+24(FP), SI
	VMOVUPS (SI), Y0
	VMOVUPS 32(SI), Y1
	VXORPS  Y4, Y4, Y4
	VCMPPS  $4, Y4, Y0, Y2 // Not equal.
	VCMPPS  $4, Y4, Y1, Y3

loop:
	SCALE(0, Y0, Y2)
	SCALE(32, Y1, Y3)
	ADDQ $64, DI
	SUBQ $16, CX
	JNZ  loop
	LEAVE

TEXT ·addScaledAVX2(SB), NOSPLIT, $8-52
	ENTER
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src_base+24(FP), SI
	VBROADCASTSS factor+48(FP), Y1
	XORL         AX, AX

loop:
	VMOVUPS     (DI)(AX*4), Y0
	VFMADD231PS (SI)(AX*4), Y1, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	ADDQ        $8, AX
	CMPQ        AX, CX
	JLT         loop
	LEAVE
