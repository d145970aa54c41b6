//go:build !purego

package noise

import "github.com/fedauction/fedauction/internal/learn/kernel"

func init() {
	if kernel.Accelerated() {
		addCentral = addCentralAVX2
	}
}

func addCentralAVX2(dst, sum []float32, words []byte, s scales) (done int)
