package market

import "math/bits"

// Contract is what a winner has agreed to for the whole job.
type Contract struct {
	Client  ID      `json:"client"`
	Samples int     `json:"samples"`
	Epsilon float64 `json:"epsilon"`
	Payment Money   `json:"payment"`
	// AgreedEpsilon is the ε of the accepted offer, or Epsilon if there is none.
	AgreedEpsilon float64 `json:"agreedEpsilon"`
	Bonus         Money   `json:"bonus"`
}

// Earned returns the pay for the delivered part of a job's rounds, rounded down.
// All of them earn exactly Payment + Bonus, and more earn no more.
func (c Contract) Earned(delivered, rounds int) Money {
	if delivered <= 0 || rounds <= 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(c.Payment+c.Bonus), uint64(min(delivered, rounds)))
	earned, _ := bits.Div64(high, low, uint64(rounds))
	return Money(earned)
}
