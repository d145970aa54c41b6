package vertical

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestTumoursWithLab3(t *testing.T) {
	all, session := tumours(t, "lab-3"), newSession("lab-3")
	session.Parties[0].Columns = 15
	result := must(RunInMemory(t.Context(), session, realKeys(), all, nil))
	wantClear(t, result, session, all, nil)
	if joint, alone := result.Joint.Scores, result.Baseline.Scores; joint.Accuracy <= alone.Accuracy || joint.AUC <= alone.AUC {
		t.Errorf("jointly %+v does not beat %+v alone", joint, alone)
	}
	if len(result.Joint.ROC) < 3 || len(result.Baseline.ROC) < 3 {
		t.Errorf("the curves are %v and %v", result.Joint.ROC, result.Baseline.ROC)
	}

	// The model, applied to raw values as its comment says, gives the reported accuracy.
	hits := 0.0
	for row, id := range all[Owner].IDs {
		if !session.isTest(id) || !slices.Contains(all["lab-3"].IDs, id) {
			continue
		}
		logOdds, predicted := result.Model.Bias, 0
		for _, column := range result.Model.Columns {
			table := all[column.Party]
			value := table.Values[slices.Index(table.IDs, id)*len(table.Columns)+slices.Index(table.Columns, column.Name)]
			logOdds += column.Weight * (float64(value) - column.Mean) / column.Deviation
		}
		if logOdds > 0 {
			predicted = 1
		}
		if result.Model.Classes[predicted] == all[Owner].Classes[all[Owner].Labels[row]] {
			hits++
		}
	}
	wantNear(t, "the accuracy of the released model", hits/float64(result.Rows.Test), result.Joint.Scores.Accuracy)
}

// BenchmarkTwentySeeds measures the same through the protocol.
func TestTumoursOverTwentySeeds(t *testing.T) {
	all, session := tumours(t, "lab-3"), newSession("lab-3")
	var alone, joint float64
	for session.Seed = 1; session.Seed <= 20; session.Seed++ {
		alone += runClear(session, []string{Owner}, all, nil).accuracy / 20
		joint += runClear(session, session.members(), all, nil).accuracy / 20
	}
	if math.Abs(alone-0.88) > 0.015 || math.Abs(joint-0.95) > 0.015 {
		t.Errorf("the mean accuracy is %.3f alone and %.3f jointly", alone, joint)
	}
}

func TestMatchesTheClearArithmetic(t *testing.T) {
	for name, c := range map[string]struct {
		all     tables
		parties []string
	}{
		"three labs":            {tumours(t, "lab-1", "lab-2", "lab-4"), []string{"lab-4", "lab-1", "lab-2"}},
		"owner with only label": {synthetic(150, 0, 4), []string{"a"}},
		"owner alone":           {synthetic(150, 3), nil},
	} {
		t.Run(name, func(t *testing.T) {
			session := newSession(c.parties...)
			wantClear(t, must(RunInMemory(t.Context(), session, quickKeys(), c.all, nil)), session, c.all, nil)
		})
	}
}

func TestSeveralBatchesOfRows(t *testing.T) {
	all, session := synthetic(2*batchRows+300, 4, 1), newSession("a")
	session.TestFraction, session.LastRound = 0.5, 3
	result := must(RunInMemory(t.Context(), session, quickKeys(), all, nil))
	wantClear(t, result, session, all, nil)
	if min(result.Rows.Train, result.Rows.Test) <= batchRows {
		t.Errorf("%+v fit one batch", result.Rows)
	}
}

func TestChainOfSessions(t *testing.T) {
	all := synthetic(160, 2, 3, 6, 2)
	var carried []byte
	var weights map[[2]string]float64
	for i, parties := range [][]string{{"a"}, {"a", "b"}, {"c", "b"}} {
		session := newSession(parties...)
		session.FirstRound, session.LastRound, session.Final = 5*i+1, 5*i+5, i == 2
		result := must(RunInMemory(t.Context(), session, quickKeys(), all, carried))
		carried, weights = result.State, wantClear(t, result, session, all, weights)
	}
}

func TestRepeatGivesTheSameResult(t *testing.T) {
	all, session := synthetic(150, 2, 3), newSession("a")
	first := must(RunInMemory(t.Context(), session, quickKeys(), all, nil))
	second := must(RunInMemory(t.Context(), session, quickKeys(), all, nil))
	if must(openState(quickKeys(), Session{Job: "job", FirstRound: 31}, second.State)).Bias != first.Model.Bias {
		t.Error("the second state has another bias")
	}
	if first.State, second.State = nil, nil; !reflect.DeepEqual(first, second) {
		t.Errorf("got %+v and then %+v", first, second)
	}
}

func TestConstantColumnKeepsWeightZero(t *testing.T) {
	all, session := synthetic(150, 2, 3), newSession("a")
	setColumn(all[Owner], 0, func(int) float32 { return 0.1 })
	setColumn(all["a"], 2, func(int) float32 { return 7 })
	session.Parties[0].Columns = 2
	result := must(RunInMemory(t.Context(), session, quickKeys(), all, nil))
	wantClear(t, result, session, all, nil)
	if got, want := result.Model.Columns[4], (Column{"a", "column-2", 0, 7, 1}); got != want || result.Model.Columns[0].Weight != 0 {
		t.Errorf("the columns are %+v", result.Model.Columns)
	}
}

// Two members with one huge value in the same row give the largest sum that there can be.
func TestOutliersStayInTheirSlots(t *testing.T) {
	all, session := synthetic(150, 3, 4), newSession("a")
	common := all["a"].IDs[3:]
	trainID := common[slices.IndexFunc(common, func(id string) bool { return !session.isTest(id) })]
	testID := common[slices.IndexFunc(common, session.isTest)]
	for _, table := range all {
		for column, size := range []float32{math.MaxFloat32, -math.MaxFloat32} {
			table.Values[slices.Index(table.IDs, trainID)*len(table.Columns)+column] = size
		}
		setColumn(table, 2, func(row int) float32 { return math.SmallestNonzeroFloat32 * float32(row%2) })
		table.Values[slices.Index(table.IDs, testID)*len(table.Columns)+2] = -math.MaxFloat32
	}
	wantClear(t, must(RunInMemory(t.Context(), session, quickKeys(), all, nil)), session, all, nil)
}

func TestFixedPointSizesHoldUpToTheLimits(t *testing.T) {
	for _, rows := range []int{50, 63, 64, 127, 128, 445, 16_000, 1 << 19, MaxRows} {
		bound := float64(maxSum(rows))
		if bound <= 0 || bound >= math.Ldexp(1, sumSlotBits(rows)-1) || math.Sqrt(bound) >= math.Ldexp(1, trainValueBits(rows)) {
			t.Errorf("%d rows overflow", rows)
		}
	}
	score := float64(MaxColumns+2) * float64(fixedValue(math.Inf(1))) * float64(fixedWeight(maxWeight))
	if score+1 >= math.Ldexp(1, scoreSlotBits-2)*2 || math.Sqrt(MaxRows) > maxDeviations {
		t.Errorf("a score of %g overflows", score)
	}
	if (&block{train: [][]int64{{one, 2 * one}}}).checkHeadroom() == nil {
		t.Error("a column that is not standardised has headroom")
	}
}
