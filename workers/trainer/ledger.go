package trainer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/volume"
)

// ErrRefused is returned for a task that would release more than the client agreed to.
var ErrRefused = errors.New("the worker refuses the task")

var ledgerFile = volume.File{Name: "ledger", Version: 1}

// charges is the ledger file's header. Its weights are the update released for LastRound.
type charges struct {
	JobUID  string    `json:"jobUID"`
	Client  market.ID `json:"client"`
	Epsilon float64   `json:"epsilon"`
	// Mechanism is fixed by the first charge, so that an upgrade cannot change it midway.
	Mechanism     protocol.Mechanism `json:"mechanism"`
	RoundsCharged int                `json:"roundsCharged"`
	EpsilonSpent  float64            `json:"epsilonSpent"`
	LastRound     int                `json:"lastRound"`
	TaskDigest    string             `json:"taskDigest"`
}

// ledger is a real client's own record of what it has released. It trusts nothing that the
// aggregator says.
type ledger struct {
	volume  *volume.Volume
	rounds  int
	charges charges
}

func openLedger(dir string, plan protocol.Plan, contract market.Contract, weights int) (*ledger, error) {
	mechanism, err := plan.Mechanism(contract.Samples, contract.AgreedEpsilon)
	if err != nil {
		return nil, err
	}
	v, err := volume.Open(dir)
	if err != nil {
		return nil, err
	}
	l := &ledger{volume: v, rounds: plan.Rounds, charges: charges{
		JobUID: plan.JobUID, Client: contract.Client, Epsilon: contract.AgreedEpsilon, Mechanism: mechanism,
	}}
	_, err = v.Load(ledgerFile, &l.charges, make([]float32, weights))
	if c := l.charges; err == nil && (c.JobUID != plan.JobUID || c.Client != contract.Client || c.Epsilon != contract.AgreedEpsilon) {
		err = fmt.Errorf("the ledger in %s belongs to another contract", dir)
	}
	if err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return l, nil
}

// release fills update with the answer to a task. A new task is trained and charged, durably,
// before release returns; the last task again gets the same bytes and costs nothing.
func (l *ledger) release(round int, weights, update []float32, train func() error) error {
	sum := sha256.Sum256(protocol.Bytes(weights))
	digest, next := hex.EncodeToString(sum[:]), l.charges
	switch {
	case round < 1 || round > l.rounds:
		return fmt.Errorf("%w: the contract has rounds 1 to %d, not %d", ErrRefused, l.rounds, round)
	case round < next.LastRound:
		return fmt.Errorf("%w: round %d is asked for after round %d was answered", ErrRefused, round, next.LastRound)
	case round == next.LastRound && digest != next.TaskDigest:
		return fmt.Errorf("%w: round %d was answered for other weights", ErrRefused, round)
	case round == next.LastRound:
		found, err := l.volume.Load(ledgerFile, new(charges), update)
		if err == nil && !found {
			err = errors.New("the ledger file is gone")
		}
		return err
	}
	next.RoundsCharged++
	next.EpsilonSpent, next.LastRound, next.TaskDigest = next.Mechanism.Spent(next.RoundsCharged), round, digest
	if !(next.EpsilonSpent <= next.Epsilon) {
		return fmt.Errorf("%w: round %d would take ε past the agreed %g", ErrRefused, round, next.Epsilon)
	}
	if err := train(); err != nil {
		return err
	}
	if err := l.volume.Save(ledgerFile, next, update); err != nil {
		return fmt.Errorf("charging round %d: %w", round, err)
	}
	l.charges = next
	return nil
}
