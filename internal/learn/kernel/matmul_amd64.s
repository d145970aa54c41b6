//go:build !purego

#include "textflag.h"
#include "avx2_amd64.h"

// Both products walk down c in tiles of six rows, held in Y0 to Y11.
//
//	DI       the next row of c       R15  the rows left
//	R8-R13   the tile's rows of a    R14  the tile's entries in rows
//	BX       the next row of b       DX   b's stride in bytes
//	SI       the end of cols         CX   minus the columns left

#define ROW(i, reg) \
	MOVL (4*i)(R14), reg; \
	LEAQ (AX)(reg*4), reg

#define TILE_ROWS \
	ROW(0, R8); ROW(1, R9); ROW(2, R10); ROW(3, R11); ROW(4, R12); ROW(5, R13); \
	ADDQ $24, R14

#define NEXT_ROW \
	ADDQ AX, DI; \
	DECQ R15; \
	JZ   done

#define FMA_WIDE(row, tmp, lo, hi) \
	VBROADCASTSS (row)(AX*4), tmp; \
	VFMADD231PS  Y12, tmp, lo; \
	VFMADD231PS  Y13, tmp, hi

#define STORE_WIDE(lo, hi) \
	VMOVUPS    lo, (DI); \
	VMOVUPS    hi, 32(DI); \
	PREFETCHT0 124(DI); \
	NEXT_ROW

#define ADD_WIDE(lo, hi) \
	VADDPS (DI), lo, lo; \
	VADDPS 32(DI), hi, hi; \
	STORE_WIDE(lo, hi)

TEXT ·multiplyWide(SB), NOSPLIT, $8-89
	ENTER
	MOVQ c+0(FP), DI
	MOVQ rows_base+24(FP), R14
	MOVQ rows_len+32(FP), R15
	MOVQ cols_base+48(FP), SI
	MOVQ cols_len+56(FP), CX
	LEAQ (SI)(CX*4), SI
	MOVQ bStride+80(FP), DX
	SHLQ $2, DX

tile:
	MOVQ a+16(FP), AX
	TILE_ROWS
	MOVQ b+72(FP), BX
	MOVQ cols_len+56(FP), CX
	NEGQ CX
	ZERO2(Y0, Y1); ZERO2(Y2, Y3); ZERO2(Y4, Y5); ZERO2(Y6, Y7); ZERO2(Y8, Y9); ZERO2(Y10, Y11)
	PCALIGN $64

column:
	MOVL    (SI)(CX*4), AX
	VMOVUPS (BX), Y12
	VMOVUPS 32(BX), Y13
	ADDQ    DX, BX
	FMA_WIDE(R8, Y14, Y0, Y1)
	FMA_WIDE(R9, Y15, Y2, Y3)
	FMA_WIDE(R10, Y14, Y4, Y5)
	FMA_WIDE(R11, Y15, Y6, Y7)
	FMA_WIDE(R12, Y14, Y8, Y9)
	FMA_WIDE(R13, Y15, Y10, Y11)
	INCQ    CX
	JNZ     column

	MOVQ cStride+8(FP), AX
	SHLQ $2, AX
	CMPB add+88(FP), $0
	JNE  add
	STORE_WIDE(Y0, Y1); STORE_WIDE(Y2, Y3); STORE_WIDE(Y4, Y5)
	STORE_WIDE(Y6, Y7); STORE_WIDE(Y8, Y9); STORE_WIDE(Y10, Y11)
	JMP  tile

add:
	ADD_WIDE(Y0, Y1); ADD_WIDE(Y2, Y3); ADD_WIDE(Y4, Y5)
	ADD_WIDE(Y6, Y7); ADD_WIDE(Y8, Y9); ADD_WIDE(Y10, Y11)
	JMP tile

done:
	LEAVE

#define FMA_NARROW(row, sum) \
	VBROADCASTSS (row)(AX*4), Y14; \
	VFMADD231PS  Y12, Y14, sum

// Y15 is the mask of the columns, and Y13 that of the values to add to.
#define ADD_NARROW(sum) \
	VMASKMOVPS (DI), Y13, Y14; \
	VADDPS     Y14, sum, sum

#define STORE_ALL(sum) \
	ADD_NARROW(sum); \
	VMOVUPS sum, (DI); \
	NEXT_ROW

