package recovery

import (
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
)

// shortLease lets another machine take over from a killed runner soon.
const shortLease = "TUTTI_LEASE_TTL=15s"

// expectCutOff checks the report of a job that was stopped in b's task, and that
// the task waits to be asked for.
func (s *stage) expectCutOff() {
	s.T.Helper()
	s.expectState("main", "a:ok b:interrupted")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Failure)
	s.expectSaid("nterrupted")
	s.expectLeaseFree()
	s.action.Run(s.ScheduleJob())
	s.Trace.Expect("a 1")

	s.command("tutti apply")
	s.Trace.Expect("b 1", "c 1")
	s.expectState("main", "a:ok b:ok c:ok")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
}

func TestKilledInATask(t *testing.T) {
	s := onGitHub(t)
	s.action.Env = append(s.action.Env, shortLease)
	s.merge(1)
	job := s.startAndHold()
	s.must(job.Kill())
	job.wait()
	s.awaitDeath(job)

	if s.action.Push("main"); s.action.Last.Exit == 0 {
		t.Error("the next run succeeded")
	}
	s.expectCutOff()
}

func TestKilledAfterTheLastTask(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]forgetest.Fault{
		"before the push":    {Push: "refs/heads/main"},
		"after the push":     {Push: "refs/heads/main", After: true},
		"before the comment": {Method: http.MethodPost, Path: forgetest.CommentsPath},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "before the push" {
				variant(t)
			}
			s := onGitHub(t)
			s.action.Env = append(s.action.Env, shortLease)
			s.merge(1)
			job := s.startAndHold()
			fault.Drop, fault.Meanwhile = true, func() { _ = job.Kill() }
			s.Forge.Inject(fault)
			job.finish()

			s.action.Push("main")
			s.Trace.Expect("a 1", "b 1", "c 1")
			s.expectState("main", "a:ok b:ok c:ok")
			s.expectSaid("Deployed")
			s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
			s.expectLeaseFree()
		})
	}
}

func TestStoppedInATask(t *testing.T) {
	t.Parallel()
	signal := func(sig os.Signal) func(*stage, heldJob) {
		return func(s *stage, job heldJob) { s.must(job.Signal(sig)) }
	}
	for name, tt := range map[string]struct {
		settings string
		stop     func(*stage, heldJob)
	}{
		"SIGTERM": {stop: signal(syscall.SIGTERM)},
		"SIGINT":  {stop: signal(os.Interrupt)},
		"cancel":  {stop: func(s *stage, _ heldJob) { s.command("tutti cancel") }},
		"timeout": {settings: "timeout: 10s\n", stop: func(*stage, heldJob) {}},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "cancel" {
				variant(t)
			}
			s := onGitHub(t, forgetest.Files{".tutti.yaml": "version: 1\n" + tt.settings})
			s.merge(1)
			job := s.startAndHold()
			tt.stop(s, job)
			if job.wait().Exit != 1 {
				t.Error("the action did not fail by itself")
			}
			s.awaitDeath(job)
			s.expectCutOff()
		})
	}
}
