package paillier

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// below returns a seeded number in [0, limit).
func below(random *rand.Rand, limit *big.Int) *big.Int {
	number := make([]byte, len(limit.Bytes())+8)
	for i := range number {
		number[i] = byte(random.Uint32())
	}
	x := new(big.Int).SetBytes(number)
	return x.Mod(x, limit)
}

func (k *PublicKey) pad(x *big.Int) Ciphertext { return x.FillBytes(make([]byte, k.size)) }

func wantPlaintext(t *testing.T, key *PrivateKey, c Ciphertext, want *big.Int) {
	t.Helper()
	if got, err := key.Decrypt(c); err != nil || got.Cmp(want) != 0 {
		t.Errorf("decrypted %v, %v; want %v", got, err, want)
	}
}

// testdata/paillier.json holds encryptions by python-paillier 1.5.0.
func TestReferenceVectors(t *testing.T) {
	var reference struct {
		P, Q    string
		Vectors []struct{ M, R, C string }
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/paillier.json")), &reference); err != nil || len(reference.Vectors) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	number := func(text string) *big.Int {
		x, _ := new(big.Int).SetString(text, 0)
		return x
	}
	key := must(NewPrivateKey([][]byte{number(reference.P).Bytes(), number(reference.Q).Bytes()}))
	public := key.Public()
	for _, vector := range reference.Vectors {
		m, want := number(vector.M), public.pad(number(vector.C))
		if !public.Holds(m) {
			m.Sub(m, public.n)
		}
		// With h = r and a = 1, the table's (hⁿ)^a is the textbook's rⁿ.
		encrypter := public.newEncrypter(number(vector.R), 1)
		one := make([]byte, len(encrypter.rows))
		one[0] = 1
		if got := must(encrypter.encrypt(m, one)); !bytes.Equal(got, want) {
			t.Errorf("encrypting %s gave %x", vector.M, got)
		}
		wantPlaintext(t, key, want, m)
	}
}

func TestRoundTripAtEachSize(t *testing.T) {
	for _, bits := range []int{MinBits, 257, 521, 1000, 2048, 3072, 3080} {
		t.Run(fmt.Sprint(bits), func(t *testing.T) {
			key := must(NewPrivateKey(must(GenerateKey(bits)).Primes()))
			public := must(NewPublicKey(key.Public().Bytes()))
			if public.Bits() != bits || len(key.Primes()) != primeCount(bits) {
				t.Fatalf("%d bits in %d primes", public.Bits(), len(key.Primes()))
			}
			encrypter, half := public.NewEncrypter(1), new(big.Int).Rsh(public.n, 1)
			for _, m := range []*big.Int{big.NewInt(0), big.NewInt(1), big.NewInt(-1), half, new(big.Int).Neg(half)} {
				wantPlaintext(t, key, must(encrypter.Encrypt(m)), m)
			}
			if _, err := encrypter.Encrypt(half.Add(half, big.NewInt(1))); err == nil {
				t.Error("encrypted a plaintext above n/2")
			}
		})
	}
}

func TestTableGivesThePowerOfEveryDigit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	public := must(GenerateKey(600)).Public()
	h := below(random, public.n)
	for window := 1; window <= maxWindow; window++ {
		encrypter := public.newEncrypter(h, window)
		if got := len(encrypter.rows) * window; got < exponentBits(600) {
			t.Errorf("window %d: the exponent has only %d bits", window, got)
		}
		digits, a := make([]byte, len(encrypter.rows)), new(big.Int)
		for i := range slices.Backward(digits) {
			digits[i] = byte(random.Uint32())
			a.Lsh(a, uint(window)).Add(a, big.NewInt(int64(digits[i])%(1<<window)))
		}
		want := new(big.Int).Exp(h, a.Mul(a, public.n), public.square)
		if got := must(encrypter.encrypt(new(big.Int), digits)); !bytes.Equal(got, public.pad(want)) {
			t.Errorf("window %d: the randomiser is not h^(n·a)", window)
		}
	}
}

func TestExponentCoversWhatTheFactorsHide(t *testing.T) {
	for _, bits := range []int{2048, 3072} {
		key, totient := must(GenerateKey(bits)), big.NewInt(1)
		for _, f := range key.factors {
			totient.Mul(totient, new(big.Int).SetBytes(f.exponent))
		}
		if hidden := totient.Sub(key.public.n, totient).BitLen(); exponentBits(bits) < hidden {
			t.Errorf("%d bits: the exponent has %d bits, and n − φ(n) has %d", bits, exponentBits(bits), hidden)
		}
	}
}