#define STORE_SOME(sum) \
	ADD_NARROW(sum); \
	VMASKMOVPS sum, Y15, (DI); \
	NEXT_ROW

TEXT ·multiplyNarrow(SB), NOSPLIT, $8-104
	ENTER
	MOVQ    c+0(FP), DI
	MOVQ    rows_base+24(FP), R14
	MOVQ    rows_len+32(FP), R15
	MOVQ    cols_base+48(FP), SI
	MOVQ    cols_len+56(FP), CX
	LEAQ    (SI)(CX*4), SI
	MOVQ    bStride+80(FP), DX
	SHLQ    $2, DX
	MOVQ    mask+96(FP), AX
	VMOVUPS (AX), Y15
	VXORPS  Y13, Y13, Y13
	CMPB    add+88(FP), $0
	JEQ     tile
	VMOVAPS Y15, Y13

tile:
	MOVQ a+16(FP), AX
	TILE_ROWS
	MOVQ b+72(FP), BX
	MOVQ cols_len+56(FP), CX
	NEGQ CX
	ZERO2(Y0, Y1); ZERO2(Y2, Y3); ZERO2(Y4, Y5)
	PCALIGN $32

column:
	MOVL       (SI)(CX*4), AX
	VMASKMOVPS (BX), Y15, Y12
	ADDQ       DX, BX
	FMA_NARROW(R8, Y0); FMA_NARROW(R9, Y1); FMA_NARROW(R10, Y2)
	FMA_NARROW(R11, Y3); FMA_NARROW(R12, Y4); FMA_NARROW(R13, Y5)
	INCQ       CX
	JNZ        column

	MOVQ      cStride+8(FP), AX
	SHLQ      $2, AX
	VMOVMSKPS Y15, CX
	CMPL      CX, $0xff
	JNE       some
	STORE_ALL(Y0); STORE_ALL(Y1); STORE_ALL(Y2); STORE_ALL(Y3); STORE_ALL(Y4); STORE_ALL(Y5)
	JMP       tile

some:
	STORE_SOME(Y0); STORE_SOME(Y1); STORE_SOME(Y2); STORE_SOME(Y3); STORE_SOME(Y4); STORE_SOME(Y5)
	JMP tile

done:
	LEAVE

// QUARTER transposes four columns of the eight rows at AX and BX into four rows at DX.
#define QUARTER(offset) \
	VMOVUPS     offset(AX), X0; \
	VMOVUPS     offset(AX)(R8*1), X1; \
	VMOVUPS     offset(AX)(R8*2), X2; \
	VMOVUPS     offset(AX)(R9*1), X3; \
	VINSERTF128 $1, offset(BX), Y0, Y0; \
	VINSERTF128 $1, offset(BX)(R8*1), Y1, Y1; \
	VINSERTF128 $1, offset(BX)(R8*2), Y2, Y2; \
	VINSERTF128 $1, offset(BX)(R9*1), Y3, Y3; \
	VUNPCKLPS   Y1, Y0, Y4; \
	VUNPCKHPS   Y1, Y0, Y5; \
	VUNPCKLPS   Y3, Y2, Y6; \
	VUNPCKHPS   Y3, Y2, Y7; \
	VUNPCKLPD   Y6, Y4, Y0; \
	VUNPCKHPD   Y6, Y4, Y1; \
	VUNPCKLPD   Y7, Y5, Y2; \
	VUNPCKHPD   Y7, Y5, Y3; \
	VMOVUPS     Y0, (DX); \
	VMOVUPS     Y1, (DX)(R10*1); \
	VMOVUPS     Y2, (DX)(R10*2); \
	VMOVUPS     Y3, (DX)(R11*1); \
	LEAQ        (DX)(R10*4), DX

TEXT ·transposeBlocks(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R10
	SHLQ $2, R10
	LEAQ (R10)(R10*2), R11
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R8
	SHLQ $2, R8
	LEAQ (R8)(R8*2), R9
	MOVQ rows+32(FP), R12

band:
	MOVQ SI, AX
	MOVQ DI, DX
	MOVQ cols+40(FP), CX

block:
	LEAQ (AX)(R8*4), BX
	QUARTER(0)
	QUARTER(16)
	ADDQ $32, AX
	SUBQ $8, CX
	JNZ  block
	LEAQ (SI)(R8*8), SI
	ADDQ $32, DI
	SUBQ $8, R12
	JNZ  band
	VZEROUPPER
	RET
