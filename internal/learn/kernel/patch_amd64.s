//go:build !purego

#include "textflag.h"
#include "avx2_amd64.h"

// CHALLENGE keeps in Y0 the larger of Y0 and a value, and in Y1 its patch.
#define CHALLENGE(value, patch) \
	VMOVUPS   value, Y2; \
	VCMPPS    $14, Y0, Y2, Y3; \
	VMAXPS    Y0, Y2, Y0; \
	VBLENDVPS Y3, patch, Y1, Y1

TEXT ·poolAVX2(SB), NOSPLIT, $8-144
	ENTER
	MOVQ   places_base+24(FP), R8
	MOVQ   places_len+32(FP), R9
	MOVQ   winners_base+48(FP), R10
	MOVQ   conv_base+72(FP), SI
	MOVQ   patches_base+96(FP), R11
	MOVQ   bias_base+120(FP), BX
	MOVQ   bias_len+128(FP), DX
	SHLQ   $2, DX
	LEAQ   (DX)(DX*2), R12
	VXORPS Y15, Y15, Y15

window:
	MOVL         (R8), AX
	MOVQ         dst_base+0(FP), DI
	LEAQ         (DI)(AX*4), DI
	VBROADCASTSS (R11), Y8
	VBROADCASTSS 4(R11), Y9
	VBROADCASTSS 8(R11), Y10
	VBROADCASTSS 12(R11), Y11
	XORL         AX, AX

channels:
	VMOVUPS (SI), Y0
	VMOVAPS Y8, Y1
	CHALLENGE((SI)(DX*1), Y9)
	CHALLENGE((SI)(DX*2), Y10)
	CHALLENGE((SI)(R12*1), Y11)
	VADDPS  (BX)(AX*1), Y0, Y0
	VCMPPS  $2, Y15, Y0, Y3 // At most zero.
	VANDNPS Y0, Y3, Y0
	VORPS   Y3, Y1, Y1
	VMOVUPS Y0, (DI)(AX*1)
	VMOVUPS Y1, (R10)(AX*1)
	ADDQ    $32, SI
	ADDQ    $32, AX
	CMPQ    AX, DX
	JLT     channels

	ADDQ R12, SI
	ADDQ DX, R10
	ADDQ $4, R8
	ADDQ $16, R11
	DECQ R9
	JNZ  window
	LEAVE

// Gather and scatter keep five rows of the filter in Y0 to Y9.
//
//	DI  the filter    DX  its width     R9   three widths
//	SI  the image     R8  its stride    R10  three strides
//	BX  the next term CX  the terms left
//	AX  the term's patch                Y14  its factor

#define IN_BYTES \
	SHLQ $2, DX; \
	SHLQ $2, R8; \
	LEAQ (DX)(DX*2), R9; \
	LEAQ (R8)(R8*2), R10

#define NEXT_TERM \
	MOVL         (BX), AX; \
	LEAQ         (SI)(AX*4), AX; \
	VBROADCASTSS 4(BX), Y14; \
	ADDQ         $8, BX

#define FILTER_ROWS(do, offset, a, b, c, d, e) \
	do(offset(DI), a); do(offset(DI)(DX*1), b); do(offset(DI)(DX*2), c); \
	do(offset(DI)(R9*1), d); do(offset(DI)(DX*4), e)

#define PATCH_ROWS(do, offset, a, b, c, d, e) \
	do(offset(AX), a); do(offset(AX)(R8*1), b); do(offset(AX)(R8*2), c); \
	do(offset(AX)(R10*1), d); do(offset(AX)(R8*4), e)

#define LOAD(at, reg) VMOVUPS at, reg
#define STORE(at, reg) VMOVUPS reg, at
#define STORE_SOME(at, reg) VMASKMOVPS reg, Y15, at
#define GATHER(at, reg) VFMADD231PS at, Y14, reg

#define GATHER_SOME(at, reg) \
	VMASKMOVPS  at, Y15, Y13; \
	VFMADD231PS Y13, Y14, reg

#define SCATTER(at, reg) \
	VMOVUPS     at, Y13; \
	VFMADD231PS reg, Y14, Y13; \
	VMOVUPS     Y13, at

TEXT ·gatherWide(SB), NOSPLIT, $8-56
	ENTER
	MOVQ filter+0(FP), DI
	MOVQ width+8(FP), DX
	MOVQ image+16(FP), SI
	MOVQ stride+24(FP), R8
	MOVQ terms_base+32(FP), BX
	MOVQ terms_len+40(FP), CX
	IN_BYTES
	ZERO2(Y0, Y1); ZERO2(Y2, Y3); ZERO2(Y4, Y5); ZERO2(Y6, Y7); ZERO2(Y8, Y9)
	JMP next

term:
	NEXT_TERM
	PATCH_ROWS(GATHER, 0, Y0, Y1, Y2, Y3, Y4)
	PATCH_ROWS(GATHER, 32, Y5, Y6, Y7, Y8, Y9)

next:
	DECQ CX
	JGE  term
	FILTER_ROWS(STORE, 0, Y0, Y1, Y2, Y3, Y4)
	FILTER_ROWS(STORE, 32, Y5, Y6, Y7, Y8, Y9)
	LEAVE

TEXT ·gatherNarrow(SB), NOSPLIT, $8-64
	ENTER
	MOVQ filter+0(FP), DI
	MOVQ width+8(FP), DX
	MOVQ image+16(FP), SI
	MOVQ stride+24(FP), R8
	MOVQ terms_base+32(FP), BX
	MOVQ terms_len+40(FP), CX
	IN_BYTES
	MOVQ mask+56(FP), AX
	VMOVUPS (AX), Y15
	ZERO2(Y0, Y1); ZERO2(Y2, Y3); ZERO2(Y4, Y5)
	JMP next

term:
	NEXT_TERM
	PATCH_ROWS(GATHER_SOME, 0, Y0, Y1, Y2, Y3, Y4)

next:
	DECQ CX
	JGE  term
	FILTER_ROWS(STORE_SOME, 0, Y0, Y1, Y2, Y3, Y4)
	LEAVE

TEXT ·scatterWide(SB), NOSPLIT, $8-56
	ENTER
	MOVQ filter+0(FP), DI
	MOVQ width+8(FP), DX
	MOVQ image+16(FP), SI
	MOVQ stride+24(FP), R8
	MOVQ terms_base+32(FP), BX
	MOVQ terms_len+40(FP), CX
	IN_BYTES
	FILTER_ROWS(LOAD, 0, Y0, Y1, Y2, Y3, Y4)
	FILTER_ROWS(LOAD, 32, Y5, Y6, Y7, Y8, Y9)
	JMP next

term:
	NEXT_TERM
	PATCH_ROWS(SCATTER, 0, Y0, Y1, Y2, Y3, Y4)
	PATCH_ROWS(SCATTER, 32, Y5, Y6, Y7, Y8, Y9)

next:
	DECQ CX
	JGE  term
	LEAVE

TEXT ·scatterNarrow(SB), NOSPLIT, $8-56
	ENTER
	MOVQ filter+0(FP), DI
	MOVQ width+8(FP), DX
	MOVQ image+16(FP), SI
	MOVQ stride+24(FP), R8
	MOVQ terms_base+32(FP), BX
	MOVQ terms_len+40(FP), CX
	IN_BYTES
	FILTER_ROWS(LOAD, 0, Y0, Y1, Y2, Y3, Y4)
	JMP next

term:
	NEXT_TERM
	PATCH_ROWS(SCATTER, 0, Y0, Y1, Y2, Y3, Y4)

next:
	DECQ CX
	JGE  term
	LEAVE
