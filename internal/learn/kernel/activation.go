package kernel

import "math"

// Activation is a function applied to each value, with its derivative. Its
// methods take slices whose length is a positive multiple of Vector.
type Activation struct {
	apply func(x []float32)
	chain func(delta, y []float32)
}

// The activations. Sigmoid and Tanh are within 3e-7 of the true value.
var (
	ReLU    = Activation{reluGo, reluChainGo}
	Sigmoid = Activation{sigmoidGo, sigmoidChainGo}
	Tanh    = Activation{tanhGo, tanhChainGo}
)

// Apply replaces each x by the function's value. NaN stays NaN.
func (a Activation) Apply(x []float32) {
	require(wholeVectors(x, x))
	a.apply(x)
}

// Chain multiplies delta by the derivative at the points whose values are y.
func (a Activation) Chain(delta, y []float32) {
	require(wholeVectors(delta, y))
	a.chain(delta, y)
}

// Exp replaces each x, which is at most zero or NaN, by its exponential. The
// length is a positive multiple of Vector.
func Exp(x []float32) {
	require(wholeVectors(x, x))
	exp(x)
}

var exp = expGo

func expGo(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Exp(float64(v)))
	}
}

func reluGo(x []float32) {
	for i, v := range x {
		x[i] = max(v, 0)
	}
}

func reluChainGo(delta, y []float32) {
	for i, v := range y {
		if v <= 0 {
			delta[i] = 0
		}
	}
}

func sigmoidGo(x []float32) {
	for i, v := range x {
		x[i] = float32(1 / (1 + math.Exp(-float64(v))))
	}
}

func sigmoidChainGo(delta, y []float32) {
	for i, v := range y {
		delta[i] *= v * (1 - v)
	}
}

func tanhGo(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Tanh(float64(v)))
	}
}

func tanhChainGo(delta, y []float32) {
	for i, v := range y {
		delta[i] *= 1 - v*v
	}
}
