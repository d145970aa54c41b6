package market

import (
	"math/big"
	"sync"
)

// A fixed-point number is a *big.Int that counts units of 2^−fractionBits.
//
// Scores are computed this way and not in float64 for two reasons. The bidder and
// the key holder must get the same bits on any two machines. And the error must
// stay far below one micro-unit of the largest budget, so that equal ratios tie
// and a bid that fits exactly is seen to fit.
const fractionBits = 160

func fixedInt(x int64) *big.Int { return new(big.Int).Lsh(big.NewInt(x), fractionBits) }

// exactDecimal returns the decimal that a finite x was written as, so 0.3 is three times 0.1.
func exactDecimal(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(decimal(x))
	return exact
}

func fixedDecimal(x float64) *big.Int { return fixedRat(exactDecimal(x)) }

func fixedRat(x *big.Rat) *big.Int { return fixedQuo(x.Num(), x.Denom()) }

func fixedQuo(x, y *big.Int) *big.Int {
	z := new(big.Int).Lsh(x, fractionBits)
	return z.Quo(z, y)
}

var ln2 = sync.OnceValue(func() *big.Int { return lnNearOne(fixedInt(2)) })

// ln returns the natural logarithm of a positive x.
func ln(x *big.Int) *big.Int {
	// x = mantissa × 2^exponent, with the mantissa in [1, 2).
	exponent := x.BitLen() - 1 - fractionBits
	mantissa := new(big.Int).Lsh(x, fractionBits)
	result := lnNearOne(mantissa.Rsh(mantissa, uint(x.BitLen()-1)))
	return result.Add(result, new(big.Int).Mul(ln2(), big.NewInt(int64(exponent))))
}

// lnNearOne sums 2(z + z³/3 + z⁵/5 + …) with z = (x − 1)/(x + 1), for x in [1, 2]
// (Abramowitz and Stegun 4.1.27).
func lnNearOne(x *big.Int) *big.Int {
	one := fixedInt(1)
	power := fixedQuo(new(big.Int).Sub(x, one), new(big.Int).Add(x, one))
	var square, sum, term, divisor, remainder big.Int
	square.Rsh(square.Mul(power, power), fractionBits)
	for k := int64(1); power.Sign() > 0; k += 2 {
		term.QuoRem(power, divisor.SetInt64(k), &remainder)
		sum.Add(&sum, &term)
		power.Rsh(term.Mul(power, &square), fractionBits)
	}
	return sum.Lsh(&sum, 1)
}

// exp returns e^x as a float, which keeps its precision however small it is. |x| must be below 2³⁰.
func exp(x *big.Int) *big.Float {
	// e^x = 2^exponent × e^rest, with rest in [0, ln 2), where Taylor's series is short.
	exponent, rest := new(big.Int).DivMod(x, ln2(), new(big.Int))
	term := fixedInt(1)
	var sum, product, divisor, remainder big.Int
	for k := int64(1); term.Sign() > 0; k++ {
		sum.Add(&sum, term)
		product.Rsh(product.Mul(term, rest), fractionBits)
		term.QuoRem(&product, divisor.SetInt64(k), &remainder)
	}
	result := newFloat().SetInt(&sum)
	return result.SetMantExp(result, int(exponent.Int64())-fractionBits)
}

func newFloat() *big.Float { return new(big.Float).SetPrec(fractionBits) }

func moneyFloat(m Money) *big.Float { return newFloat().SetInt64(int64(m)) }

// nudged returns x × (1 + 2^−bits).
func nudged(x *big.Float, bits int) *big.Float {
	return newFloat().Add(x, newFloat().SetMantExp(x, -bits))
}
