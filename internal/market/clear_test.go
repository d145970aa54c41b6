package market

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// forger seals what an honest bidder's tool never would.
type forger struct {
	key     *Key
	rules   Rules
	binding Binding
}

// cheap ranks ahead of every hospital, so it would change the result if it counted.
var cheap = Terms{Cost: unit, Epsilon: 5, Samples: 300}

// fields returns the content of an outer envelope that ranks as claimed and holds the record.
func (f forger) fields(claimed Terms, record []byte) [][]byte {
	public := f.key.public
	fields := [][]byte{must(innerEnvelope.seal(public.inner, newHeader(public, f.binding), record))}
	for _, number := range f.rules.numbers(claimed) {
		fields = append(fields, f.encrypt(number))
	}
	return fields
}

func (f forger) encrypt(number *big.Int) []byte {
	return must(f.key.public.paillier.NewEncrypter(1).Encrypt(number))
}

func (f forger) wrap(content []byte) Bid {
	return Bid{f.binding, must(f.key.public.wrap(newHeader(f.key.public, f.binding), content))}
}

func TestARefusedBidAffectsNobody(t *testing.T) {
	key, rules := smallKey(), hospitalRules()
	honest := sealBids(t, key, rules, hospitalTerms())
	want := clearBids(t, key, rules, 0, honest)

	f := forger{key, rules, binding(9)}
	record := must(encodeTerms(cheap, nil))
	size := len(f.encrypt(new(big.Int)))
	withField := func(i int, field []byte) Bid {
		fields := f.fields(cheap, record)
		fields[i] = field
		return f.wrap(joinFields(fields...))
	}
	withRecord := func(record []byte) Bid { return f.wrap(joinFields(f.fields(cheap, record)...)) }
	withTerms := func(change func(*Terms)) Bid {
		terms := cheap
		change(&terms)
		return withRecord(must(encodeTerms(terms, nil)))
	}
	tooManyOffers := slices.Clone(record)
	tooManyOffers[20] = MaxOffers + 1
	aboveBounds := Terms{Cost: unit, Epsilon: 5, Samples: 401}

	for name, test := range map[string]struct {
		bid    Bid
		reason string
	}{
		"clear text":         {Bid{f.binding, "cost: 1"}, "not a sealed bid"},
		"a rival's bid":      {Bid{f.binding, honest[0].Sealed}, "another bid"},
		"empty envelope":     {f.wrap(nil), "score is malformed"},
		"ragged envelope":    {f.wrap([]byte{0, 9, 1}), "score is malformed"},
		"a number missing":   {f.wrap(joinFields(f.fields(cheap, record)[:3]...)), "score is malformed"},
		"zero ciphertext":    {withField(1, make([]byte, size)), "score is malformed"},
		"short ciphertext":   {withField(2, []byte{1}), "score is malformed"},
		"ciphertext past n²": {withField(3, bytes.Repeat([]byte{0xff}, size)), "score is malformed"},
		"multiple of a prime": {
			withField(1, new(big.Int).SetBytes(key.paillier.Primes()[0]).FillBytes(make([]byte, size))), "score is malformed",
		},
		"huge number":           {withField(1, f.encrypt(new(big.Int).Lsh(big.NewInt(-1), 250))), "do not match"},
		"no inner envelope":     {withField(0, nil), "terms are malformed"},
		"another's inner":       {withField(0, forger{key, rules, binding(8)}.fields(cheap, record)[0]), "terms are malformed"},
		"short record":          {withRecord(record[1:]), "terms are malformed"},
		"long record":           {withRecord(append(record, 0)), "terms are malformed"},
		"too many offers":       {withRecord(tooManyOffers), "terms are malformed"},
		"one micro-unit more":   {withTerms(func(t *Terms) { t.Cost++ }), "do not match"},
		"fewer samples":         {withTerms(func(t *Terms) { t.Samples-- }), "do not match"},
		"negative cost":         {withTerms(func(t *Terms) { t.Cost = math.MinInt64 }), "cost:"},
		"cost above the cap":    {withTerms(func(t *Terms) { t.Cost = 501 * unit }), "cost:"},
		"NaN epsilon":           {withTerms(func(t *Terms) { t.Epsilon = math.NaN() }), "epsilon:"},
		"no samples":            {withTerms(func(t *Terms) { t.Samples = 0 }), "samples:"},
		"infinite offer":        {withTerms(func(t *Terms) { t.Offers = []Offer{{math.Inf(1), 0}} }), "offers[0].epsilon:"},
		"negative extra cost":   {withTerms(func(t *Terms) { t.Offers = []Offer{{6, -1}} }), "offers[0].extraCost:"},
		"honest, out of bounds": {f.wrap(joinFields(f.fields(aboveBounds, must(encodeTerms(aboveBounds, nil)))...)), "samples:"},
	} {
		got := clearBids(t, key, rules, 0, append([]Bid{test.bid}, honest...))
		if len(got.Refused) != 1 || got.Refused[0].Client != f.binding.Bid || !strings.Contains(got.Refused[0].Reason, test.reason) {
			t.Errorf("%s: refused %+v, want %q", name, got.Refused, test.reason)
		}
		got.Bids, got.Opened, got.Refused = want.Bids, want.Opened, nil
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s changed the result to %+v", name, got)
		}
	}
	if got := clearBids(t, key, rules, 0, append(honest, withRecord(record))); got.Winners[0].Client != f.binding.Bid {
		t.Errorf("the forger's honest bid did not win: %+v", got)
	}
}

