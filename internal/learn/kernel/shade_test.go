package kernel

import "testing"

func TestShadeDividesEveryByteExactly(t *testing.T) {
	pixels := make([]byte, 300)
	for i := range pixels {
		pixels[i] = byte(i)
	}
	for _, n := range []int{0, 1, 8, 9, 256, 299} {
		dst := make([]float32, len(pixels))
		Shade(dst[:n], pixels)
		for i, got := range dst {
			if want := float32(pixels[i]) / 255; i < n && got != want || i >= n && got != 0 {
				t.Fatalf("of %d pixels, number %d became %g", n, i, got)
			}
		}
	}
}
