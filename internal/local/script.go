package local

import (
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
)

// Script stands for bids being applied and deleted while a job runs on a cluster. Each map goes from
// a bid, as NAME or NAMESPACE/NAME, to the round before which it happens.
type Script struct {
	Joins       map[string]int `json:"joins,omitempty"`
	Withdrawals map[string]int `json:"withdrawals,omitempty"`
}

func (s Script) resolve(job *v1alpha1.FederatedJob, bids []*v1alpha1.ClientBid) (joins, withdrawals map[market.ID]int, err error) {
	if len(s.Joins) > 0 && job.Spec.Auction.EveryRounds == 0 {
		return nil, nil, errors.New("--join: a late bid needs a later auction; set spec.auction.everyRounds")
	}
	rounds := int(job.Spec.Training.Rounds)
	if joins, err = resolveRounds("--join", s.Joins, bids, rounds); err == nil {
		withdrawals, err = resolveRounds("--withdraw", s.Withdrawals, bids, rounds)
	}
	return joins, withdrawals, err
}

func resolveRounds(flag string, given map[string]int, bids []*v1alpha1.ClientBid, rounds int) (map[market.ID]int, error) {
	resolved := map[market.ID]int{}
	for name, round := range given {
		if round < 1 || round > rounds {
			return nil, fmt.Errorf("%s %s=%d: the job has rounds 1 to %d", flag, name, round, rounds)
		}
		matches := 0
		for _, bid := range bids {
			if id := tender.ID(bid); id.Name == name || id.String() == name {
				resolved[id] = round
				matches++
			}
		}
		if matches != 1 {
			return nil, fmt.Errorf("%s %s: must name one bid, as NAME or NAMESPACE/NAME, and names %d", flag, name, matches)
		}
	}
	return resolved, nil
}
