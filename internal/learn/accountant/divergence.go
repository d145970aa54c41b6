package accountant

import "math"

const (
	// Between these multipliers no intermediate value overflows.
	minMultiplier = 0x1p-16
	maxMultiplier = 0x1p40

	// minDivergence stands for any divergence too small for a float64.
	minDivergence = 0x1p-1000

	// tailTerms terms give an alternating tail to one part in 3e13.
	tailTerms = 18

	// roundingAllowance is added to ln A at fractional orders. There A is a sum
	// near 1, whose absolute rounding error the number of steps would multiply.
	roundingAllowance = 4e-15
)

// divergence returns the Rényi divergence of one step at an order (α) above 1.
// That is ln(A)/(α−1), where A = E[(1 − q + q·exp((2x−1)/2z²))^α] for
// x ~ N(0, z²): Mironov, Talwar and Zhang 2019, "Rényi Differential Privacy of
// the Sampled Gaussian Mechanism", section 3.3.
func divergence(q, z, order float64) float64 {
	z = min(z, maxMultiplier)
	unsampled := order / (2 * z * z) // Exact at q = 1, and an upper bound below it.
	switch {
	case q == 1 || z < minMultiplier:
		return unsampled
	case order == math.Trunc(order):
		return min(unsampled, logMomentInteger(q, z, order)/(order-1))
	default:
		return min(unsampled, logMomentFractional(q, z, order)/(order-1))
	}
}

// logMomentInteger returns ln A from the binomial expansion
// A = 1 + Σ C(α,k) q^k (1−q)^(α−k) (exp((k²−k)/2z²) − 1). With the 1 taken out
// every term is positive, and a tiny divergence keeps all of its digits.
func logMomentInteger(q, z, order float64) float64 {
	odds := math.Log(q) - math.Log1p(-q)
	logMass := order*math.Log1p(-q) + math.Log(order) + odds
	excess := emptyLogSum()
	for k := 2.0; k <= order; k++ {
		logMass += math.Log((order-k+1)/k) + odds
		exponent := (k*k - k) / (2 * z * z)
		excess.add(logMass+exponent, -math.Expm1(-exponent))
	}
	logExcess := excess.log()
	return max(logExcess, 0) + math.Log1p(math.Exp(-math.Abs(logExcess)))
}

// logMomentFractional returns ln A by splitting the expectation where its two
// summands are equal, and expanding each side in a binomial series.
//
// From k = ⌈α⌉ the terms alternate, and near q = 1/2 they shrink only like a
// power of k. Their sizes are the moments of a positive measure on [0, 1], so
// Algorithm 1 of Cohen et al. 2000, "Convergence Acceleration of Alternating
// Series", sums them to within the first term divided by d. That bound is added.
func logMomentFractional(q, z, order float64) float64 {
	logTaken, logLeft := math.Log(q), math.Log1p(-q)
	split := z*z*(logLeft-logTaken) + 0.5
	moment := emptyLogSum()
	k, binomial := 0.0, 1.0 // |C(α,k)|
	addSide := func(power, distance, weight float64) {
		moment.add(power*logTaken+(order-power)*logLeft+(power*power-power)/(2*z*z)+logNormalTail(distance/z), weight)
	}
	addTerm := func(weight float64) {
		addSide(k, k-split, weight*binomial)
		addSide(order-k, split-(order-k), weight*binomial)
		binomial *= math.Abs(order-k) / (k + 1)
		k++
	}
	for k < order {
		addTerm(1)
	}
	d := math.Cosh(tailTerms * math.Log(3+2*math.Sqrt2))
	b, c, errorBound := -1.0, -d, 1.0
	for i := 0.0; i < tailTerms; i++ {
		c = b - c
		addTerm((c + errorBound) / d)
		b *= (i + tailTerms) * (i - tailTerms) / ((i + 0.5) * (i + 1))
		errorBound = 0
	}
	return max(0, moment.log()) + roundingAllowance
}

// logNormalTail returns ln P(N(0,1) > x). Far out, where the probability
// underflows, it uses the asymptotic series of the Mills ratio.
func logNormalTail(x float64) float64 {
	if x < 25 {
		return math.Log(math.Erfc(x/math.Sqrt2) / 2)
	}
	series := 1.0
	for n := 15.0; n > 0; n -= 2 {
		series = 1 - series*n/(x*x)
	}
	return -x*x/2 + math.Log(series/(x*math.Sqrt2*math.SqrtPi))
}

// logSum holds a sum that may be beyond float64, as scaled × exp(logScale).
type logSum struct{ logScale, scaled float64 }

func emptyLogSum() logSum { return logSum{logScale: math.Inf(-1)} }

// add adds factor × exp(logScale).
func (s *logSum) add(logScale, factor float64) {
	if logScale > s.logScale {
		s.logScale, s.scaled = logScale, s.scaled*math.Exp(s.logScale-logScale)+factor
		return
	}
	s.scaled += factor * math.Exp(logScale-s.logScale)
}

func (s *logSum) log() float64 { return s.logScale + math.Log(s.scaled) }
