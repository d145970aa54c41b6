package vertical

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"

	"github.com/fedauction/fedauction/internal/paillier"
)

// RunKeyHolder plays the key holder, whose name on the link is KeyHolder. It has no
// rows and keeps nothing. Its session must come from the operator, not from the
// owner: it decides whom to drop, and whether to release the model.
//
// It tells the members when it fails, so the owner returns the same error, and a
// *PartyError from here can be trusted where the owner's word cannot.
//
// It returns nil once the owner can have the result. From then on those rounds may
// be run again only as the very same session: with other parties they would cover
// other rows, and the difference between two results gives rows away.
func RunKeyHolder(ctx context.Context, link Link, session Session, keys *Keys) error {
	if err := session.Validate(); err != nil {
		return err
	}
	h := &holder{session: session, names: session.members(), keys: keys}
	for _, step := range []struct {
		topic string // on which the members wait for the step
		run   func(context.Context) error
	}{
		{topicMatch, func(ctx context.Context) error { return h.match(ctx, link) }},
		{topicStart, h.start},
		{topicWeights, h.train},
		{topicResult, h.evaluate},
	} {
		if err := step.run(ctx); err != nil {
			for i, c := range h.channels {
				// A member that cannot be told waits until its caller cancels it.
				_ = c.sendValue(ctx, h.names[i], step.topic, struct{ Refusal *refusal }{newRefusal(err, h.names[i])})
			}
			return err
		}
	}
	return nil
}

// holder is the key holder during a session. Its slices go by member.
type holder struct {
	session  Session
	names    []string
	keys     *Keys
	channels []channel
	hellos   []hello
	sums     []sums
	// offsets has where each block starts when they are side by side, and then their end.
	offsets []int

	carried state
	rows    Rows
	weights []float64
	losses  []float64
}

func (h *holder) width(member int) int { return h.offsets[member+1] - h.offsets[member] }

// The owner's block ends with these two columns.
func (h *holder) biasColumn() int  { return h.offsets[1] - 2 }
func (h *holder) labelColumn() int { return h.offsets[1] - 1 }

func tell[T any](ctx context.Context, h *holder, member int, topic string, body T) error {
	return h.channels[member].sendValue(ctx, h.names[member], topic, reply[T]{Body: body})
}

// match tells each member which of its rows all members have.
func (h *holder) match(ctx context.Context, link Link) (err error) {
	h.hellos, h.offsets = make([]hello, len(h.names)), []int{0}
	columns, total := make([]int, len(h.names)), 0
	for i, name := range h.names {
		c, err := channel{link: link, self: KeyHolder}.accept(ctx, h.keys, h.session, name)
		if err != nil {
			return err
		}
		h.channels = append(h.channels, c)
		if err := c.receiveValue(ctx, name, topicHello, &h.hellos[i]); err != nil {
			return err
		}
		if !h.hellos[i].valid() {
			return malformed(name, topicHello)
		}
		// The key holder keeps every table's tags, in a process that other jobs share.
		if total += len(h.hellos[i].Entries) / entrySize; total > MaxRowsInAll {
			return blame(name, TooLarge, fmt.Sprintf("the tables have more than %d rows in all", MaxRowsInAll))
		}
		columns[i] = len(h.hellos[i].Columns)
		h.offsets = append(h.offsets, h.offsets[i]+blockWidth(i, columns[i]))
	}
	if h.carried, err = openState(h.keys, h.session, h.hellos[0].State); err != nil {
		return err
	}
	common, rows, err := admit(h.session, h.keys.paillier.Public(), h.hellos)
	if err != nil {
		return err
	}
	h.rows = rows
	secret := newSecret()
	for i, greeting := range h.hellos {
		matched := match{Common: make([]byte, len(greeting.Entries)/entrySize), Columns: columns}
		for row := range matched.Common {
			if common[entry(greeting.Entries[row*entrySize:])] {
				matched.Common[row] = 1
			}
		}
		if i > 0 {
			matched.Secret = secret
		}
		if err := tell(ctx, h, i, topicMatch, matched); err != nil {
			return err
		}
	}
	return nil
}

