package paillier

import (
	"fmt"
	"math/big"
	"testing"
)

func atEachSize(b *testing.B, run func(b *testing.B, key *PrivateKey)) {
	for _, bits := range []int{2048, 3072} {
		b.Run(fmt.Sprint("bits=", bits), func(b *testing.B) { run(b, must(GenerateKey(bits))) })
	}
}

func BenchmarkGenerateKey(b *testing.B) {
	atEachSize(b, func(b *testing.B, key *PrivateKey) {
		for b.Loop() {
			must(GenerateKey(key.Public().Bits()))
		}
	})
}

// BenchmarkEncryptBulk includes building the table.
func BenchmarkEncryptBulk(b *testing.B) {
	const count = 2000
	atEachSize(b, func(b *testing.B, key *PrivateKey) {
		for b.Loop() {
			encrypter := key.Public().NewEncrypter(count)
			for i := range count {
				must(encrypter.Encrypt(big.NewInt(int64(i))))
			}
		}
		b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "values/s")
	})
}

func BenchmarkDecrypt(b *testing.B) {
	atEachSize(b, func(b *testing.B, key *PrivateKey) {
		c := must(key.Public().NewEncrypter(1).Encrypt(big.NewInt(1)))
		for b.Loop() {
			must(key.Decrypt(c))
		}
	})
}

func BenchmarkWeightedSum(b *testing.B) {
	atEachSize(b, func(b *testing.B, key *PrivateKey) {
		c := must(key.Public().NewEncrypter(1).Encrypt(big.NewInt(1)))
		for b.Loop() {
			must(key.Public().WeightedSum([]Ciphertext{c, c, c}, []uint64{10, 10, 3}))
		}
	})
}
