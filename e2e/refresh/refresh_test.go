// Package refresh tests the action's upkeep of cloud maps, locks and drift, on
// a real Gitea and on fakes of GitHub and GitLab.
package refresh

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti-ops/tutti/cloudmap"
	"github.com/tutti-ops/tutti/e2e/harness"
	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/gitops/gitopstest"
	"github.com/tutti-ops/tutti/gitops/report"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = forgetest.Files

// scene is a repository whose jobs all must succeed.
type scene struct {
	*harness.Scene
	action *harness.Action
}

func onEachForge(t *testing.T, test func(*testing.T, *forgetest.Forge)) {
	t.Parallel()
	forgetest.Each(t, test, forge.Gitea, forge.GitHub, forge.GitLab)
}

func onGitHub(t *testing.T) *forgetest.Forge {
	t.Parallel()
	return forgetest.New(t, forgetest.Options{Kind: forge.GitHub})
}

func newScene(t *testing.T, f *forgetest.Forge, more ...files) scene {
	s := harness.NewScene(t, f, more...)
	action := harness.NewAction(s)
	action.Env = append(action.Env, broadToken(f))
	return scene{s, action}
}

// broadToken reaches other repositories, as a GitHub workflow's own token does not.
func broadToken(f *forgetest.Forge) string {
	return "TUTTI_TOKEN=" + f.Token
}

func (s scene) run(job *forgetest.Job) harness.Step {
	s.T.Helper()
	step := s.action.Run(job)
	if step.Exit != 0 {
		s.T.Fatalf("the action exited with %d", step.Exit)
	}
	return step
}

func (s scene) schedule() harness.Step {
	s.T.Helper()
	return s.run(s.ScheduleJob())
}

func (s scene) ship(changes files, ran ...string) {
	s.T.Helper()
	number := s.Propose("change", changes)
	s.run(s.PullRequestJob(number))
	s.Merge(number, forge.Squash)
	s.DeleteBranch("change")
	s.run(s.PushJob("main"))
	s.Trace.Expect(ran...)
}

// expectQuiet checks that a job commits nothing to a repository's main branch.
func (s scene) expectQuiet(repo *forgetest.Repo, job *forgetest.Job) {
	s.T.Helper()
	before := repo.Tip("main")
	s.run(job)
	if repo.Tip("main") != before {
		repo.Git("fetch", "origin", "main")
		s.T.Fatalf("nothing had changed, yet there is a commit:\n%s", repo.Git("show", "FETCH_HEAD"))
	}
}

func (s scene) onlyPullRequest(repo *forgetest.Repo) forge.PullRequest {
	s.T.Helper()
	open := repo.OpenPullRequests()
	if len(open) != 1 {
		s.T.Fatalf("the open pull requests are %+v, want one", open)
	}
	return open[0]
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func mapOn(t *testing.T, repo *forgetest.Repo, branch string) *cloudmap.Map {
	t.Helper()
	m, err := cloudmap.Parse(cloudmap.FileName, []byte(repo.Files(branch)[cloudmap.FileName]))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func entry(m *cloudmap.Map, repo *forgetest.Repo) cloudmap.Repository {
	r, _ := m.Repository(cloudmap.KeyOf(repo.CloneURL))
	return r
}

// library's App appends its version to the trace when it is configured.
func library(version string) files {
	return files{"service-template.yaml": `tosca_definitions_version: tosca_simple_unfurl_1_0_0
node_types:
  App:
    derived_from: tosca.nodes.Root
    interfaces:
      Standard:
        operations:
          configure: echo "app ` + version + `" >> "$TRACE"
`}
}

func using(lib *forgetest.Repo) files {
	return files{"app/ensemble.yaml": `apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    repositories:
      lib: {url: "` + lib.CloneURL + `", revision: v1.0.0}
    imports: [{file: service-template.yaml, repository: lib}]
    topology_template:
      node_templates:
        app: {type: App}
`}
}

func release(lib *forgetest.Repo, version string) {
	lib.Push("main", library(version))
	lib.Tag(version, "main")
}

func newLibrary(f *forgetest.Forge) *forgetest.Repo {
	lib := f.NewRepo("lib", library("v1.0.0"))
	lib.Tag("v1.0.0", "main")
	return lib
}

func TestMergeUpdatesAMapElsewhere(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge) {
		lib, catalog := newLibrary(f), f.NewRepo("catalog", files{cloudmap.FileName: "# Ours.\n"})
		settings := files{".tutti.yaml": "cloudmap: {repository: " + catalog.Path + ", private: true, deployments: true}\n"}
		s := newScene(t, f, settings)
		s.ship(using(lib), "app v1.0.0")

		m := mapOn(t, catalog, "main")
		equal(t, "commit", entry(m, s.Repo).Branches["main"], s.Tip("main"))
		deployed := m.Deployments(entry(m, s.Repo).Key)
		equal(t, "deployments", len(deployed), 1)
		equal(t, "status", deployed[0].Status, "ok")
		contains(t, "the ensemble", s.Files("main")[deployed[0].Ensemble], "changeId: "+deployed[0].LastJob)
		s.expectQuiet(catalog, s.PushJob("main"))

		lib.Push("main", settings)
		number := lib.Propose("next", library("next"))
		s.run(lib.PullRequestJob(number))
		contains(t, "the library's plan", lib.Comments(number)[0].Body, "depend on this one", s.Path, "app/ensemble.yaml")
	})
}

