package project

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/value"
	"github.com/tutti-ops/tutti/vault"
)

// vaultKeys returns the vault ids that an environment lists, each with the
// password from its variable or else the one that is listed.
func (f *Files) vaultKeys(ctx context.Context, environment value.Value) []vault.Key {
	scope := f.earlyScope(ctx, Environment{})
	known := func(raw value.Value) string {
		if eval.IsExpression(raw) { // a password that merely looks like a template stays as it is
			raw, _ = scope.Resolve(raw) // null if it fails, and so no password
		}
		if raw.IsUnknown() {
			return ""
		}
		return text(raw)
	}
	var keys []vault.Key
	for id, listed := range environment.Get("secrets", "vault_secrets").Map().All() {
		if id != strategyKey {
			variable := "UNFURL_VAULT_" + strings.ToUpper(id) + "_PASSWORD"
			password := cmp.Or(f.workspace.getenv(variable), known(environment.Get("variables", variable)), known(listed))
			keys = append(keys, vault.Key{ID: id, Password: password})
		}
	}
	return keys
}

// setKeyrings reads the passwords. Values are encrypted under the named
// environment's first id and files under that of the defaults, as in Unfurl.
func (m *Manifest) setKeyrings(ctx context.Context, environment string, own value.Value) error {
	if m.workspace.config.Sealed {
		return nil
	}
	named, err := m.projects.settings(environment)
	if err != nil {
		return err
	}
	defaults, err := m.projects.settings("")
	if err != nil {
		return err
	}
	f := m.Files
	forValues, forFiles, ofEnsemble := f.vaultKeys(ctx, named), f.vaultKeys(ctx, defaults), f.vaultKeys(ctx, own)
	m.Keyring = newKeyring(forValues, forFiles, ofEnsemble)
	f.keys = newKeyring(forFiles, forValues, ofEnsemble)
	return nil
}

func newKeyring(lists ...[]vault.Key) *vault.Keyring {
	var keys []vault.Key
	for _, key := range slices.Concat(lists...) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return vault.NewKeyring(keys...)
}
