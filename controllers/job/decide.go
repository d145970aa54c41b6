package job

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/controllers/status"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/protocol"
)

const reasonInvalid = "InvalidSpec"

// observation is all that is known of a job.
type observation struct {
	job     *v1alpha1.FederatedJob
	records record.Set
	view    board.View
	// roster is set once the auction has cleared.
	roster                 *protocol.Roster
	aggregator, simulators pods.Health
}

// decision is the record that a job is due, if any.
type decision struct {
	tender *tender.Tender
	end    *record.End
}

func fail(reason, message string) decision {
	return decision{end: &record.End{Reason: reason, Message: message}}
}

func decide(seen observation, key *market.PublicKey, now time.Time) decision {
	records, view := seen.records, seen.view
	switch {
	case records.End != nil:
	case records.Tender == nil:
		fields := []string{protocol.FieldEvaluationData, protocol.FieldSimulationData}
		for i, data := range pods.JobData(seen.job) {
			if err := pods.CheckSource(data); err != nil {
				return fail(reasonInvalid, fields[i]+"."+err.Error())
			}
		}
		if view.Survey != nil {
			opened, err := tender.Open(seen.job, *view.Survey, key, now)
			if err != nil {
				return fail(reasonInvalid, err.Error())
			}
			return decision{tender: opened}
		}
	case records.Award != nil && len(records.Award.Result.Winners) == 0:
		return fail("NoWinners", tender.WhyNobodyWon(records.Award.Result))
	case view.Progress != nil && view.Progress.Done:
		return decision{end: &record.End{Progress: view.Progress}}
	}
	return decision{}
}

// describe fills in a job's figures and returns the verdict on it. Figures that are not known yet,
// as after a restart, stay as they were.
func describe(seen observation, shown *v1alpha1.JobStatus) status.Verdict {
	records, progress := seen.records, seen.view.Progress
	if records.Authority != nil {
		shown.ClaimName = child.AggregatorName(seen.job)
	}
	if records.End != nil {
		progress = records.End.Progress
	}
	if seen.roster != nil {
		shown.Winners = new(int32(len(seen.roster.Auction.Winners)))
		showProgress(shown, seen.roster, progress)
	}

	trouble := cmp.Or(seen.aggregator, seen.simulators)
	switch {
	case records.End != nil && records.End.Reason != "":
		return status.Stalled(v1alpha1.JobFailed, records.End.Reason, "%s", records.End.Message)
	case records.End != nil && seen.roster != nil:
		return status.Done(v1alpha1.JobSucceeded, "Succeeded", "trained to an accuracy of %.1f%% and paid %s of %s",
			100*progress.Latest.Accuracy, seen.roster.Paid(*progress), seen.roster.Budget)
	case trouble.BadData:
		return status.Stalled(v1alpha1.StateBlocked, "BadData", "%s", trouble.Message)
	case records.Tender == nil:
		return status.Working(v1alpha1.JobStarting, "WaitingForAggregator", "%s",
			cmp.Or(trouble.Message, seen.view.Problem, "the aggregator is reading the evaluation data"))
	case seen.roster == nil:
		return status.Working(v1alpha1.JobBidding, "WaitingForBids", "%s", cmp.Or(seen.view.Bidding, "the auction is opening"))
	case trouble.Message != "" || seen.view.Problem != "" || progress == nil:
		return status.Working(v1alpha1.JobTraining, "WaitingForPods", "%s",
			cmp.Or(trouble.Message, seen.view.Problem, "the aggregator is being given the contracts"))
	}
	return status.Working(v1alpha1.JobTraining, "Training", "round %d of %d is waiting for %s",
		progress.Latest.Round+1, seen.roster.Plan.Rounds, awaited(seen.roster, progress))
}

func showProgress(shown *v1alpha1.JobStatus, roster *protocol.Roster, progress *protocol.Progress) {
	if progress == nil {
		return
	}
	latest := progress.Latest
	shown.Round, shown.Paid, shown.Metrics = new(int32(latest.Round)), new(roster.Paid(*progress).Float()), nil
	if latest.Round > 0 {
		shown.Metrics = &v1alpha1.Metrics{
			Accuracy: status.Figure(latest.Accuracy), Loss: status.Figure(latest.Loss),
			F1: status.Figure(latest.F1), AUC: status.Figure(progress.AUC),
		}
	}
}

func awaited(roster *protocol.Roster, progress *protocol.Progress) string {
	var names []string
	for _, client := range progress.Awaited {
		names = append(names, roster.Auction.Winners[client].Client.String())
	}
	if more := progress.Outstanding - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return strings.Join(names, ", ")
}