func TestTermsBehindTheFirstLoserStayShut(t *testing.T) {
	key, rules := smallKey(), hospitalRules()
	// Opening this bid would refuse it.
	f := forger{key, rules, binding(9)}
	last := f.wrap(joinFields(f.fields(Terms{Cost: 499 * unit, Epsilon: 1, Samples: 1}, nil)...))
	got := clearBids(t, key, rules, 0, append(sealBids(t, key, rules, hospitalTerms()), last))
	if got.Bids != 5 || got.Opened != 4 || len(got.Refused) != 0 {
		t.Errorf("got %+v", got)
	}
	if text := string(must(json.Marshal(got))); strings.Contains(text, clientID(3).Name) || strings.Contains(strings.ToLower(text), "cost") {
		t.Errorf("the result names a loser or a cost: %s", text)
	}
}

func TestResultIgnoresOrderAndCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	key := smallKey()
	rules, terms := crowd(20)
	bids := sealBids(t, key, rules, slices.Repeat(terms, 5))
	bids[3].Sealed, bids[40].Sealed = "", bids[41].Sealed
	bids = append(bids, bids[7])
	want := clearBids(t, key, rules, 1, bids)
	if len(want.Refused) != 4 || want.AllFit || len(want.Winners) == 0 {
		t.Fatalf("got %+v", want)
	}
	random := rand.New(rand.NewPCG(3, 3))
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		random.Shuffle(len(bids), func(i, j int) { bids[i], bids[j] = bids[j], bids[i] })
		if got := clearBids(t, key, rules, 1, bids); !reflect.DeepEqual(got, want) {
			t.Errorf("%d cores gave %+v", cores, got)
		}
	}
}

func TestNoBidsIsAResult(t *testing.T) {
	if got := clearBids(t, smallKey(), hospitalRules(), 0, nil); !reflect.DeepEqual(got, Result{AllFit: true, Unspent: 900 * unit}) {
		t.Errorf("got %+v", got)
	}
}

func TestClearFailsOnlyForItsCaller(t *testing.T) {
	key, rules := smallKey(), hospitalRules()
	bids := sealBids(t, key, rules, hospitalTerms())
	if _, err := Clear(t.Context(), key.Scorer(), key.Holder(), Rules{}, 0, bids); err == nil {
		t.Error("cleared without rules")
	}
	if _, err := Clear(t.Context(), key.Scorer(), goldenKey(t).Holder(), rules, 0, bids); err == nil {
		t.Error("cleared with two different keys")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Clear(ctx, key.Scorer(), key.Holder(), rules, 0, bids); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled auction gave %v", err)
	}
}

// FuzzEnvelopeContent reaches the decoders behind both envelopes, which FuzzSealedBid cannot.
func FuzzEnvelopeContent(f *testing.F) {
	forge := forger{goldenKey(f), hospitalRules(), binding(0)}
	record := must(encodeTerms(hospitalTerms()[0], nil))
	numbers := joinFields(forge.fields(hospitalTerms()[0], nil)[1:]...)
	f.Add(record, numbers)
	f.Add([]byte{}, []byte{0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, record, numbers []byte) {
		inner := must(innerEnvelope.seal(forge.key.public.inner, newHeader(forge.key.public, forge.binding), record))
		got := clearBids(t, forge.key, forge.rules, 0, []Bid{forge.wrap(append(joinFields(inner), numbers...))})
		if len(got.Winners)+len(got.Refused) != 1 {
			t.Fatalf("a lone bid neither won nor was refused: %+v", got)
		}
		for _, c := range got.Winners {
			if c.Payment+c.Bonus > forge.rules.MaxPayment || !within(c.AgreedEpsilon, MinEpsilon, forge.rules.MaxEpsilon) {
				t.Fatalf("contract %+v", c)
			}
		}
	})
}
