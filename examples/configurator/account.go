package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/value"
)

// account is a configurator that opens an account with a password of its own
// making, and then has the operation Notices.welcome announce it.
type account struct{}

// Render says what Run would do. Whatever it reads is in the task's digest, so
// a change to the input "login", the server's realm or terms.txt runs it again.
func (account) Render(t *configurator.Task) (configurator.Rendering, error) {
	login, loginErr := t.Input("login")
	realm, realmErr := t.AddDependency("realm", ".targets::server::realm")
	welcome, welcomeErr := t.Subtask(t.Target, configurator.Call{Operation: "Notices.welcome"})
	if err := errors.Join(loginErr, realmErr, welcomeErr, t.Cover("terms.txt")); err != nil {
		return configurator.Rendering{}, err
	}
	// A text that is made from a secret or an unknown value must carry its marks.
	address := value.String(login.Text() + "@" + realm.Text()).WithMarks(login.Marks().Union(realm.Marks()))
	r := configurator.Rendering{Text: address, CanDryRun: true}
	if welcome != nil {
		r.Subtasks = []configurator.Subtask{{Operation: welcome}}
	}
	return r, nil
}

// Run opens the account, which here is a file in the task's work folder.
func (account) Run(ctx context.Context, t *configurator.Task, r configurator.Rendering) (configurator.Result, error) {
	result := configurator.Result{Effect: configurator.Unmodified}
	if t.DryRun() {
		t.Logf("would open %s", r.Text)
		return result, nil
	}
	dir, err := t.WorkFolder()
	if err != nil {
		return result, err
	}
	if err := os.WriteFile(filepath.Join(dir, "account"), []byte(r.Text.Text()), 0o600); err != nil {
		return result, err
	}
	result.Effect = configurator.Modified
	// From here on the password is masked in logs, and it is saved only encrypted.
	attributes := value.NewMap(2).Set("address", r.Text).Set("password", value.String(rand.Text()).AsSensitive())
	if err := t.UpdateInstances(value.NewMap(1).Set("attributes", attributes.Value()).Value()); err != nil {
		return result, err
	}
	for _, subtask := range r.Subtasks {
		if _, err := t.RunSubtask(ctx, subtask.Operation); err != nil {
			return result, err
		}
	}
	return result, nil
}