// start drops a party whose columns vary only outside the training rows. One that
// has trained before stays, since it is a newcomer that has taken rows away.
func (h *holder) start(ctx context.Context) error {
	for i, name := range h.names {
		var varying int
		if err := h.channels[i].receiveValue(ctx, name, topicReady, &varying); err != nil {
			return err
		}
		if i > 0 && h.carried.Weights[name] == nil {
			if err := checkColumns(h.session.Parties[i-1], varying, "in the common training rows"); err != nil {
				return err
			}
		}
	}
	for i := range h.names {
		if err := tell(ctx, h, i, topicStart, struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

// train runs the session's rounds on the members' sums, and sends each member the
// weights of its columns, encrypted.
func (h *holder) train(ctx context.Context) (err error) {
	h.weights, h.sums = make([]float64, h.offsets[len(h.names)]), make([]sums, len(h.names))
	all := newMoments(h.rows.Train, len(h.weights), h.labelColumn())
	h.weights[h.biasColumn()] = h.carried.Bias
	for i, name := range h.names {
		if err := h.gather(ctx, all, i); err != nil {
			return err
		}
		for j, column := range h.hellos[i].Columns {
			if at := h.offsets[i] + j; all.product[at][at] > 0 {
				h.weights[at] = h.carried.Weights[name][column]
			}
		}
	}
	if h.losses, err = all.descend(ctx, h.weights, h.session.LastRound-h.session.FirstRound+1, h.session.LearningRate); err != nil {
		return err
	}
	encrypter := h.keys.paillier.Public().NewEncrypter(len(h.weights))
	encrypted := make([]paillier.Ciphertext, len(h.weights))
	err = each(ctx, len(encrypted), func(i int) (err error) {
		encrypted[i], err = encrypter.Encrypt(big.NewInt(fixedWeight(h.weights[i])))
		return err
	})
	for i := 0; i < len(h.names) && err == nil; i++ {
		err = tell(ctx, h, i, topicWeights, []byte(slices.Concat(encrypted[h.offsets[i]:h.offsets[i+1]]...)))
	}
	return err
}

// gather enters one member's sums.
func (h *holder) gather(ctx context.Context, all *moments, member int) error {
	name, width, message := h.names[member], h.width(member), &h.sums[member]
	if err := h.channels[member].receiveValue(ctx, name, topicSums, message); err != nil {
		return err
	}
	key := h.keys.paillier.Public()
	packing, err := key.NewPacking(sumSlotBits(h.rows.Train))
	if err != nil {
		return err
	}
	// Each packed plaintext holds a run of the earlier members' columns.
	type run struct{ first, count int }
	var runs []run
	for earlier := range member {
		for first := h.offsets[earlier]; first < h.offsets[earlier+1]; first += packing.Slots() {
			runs = append(runs, run{first, min(packing.Slots(), h.offsets[earlier+1]-first)})
		}
	}
	own := make([]int64, triangleSize(width))
	size, err := binary.Decode(message.Own, binary.BigEndian, own)
	cross, ok := splitCiphertexts(key, message.Cross, len(runs)*width)
	if err != nil || size != len(message.Own) || !ok || h.session.Final && !message.scales(len(h.hellos[member].Columns)) {
		return malformed(name, topicSums)
	}
	all.setBlock(h.offsets[member], width, own)
	return each(ctx, len(cross), func(i int) error {
		run := runs[i/width]
		values, err := h.decrypt(packing, cross[i], run.count)
		if err != nil {
			return &PeerError{name, topicSums, err}
		}
		for j, value := range values {
			all.set(h.offsets[member]+i%width, run.first+j, value.Int64())
		}
		return nil
	})
}

// scales reports whether the message has a usable mean and deviation for each column.
func (s *sums) scales(columns int) bool {
	return len(s.Mean) == columns && len(s.Deviation) == columns &&
		!slices.ContainsFunc(s.Mean, func(mean float64) bool { return !isFinite(mean) }) &&
		!slices.ContainsFunc(s.Deviation, func(deviation float64) bool { return !isFinite(deviation) || deviation <= 0 })
}

func (h *holder) decrypt(packing paillier.Packing, c paillier.Ciphertext, count int) ([]*big.Int, error) {
	plaintext, err := h.keys.paillier.Decrypt(c)
	if err != nil {
		return nil, err
	}
	return packing.Unpack(plaintext, count)
}

// evaluate scores the shuffled test rows, and sends the owner the result.
func (h *holder) evaluate(ctx context.Context) error {
	payload, err := h.channels[0].receive(ctx, Owner, topicScores)
	if err != nil {
		return err
	}
	key := h.keys.paillier.Public()
	packing, err := key.NewPacking(scoreSlotBits)
	if err != nil {
		return err
	}
	packed, ok := splitCiphertexts(key, payload, packing.Plaintexts(h.rows.Test))
	if !ok {
		return malformed(Owner, topicScores)
	}
	rows := make([]scored, h.rows.Test)
	err = inSpans(ctx, len(rows), packing.Slots(), func(from, to int) error {
		values, err := h.decrypt(packing, packed[from/packing.Slots()], to-from)
		if err != nil {
			return &PeerError{Owner, topicScores, err}
		}
		for i, value := range values {
			label := value.Bit(0)
			score, _ := value.SetBit(value, 0, 0).Float64()
			rows[from+i] = scored{margin(score), int32(label)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	result := Result{Losses: h.losses, Rows: h.rows, Joint: evaluate(rows)}
	if result.State, err = h.nextState().seal(h.keys, h.session.Job); err != nil {
		return err
	}
	if h.session.Final {
		result.Model = h.model()
	}
	if err := clearResult(ctx, h.channels[0].link); err != nil {
		return err
	}
	return tell(ctx, h, 0, topicResult, result)
}

func (h *holder) nextState() state {
	next := state{Round: h.session.LastRound, Bias: h.weights[h.biasColumn()], Weights: map[string]map[string]float64{}}
	for i, name := range h.names {
		next.Weights[name] = map[string]float64{}
		for j, column := range h.hellos[i].Columns {
			next.Weights[name][column] = h.weights[h.offsets[i]+j]
		}
	}
	return next
}

func (h *holder) model() *Model {
	model := &Model{Bias: h.weights[h.biasColumn()]}
	for i, name := range h.names {
		for j, column := range h.hellos[i].Columns {
			model.Columns = append(model.Columns, Column{name, column, h.weights[h.offsets[i]+j], h.sums[i].Mean[j], h.sums[i].Deviation[j]})
		}
	}
	return model
}
