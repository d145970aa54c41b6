package kernel

import "sync/atomic"

// Team runs short parallel loops on a fixed number of threads, one of which is
// the caller's. Between loops the others poll for a moment before they sleep,
// because waking a thread takes as long as a small loop.
type Team struct {
	threads int
	loops   chan *loop
}

type loop struct {
	body       func(thread, task int)
	taken      []atomic.Bool
	next, done atomic.Int64
	finished   chan *loop
}

// minWork is the number of multiply-adds, about 50 µs' worth, that repays the
// cost of sharing work with one more thread.
const minWork = 1 << 21

// NewTeam starts a team of at most the given threads, for tasks that take about
// work multiply-adds in all each time. The caller must Close it.
func NewTeam(threads int, work float64) *Team {
	t := &Team{threads: int(max(1, min(float64(threads), work/minWork)))}
	if t.threads > 1 {
		t.loops = make(chan *loop, t.threads-1)
	}
	for thread := 1; thread < t.threads; thread++ {
		go func() {
			for l := await(t.loops); l != nil; l = await(t.loops) {
				l.work(thread)
			}
		}()
	}
	return t
}

// Threads returns the size of the team.
func (t *Team) Threads() int { return t.threads }

// Run calls body once for each task and returns when all are done. Calls with
// the same thread, which is below Threads, never overlap. A thread begins
// with the task of its own number, so that task's data stays in its cache from
// loop to loop, and then takes any that is left.
func (t *Team) Run(tasks int, body func(thread, task int)) {
	if t.threads == 1 || tasks <= 1 {
		for task := range tasks {
			body(0, task)
		}
		return
	}
	l := &loop{body: body, taken: make([]atomic.Bool, tasks), finished: make(chan *loop)}
	for range min(t.threads, tasks) - 1 {
		t.loops <- l
	}
	l.work(0)
	// Withdraw the calls that no thread was free to answer.
	for len(t.loops) > 0 {
		select {
		case <-t.loops:
		default:
		}
	}
	await(l.finished)
}

// Close stops the team's threads.
func (t *Team) Close() {
	if t.loops != nil {
		close(t.loops)
	}
}

func (l *loop) work(thread int) {
	for task := min(thread, len(l.taken)-1); task < len(l.taken); task = int(l.next.Add(1)) - 1 {
		if l.taken[task].Swap(true) {
			continue
		}
		l.body(thread, task)
		if int(l.done.Add(1)) == len(l.taken) {
			close(l.finished)
		}
	}
}

func await(c <-chan *loop) *loop {
	const polls = 1 << 16 // About 0.2 ms.
	for range polls {
		select {
		case l := <-c:
			return l
		default:
		}
	}
	return <-c
}

// Share returns the part-th of parts ranges that cover [0, n). They are cut at
// multiples of unit, and some may be empty.
func Share(n, unit, part, parts int) (lo, hi int) {
	units := RoundUp(n, unit) / unit
	return min(n, units*part/parts*unit), min(n, units*(part+1)/parts*unit)
}