func TestEncryptionsNeverRepeat(t *testing.T) {
	encrypter, seen := must(GenerateKey(MinBits)).Public().NewEncrypter(1000), map[string]bool{}
	for range 1000 {
		seen[string(must(encrypter.Encrypt(big.NewInt(7))))] = true
	}
	if len(seen) != 1000 {
		t.Errorf("%d distinct ciphertexts in 1000", len(seen))
	}
}

func TestWeightedSum(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	key := must(GenerateKey(512))
	encrypter := key.Public().NewEncrypter(500)
	for trial := range 200 {
		var (
			cs      []Ciphertext
			weights []uint64
			want    = new(big.Int)
		)
		for range trial % 6 {
			m := big.NewInt(int64(random.Uint64()))
			weight := []uint64{0, 1, random.Uint64N(100), random.Uint64(), math.MaxUint64}[random.IntN(5)]
			cs, weights = append(cs, must(encrypter.Encrypt(m))), append(weights, weight)
			want.Add(want, m.Mul(m, new(big.Int).SetUint64(weight)))
		}
		wantPlaintext(t, key, must(key.Public().WeightedSum(cs, weights)), want)
	}
	if _, err := key.Public().WeightedSum(nil, []uint64{1}); err == nil {
		t.Error("accepted a weight without a ciphertext")
	}
}

// Every unit modulo n² encrypts something, and the answer must be the textbook's
// whatever its size: an answer modulo one prime would factor n.
func TestArbitraryCiphertextsMatchTheTextbook(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for bits, trials := range map[int]int{MinBits: 500, 3072: 3} {
		key := must(GenerateKey(bits))
		public, totient := key.Public(), big.NewInt(1)
		for _, f := range key.factors {
			totient.Mul(totient, new(big.Int).SetBytes(f.exponent))
		}
		for range trials {
			c := below(random, public.square)
			want := new(big.Int).Exp(c, totient, public.square)
			want.Quo(want, public.n).Mul(want, new(big.Int).ModInverse(totient, public.n)).Mod(want, public.n)
			if !public.Holds(want) {
				want.Sub(want, public.n)
			}
			wantPlaintext(t, key, public.pad(c), want)
		}
	}
}

func TestMalformedCiphertextsAreRefused(t *testing.T) {
	key := must(GenerateKey(512))
	public := key.Public()
	good := must(public.NewEncrypter(1).Encrypt(big.NewInt(5)))
	for name, c := range map[string]Ciphertext{
		"empty":        nil,
		"short":        good[1:],
		"long":         append(Ciphertext{0}, good...),
		"zero":         public.pad(new(big.Int)),
		"n":            public.pad(public.n),
		"n²":           public.pad(public.square),
		"all ones":     bytes.Repeat([]byte{0xff}, len(good)),
		"first prime":  public.pad(key.factors[0].prime),
		"second prime": public.pad(key.factors[1].prime),
	} {
		if _, err := key.Decrypt(c); !errors.Is(err, ErrCiphertext) {
			t.Errorf("%s: Decrypt gave %v", name, err)
		}
		sum, err := public.WeightedSum([]Ciphertext{good, c}, []uint64{2, 1})
		if err == nil {
			_, err = key.Decrypt(sum)
		}
		if !errors.Is(err, ErrCiphertext) {
			t.Errorf("%s: a sum with it gave %v", name, err)
		}
	}
}

func TestBadKeysAreRefused(t *testing.T) {
	for _, bits := range []int{-1, 0, MinBits - 1, MaxBits + 1} {
		if _, err := GenerateKey(bits); err == nil {
			t.Errorf("made a key of %d bits", bits)
		}
	}
	for name, n := range map[string][]byte{
		"empty": nil,
		"small": {0xff},
		"even":  bytes.Repeat([]byte{0xfe}, 256),
		"huge":  bytes.Repeat([]byte{0xff}, 513),
	} {
		if _, err := NewPublicKey(n); err == nil {
			t.Errorf("accepted the %s modulus", name)
		}
	}
	primes, small := must(GenerateKey(512)).Primes(), must(GenerateKey(MinBits))
	for name, bad := range map[string][][]byte{
		"none":       nil,
		"one":        primes[:1],
		"repeated":   {primes[0], primes[0]},
		"composite":  {primes[0], small.Public().Bytes()},
		"unbalanced": {primes[0], small.Primes()[0]},
		"three":      {primes[0], small.Primes()[0], small.Primes()[1]},
		"four":       slices.Concat(primes, small.Primes()),
	} {
		if _, err := NewPrivateKey(bad); err == nil {
			t.Errorf("accepted primes: %s", name)
		}
	}
}