func TestScheduledRefresh(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge) {
		moves, goes := f.NewRepo("moves", files{"a": "1"}), f.NewRepo("goes", files{"a": "1"})
		moves.Publish()
		goes.Publish()
		f.NewRepo("secret", files{"a": "1"})
		s := newScene(t, f, files{".tutti.yaml": "cloudmap: {owners: [" + f.Owner + "]}\n"})
		s.schedule()
		equal(t, "entries", len(mapOn(t, s.Repo, "main").Keys()), 3)
		s.expectQuiet(s.Repo, s.ScheduleJob())

		commit := moves.Push("main", files{"Dockerfile": "FROM scratch"})
		goes.Delete()
		s.schedule()
		m := mapOn(t, s.Repo, "main")
		equal(t, "entries", m.Keys(), []string{cloudmap.KeyOf(moves.CloneURL), cloudmap.KeyOf(s.CloneURL)})
		equal(t, "entry", []any{entry(m, moves).Branches["main"], len(entry(m, moves).Notables)}, []any{commit, 1})
		s.expectQuiet(s.Repo, s.PushJob("main"))
	})
}

func TestConcurrentUpdatesSurvive(t *testing.T) {
	for branch, proposed := range map[string]string{"main": "false", "tutti/cloudmap": "true"} {
		t.Run("pull_request="+proposed, func(t *testing.T) {
			f := onGitHub(t)
			catalog := f.NewRepo("catalog", files{cloudmap.FileName: ""})
			settings := files{".tutti.yaml": "cloudmap: {repository: " + catalog.Path + ", private: true, pull_request: " + proposed + "}\n"}
			s, other := newScene(t, f, settings), f.NewRepo("other", settings)
			job, meanwhile := s.PushJob("main"), other.PushJob("main").Command(harness.Program(t, "action"))
			meanwhile.Env = append(meanwhile.Env, broadToken(f))
			race := f.Inject(forgetest.Fault{Push: "refs/heads/" + branch, Meanwhile: func() {
				if out, err := meanwhile.CombinedOutput(); err != nil {
					t.Errorf("the other job: %v\n%s", err, out)
				}
			}})
			s.run(job)
			equal(t, "races", race.Hits(), 1)
			equal(t, "entries", mapOn(t, catalog, branch).Keys(), []string{cloudmap.KeyOf(s.CloneURL), cloudmap.KeyOf(other.CloneURL)})
		})
	}
}

func TestProtectedMapGetsOnePullRequest(t *testing.T) {
	s := newScene(t, onGitHub(t), files{cloudmap.FileName: ""})
	s.Protect("main")
	s.schedule()
	s.Tag("v1.0.0", "main")
	s.schedule()
	pr := s.onlyPullRequest(s.Repo)
	s.ExpectStatus(pr.Head, gitops.StatusPlan, forge.Success)
	equal(t, "tags", len(entry(mapOn(t, s.Repo, pr.HeadBranch), s.Repo).Tags), 1)

	s.Merge(pr.Number, forge.Squash)
	s.schedule()
	equal(t, "open pull requests after the merge", len(s.OpenPullRequests()), 0)
}

func TestLaterFormatIsRefused(t *testing.T) {
	s := newScene(t, onGitHub(t), files{cloudmap.FileName: "apiVersion: unfurl/v1.0.0\nkind: CloudMap\nrepositories: {}\nservices: {}\n"})
	s.expectQuiet(s.Repo, s.PushJob("main"))
	step := s.action.Run(s.ScheduleJob())
	equal(t, "exit status", step.Exit, 1)
	contains(t, "the log", step.Log, "later CloudMap format")
}

