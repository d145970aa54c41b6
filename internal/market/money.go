package market

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Money is an amount in micro-units.
type Money int64

const (
	unit Money = 1_000_000
	// MaxMoney is the largest amount. It has 15 digits, so every amount survives a float64.
	MaxMoney = 1_000_000_000 * unit
)

// The errors leave out the amount, which may be a sealed cost.
var (
	errMoneyRange    = errors.New("must be between 0 and 1000000000")
	errMoneyDecimals = errors.New("must have at most six decimals")
)

// MoneyFromFloat converts an amount in whole units, and refuses one that it would have to round.
func MoneyFromFloat(amount float64) (Money, error) {
	if !within(amount, 0, MaxMoney.Float()) {
		return 0, errMoneyRange
	}
	m := nearestMoney(amount)
	if m.Float() != amount {
		return 0, errMoneyDecimals
	}
	return m, nil
}

func nearestMoney(amount float64) Money { return Money(math.Round(amount * float64(unit))) }

// within reports whether low ≤ x ≤ high, which is false for NaN.
func within[T Money | int | float64](x, low, high T) bool { return low <= x && x <= high }

// Float returns the amount in whole units.
func (m Money) Float() float64 { return float64(m) / float64(unit) }

// String returns the exact amount in whole units, without trailing zeros.
func (m Money) String() string {
	sign, size := "", uint64(m)
	if m < 0 {
		sign, size = "-", -size
	}
	text := fmt.Sprintf("%s%d.%06d", sign, size/uint64(unit), size%uint64(unit))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// MarshalJSON writes the amount as an exact decimal number of whole units.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON reads a number of whole units, by the rules of MoneyFromFloat.
func (m *Money) UnmarshalJSON(data []byte) error {
	amount := m.Float() // JSON's null leaves a value as it is.
	if err := json.Unmarshal(data, &amount); err != nil {
		return err
	}
	parsed, err := MoneyFromFloat(amount)
	if err != nil {
		return fmt.Errorf("an amount of money %w", err)
	}
	*m = parsed
	return nil
}
