//go:build !purego

package paillier

import "golang.org/x/sys/cpu"

func addMul(z, x []uint64, y uint64) uint64 {
	if cpu.X86.HasADX && cpu.X86.HasBMI2 {
		return addMulADX(z, x[:len(z)], y)
	}
	return addMulPortable(z, x, y)
}

func lookUp(z, table []uint64, index int) {
	if cpu.X86.HasAVX2 {
		lookUpAVX2(z, table, index)
		return
	}
	lookUpPortable(z, table, index)
}

//go:noescape
func addMulADX(z, x []uint64, y uint64) (carry uint64)

//go:noescape
func lookUpAVX2(z, table []uint64, index int)
