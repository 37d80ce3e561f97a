package recovery

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/internal/git"
	"github.com/tutti-ops/tutti/internal/testenv"
)

func TestSomeonePushesDuringTheJob(t *testing.T) {
	s := onGitHub(t)
	s.merge(1)
	job := s.startAndHold()
	s.edit("kind: Ensemble", "kind: Ensemble # theirs")
	var latest string
	s.Forge.Inject(forgetest.Fault{Push: "refs/heads/main", Meanwhile: func() { latest = s.Push("main", forgetest.Files{"README": "hello"}) }})
	job.finish()

	s.action.Push("main")
	s.Trace.Expect("a 1", "b 1", "c 1")
	s.expectState("main", "a:ok b:ok c:ok")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
	s.Git("fetch", "--quiet", "origin", "main")
	if s.Git("rev-parse", "FETCH_HEAD^") != latest || !strings.Contains(s.Files("main")[ensembleFile], "# theirs") {
		t.Errorf("the state is not on top of their commits: %q", s.Log("main"))
	}
}

func TestATrueConflictIsReportedAndKept(t *testing.T) {
	variant(t)
	s := onGitHub(t)
	s.merge(1)
	job := s.startAndHold()
	const ours, theirs = "spec:", "status: {instances: {a: {template: a, readyState: {local: error}}}}\nspec:"
	s.edit(ours, theirs)
	if job.finish().Exit == 0 {
		t.Error("the action succeeded")
	}
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Failure)
	s.expectSaid(strings.Fields(s.Git("ls-remote", "origin", "refs/tutti/parked/*"))[1])
	s.command("tutti apply")

	s.edit(theirs, ours)
	s.action.Push("main")
	s.Trace.Expect("a 1", "b 1", "c 1")
	s.expectState("main", "a:ok b:ok c:ok")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
}

func TestAProtectedBranch(t *testing.T) {
	t.Parallel()
	for _, kind := range []forge.Kind{forge.Gitea, forge.GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			if kind == forge.Gitea {
				variant(t)
			}
			t.Parallel()
			s := newStage(t, forgetest.Options{Kind: kind})
			s.Protect("main")
			s.merge(1)
			s.action.Push("main")
			s.expectState(ledger.StateBranch, "a:ok b:ok c:ok")
			s.expectSaid(ledger.StateBranch)
			s.action.Push("main")
			s.Trace.Expect("a 1", "b 1", "c 1")

			s.merge(2)
			s.expectSaid("3 to change")
			s.action.Push("main")
			open := s.OpenPullRequests()
			if len(open) != 1 || s.Tip("main") != s.merged {
				t.Fatalf("open pull requests: %+v", open)
			}
			s.ExpectStatus(s.Tip(ledger.StateBranch), gitops.StatusPlan, forge.Success)
			s.Merge(open[0].Number, forge.Rebase)
			s.action.Push("main")
			s.Trace.Expect("a 2", "b 2", "c 2")
			s.expectState("main", "a:ok b:ok c:ok")
		})
	}
}

func TestEveryBranchRefusesTheState(t *testing.T) {
	variant(t)
	s := onGitHub(t)
	s.merge(1)
	rule := s.Forge.Inject(forgetest.Fault{Push: "refs/heads/", Times: forgetest.Always})
	if s.action.Push("main"); s.action.Last.Exit == 0 {
		t.Error("the action succeeded")
	}
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Failure)
	s.command("tutti apply")

	rule.Clear()
	s.action.Push("main")
	s.Trace.Expect("a 1", "b 1", "c 1")
	s.expectState("main", "a:ok b:ok c:ok")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
}

func TestStateCommitsAreSigned(t *testing.T) {
	variant(t)
	s := onGitHub(t)
	key := filepath.Join(t.TempDir(), "key")
	s.must(exec.Command(testenv.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	private, err := os.ReadFile(key)
	s.must(err)
	public, err := os.ReadFile(key + ".pub")
	s.must(err)
	s.must(os.WriteFile(key+".allowed", append([]byte(git.DefaultAuthor.Email+" "), public...), 0o600))
	s.action.Env = append(s.action.Env, "TUTTI_SIGNING_KEY="+string(private))

	s.merge(1)
	s.action.Push("main")
	s.Git("fetch", "--quiet", "origin", "main")
	s.Git("-c", "gpg.ssh.allowedSignersFile="+key+".allowed", "verify-commit", "FETCH_HEAD")
}

func TestOurOwnEventsStartNothing(t *testing.T) {
	s := onGitHub(t)
	s.merge(1)
	s.action.Push("main")
	s.Trace.Expect("a 1", "b 1", "c 1")
	refs, comments := s.Git("ls-remote", "origin"), s.Comments(s.number)

	s.action.Push("main")
	for _, comment := range comments {
		s.action.Comment(s.number, comment.ID)
	}
	s.Trace.Expect()
	if s.Git("ls-remote", "origin") != refs || !slices.Equal(s.Comments(s.number), comments) {
		t.Error("our own commit or comment led to another")
	}
	tip := s.Tip("main")
	if s.command("tutti apply"); s.Tip("main") != tip {
		t.Errorf("a job that changed nothing committed: %q", s.Log("main"))
	}

	s.Git("fetch", "--quiet", "origin", "main")
	s.Git("fetch", "--quiet", "origin", s.Push("copy", forgetest.Files{"staging/nodes.yaml": strings.Replace(s.Files("main")["staging/nodes.yaml"], "replicas: 1", "replicas: 7", 1)}))
	copied := s.Git("commit-tree", "-p", tip, "-m", s.Git("log", "-1", "--format=%B", tip), "FETCH_HEAD^{tree}")
	s.Git("push", "--quiet", "origin", copied+":refs/heads/main")
	s.action.Push("main")
	s.ExpectStatus(copied, gitops.StatusDeploy, forge.Failure) // held, as any direct push is
	s.Trace.Expect()
}

func TestAPersonCommitsToTheStateBranch(t *testing.T) {
	s := onGitHub(t)
	s.Protect("main")
	s.merge(1)
	s.action.Push("main")
	theirs := s.Push(ledger.StateBranch, forgetest.Files{"NOTES": "mine"})
	s.merge(2)
	s.action.Push("main")

	s.Trace.Expect("a 1", "b 1", "c 1", "a 2", "b 2", "c 2")
	s.Git("fetch", "--quiet", "origin", ledger.StateBranch)
	s.Git("merge-base", "--is-ancestor", theirs, "FETCH_HEAD")
	if files := s.Files(ledger.StateBranch); files["NOTES"] != "mine" || strings.Count(files["staging/jobs.tsv"], "target=") != 6 {
		t.Errorf("the branch has %q and the log:\n%s", files["NOTES"], files["staging/jobs.tsv"])
	}
}
