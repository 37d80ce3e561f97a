package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/project"
)

func TestMisfitIsAWarningOnlyWhereItMayBeDeployed(t *testing.T) {
	const service = `
node_types:
  Store: {derived_from: tosca.nodes.Compute}
  App:
    requirements:
      - store: {capability: tosca.capabilities.Node, node: Store, occurrences: [0, 1]}
      - host: {capability: tosca.capabilities.Container, node: Store, occurrences: [0, 1]}
topology_template:
  node_templates:
    box: {type: tosca.nodes.Compute}
    other: {type: tosca.nodes.Compute}
    new: {type: tosca.nodes.Compute}
    fallback: {type: tosca.nodes.Compute, directives: [default]}
    app: {type: App, requirements: [REQUIREMENT]}
`
	const status = `
status:
  instances:
    other: {readyState: {local: pending, effective: ok}}
    box:
      readyState: {local: pending, effective: ok}
      instances:
        app: {readyState: {local: ok}}
`
	for requirement, tolerated := range map[string]bool{
		"store: other": true, "store: fallback": true, "store: new": false, "host: box": true, "host: other": false,
	} {
		t.Run(requirement, func(t *testing.T) {
			w, err := engine.Open(engine.Config{Sealed: true, FS: fstest.MapFS{
				"ensemble.yaml": {Data: []byte(ensembleFile + status)},
				"service.yaml":  {Data: []byte(strings.Replace(service, "REQUIREMENT", requirement, 1))},
			}})
			if err != nil {
				t.Fatal(err)
			}
			defer w.Close()
			e, err := w.Load(t.Context(), "ensemble.yaml", project.Options{})
			said := fmt.Sprint(err)
			if err == nil {
				said = e.Notes().Error()
			}
			if (err == nil) != tolerated || !strings.Contains(said, "needs a node of type Store") {
				t.Errorf("loaded: %t, want %t; it said: %s", err == nil, tolerated, said)
			}
		})
	}
}
