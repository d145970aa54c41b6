//go:build !amd64 || purego

package paillier

func addMul(z, x []uint64, y uint64) uint64 { return addMulPortable(z, x, y) }

func lookUp(z, table []uint64, index int) { lookUpPortable(z, table, index) }
