package kernel

// PatchRows is the height of a convolution's patch.
const PatchRows = 5

// Window is the number of pixels that one max pooling takes in.
const Window = 4

// Pool applies bias, ReLU and max pooling to the output of a convolution.
//
// The convolution has a row of len(bias) channels, a multiple of Vector, for each
// of the patches. Each Window consecutive rows make a window, whose result goes
// to dst at that window's place. For each window and channel, winners gets the
// offset of the first patch with the largest value, or -1 where ReLU gave zero.
func Pool(dst []float32, places Offsets, winners []int32, conv []float32, patches Offsets, bias []float32) {
	windows, channels := places.Len(), len(bias)
	require(windows > 0 && wholeVectors(bias, bias) && patches.Len() == Window*windows)
	require(places.max+channels <= len(dst) && windows*channels <= len(winners) && Window*windows*channels <= len(conv))
	pool(dst, places.at, winners, conv, patches.at, bias)
}

var pool = poolGo

func poolGo(dst []float32, places, winners []int32, conv []float32, patches []int32, bias []float32) {
	channels := len(bias)
	for w, place := range places {
		for c, b := range bias {
			best, winner := conv[Window*w*channels+c], patches[Window*w]
			for i := Window*w + 1; i < Window*(w+1); i++ {
				if v := conv[i*channels+c]; v > best {
					best, winner = v, patches[i]
				}
			}
			if best += b; best <= 0 {
				best, winner = 0, -1
			}
			dst[int(place)+c], winners[w*channels+c] = best, winner
		}
	}
}

// term is the patch that starts at Offset in an image, weighted by Factor. A
// patch is PatchRows rows of the image, cut to the width of the filter.
type term struct {
	Offset int32
	Factor float32
}

// Patches is a weighted list of an image's patches: the part of one channel's
// output gradient that pooling and ReLU leave.
type Patches struct {
	terms []term
	max   int
}

// Select sets p to the winners of one channel, as Pool gave them for these
// patches. The weight of window w's winner is delta[places.At(w)].
func (p *Patches) Select(winners []int32, channel, channels int, patches Offsets, delta []float32, places Offsets) {
	if cap(p.terms) < places.Len() {
		p.terms = make([]term, places.Len())
	}
	terms, n, limit := p.terms[:places.Len()], uint64(0), uint64(patches.max)+1
	for _, place := range places.at {
		winner := winners[channel]
		terms[n] = term{winner, delta[place]}
		// Keep it if it is a patch. A branch here could not be predicted.
		n += (uint64(uint32(winner)) - limit) >> 63
		channel += channels
	}
	p.terms, p.max = terms[:n], patches.max
}

// Weight returns the sum of the weights.
func (p *Patches) Weight() (sum float32) {
	for _, t := range p.terms {
		sum += t.Factor
	}
	return sum
}

// Gather sets filter, which has PatchRows rows, to the weighted sum of the patches.
func (p *Patches) Gather(filter []float32, image Dense) {
	require(p.fit(filter, image))
	gather(filter, image, p.terms)
}

// Scatter adds the filter to each of the patches, times that patch's weight. The
// filter's width is a multiple of Vector.
func (p *Patches) Scatter(image Dense, filter []float32) {
	require(p.fit(filter, image) && len(filter)%Vector == 0)
	scatter(image, filter, p.terms)
}

func (p *Patches) fit(filter []float32, image Dense) bool {
	width := len(filter) / PatchRows
	return width > 0 && len(filter)%PatchRows == 0 && image.holds(PatchRows, p.max+width)
}

var (
	gather  = gatherGo
	scatter = scatterGo
)

func gatherGo(filter []float32, image Dense, terms []term) {
	clear(filter)
	width := len(filter) / PatchRows
	for _, t := range terms {
		for y := range PatchRows {
			addScaledGo(filter[y*width:][:width], image.Data[int(t.Offset)+y*image.Stride:], t.Factor)
		}
	}
}

func scatterGo(image Dense, filter []float32, terms []term) {
	width := len(filter) / PatchRows
	for _, t := range terms {
		for y := range PatchRows {
			addScaledGo(image.Data[int(t.Offset)+y*image.Stride:][:width], filter[y*width:], t.Factor)
		}
	}
}
