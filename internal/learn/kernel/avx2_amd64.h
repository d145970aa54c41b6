// ENTER makes the processor treat denormal inputs and results as zero, which
// otherwise take up to a hundred times as long. It needs a frame of 8 bytes. The
// runtime never preempts assembly, so no other code sees the setting.
#define ENTER \
	VSTMXCSR 0(SP); \
	MOVL     $0x9fc0, 4(SP); \
	VLDMXCSR 4(SP)

#define LEAVE \
	VLDMXCSR 0(SP); \
	VZEROUPPER; \
	RET

// SPLAT defines a constant with the same 32 bits in all eight lanes.
#define SPLAT(name, value) \
	DATA name<>+0(SB)/4, value; \
	DATA name<>+4(SB)/4, value; \
	DATA name<>+8(SB)/4, value; \
	DATA name<>+12(SB)/4, value; \
	DATA name<>+16(SB)/4, value; \
	DATA name<>+20(SB)/4, value; \
	DATA name<>+24(SB)/4, value; \
	DATA name<>+28(SB)/4, value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

#define ZERO2(a, b) \
	VXORPS a, a, a; \
	VXORPS b, b, b
