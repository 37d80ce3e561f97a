package recovery

import (
	"flag"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/internal/gitopstest"
	"github.com/tutti-ops/tutti/internal/harness"
	"github.com/tutti-ops/tutti/state"
	"github.com/tutti-ops/tutti/yamldoc"
)

func TestMain(m *testing.M) { harness.Main(m) }

var all = flag.Bool("all", false, "also run the variants of each kind of failure")

// variant skips a test without -all.
func variant(t *testing.T) {
	if !*all {
		t.Skip("a variant: run with -all")
	}
}

const ensembleFile = "staging/ensemble.yaml"

// stage is a repository that the action deploys, with the nodes a, b and c.
type stage struct {
	*harness.Scene
	action *harness.Action
	// gate is a named pipe. While it exists, b's operation waits there.
	gate string
	// number and merged are the last pull request that was merged, and its commit.
	number int
	merged string
}

func newStage(t *testing.T, o forgetest.Options, more ...forgetest.Files) *stage {
	s := &stage{Scene: harness.NewScene(t, forgetest.New(t, o), more...)}
	s.action = harness.NewAction(s.Scene)
	s.gate = strings.TrimPrefix(s.Trace.Variable(), "TRACE=") + ".gate"
	return s
}

func onGitHub(t *testing.T, more ...forgetest.Files) *stage {
	t.Parallel()
	return newStage(t, forgetest.Options{Kind: forge.GitHub}, more...)
}

// merge has a change of all nodes' replicas reviewed, and merges it.
func (s *stage) merge(replicas int) {
	s.T.Helper()
	nodes := []gitopstest.Node{
		{Name: "a", Replicas: replicas},
		{Name: "b", Replicas: replicas, Needs: "a", Before: `test ! -p "$TRACE.gate" || cat "$TRACE.gate"`},
		{Name: "c", Replicas: replicas, Needs: "b"},
	}
	files := gitopstest.Nodes("staging", nodes...)
	if s.number == 0 {
		files = gitopstest.Ensemble("staging", nodes...)
	}
	s.number = s.Propose("change-"+s.Tip("main")[:7], files)
	s.action.PullRequest(s.number)
	s.merged = s.Merge(s.number, forge.Squash)
}

// heldJob is a run of the action whose task for b has started, and waits.
type heldJob struct {
	*os.Process
	wait func() harness.Step
	gate *os.File
}

func (s *stage) startAndHold() heldJob {
	s.T.Helper()
	s.must(syscall.Mkfifo(s.gate, 0o600))
	var job heldJob
	process, wait := s.action.Start(s.PushJob("main"))
	job.Process, job.wait = process, sync.OnceValue(wait)
	s.T.Cleanup(func() { job.wait() })
	ended := make(chan harness.Step, 1)
	go func() { ended <- job.wait() }()
	opened := make(chan error, 1)
	go func() {
		var err error
		job.gate, err = os.OpenFile(s.gate, os.O_WRONLY, 0)
		opened <- err
	}()
	select {
	case err := <-opened:
		s.must(err)
	case <-ended:
		s.T.Fatal("the task never started")
	}
	s.must(os.Remove(s.gate))
	s.T.Cleanup(func() { job.gate.Close() })
	return job
}

func (j heldJob) finish() harness.Step {
	j.gate.Close()
	return j.wait()
}

// awaitDeath waits until no process of the held task is left to read the gate.
func (s *stage) awaitDeath(j heldJob) {
	s.Forge.Eventually("the task's processes to end", func() bool {
		_, err := j.gate.WriteString(".")
		return err != nil
	})
}

func (s *stage) command(text string) { s.action.Comment(s.number, s.Comment(s.number, text)) }

// expectState checks the instances on a branch, as in "a:ok b:interrupted".
func (s *stage) expectState(branch, want string) {
	s.T.Helper()
	root, err := yamldoc.Parse(ensembleFile, []byte(s.Files(branch)[ensembleFile]), nil)
	s.must(err)
	recorded, err := state.Read(root)
	s.must(err)
	var got []string
	for node := range recorded.Status.Nodes() {
		if len(node.Interrupted) > 0 {
			got = append(got, node.Name+":interrupted")
		} else if node.Local != state.Pending {
			got = append(got, node.Name+":"+string(node.Local))
		}
	}
	if strings.Join(got, " ") != want {
		s.T.Fatalf("%s records %q, want %q", branch, got, want)
	}
}

// expectSaid checks that some comment on the last pull request has a text.
func (s *stage) expectSaid(text string) {
	s.T.Helper()
	var all string
	for _, comment := range s.Comments(s.number) {
		all += comment.Body + "\n"
	}
	if !strings.Contains(all, text) {
		s.T.Fatalf("no comment says %q:\n%s", text, all)
	}
}

func (s *stage) expectLeaseFree() {
	s.T.Helper()
	s.Git("fetch", "--quiet", "origin", "+refs/tutti/lease/*:refs/leases/*")
	if lease := s.Git("show", s.Git("for-each-ref", "--format=%(refname)", "refs/leases")+":lease.json"); strings.Contains(lease, `"holder"`) {
		s.T.Fatalf("the lease is still held: %s", lease)
	}
}

// edit has a person replace text in the ensemble's file on main.
func (s *stage) edit(old, replacement string) string {
	return s.Push("main", forgetest.Files{ensembleFile: strings.ReplaceAll(s.Files("main")[ensembleFile], old, replacement)})
}

func (s *stage) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}
