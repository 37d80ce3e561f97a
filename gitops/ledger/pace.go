package ledger

import "time"

const (
	// horizon is how much of a job's future a checkpoint names.
	horizon = 3 * time.Second
	// smallJob is the most tasks for which none is named ahead. Each then waits
	// for a push, and a crash reports no task that had not started.
	smallJob = 20
	// firstAhead is how many are named before the job's speed is known.
	firstAhead = 32
	maxAhead   = 1000
	// checkpointGap spaces the checkpoints that no task is waiting for.
	checkpointGap = 250 * time.Millisecond
)

// pace estimates how many tasks will start within the horizon.
type pace struct {
	tasks  int // in the job
	began  time.Time
	starts []time.Time // within the horizon
}

func (p *pace) started(now time.Time, tasks int) {
	if p.began.IsZero() {
		p.began = now
	}
	p.tasks, p.starts = tasks, append(p.starts, now)
}

func (p *pace) lookahead(now time.Time) int {
	for len(p.starts) > 0 && now.Sub(p.starts[0]) >= horizon {
		p.starts = p.starts[1:]
	}
	if p.tasks <= smallJob {
		return 0
	}
	observed := min(max(now.Sub(p.began), horizon/firstAhead), horizon)
	return min(len(p.starts)*int(horizon)/int(observed), maxAhead)
}
