//go:build !amd64 || purego

package kernel

// Accelerated reports whether the assembly kernels are in use.
func Accelerated() bool { return false }
