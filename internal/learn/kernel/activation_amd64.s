//go:build !purego

#include "textflag.h"
#include "avx2_amd64.h"

SPLAT(one, $1.0)
SPLAT(minusOne, $-1.0)
SPLAT(minusTwo, $-2.0)
SPLAT(lowest, $-87.5)
SPLAT(highest, $88.0)
SPLAT(log2e, $1.44269504)

// ln 2 in two parts, the first with few enough bits to multiply exactly.
SPLAT(ln2High, $0.693359375)
SPLAT(ln2Low, $-2.12194440e-4)

// Adding 1.5×2^23 + 127 rounds to an integer and leaves it, biased as an
// exponent, in the low bits.
SPLAT(rounder, $12583039.0)

// The minimax polynomial for exp on ±(ln 2)/2, within 2e-9.
SPLAT(exp2, $0.5)
SPLAT(exp3, $0.166664168)
SPLAT(exp4, $0.0416661315)
SPLAT(exp5, $0.00837506633)
SPLAT(exp6, $0.00139541877)

// BEGIN and END make a loop that replaces each vector at DI, held in Y0.
// Y13 is zero, Y14 the lowest argument of exp and Y15 the highest.
#define BEGIN \
	ENTER; \
	VXORPS  Y13, Y13, Y13; \
	VMOVUPS lowest<>(SB), Y14; \
	VMOVUPS highest<>(SB), Y15; \
	XORL    AX, AX; \
loop: \
	VMOVUPS (DI)(AX*4), Y0

#define END \
	VMOVUPS Y0, (DI)(AX*4); \
	ADDQ    $8, AX; \
	CMPQ    AX, CX; \
	JLT     loop; \
	LEAVE

// EXP sets Y0 to 2^n × exp(r), where Y0 = n ln 2 + r. The order of the operands
// of VMAXPS and VMINPS keeps a NaN.
#define EXP \
	VMAXPS       Y0, Y14, Y0; \
	VMINPS       Y0, Y15, Y0; \
	VMOVUPS      rounder<>(SB), Y1; \
	VFMADD231PS  log2e<>(SB), Y0, Y1; \
	VSUBPS       rounder<>(SB), Y1, Y2; \
	VPSLLD       $23, Y1, Y1; \
	VFNMADD231PS ln2High<>(SB), Y2, Y0; \
	VFNMADD231PS ln2Low<>(SB), Y2, Y0; \
	VMOVUPS      exp6<>(SB), Y2; \
	VFMADD213PS  exp5<>(SB), Y0, Y2; \
	VFMADD213PS  exp4<>(SB), Y0, Y2; \
	VFMADD213PS  exp3<>(SB), Y0, Y2; \
	VFMADD213PS  exp2<>(SB), Y0, Y2; \
	VFMADD213PS  one<>(SB), Y0, Y2; \
	VFMADD213PS  one<>(SB), Y0, Y2; \
	VMULPS       Y1, Y2, Y0

// SIGMOID sets Y0 to 1 / (1 + exp(scale × Y0)).
#define SIGMOID(scale) \
	VMULPS  scale<>(SB), Y0, Y0; \
	EXP; \
	VMOVUPS one<>(SB), Y1; \
	VADDPS  Y1, Y0, Y0; \
	VDIVPS  Y0, Y1, Y0

TEXT ·expAVX2(SB), NOSPLIT, $8-24
	MOVQ x_base+0(FP), DI
	MOVQ x_len+8(FP), CX
	BEGIN
	EXP
	END

TEXT ·reluAVX2(SB), NOSPLIT, $8-24
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	BEGIN
	VMAXPS Y0, Y13, Y0
	END

TEXT ·sigmoidAVX2(SB), NOSPLIT, $8-24
	MOVQ x_base+0(FP), DI
	MOVQ x_len+8(FP), CX
	BEGIN
	SIGMOID(minusOne)
	END

// tanh x = 2 sigmoid(2x) - 1.
TEXT ·tanhAVX2(SB), NOSPLIT, $8-24
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	BEGIN
	SIGMOID(minusTwo)
	VADDPS Y0, Y0, Y0
	VSUBPS Y1, Y0, Y0
	END

TEXT ·reluChainAVX2(SB), NOSPLIT, $8-48
	MOVQ    delta_base+0(FP), DI
	MOVQ    delta_len+8(FP), CX
	MOVQ    y_base+24(FP), SI
	BEGIN
	VCMPPS  $13, (SI)(AX*4), Y13, Y1 // 0 ≥ y
	VANDNPS Y0, Y1, Y0
	END

TEXT ·sigmoidChainAVX2(SB), NOSPLIT, $8-48
	MOVQ         delta_base+0(FP), DI
	MOVQ         delta_len+8(FP), CX
	MOVQ         y_base+24(FP), SI
	BEGIN
	VMOVUPS      (SI)(AX*4), Y1
	VFNMADD231PS Y1, Y1, Y1
	VMULPS       Y1, Y0, Y0
	END

TEXT ·tanhChainAVX2(SB), NOSPLIT, $8-48
	MOVQ         delta_base+0(FP), DI
	MOVQ         delta_len+8(FP), CX
	MOVQ         y_base+24(FP), SI
	BEGIN
	VMOVUPS      (SI)(AX*4), Y1
	VFNMADD213PS one<>(SB), Y1, Y1
	VMULPS       Y1, Y0, Y0
	END
