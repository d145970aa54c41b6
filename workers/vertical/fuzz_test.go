package vertical

import (
	"context"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// echoLink answers every Receive with the same message.
type echoLink []byte

func (echoLink) Send(context.Context, string, string, []byte) error { return nil }

func (l echoLink) Receive(context.Context, string, string) ([]byte, error) { return l, nil }

// FuzzDecoders gives the same bytes to every step that reads a message, past the
// seal that would keep out all but the peer.
func FuzzDecoders(f *testing.F) {
	keys, session, table := quickKeys(), newSession("a"), synthetic(4, 1, 1)["a"]
	ciphertext := append(make([]byte, keys.paillier.Public().CiphertextSize()-1), 1)
	for _, message := range []any{
		hello{Entries: make([]byte, entrySize), Columns: []string{"x"}, Varying: 1, State: []byte{stateVersion}},
		reply[match]{Body: match{Common: []byte{1, 0, 1, 1}, Columns: []int{1, 1}, Secret: newSecret()}},
		reply[match]{Refusal: &refusal{Party: &PartyError{}}},
		reply[[]byte]{Body: ciphertext},
		reply[Result]{Body: Result{Model: &Model{}}},
		sums{Own: make([]byte, 8), Cross: ciphertext, Mean: []float64{0}, Deviation: []float64{1}},
	} {
		f.Add(append([]byte{lastPart}, must(cbor.Marshal(message))...))
	}
	f.Add(append([]byte{lastPart}, ciphertext...))
	f.Add([]byte{moreParts})
	f.Add(slices.Concat([]byte{lastPart, 0xa1, 0x67}, []byte("Columns"), []byte{0x9a, 0x7f, 0xff, 0xff, 0xff})) // claims 2³¹ names
	f.Add(must(os.ReadFile("testdata/public-v1.json")))

	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		ctx, c := t.Context(), channel{link: echoLink(data)}
		_, _ = ParseKeys(data)
		_, _ = ParsePublicKeys(data)
		_, _ = openState(keys, session, data)
		_, _ = c.accept(ctx, keys, session, "a")

		var greeting hello
		if c.receiveValue(ctx, "a", topicHello, &greeting) == nil && greeting.valid() {
			_, _, _ = admit(session, keys.paillier.Public(), []hello{greeting, greeting})
		}
		h := &holder{
			session: session, names: session.members(), keys: keys, channels: []channel{c, c}, offsets: []int{0, 3, 4},
			hellos: slices.Repeat([]hello{{Columns: []string{"x"}}}, 2), sums: make([]sums, 2), rows: Rows{50, 2}, weights: make([]float64, 4),
		}
		_ = h.gather(ctx, newMoments(50, 4, 2), 1)
		h.session.Final = false
		_ = h.evaluate(ctx)

		m := must(newMember(c.link, session, "a", keys.Public(), table))
		m.holder = c
		_, _ = m.queryTags(ctx)
		_, _ = await[Result](ctx, m, topicResult)
		if matched, err := await[match](ctx, m, topicMatch); err == nil && m.adopt(matched, []int{0, 1, 2, 3}) == nil {
			t.Error("four rows were enough")
		}
		m.train, m.test, m.columns = []int{0}, []int{1}, []int{1, 1}
		m.block, m.encrypter = must(newBlock(table, m.train, m.test)), keys.paillier.Public().NewEncrypter(1)
		_, _ = m.crossSums(ctx, must(keys.paillier.Public().NewPacking(sumSlotBits(1))), 0)
		_, _ = m.shares(ctx)

		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20+1000*uint64(len(data)) {
			t.Errorf("%d bytes made the decoders allocate %d", len(data), allocated)
		}
	})
}
