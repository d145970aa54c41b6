//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../kernel/avx2_amd64.h"

// A word's digits give u, the probability of a draw further from zero, and the
// draw is √2 erfinv(v) for v = 1-u. As in Giles (2011), that is v times a
// polynomial in the logarithm of 1-v² = u + uv.

SPLAT(digits, $0x7fffffff)
SPLAT(tailLimit, $const_tailLimit)
SPLAT(unit, $0x30000000)     // 2^-31
SPLAT(halfUnit, $0x2f800000) // 2^-32
SPLAT(one, $1.0)
SPLAT(mantissa, $0x007fffff)
SPLAT(rootHalf, $0x3f3504f3)
SPLAT(shifted, $0x3c3504f3)  // √½ × 2^-6

// Adding and subtracting 1.5×2^23 rounds to an integer. It never gives -0, which
// would carry the sign of the sum into the update.
SPLAT(rounder, $12582912.0)

// The minimax polynomial for log2(1+f) on [√½-1, √2-1], within 7e-9.
SPLAT(log1, $1.4426949)
SPLAT(log2, $-0.721347153)
SPLAT(log3, $0.48092252)
SPLAT(log4, $-0.360721201)
SPLAT(log5, $0.287656665)
SPLAT(log6, $-0.238519505)
SPLAT(log7, $0.217379659)
SPLAT(log8, $-0.210302934)
SPLAT(log9, $0.125411212)

// The minimax polynomial for √2 erfinv(v) / v in s = 6 + log2(1-v²) on [-6, 6],
// within 3e-8.
SPLAT(inverse0, $2.67976189)
SPLAT(inverse1, $-0.221583858)
SPLAT(inverse2, $-0.0049606692)
SPLAT(inverse3, $6.22676598e-05)
SPLAT(inverse4, $3.48436515e-05)
SPLAT(inverse5, $3.39466578e-06)
SPLAT(inverse6, $1.04937115e-07)
SPLAT(inverse7, $-1.56246323e-08)
SPLAT(inverse8, $-2.40388487e-09)
SPLAT(inverse9, $-8.18560636e-11)
SPLAT(inverse10, $1.08492226e-11)
SPLAT(inverse11, $8.81807539e-13)

// EACH takes a step for the four vectors of a group, which hides its latency.
// Each has three registers: x is a polynomial's argument and p its value.
#define EACH(step) \
	step(0, Y0, Y4, Y8); step(32, Y1, Y5, Y9); step(64, Y2, Y6, Y10); step(96, Y3, Y7, Y11)

#define WITH(constant, step) \
	VMOVUPS constant<>(SB), Y12; \
	EACH(step)

#define START(at, x, p, e) VMOVAPS Y12, p
#define HORNER(at, x, p, e) VFMADD213PS Y12, x, p
#define DIGITS(at, x, p, e) VPAND at(BX), Y14, x

// The frame keeps v, with the draw's sign, at R8.
#define UNIFORM(at, x, p, e) \
	VCVTDQ2PS   x, x; \
	VFMADD213PS halfUnit<>(SB), Y12, x; \
	VSUBPS      x, Y15, p; \
	VFMADD231PS p, x, x; \
	VPANDN      at(BX), Y14, e; \
	VPOR        e, p, p; \
	VMOVUPS     p, at(R8)

// SPLIT writes x as 2^(e-6) × (1+x).
#define SPLIT(at, x, p, e) \
	VPSUBD    Y12, x, x; \
	VPSRAD    $23, x, e; \
	VCVTDQ2PS e, e; \
	VPAND     mantissa<>(SB), x, x; \
	VPADDD    rootHalf<>(SB), x, x; \
	VSUBPS    Y15, x, x

#define LOGARITHM(at, x, p, e) VFMADD213PS e, p, x

// NOISY leaves in p the noisy sum, in whole steps of the grid. It sets the whole
// steps of the sum aside in e, so that a large sum takes no precision from the draw.
#define NOISY(at, x, p, e) \
	VMULPS      at(R8), Y12, e; \
	VMULPS      e, p, p; \
	VMOVUPS     at(SI), x; \
	VMOVUPS     rounder<>(SB), e; \
	VFMADD231PS Y13, x, e; \
	VSUBPS      rounder<>(SB), e, e; \
	VFMSUB213PS e, Y13, x; \
	VADDPS      x, p, p; \
	VROUNDPS    $8, p, p; \
	VADDPS      e, p, p

#define UPDATE(at, x, p, e) \
	VFMADD213PS at(DI), Y12, p; \
	VMOVUPS     p, at(DI)

TEXT ·addCentralAVX2(SB), NOSPLIT, $168-96
	ENTER
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         sum_base+24(FP), SI
	MOVQ         words_base+48(FP), BX
	VBROADCASTSS s_sum+72(FP), Y13
	VMOVUPS      digits<>(SB), Y14
	VMOVUPS      one<>(SB), Y15
	LEAQ         40(SP), R8
	ANDQ         $-32, R8
	XORL         AX, AX

group:
	EACH(DIGITS)
	VPMINSD   Y0, Y1, Y4
	VPMINSD   Y2, Y3, Y5
	VPMINSD   Y4, Y5, Y4
	VPSUBD    tailLimit<>(SB), Y4, Y4
	VMOVMSKPS Y4, DX
	TESTL     DX, DX
	JNZ       done // A word is in the tail.

	WITH(unit, UNIFORM)
	WITH(shifted, SPLIT)
	WITH(log9, START); WITH(log8, HORNER); WITH(log7, HORNER); WITH(log6, HORNER); WITH(log5, HORNER)
	WITH(log4, HORNER); WITH(log3, HORNER); WITH(log2, HORNER); WITH(log1, HORNER)
	EACH(LOGARITHM)
	WITH(inverse11, START); WITH(inverse10, HORNER); WITH(inverse9, HORNER); WITH(inverse8, HORNER)
	WITH(inverse7, HORNER); WITH(inverse6, HORNER); WITH(inverse5, HORNER); WITH(inverse4, HORNER)
	WITH(inverse3, HORNER); WITH(inverse2, HORNER); WITH(inverse1, HORNER); WITH(inverse0, HORNER)
	VBROADCASTSS s_draw+76(FP), Y12
	EACH(NOISY)
	VBROADCASTSS s_dst+80(FP), Y12
	EACH(UPDATE)
	ADDQ         $128, DI
	ADDQ         $128, SI
	ADDQ         $128, BX
	ADDQ         $const_group, AX
	CMPQ         AX, CX
	JLT          group

done:
	MOVQ AX, done+88(FP)
	LEAVE
