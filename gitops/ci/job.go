package ci

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
)

// job is what a CI system says about the job that we run in.
type job struct {
	host  forge.Host
	repo  forge.Repo
	token string
	// trigger says what started the job, and event says more where that is an event.
	trigger trigger
	event   forge.Event
	// command is the input of a manual run, such as "apply 7c1e9a40b2d3".
	command string
	actor   string

	url       string
	workspace string
	// proposed means that the job runs for code that has not been merged, and
	// so is given no deploy secrets.
	proposed bool
}

type trigger int

const (
	byEvent trigger = iota
	byHand
	bySchedule
)

// variables is a job's environment, as NAME=value.
type variables []string

func (v variables) get(name string) string {
	for _, entry := range slices.Backward(v) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text
		}
	}
	return ""
}

func (v variables) require(names ...string) error {
	missing := slices.DeleteFunc(names, func(name string) bool { return v.get(name) != "" })
	if len(missing) > 0 {
		return fmt.Errorf("the job's environment lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// ours names the variables that hold tutti's own credentials or the runner's.
var ours = []string{
	"TUTTI_TOKEN", "TUTTI_SIGNING_KEY", "INPUT_TOKEN", "GITHUB_TOKEN", "GITEA_TOKEN", "CI_JOB_TOKEN", "ACTIONS_RUNTIME_TOKEN",
}

// credentials returns the values of the variables that operations do not get.
func (v variables) credentials() []string {
	var secrets []string
	for _, name := range ours {
		if secret := strings.TrimSpace(v.get(name)); secret != "" {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// minCredential is the length below which a token turns up in other values by chance.
const minCredential = 8

// forOperations returns the environment less our credentials, under any name.
func (v variables) forOperations() []string {
	secrets := v.credentials()
	return slices.DeleteFunc(slices.Clone(v), func(entry string) bool {
		name, text, _ := strings.Cut(entry, "=")
		return slices.Contains(ours, name) || slices.ContainsFunc(secrets, func(secret string) bool {
			return len(secret) >= minCredential && strings.Contains(text, secret)
		})
	})
}

func (v variables) onActions() bool {
	return v.get("GITHUB_ACTIONS") == "true" || v.get("GITEA_ACTIONS") == "true" || v.get("GITHUB_EVENT_NAME") != ""
}

// readJob finds out which CI system this is, and what it wants done.
func readJob(env variables, args []string) (*job, error) {
	j := &job{token: strings.TrimSpace(env.get("TUTTI_TOKEN"))}
	var err error
	switch {
	case env.get("GITLAB_CI") == "true":
		err = j.readGitLab(env)
	case env.onActions():
		err = j.readActions(env)
	default:
		err = errors.New("this is not a job of GitHub Actions, Gitea Actions or GitLab CI; on your own machine use the tutti command")
	}
	if err != nil {
		return nil, err
	}
	if command := cmp.Or(strings.Join(args, " "), strings.TrimSpace(env.get("TUTTI_COMMAND"))); command != "" {
		if j.proposed {
			return nil, errors.New("a command cannot be given in a pull request's job; use a manual run")
		}
		j.trigger, j.command = byHand, command
	}
	return j, nil
}

var errNoToken = errors.New("TUTTI_TOKEN is not set; give the step a token that can push, comment and set statuses")
