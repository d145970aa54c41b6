package vertical

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/fedauction/fedauction/internal/learn/dataset"
)

type tables = map[string]*dataset.Keyed

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	realKeys = sync.OnceValue(func() *Keys { return must(GenerateKeys()) })
	// quickKeys have so few slots that most rows take several ciphertexts.
	quickKeys = sync.OnceValue(func() *Keys { return must(generateKeys(256)) })
)

func newSession(parties ...string) Session {
	s := Session{Job: "job", FirstRound: 1, LastRound: 30, Final: true, LearningRate: 0.15, Seed: 1, TestFraction: 0.2}
	for _, name := range parties {
		s.Parties = append(s.Parties, Party{Name: name})
	}
	return s
}

// tumours loads the sample's owner and some of its labs.
func tumours(tb testing.TB, labs ...string) tables {
	const folder = "../../config/samples/vertical/data/"
	all := tables{Owner: must(dataset.LoadOwner(tb.Context(), dataset.Source{Path: folder + "owner.csv", Label: "diagnosis"}, "id"))}
	for _, lab := range labs {
		all[lab] = must(dataset.LoadParty(tb.Context(), dataset.Source{Path: folder + lab + ".csv"}, "id"))
	}
	return all
}

// synthetic returns tables for the owner and for parties a, b and so on, with the
// given numbers of columns. Parties have their rows shuffled, and each has three
// of the owner's ids swapped for its own.
func synthetic(rows int, columns ...int) tables {
	random := rand.New(rand.NewPCG(uint64(rows), 1))
	owner := &dataset.Keyed{Classes: []string{"negative", "positive"}}
	for range rows {
		owner.Labels = append(owner.Labels, random.Int32N(2))
	}
	all := tables{}
	for member, width := range columns {
		name, table, order := string(rune('a'+member-1)), &dataset.Keyed{}, random.Perm(rows)
		if member == 0 {
			name, table = Owner, owner
			slices.Sort(order)
		}
		for column := range width {
			table.Columns = append(table.Columns, fmt.Sprint("column-", column))
		}
		for i, row := range order {
			table.IDs = append(table.IDs, fmt.Sprintf("person-%05d", row))
			if member > 0 && i < 3 {
				table.IDs[i] = fmt.Sprintf("stranger-%s-%d", name, i)
			}
			for column := range width {
				signal := float64(owner.Labels[row]) * float64(column%3-1)
				table.Values = append(table.Values, float32(100+float64(column+1)*(signal+random.NormFloat64())))
			}
		}
		all[name] = table
	}
	return all
}

func setColumn(table *dataset.Keyed, column int, value func(row int) float32) {
	for row := range table.IDs {
		table.Values[row*len(table.Columns)+column] = value(row)
	}
}

// clearRun is a session done the plain way: one joined table, float64, and a
// gradient summed over the rows in each round.
type clearRun struct {
	weights        map[[2]string]float64 // by member and column; the bias has the zero key
	losses         []float64
	rows           Rows
	accuracy, loss float64
}

func runClear(session Session, members []string, all tables, start map[[2]string]float64) clearRun {
	var train, test []string
	for _, id := range all[Owner].IDs {
		lacks := func(name string) bool { return !slices.Contains(all[name].IDs, id) }
		switch {
		case slices.ContainsFunc(session.members(), lacks):
		case session.isTest(id):
			test = append(test, id)
		default:
			train = append(train, id)
		}
	}
	ids, n := slices.Concat(train, test), float64(len(train))
	keys, x := [][2]string{{}}, [][]float64{slices.Repeat([]float64{1}, len(ids))}
	var y []float64
	for _, name := range members {
		table, rows := all[name], make([]int, len(ids))
		for i, id := range ids {
			if rows[i] = slices.Index(table.IDs, id); name == Owner {
				y = append(y, float64(2*table.Labels[rows[i]]-1))
			}
		}
		for j, column := range table.Columns {
			values := make([]float64, len(ids))
			for i, row := range rows {
				values[i] = float64(table.Values[row*len(table.Columns)+j])
			}
			keys, x = append(keys, [2]string{name, column}), append(x, standardise(values, len(train)))
		}
	}

	run := clearRun{weights: map[[2]string]float64{}, rows: Rows{len(train), len(test)}}
	w := make([]float64, len(keys))
	for j, key := range keys {
		w[j] = start[key]
	}
	z := func(row int) (sum float64) {
		for j := range w {
			sum += w[j] * x[j][row]
		}
		return sum
	}
	for range session.LastRound - session.FirstRound + 1 {
		next, loss := slices.Clone(w), 0.0
		for row := range train {
			residual := z(row)/4 - y[row]/2
			for j := range next {
				next[j] -= session.LearningRate * residual * x[j][row] / n
			}
		}
		w = next
		for row := range train {
			loss += (math.Ln2 - y[row]*z(row)/2 + z(row)*z(row)/8) / n
		}
		run.losses = append(run.losses, loss)
	}
	for row := len(train); row < len(ids); row++ {
		if y[row]*z(row) > 0 {
			run.accuracy += 1 / float64(len(test))
		}
		run.loss += math.Log1p(math.Exp(-y[row]*z(row))) / float64(len(test))
	}
	for j, key := range keys {
		run.weights[key] = w[j]
	}
	return run
}

func standardise(values []float64, train int) []float64 {
	if slices.Min(values[:train]) == slices.Max(values[:train]) {
		return make([]float64, len(values))
	}
	var mean, variance float64
	for _, value := range values[:train] {
		mean += value / float64(train)
	}
	for _, value := range values[:train] {
		variance += (value - mean) * (value - mean) / float64(train)
	}
	for i, value := range values {
		values[i] = max(-1024, min((value-mean)/math.Sqrt(variance), 1024))
	}
	return values
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-4) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantClear checks a result against the same session in the clear, whose weights it returns.
func wantClear(t *testing.T, got *Result, session Session, all tables, start map[[2]string]float64) map[[2]string]float64 {
	t.Helper()
	want := runClear(session, session.members(), all, start)
	if got.Rows != want.rows || len(got.Losses) != len(want.losses) || (got.Model != nil) != session.Final {
		t.Fatalf("got %v rows, %d losses and model %v; want %v and %d", got.Rows, len(got.Losses), got.Model, want.rows, len(want.losses))
	}
	for round, loss := range got.Losses {
		wantNear(t, "a training loss", loss, want.losses[round])
	}
	wantNear(t, "the accuracy", got.Joint.Scores.Accuracy, want.accuracy)
	wantNear(t, "the test loss", got.Joint.Scores.Loss, want.loss)

	session.FirstRound = 1
	alone := runClear(session, []string{Owner}, all, nil)
	wantNear(t, "the baseline's accuracy", got.Baseline.Scores.Accuracy, alone.accuracy)
	wantNear(t, "the baseline's loss", got.Baseline.Scores.Loss, alone.loss)

	if session.Final {
		wantNear(t, "the number of weights", float64(len(got.Model.Columns)+1), float64(len(want.weights)))
		wantNear(t, "the bias", got.Model.Bias, want.weights[[2]string{}])
		for _, column := range got.Model.Columns {
			wantNear(t, column.Party+" "+column.Name, column.Weight, want.weights[[2]string{column.Party, column.Name}])
		}
	}
	return want.weights
}
