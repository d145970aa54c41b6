package workers_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/protocol"
)

// inBubble runs a test on a job that north, south and east have won, for 100, 200 and 300 and a
// micro-unit each.
func inBubble(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	j := newJob(t, north, south, east)
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, j)) })
}

// calmModel returns the model of that job when nothing goes wrong.
func calmModel(t *testing.T) (model []byte) {
	inBubble(t, func(_ *testing.T, r *rig) {
		r.start(everyone...)
		r.await(over)
		model, _ = r.outputs()
	})
	return model
}

// hold keeps a process's nth update on the wire for a while.
func (r *rig) hold(name string, nth int, d time.Duration) {
	before := r.meddle
	r.meddle = func(s step) error {
		if s == (step{process: name, subject: "update", stage: sent, nth: nth}) {
			pause(r.t.Context(), d)
		}
		return before(s)
	}
}

func participants(result report.Report) (counts []int) {
	for _, round := range result.Rounds {
		counts = append(counts, round.Participants)
	}
	return counts
}

// One broken client blocked every round in kubeedge/sedna#459.
func TestASlowClientDelaysOneRoundIsUnpaidAndComesBack(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.Plan.Rounds = 4
		r.wanted = r.roster(1)
		r.hold(east, 1, 80*time.Second)
		r.hold(north, 3, 40*time.Second) // Round 3 is still open when east comes back.
		r.start(everyone...)

		waiting := r.await(func(p *protocol.Progress) bool { return p.Open && p.Outstanding == 1 })
		if !slices.Equal(waiting.Awaited, []market.ID{id(east)}) {
			t.Errorf("the round awaits %v", waiting.Awaited)
		}
		if account := r.await(committed(2)).Accounts[2]; !account.Absent {
			t.Errorf("east is not named as absent: %+v", account)
		}
		if account := r.await(over).Accounts[2]; account.Absent {
			t.Errorf("east is still absent: %+v", account)
		}
		_, result := r.outputs()
		if got := participants(result); !slices.Equal(got, []int{2, 2, 3, 3}) {
			t.Errorf("the rounds had %v clients", got)
		}
		if first, second := result.Rounds[0].Seconds, result.Rounds[1].Seconds; first < 60 || first > 61 || second > 1 {
			t.Errorf("the first rounds took %g s and %g s", first, second)
		}
		// Its late update is unpaid, but was released all the same.
		if line := result.Clients[2]; line.Paid != 150e6 || line.RoundsDelivered != 2 || line.Steps != 6 || line.EpsilonSpent != r.charges(east).EpsilonSpent {
			t.Errorf("east has %+v, and in its own ledger %+v", line, r.charges(east))
		}
	})
}

func TestAnUpdateThatNeverArrivesStillCountsAsSpent(t *testing.T) {
	for _, restart := range []bool{false, true} {
		for round := 1; round <= 3; round++ {
			inBubble(t, func(t *testing.T, r *rig) {
				var lost atomic.Bool
				r.meddle = func(s step) error {
					if s == (step{process: east, subject: "update", stage: sent, nth: round}) {
						if lost.Store(true); restart {
							r.stop(theAggregator, true)
						}
					}
					if s.process == east && !s.onDisk && lost.Load() {
						return errors.New("cut off")
					}
					return nil
				}
				r.start(everyone...)
				r.await(over)
				_, result := r.outputs()
				if line, own := result.Clients[2], r.charges(east); line.RoundsDelivered != round-1 || own.RoundsCharged != round || line.EpsilonSpent != own.EpsilonSpent {
					t.Errorf("lost in round %d, restart %t: the job has %+v, the worker %+v", round, restart, line, own)
				}
			})
		}
	}
}

