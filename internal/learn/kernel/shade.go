package kernel

// Shade sets dst to the first pixels divided by 255. The kernel and its twin agree exactly.
func Shade(dst []float32, pixels []byte) {
	pixels = pixels[:len(dst)]
	whole := len(dst) / Vector * Vector
	if whole > 0 {
		shade(dst[:whole], pixels)
	}
	shadeGo(dst[whole:], pixels[whole:])
}

var shade = shadeGo

func shadeGo(dst []float32, pixels []byte) {
	for i, pixel := range pixels[:len(dst)] {
		dst[i] = float32(pixel) / 255
	}
}
