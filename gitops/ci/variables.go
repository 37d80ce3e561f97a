package ci

import (
	"fmt"
	"slices"
	"strings"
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
