package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/plan"
)

const generated = `
node_types:
  DB:
    attributes:
      given: {type: string, default: {eval: {sensitive: {get_env: GIVEN}}}}
      random: {type: string, default: {eval: {sensitive: "{{ 1000000000 | random | string }}"}}}
topology_template:
  node_templates:
    db:
      type: DB
      interfaces:
        Standard:
          create:
            implementation: Shell
            inputs:
              command: "echo made-up # {{ SELF.given }} {{ SELF.random }}"
              resultTemplate: {attributes: {password: "{{ stdout | trim | sensitive }}", login: {user: app, token: "{{ stdout | trim | sensitive }}"}}}
    web:
      type: unfurl.nodes.Generic
      properties: {size: 1}
      requirements: [dependency: db]
      interfaces:
        Standard:
          configure: %s
    other:
      type: unfurl.nodes.Generic
      properties: {count: 1}
      interfaces: {Standard: {configure: "echo other {{ SELF.count }} >> $TRACE"}}
`

func TestALostSecretNeverReachesAnOperation(t *testing.T) {
	const size = `echo {{ SELF.size }} >> $TRACE`
	for name, operation := range map[string]string{
		"in a command":      `"` + size + ` # {{ NODES.db.password }}"`,
		"with a default":    `"` + size + ` # {{ NODES.db.password | default('none', true) }}"`,
		"in a test":         `"` + size + ` # {{ NODES.db.password is defined }}"`,
		"within a map":      `"` + size + ` # {{ NODES.db.login.token }}"`,
		"a generated value": `"` + size + ` # {{ NODES.db.random }}"`,
		"in a variable":     `{implementation: {primary: Shell, environment: {P: {get_attribute: [db, password]}}}, inputs: {command: "` + size + `"}}`,
		"on stdin":          `{implementation: Shell, inputs: {command: "` + size + `", input: {eval: "::db::login"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, projectFile, fmt.Sprintf(generated, operation), "GIVEN=from-outside")
			if warnings := s.deploys("1", "other 1").Warnings; !strings.Contains(strings.Join(warnings, "\n"), `no later job can read the secret "password" of "db"`) {
				t.Errorf("the warnings are %q", warnings)
			}
			s.edit("service.yaml", "size: 1", "size: 2")
			s.fails("it was saved as <<REDACTED>>, since that job had no vault password")
			if _, err := s.sealed().Plan(t.Context(), plan.Options{}, engine.Context{}); err == nil || !strings.Contains(err.Error(), "<<REDACTED>>") {
				t.Errorf("a sealed plan gives %v", err)
			}
		})
	}
}

func TestALostSecretHoldsUpNothingElse(t *testing.T) {
	s := newSite(t, projectFile, fmt.Sprintf(generated, `"echo web >> $TRACE # {{ NODES.db.password }}"`), "GIVEN=from-outside")
	s.deploys("web", "other 1")
	s.edit("service.yaml", "count: 1", "count: 2")
	s.deploys("other 2")
	s.edit("service.yaml", "web >> $TRACE # {{ NODES.db.password }}", "{{ NODES.db.login.user }} {{ NODES.db.given }} >> $TRACE")
	s.deploys("app from-outside")

	// It is still known to be lost after other jobs have saved the status.
	s.edit("service.yaml", "NODES.db.given", "NODES.db.password")
	s.fails("<<REDACTED>>")
}

func TestALostSecretFailsAReaderThatNoPlanCouldSee(t *testing.T) {
	const copies = `{implementation: Shell, inputs: {command: "echo {{ SELF.size }} >> $TRACE", resultTemplate: {attributes: {copy: "{{ NODES.db[stdout or 'given'] }}"}}}}`
	s := newSite(t, projectFile, fmt.Sprintf(generated, copies), "GIVEN=from-outside")
	s.deploys("1", "other 1")
	s.edit("service.yaml", "'given'", "'password'")
	s.edit("service.yaml", "size: 1", "size: 2")
	s.fails("<<REDACTED>>", "2")
}

func TestAMissingVaultPasswordIsReportedAsThat(t *testing.T) {
	const reader = "topology_template: {node_templates: {db: {type: unfurl.nodes.Generic, properties: {p: %s}, interfaces: {Standard: {configure: 'echo {{ SELF.p }} $EXTRA >> $TRACE'}}}}}\n"
	inline := fmt.Sprintf("!vault %q", encrypted(t, "", "open-sesame", "hunter2"))
	for name, tt := range map[string]struct{ project, service string }{
		"a value":           {withVault, fmt.Sprintf(reader, inline)},
		"an imported value": {withVault, "imports: [types.yaml]\n" + strings.Replace(fmt.Sprintf(reader, ""), "unfurl.nodes.Generic, properties: {p: }", "DB", 1)},
		"a secret":          {withVault + "+?include: secrets/s.yaml\n", fmt.Sprintf(reader, "{eval: {secret: key}}")},
		"a variable":        {withVault + "+?include: secrets/s.yaml\n", fmt.Sprintf(reader, "''")},
		"a file":            {withVault, fmt.Sprintf(reader, `"{{ lookup('file', 'secrets/key') }}"`)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, tt.project, tt.service)
			s.write("types.yaml", "node_types: {DB: {properties: {p: {type: string, default: "+inline+"}}}}\n")
			if err := os.Mkdir(filepath.Join(s.dir, ".secrets"), 0o755); err != nil {
				t.Fatal(err)
			}
			extra := map[bool]string{true: "variables: {EXTRA: hunter2}", false: "secrets: {key: hunter2}"}[name == "a variable"]
			s.write(".secrets/s.yaml", encrypted(t, "", "open-sesame", "environments: {defaults: {"+extra+"}}"))
			s.write(".secrets/key", encrypted(t, "", "open-sesame", "hunter2"))
			s.fails("there is no vault password")
			s.set(vaultPass)
			s.deploys("hunter2")
		})
	}
	t.Run("one of two", func(t *testing.T) {
		s := newSite(t, strings.Replace(withVault, "default: ", "default: , prod: ", 1), fmt.Sprintf(reader, fmt.Sprintf("!vault %q", encrypted(t, "prod", "other", "x"))), vaultPass)
		s.fails(`there is no vault password for the id "prod"`)
	})
}

func TestTheWordMergeOpensOnlyTheStatus(t *testing.T) {
	const reader = "topology_template: {node_templates: {db: {type: unfurl.nodes.Generic, properties: {p: %s}, interfaces: {Standard: {configure: 'echo {{ SELF.p }} >> $TRACE'}}}}}\n"
	project := strings.Replace(withVault, "default: ", "+%: merge, default: ", 1)
	exposed := encrypted(t, "", "merge", "planted")
	for name, property := range map[string]string{
		"a value":               fmt.Sprintf("!vault %q", exposed),
		"an encrypted file":     `"{{ lookup('file', 'blob') }}"`,
		"a file under .secrets": `"{{ lookup('file', 'secrets/key') }}"`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, project, fmt.Sprintf(reader, property), vaultPass)
			if err := os.Mkdir(filepath.Join(s.dir, ".secrets"), 0o755); err != nil {
				t.Fatal(err)
			}
			s.write(".secrets/key", exposed)
			s.write("blob", exposed)
			s.fails("no vault password fits")
		})
	}
	t.Run("the status", func(t *testing.T) {
		s := newSite(t, project, fmt.Sprintf(reader, "{get_attribute: [SELF, old]}"), vaultPass)
		s.write("ensemble.yaml", ensembleFile+fmt.Sprintf("status: {instances: {db: {template: db, attributes: {old: !vault %q}}}}\n", exposed))
		s.deploys("planted")
	})
}
