package gitops

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/gitops/ledger"
	"github.com/tutti-ops/tutti/gitops/report"
)

const noteVersion = 1

// note is what a deploy must remember about an ensemble, kept with its cursor.
// Losing it loses no state: the next plan is then held unless it was reviewed.
type note struct {
	Version int `json:"version"`
	// Inputs is the digest of what the last plan read, and State that of the
	// recorded state as we left it.
	Inputs string `json:"inputs,omitempty"`
	State  string `json:"state,omitempty"`
	// Jobs are the last few ids that the state has had, the present one last.
	Jobs []string `json:"jobs,omitempty"`
	// Open means that no job has run for those inputs, so each deploy looks again.
	Open bool `json:"open,omitempty"`
	// Deployed is the version last fully deployed, and Accepted one that passed
	// the gate since.
	Deployed version `json:"deployed,omitzero"`
	Accepted version `json:"accepted,omitzero"`
	Release  release `json:"release,omitzero"`
	// Commands are the ids of the last few commands that were obeyed.
	Commands []string `json:"commands,omitempty"`
	// Running says whom the job in progress concerns, in case its runner dies.
	// Once that job has ended with its state unlanded, it has its result too.
	Running account `json:"running,omitzero"`
	// Accounts ends with the latest; any before it have yet to be reported.
	Accounts []account `json:"accounts,omitempty"`
}

// version is enough to load an ensemble again as it was.
type version struct {
	Commit      string            `json:"commit"`
	Path        string            `json:"path"`
	Name        string            `json:"name"`
	Environment string            `json:"environment,omitempty"`
	Packages    map[string]string `json:"packages,omitempty"`
}

func (v version) ensemble() config.Ensemble {
	return config.Ensemble{Name: v.Name, Environment: v.Environment}
}

// release is a `tutti apply` that has not yet led to a job: it may be waiting
// for a second person, another ensemble, or the end of a freeze.
type release struct {
	// Digest is that of the plan that it is good for.
	Digest string `json:"digest"`
	Prune  bool   `json:"prune,omitempty"`
	// Users are those who named the digest.
	Users    []string `json:"users,omitempty"`
	Operator bool     `json:"operator,omitempty"`
}

// account is an outcome, and whom to tell.
type account struct {
	ID           string        `json:"id"`
	Result       report.Result `json:"result,omitzero"`
	Commits      []string      `json:"commits,omitempty"`
	PullRequests []int         `json:"pullRequests,omitempty"`
	Reported     bool          `json:"reported,omitempty"`
}

// What a note keeps is bounded, since every checkpoint carries it.
const (
	maxRemembered  = 8
	maxAccounts    = 4
	maxAccountSize = 20_000
)

func readNote(cursor ledger.Cursor) (note, error) {
	var n note
	if len(cursor.Note) == 0 || json.Unmarshal(cursor.Note, &n) != nil {
		return note{}, nil
	}
	if n.Version > noteVersion {
		return note{}, fmt.Errorf("a later tutti has deployed this repository (its notes are of version %d); upgrade this one", n.Version)
	}
	return n, nil
}

func (n note) encode() []byte {
	n.Version = noteVersion
	n.Jobs, n.Commands = last(n.Jobs, maxRemembered), last(n.Commands, maxRemembered)
	n.Accounts = slices.Clone(n.Accounts)
	for i, a := range n.Accounts {
		n.Accounts[i].Result = a.stored()
	}
	n.Running.Result = n.Running.stored()
	data, _ := json.Marshal(n) // it holds nothing but plain data
	return data
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// stored returns as much of the result as is worth keeping in case we die
// before the comment is written.
func (a account) stored() report.Result {
	r := a.Result
	bare := report.Result{Name: r.Name, Environment: r.Environment, Commit: r.Commit, Outcome: r.Outcome, Digest: r.Digest, Prune: r.Prune, State: r.State, URL: r.URL}
	brief := bare
	brief.Reasons, brief.Diagnostics = r.Reasons, r.Diagnostics
	if !a.Reported && fits(r) {
		return r
	}
	if fits(brief) {
		return brief
	}
	return bare
}

func fits(r report.Result) bool {
	data, err := json.Marshal(r)
	return err == nil && len(data) <= maxAccountSize
}

// latest returns the newest account, or the zero one.
func (n note) latest() account {
	if len(n.Accounts) == 0 {
		return account{}
	}
	return n.Accounts[len(n.Accounts)-1]
}

// addAccount drops the accounts that have nobody left to tell. If too many
// remain, the oldest hands its commits to the next, so that none stays pending.
func (n *note) addAccount(a account) {
	n.Accounts = append(slices.DeleteFunc(slices.Clone(n.Accounts), func(a account) bool {
		return a.Reported || len(a.Commits)+len(a.PullRequests) == 0 && a.Result.Outcome == report.Unchanged
	}), a)
	for len(n.Accounts) > maxAccounts {
		oldest, next := n.Accounts[0], &n.Accounts[1]
		next.Commits = addNew(slices.Clone(oldest.Commits), next.Commits...)
		next.PullRequests = addNew(slices.Clone(oldest.PullRequests), next.PullRequests...)
		n.Accounts = n.Accounts[1:]
	}
}

// lastJob is the id that the state had when we left it.
func (n note) lastJob() string {
	if len(n.Jobs) == 0 {
		return ""
	}
	return n.Jobs[len(n.Jobs)-1]
}

func (n *note) sawState(file ensembleFile) {
	n.State = file.state
	if file.lastJob != n.lastJob() {
		n.Jobs = append(n.Jobs, file.lastJob)
	}
}

// repeats reports whether a says nothing that earlier did not.
func (a account) repeats(earlier account) bool {
	r, was := a.stored(), earlier.stored()
	return r.Outcome == was.Outcome && r.Digest == was.Digest &&
		slices.Equal(r.Reasons, was.Reasons) && slices.Equal(r.Diagnostics, was.Diagnostics) &&
		subset(a.Commits, earlier.Commits) && subset(a.PullRequests, earlier.PullRequests)
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

// addNew appends the items that are neither zero nor in the list.
func addNew[T comparable](list []T, items ...T) []T {
	var zero T
	for _, item := range items {
		if item != zero && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
