package kernel

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTeamRunsEachTaskOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		team := NewTeam(threads, math.Inf(1))
		busy := make([]atomic.Bool, threads)
		for loop := range 300 {
			runs := make([]int, loop%12)
			team.Run(len(runs), func(thread, task int) {
				if busy[thread].Swap(true) {
					t.Errorf("two tasks overlap on thread %d", thread)
				}
				runs[task]++
				busy[thread].Store(false)
			})
			if !slices.Equal(runs, slices.Repeat([]int{1}, len(runs))) {
				t.Fatalf("%d threads ran the tasks %v times", threads, runs)
			}
		}
		team.Close()
	}
}

func TestTeamUsesAllItsThreads(t *testing.T) {
	const threads = 4
	team := NewTeam(threads, math.Inf(1))
	defer team.Close()
	// No task ends until all have begun.
	var begun sync.WaitGroup
	begun.Add(threads)
	used := make([]bool, threads)
	team.Run(threads, func(thread, _ int) {
		used[thread] = true
		begun.Done()
		begun.Wait()
	})
	if slices.Contains(used, false) {
		t.Errorf("threads used: %v", used)
	}
}

func TestTeamFitsTheWork(t *testing.T) {
	for _, test := range []struct {
		threads int
		work    float64
		want    int
	}{{8, 0, 1}, {8, 3 * minWork, 3}, {2, 1e12, 2}, {0, 1e12, 1}, {-1, 1e12, 1}} {
		team := NewTeam(test.threads, test.work)
		if team.Threads() != test.want {
			t.Errorf("%+v: got %d threads", test, team.Threads())
		}
		team.Close()
	}
}

func TestSharesCoverTheRange(t *testing.T) {
	for n := range 50 {
		for parts := 1; parts < 9; parts++ {
			end := 0
			for part := range parts {
				lo, hi := Share(n, 6, part, parts)
				if lo != end || hi < lo || (hi%6 != 0 && hi != n) {
					t.Fatalf("part %d of %d of %d is [%d, %d)", part, parts, n, lo, hi)
				}
				end = hi
			}
			if end != n {
				t.Fatalf("%d parts of %d end at %d", parts, n, end)
			}
		}
	}
}
