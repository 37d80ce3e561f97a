package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/project"
)

const exampleEnsemble = `
apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    topology_template:
      node_templates:
        web:
          type: tosca.nodes.Root
          requirements: [dependency: db]
          interfaces: {Standard: {start: echo serving}}
        db:
          type: tosca.nodes.Root
          interfaces: {Standard: {create: echo tables made}}
`

// A program that embeds the engine plans an ensemble, and runs the job if it is
// the one that was planned.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(os.WriteFile(filepath.Join(dir, "ensemble.yaml"), []byte(exampleEnsemble), 0o644))

	w, err := engine.Open(engine.Config{Dir: dir, Environ: os.Environ()})
	check(err)
	defer w.Close()
	ensemble, err := w.Load(ctx, "ensemble.yaml", project.Options{})
	check(err)

	reviewed, err := ensemble.Plan(ctx, plan.Options{}, engine.Context{})
	check(err)
	for _, task := range reviewed.Tasks {
		fmt.Printf("%s (%s): %s\n", task.TaskID, task.Reason, task.Rendered)
	}

	result, err := ensemble.Run(ctx, engine.RunConfig{
		Approve: func(p *plan.Plan) bool { return p.Digest == reviewed.Digest },
		Log:     os.Stdout,
	})
	check(err)
	fmt.Println(result.Status, "with", len(result.Files), "files to commit")
	// Output:
	// db create (add): echo tables made
	// web start (add): echo serving
	//   db | tables made
	//   web | serving
	// ok with 3 files to commit
}
