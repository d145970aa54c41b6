package market

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestMoneyText(t *testing.T) {
	for m, want := range map[Money]string{
		0: "0", 1: "0.000001", 100 * unit: "100", 389_300000: "389.3", -1_500000: "-1.5", MaxMoney - 1: "999999999.999999",
	} {
		if got := string(must(json.Marshal(m))); got != want || m.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryAmountSurvivesFloatsAndJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 20000 {
		want := Money(random.Int64N(int64(MaxMoney)+1) >> random.IntN(50))
		var decoded Money
		if err := json.Unmarshal(must(json.Marshal(want)), &decoded); err != nil || decoded != want || must(MoneyFromFloat(want.Float())) != want {
			t.Fatalf("%d came back as %d, %v", int64(want), int64(decoded), err)
		}
	}
}

func TestBadAmountsAreRefused(t *testing.T) {
	for _, amount := range []float64{-0.000001, 1e-7, 1.0000001, 1e9 + 0.000001, math.NaN(), math.Inf(1)} {
		if m, err := MoneyFromFloat(amount); err == nil {
			t.Errorf("%v became %s", amount, m)
		}
	}
	for _, text := range []string{`"5"`, `-1`, `0.1234567`, `1e999`} {
		if err := json.Unmarshal([]byte(text), new(Money)); err == nil {
			t.Errorf("decoded %s", text)
		}
	}
}

func TestEarnedIsTheExactShare(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 5000 {
		c := Contract{Payment: Money(random.Int64N(int64(MaxMoney))), Bonus: Money(random.Int64N(1000))}
		total, rounds := c.Payment+c.Bonus, 1+random.IntN(math.MaxInt32)>>random.IntN(31)
		delivered := random.IntN(rounds)
		if got, want := c.Earned(delivered, rounds), floor(times(micro(total), big.NewRat(int64(delivered), int64(rounds)))); got != want {
			t.Fatalf("%d of %d rounds of %s earned %s, want %s", delivered, rounds, total, got, want)
		}
		if c.Earned(rounds, rounds) != total || c.Earned(math.MaxInt, rounds) != total || c.Earned(-1, rounds) != 0 || c.Earned(1, 0) != 0 {
			t.Fatalf("%+v is wrong at an end of %d rounds", c, rounds)
		}
	}
}
