package engine_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/job"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/state"
)

func outcomes(result *job.Result) map[string]job.Outcome {
	found := map[string]job.Outcome{}
	for _, t := range result.Tasks {
		found[t.Instance] = t.Outcome
	}
	return found
}

// failingJournal stops naming tasks after a number of them.
type failingJournal struct{ left int }

func (*failingJournal) Begin(context.Context, *state.Journal) error { return nil }
func (*failingJournal) Finish(state.Step) error                     { return nil }

func (j *failingJournal) Start(context.Context, state.Start, []state.Start) error {
	if j.left--; j.left < 0 {
		return errors.New("the lease is lost")
	}
	return nil
}

func TestNoTaskStartsUnlessTheJournalNamesIt(t *testing.T) {
	r := newRepository(t, shop)
	result := r.run(engine.RunConfig{Journal: &failingJournal{left: 1}})
	want := map[string]job.Outcome{"db": job.Succeeded, "web": job.Skipped, "cdn": job.Skipped, "tool": job.Skipped}
	if diff := cmp.Diff(want, outcomes(result)); diff != "" || !result.Failed() || !strings.Contains(result.Halted, "the lease is lost") {
		t.Errorf("halted %q, outcomes (-want +got):\n%s", result.Halted, diff)
	}
	want = map[string]job.Outcome{"web": job.Succeeded, "cdn": job.Succeeded, "tool": job.Succeeded}
	if diff := cmp.Diff(want, outcomes(r.run(engine.RunConfig{}))); diff != "" {
		t.Errorf("the next job (-want +got):\n%s", diff)
	}
}

func TestOnlyAllowedTasksRun(t *testing.T) {
	r := newRepository(t, shop)
	result := r.run(engine.RunConfig{Allow: func(id plan.TaskID) bool { return id.Instance != "db" }})
	want := map[string]job.Outcome{"db": job.Failed, "web": job.Blocked, "cdn": job.Succeeded, "tool": job.Succeeded}
	if diff := cmp.Diff(want, outcomes(result)); diff != "" {
		t.Errorf("outcomes (-want +got):\n%s", diff)
	}
}

func TestInterruptedTaskCanBeHeld(t *testing.T) {
	r := newRepository(t, shop)
	r.write("tool.sh", "echo begun; sleep 600\n")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := r.load().Run(ctx, engine.RunConfig{Log: writerFunc(func(line string) {
		if strings.Contains(line, "begun") {
			cancel()
		}
	})})
	if err != nil || outcomes(result)["tool"] != job.Interrupted {
		t.Fatalf("Run() = %+v, %v", result, err)
	}
	for hold, want := range map[bool]int{true: 0, false: 1} {
		p, err := r.load().Plan(t.Context(), plan.Options{HoldInterrupted: hold}, engine.Context{})
		if err != nil || len(p.Tasks) != want || len(p.Interrupted) != 1 {
			t.Errorf("with hold %t: %+v, %v", hold, p, err)
		}
	}
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestLongOutputIsNotKept(t *testing.T) {
	const printed = 200 << 20
	r := newRepository(t, shop)
	r.write("tool.sh", "head -c 209715200 /dev/zero; echo the end\n")
	var logged, measureAt, peak uint64
	result := r.run(engine.RunConfig{Log: writerFunc(func(text string) {
		if logged += uint64(len(text)); logged > measureAt {
			measureAt += printed / 10
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			peak = max(peak, memory.HeapAlloc)
		}
	})})
	last := result.Tasks[len(result.Tasks)-1]
	if logged < printed || !strings.HasSuffix(last.Output, "the end\n") {
		t.Errorf("logged %d bytes, and the task's output ends in %.20q", logged, last.Output[max(0, len(last.Output)-20):])
	}
	if peak > printed/4 {
		t.Errorf("the heap grew to %d MB", peak>>20)
	}
}