func TestBelowQuorumTheJobWaitsAndThenFailsWithTheReason(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.hold(south, 2, time.Hour)
		r.hold(east, 2, time.Hour)
		r.start(everyone...)
		r.await(committed(1))
		opened := time.Now()
		if p := r.await(func(p *protocol.Progress) bool { return p.Overdue }); p.Outcome != "" || p.Outstanding != 2 {
			t.Errorf("at the deadline the job has %+v", p)
		}
		p := r.await(over)
		const reason = "round 2 had 1 of the 2 clients that it needs, 2m0s past its deadline; missing: hospital/south, hospital/east"
		if waited := time.Since(opened); p.Outcome != protocol.Failed || p.Failure != reason || (waited-3*time.Minute).Abs() > 2*time.Second {
			t.Errorf("after %v the job has %+v", waited, p)
		}
		if model, result := r.outputs(); len(model) == 0 || len(result.Rounds) != 1 || result.Paid != 200e6 || result.Failure != reason {
			t.Errorf("round 1 is not kept and paid: %+v", result)
		}
	})
}

func TestAQuorumThatFormsAfterTheDeadlineIsTaken(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.hold(south, 1, 2*time.Minute)
		r.hold(east, 1, time.Hour)
		r.start(everyone...)
		p := r.await(over)
		if _, result := r.outputs(); p.Outcome != protocol.Succeeded || !slices.Equal(participants(result), []int{2, 2, 2}) || result.Clients[2].Paid != 0 {
			t.Errorf("the job ended with %+v", result)
		}
	})
}

func TestNoClientSpendsOnARoundWithoutAQuorumOfConfirmations(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.start(theAggregator, operator, north)
		if p := r.await(over); p.Outcome != protocol.Failed || !strings.HasSuffix(p.Failure, "missing: hospital/south, hospital/east") {
			t.Errorf("the job ended with %+v", p)
		}
		if charged := r.charges(north).RoundsCharged; charged != 0 {
			t.Errorf("north charged %d rounds", charged)
		}
	})
}

func TestUnfitClientsAreLeftOut(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.periods[0].Contracts[1].Samples = 100 * rows
		r.overwrite(east, "a,secret,class\n1,2,0\n")
		r.start(everyone...)
		p := r.await(over)
		for i, want := range []string{"", protocol.ReasonShort, protocol.ReasonMisfit} {
			if got := r.Plan.Unfit(r.periods[0].Contracts[i], p.Accounts[i].Confirmation); got != want || (p.Accounts[i].Rounds() == 3) != (want == "") {
				t.Errorf("%+v is unfit for %q, want %q", p.Accounts[i], got, want)
			}
		}
		if cause, err := pact(east).Verify(*p.Accounts[2].Confirmation); err != nil || !strings.Contains(cause, "east.csv") {
			t.Errorf("the cause is %q, %v", cause, err)
		}
		if r.charges(south).RoundsCharged != 0 || r.charges(east).EpsilonSpent != 0 {
			t.Errorf("they were charged: %+v, %+v", r.charges(south), r.charges(east))
		}
	})
}

func TestAWithdrawnClientIsNotWaitedForAndKeepsItsPay(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.hold(east, 2, 30*time.Second)
		r.start(everyone...)
		r.await(committed(1))
		r.order(protocol.Orders{Withdrawn: []market.ID{id(east)}})
		r.await(over)
		time.Sleep(time.Minute)
		_, result := r.outputs()
		if !slices.Equal(participants(result), []int{3, 2, 2}) || result.Rounds[1].Seconds > 5 || result.Clients[2].Paid != 100e6 {
			t.Errorf("the job ended with %+v", result)
		}
		if charged := r.charges(east).RoundsCharged; charged != 2 {
			t.Errorf("east charged %d rounds", charged)
		}
	})
}

