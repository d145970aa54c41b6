package model

import "github.com/fedauction/fedauction/internal/learn/kernel"

const (
	side   = kernel.PatchRows
	border = side / 2
)

// layout places an image in memory pixel by pixel, with a border of zeros.
type layout struct {
	height, width, border int
	// depth is the number of values for each pixel: its channels, then zeros.
	depth int
}

func (l layout) stride() int     { return (l.width + 2*l.border) * l.depth }
func (l layout) size() int       { return (l.height + 2*l.border) * l.stride() }
func (l layout) at(y, x int) int { return (y+l.border)*l.stride() + (x+l.border)*l.depth }

func (l layout) pixels() kernel.Offsets {
	return kernel.NewOffsets(l.height*l.width, func(i int) int { return l.at(i/l.width, i%l.width) })
}

// conv is a 5×5 convolution followed by ReLU and 2×2 max pooling.
type conv struct {
	block
	in, out layout
	// patches lists the start of each patch of the input that pooling looks at,
	// window by window, and taps the values within a patch.
	patches, taps kernel.Offsets
	// sources lists the pixels of the input and places those of the output.
	sources, places kernel.Offsets
	// A record's gradient holds this layer's from gradientStart on: for each
	// channel a filter in the order of the taps, then the bias.
	gradientStart int
}

func newConvs(blocks []block, input []int) []conv {
	if len(blocks) == 0 {
		return nil
	}
	convs := make([]conv, len(blocks))
	in, start := layout{height: input[1], width: input[2], border: border, depth: input[0]}, 0
	for i, b := range blocks {
		out := layout{height: in.height / 2, width: in.width / 2, depth: kernel.RoundUp(b.outputs(), kernel.Vector)}
		if i < len(blocks)-1 {
			out.border = border
		}
		c := conv{block: b, in: in, out: out, sources: in.pixels(), places: out.pixels(), gradientStart: start}
		c.patches = kernel.NewOffsets(kernel.Window*c.places.Len(), func(i int) int {
			window, corner := i/kernel.Window, i%kernel.Window
			return in.at(window/out.width*2+corner/2-border, window%out.width*2+corner%2-border)
		})
		c.taps = kernel.NewOffsets(side*side*in.depth, func(i int) int {
			return i/(side*in.depth)*in.stride() + i%(side*in.depth)
		})
		convs[i], in, start = c, out, c.gradientEnd()
	}
	return convs
}

// filterSize is the room for one channel's filter and bias in a gradient.
func (c *conv) filterSize() int  { return kernel.RoundUp(c.taps.Len()+1, kernel.Lanes) }
func (c *conv) gradientEnd() int { return c.gradientStart + c.outputs()*c.filterSize() }

func (c *conv) filter(gradient []float32, channel int) []float32 {
	return gradient[c.gradientStart+channel*c.filterSize():][:c.filterSize()]
}

// filters is a convolution's weights, repacked in the order of its taps.
type filters struct {
	// byTap holds panels with a lane for each output channel.
	byTap []float32
	// byChannel holds each output channel's filter in turn, for the backward pass.
	byChannel []float32
	bias      []float32
}

func (c *conv) newFilters(backward bool) filters {
	f := filters{byTap: kernel.Floats(c.taps.Len() * kernel.RoundUp(c.outputs(), kernel.Lanes)), bias: kernel.Floats(c.out.depth)}
	if backward {
		f.byChannel = kernel.Floats(c.taps.Len() * c.outputs())
	}
	return f
}

// pack fills in the filters of channels lo to hi-1.
func (c *conv) pack(f *filters, weights []float32, lo, hi int) {
	taps, channels, weight := c.taps.Len(), c.shape[1], c.weight(weights)
	copy(f.bias[lo:hi], c.bias(weights)[lo:hi])
	for out := lo; out < hi; out++ {
		lane := f.byTap[out/kernel.Lanes*kernel.Lanes*taps+out%kernel.Lanes:]
		for in := range channels {
			for pixel, w := range weight[(out*channels+in)*side*side:][:side*side] {
				tap := pixel*c.in.depth + in
				lane[tap*kernel.Lanes] = w
				if f.byChannel != nil {
					f.byChannel[out*taps+tap] = w
				}
			}
		}
	}
}

// forward writes the pooled image to dst, and to winners the patch that each of
// its values came from.
func (c *conv) forward(dst []float32, winners []int32, image []float32, f *filters, scratch []float32) {
	patches := kernel.Matrix{Data: image, Rows: c.patches, Cols: c.taps}
	for first := 0; first < c.out.depth; first += kernel.Lanes {
		kernel.MatMul(kernel.Dense{Data: scratch[first:], Stride: c.out.depth}, patches,
			asDense(f.byTap[first*c.taps.Len():]), min(kernel.Lanes, c.out.depth-first), false)
	}
	kernel.Pool(dst, c.places, winners, scratch, c.patches, f.bias)
}

// planes shows an image whose channel c at pixel p is data[c×stride+pixels.At(p)].
type planes struct {
	data   []float32
	stride int
	pixels kernel.Offsets
}

// backward writes one record's gradient, given the gradient delta of the pooled
// image, and adds that of the input to dImage unless it is nil. It visits only
// the patches that won their window: at most a quarter of them.
func (c *conv) backward(gradient, dImage []float32, delta planes, winners []int32, image []float32, f *filters, won *kernel.Patches) {
	taps := c.taps.Len()
	for channel := range c.outputs() {
		won.Select(winners, channel, c.out.depth, c.patches, delta.data[channel*delta.stride:], delta.pixels)
		filter := c.filter(gradient, channel)
		won.Gather(filter[:taps], kernel.Dense{Data: image, Stride: c.in.stride()})
		filter[taps] = won.Weight()
		if dImage != nil {
			won.Scatter(kernel.Dense{Data: dImage, Stride: c.in.stride()}, f.byChannel[channel*taps:][:taps])
		}
	}
}

// gradient writes or adds to sum, in PyTorch's layout, channels lo to hi-1 of the
// total of the parts. It leaves that total in the first part.
func (c *conv) gradient(sum []float32, parts [][]float32, lo, hi int, add bool) {
	channels, weight, bias := c.shape[1], c.weight(sum), c.bias(sum)
	if !add {
		clear(weight[lo*c.fanIn() : hi*c.fanIn()])
		clear(bias[lo:hi])
	}
	for out := lo; out < hi; out++ {
		total := c.filter(parts[0], out)
		for _, part := range parts[1:] {
			kernel.AddScaled(total, c.filter(part, out), 1)
		}
		for in := range channels {
			dst := weight[(out*channels+in)*side*side:][:side*side]
			for pixel := range dst {
				dst[pixel] += total[pixel*c.in.depth+in]
			}
		}
		bias[out] += total[c.taps.Len()]
	}
}
