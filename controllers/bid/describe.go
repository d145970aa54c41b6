package bid

import (
	"math"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/controllers/status"
)

// observation is all that is known of a bid.
type observation struct {
	bid *v1alpha1.ClientBid
	// job is nil if it does not exist or has not invited the bidder, who cannot tell which.
	job       *v1alpha1.FederatedJob
	records   record.Set
	view      board.View
	simulated bool
	// entered is set if this very bid was in the auction when it closed.
	entered bool
	outcome record.Outcome
	// fault is what is wrong with a bid that no open auction is checking.
	fault  error
	worker pods.Health
}

func (o observation) needsWorker() bool {
	return o.entered && o.outcome.Contract != nil && !o.simulated && o.records.End == nil
}

// describe fills in a bid's contract and ledger and returns the verdict on it. There is none while
// the round's controller has yet to look at the bid.
func describe(seen observation, shown *v1alpha1.BidStatus) (verdict status.Verdict, known bool) {
	switch records := seen.records; {
	case seen.entered && seen.outcome.Contract != nil:
		return describeContract(seen, shown), true
	case seen.job == nil && shown.State == v1alpha1.BidCompleted:
		return status.Done(v1alpha1.BidCompleted, "Completed", "the job was completed, and has since been deleted"), true
	case seen.job == nil && shown.Contract != nil:
		return status.Stalled(v1alpha1.BidEnded, "JobDeleted", "job %s was deleted; the ledger is as last seen", seen.bid.Job()), true
	case seen.job == nil:
		return status.Working(v1alpha1.BidWaiting, "NotInvited", "job %s does not exist, or has not invited this namespace", seen.bid.Job()), true
	case seen.fault != nil:
		return refused(seen.fault.Error()), true
	case seen.outcome.Refusal != "" && (seen.entered || seen.outcome.UID == ""):
		return refused(seen.outcome.Refusal), true
	case seen.entered:
		return status.Done(v1alpha1.BidLost, "Lost", "the bid did not win; its data was not used"), true
	case records.Award != nil:
		return status.Stalled(v1alpha1.BidRefused, "AuctionClosed", "the auction closed without this bid"), true
	case records.End != nil:
		return status.Stalled(v1alpha1.BidEnded, "JobFailed", "the job failed before its auction cleared"), true
	case records.Tender == nil:
		return status.Working(v1alpha1.BidWaiting, "AuctionNotOpen", "the job's auction is not open yet"), true
	}
	admission := seen.view.Admissions[seen.bid.UID]
	if admission.Generation != seen.bid.Generation {
		return status.Verdict{}, false
	}
	if admission.Refusal != "" {
		return refused(admission.Refusal), true
	}
	// What an earlier job of this name paid stays on show until the bid enters another auction.
	shown.Contract, shown.Ledger = nil, nil
	if terms := seen.bid.Spec.Terms; terms != nil {
		if err := seen.records.Tender.Invitation.Check(terms); err != nil {
			return refused("spec.terms." + err.Error()), true
		}
	}
	return status.Working(v1alpha1.BidEntered, "Entered", "the bid counts, and is waiting for the auction to close"), true
}

func refused(reason string) status.Verdict {
	return status.Stalled(v1alpha1.BidRefused, "Refused", "%s", reason)
}

func describeContract(seen observation, shown *v1alpha1.BidStatus) status.Verdict {
	contract, plan, end := *seen.outcome.Contract, seen.records.Tender.Plan, seen.records.End
	progress := seen.view.Progress
	if end != nil {
		progress = end.Progress
	}
	// After a restart the ledger stays as it was until the aggregator has answered.
	if wanted := status.Contract(contract); progress != nil || shown.Ledger == nil || shown.Contract == nil || *shown.Contract != wanted {
		delivered := 0
		if progress != nil {
			delivered = progress.Delivered[seen.outcome.Position]
		}
		account, err := plan.Account(contract, delivered)
		if err != nil {
			return status.Stalled(v1alpha1.StateBlocked, "NoNoiseLevel", "%v", err)
		}
		shown.Contract, shown.Ledger = &wanted, &v1alpha1.Ledger{
			RoundsDelivered: int32(delivered), Paid: account.Paid.Float(),
			EpsilonSpent: min(math.Ceil(account.EpsilonSpent*1e4)/1e4, contract.AgreedEpsilon), Delta: account.Delta,
			NoiseMultiplier: account.NoiseMultiplier, SamplingRate: account.SamplingRate,
		}
	}
	switch ledger := shown.Ledger; {
	case end != nil:
		return status.Done(v1alpha1.BidCompleted, "Completed", "delivered %d rounds, earned %s and spent ε = %g",
			ledger.RoundsDelivered, contract.Earned(int(ledger.RoundsDelivered), plan.Rounds), ledger.EpsilonSpent)
	case seen.worker.BadData:
		return status.Stalled(v1alpha1.StateBlocked, "BadData", "%s", seen.worker.Message)
	case seen.worker.Message != "":
		return status.Working(v1alpha1.BidTraining, "WaitingForWorker", "the bid won; %s", seen.worker.Message)
	}
	return status.Working(v1alpha1.BidTraining, "Training", "the bid won, and has delivered %d of %d rounds", shown.Ledger.RoundsDelivered, plan.Rounds)
}