func TestAPauseInMidRoundOutlastsDeadlinesAndCostsNothing(t *testing.T) {
	want := calmModel(t)
	inBubble(t, func(t *testing.T, r *rig) {
		r.hold(east, 2, 30*time.Second)
		r.start(everyone...)
		r.await(func(p *protocol.Progress) bool { return p.Latest.Round == 1 && p.Outstanding == 1 })
		r.order(protocol.Orders{Pause: true})
		r.await(func(p *protocol.Progress) bool { return !p.Open })
		for _, name := range everyone {
			r.stop(name, true)
		}
		time.Sleep(4 * time.Minute)
		if _, result := r.outputs(); result.Outcome != "Suspended" || len(result.Rounds) != 1 {
			t.Errorf("while paused the report is %+v", result)
		}
		r.order(protocol.Orders{})
		r.await(over)
		model, result := r.outputs()
		if r.checkLedgersAgree(result); !bytes.Equal(model, want) || result.Paid != 600e6+3 {
			t.Errorf("the pause changed the model or the pay: %+v", result)
		}
	})
}

func TestAnEarlyEndPaysForThePrivacySpent(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.hold(east, 2, time.Hour)
		r.start(everyone...)
		r.await(committed(1))
		r.order(protocol.Orders{End: true, Withdrawn: []market.ID{id(south)}})
		if p := r.await(over); p.Outcome != protocol.Ended || p.Latest.Round != 1 {
			t.Fatalf("the job ended with %+v", p)
		}
		_, result := r.outputs()
		mechanism := r.charges(north).Mechanism
		own := r.charges(north)
		own.Released = append(own.Released[:0], mechanism.Count, mechanism.Round)
		share := r.spent(own) / 2
		for i, want := range []float64{100 * share, 200.0 / 3, 300 * share} {
			if line := result.Clients[i]; share < 0.5 || max(line.Paid.Float()-want, want-line.Paid.Float()) > 1e-5 {
				t.Errorf("%s is paid %v, want %g", line.Client, line.Paid, want)
			}
		}
		r.stop(theAggregator, true)
		time.Sleep(5 * time.Second)
		if _, again := r.outputs(); again.Paid != result.Paid {
			t.Errorf("a restart changed the pay from %v to %v", result.Paid, again.Paid)
		}
	})
}

// Workers that started first crashed in kubeedge/sedna#162, and the aggregator never ended in
// kubeedge/sedna#115. A sidecar kept a finished job running in kubeflow/katib#1042: here the end shows
// in the protocol while every process still runs.
func TestWorkersMayStartFirstAndTheEndShowsInTheProtocol(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.start(north, south, east)
		time.Sleep(10 * time.Minute)
		r.start(theAggregator)
		time.Sleep(time.Minute)
		r.start(operator)
		if p := r.await(over); p.Outcome != protocol.Succeeded || p.Latest.Participants != 3 || p.AUC == 0 {
			t.Errorf("the job ended with %+v", p)
		}
	})
}

func TestTrainingGoesOnWhileTheOperatorIsCutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.meddle = func(s step) error {
			if s.process == operator && s.subject == "progress" && s.nth > 1 {
				return errors.New("cut off")
			}
			return nil
		}
		r.start(everyone...)
		time.Sleep(5 * time.Second)
		if _, result := r.outputs(); result.Outcome != string(protocol.Succeeded) {
			t.Errorf("the job has %+v", result)
		}
	})
}

func TestSimulatedClientsRepeatThemselvesAfterStops(t *testing.T) {
	j := newJob(t)
	j.Plan.Simulated, j.Plan.Quorum, j.Simulation = true, 1, &protocol.Simulation{Sizes: []int{10, 10, 20}, LabelAlpha: 1, MaxPods: 1}
	for share := range j.Simulation.Sizes {
		j.periods[0].Contracts = append(j.periods[0].Contracts, contract(j.SimulatedName(share), 2, 100e6))
	}
	var want []byte
	for nth := range 10 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, j)
			r.meddle = func(s step) error {
				if s.subject == "update" && s.stage == answered && s.nth == nth {
					r.stop([]string{simulator, theAggregator}[nth%2], true)
				}
				return nil
			}
			r.start(theAggregator, operator, simulator)
			r.await(over)
			model, result := r.outputs()
			if nth == 0 {
				want = model
			}
			if !bytes.Equal(model, want) || result.Paid != 300e6 {
				t.Errorf("a stop at update %d changed the model or the pay: %+v", nth, result)
			}
		})
	}
}