func TestLockUpdateFromTagToDeployed(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge) {
		lib, s := newLibrary(f), newScene(t, f)
		s.ship(using(lib), "app v1.0.0")
		release(lib, "v1.1.0")
		release(lib, "v2.0.0")
		s.schedule()
		s.Trace.Expect()
		pr := s.onlyPullRequest(s.Repo)
		s.ExpectComments(pr.Number, report.KindPlan, 1, "1 to change", "v1.0.0", "v1.1.0")
		s.ExpectStatus(pr.Head, gitops.StatusPlan, forge.Success)

		merged := s.Merge(pr.Number, forge.MergeCommit)
		s.schedule()
		s.Trace.Expect("app v1.1.0")
		s.ExpectStatus(merged, gitops.StatusDeploy, forge.Success)
		contains(t, "the lock", s.Files("main")["app/ensemble.yaml"], "tag: v1.1.0")
		equal(t, "open pull requests", len(s.OpenPullRequests()), 0)
	})
}

func TestLockUpdatesRespectPeople(t *testing.T) {
	f := onGitHub(t)
	lib, s := newLibrary(f), newScene(t, f)
	s.ship(using(lib), "app v1.0.0")
	release(lib, "v1.1.0")
	s.schedule()
	first := s.onlyPullRequest(s.Repo)
	s.Push("main", files{"README": "unrelated"})
	s.schedule()
	equal(t, "head with no new version", s.Tip(first.HeadBranch), first.Head)

	release(lib, "v1.2.0")
	s.schedule()
	contains(t, "the updated title", s.PullRequest(first.Number).Title, "v1.2.0")
	s.Edit(first.Number, forgetest.Edit{Title: "Not this one", Close: true})
	s.schedule()
	equal(t, "open pull requests after one was closed", len(s.OpenPullRequests()), 0)

	release(lib, "v1.3.0")
	s.schedule()
	theirs := s.Push(s.onlyPullRequest(s.Repo).HeadBranch, files{"NOTES": "mine"})
	release(lib, "v1.4.0")
	contains(t, "the log", s.schedule().Log, "a person's commit")
	equal(t, "head after a person's commit", s.Tip(first.HeadBranch), theirs)
}

func TestLockUpdateIsWithdrawn(t *testing.T) {
	f := onGitHub(t)
	lib, s := newLibrary(f), newScene(t, f)
	s.ship(using(lib), "app v1.0.0")
	release(lib, "v1.1.0")
	s.schedule()
	for _, step := range []struct {
		setting string
		open    int
	}{{"false", 0}, {"true", 1}} {
		s.Push("main", files{".tutti.yaml": "lock_updates: " + step.setting})
		s.schedule()
		equal(t, "open pull requests", len(s.OpenPullRequests()), step.open)
	}
}

func checked(world, check string) files {
	return files{"site/spec.yaml": `
type: tosca.nodes.Root
interfaces:
  Standard:
    operations:
      configure: touch '` + world + `'; echo configure >> "$TRACE"
  Install:
    operations:
      check:
        implementation: Shell
        inputs:
          command: echo ` + check + ` >> "$TRACE"; ls '` + world + `'
          resultTemplate:
            readyState: "{{ 'ok' if returncode == 0 else 'error' }}"
`}
}

func TestDrift(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge) {
		world := filepath.Join(t.TempDir(), "deployed")
		s := newScene(t, f, files{".tutti.yaml": "drift: true\n"})
		s.ship(gitopstest.Join(checked(world, "check"), files{"site/ensemble.yaml": `apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    topology_template:
      node_templates:
        web: {+include: spec.yaml}
`}), "configure")
		s.expectQuiet(s.Repo, s.ScheduleJob())
		s.Trace.Expect("check")

		if err := os.Remove(world); err != nil {
			t.Fatal(err)
		}
		s.schedule()
		contains(t, "the status", s.Files("main")["site/ensemble.yaml"], "local: error")
		s.expectQuiet(s.Repo, s.ScheduleJob())
		s.Trace.Expect("check", "check")
		equal(t, "issues", len(s.Issues()), 1)
		contains(t, "the issue", s.Issues()[0].Body, "| web | error |", "tutti apply site")

		job := s.ManualJob(nil)
		job.Env = append(job.Env, "TUTTI_COMMAND=apply site")
		s.run(job)
		s.schedule()
		s.Trace.Expect("configure", "check")
		equal(t, "issues after the repair", len(s.Issues()), 0)
	})
}

func TestCheckRunsOnlyDeployedCode(t *testing.T) {
	s := newScene(t, onGitHub(t), files{".tutti.yaml": "drift: true\n"})
	s.ship(gitopstest.Ensemble("app", gitopstest.Node{Name: "web", Replicas: 1}), "web 1")
	s.Push("main", gitopstest.Nodes("app", gitopstest.Node{Name: "web", Replicas: 2}))
	contains(t, "the log", s.action.Run(s.ScheduleJob()).Log, "app is not checked: it has changes that are not deployed")
	s.Trace.Expect()
}
