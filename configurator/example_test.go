package configurator_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/project"
	"github.com/tutti-ops/tutti/value"
)

// greeter sets the attribute "greeting" from the input "name".
type greeter struct{}

func (greeter) Render(t *configurator.Task) (configurator.Rendering, error) {
	name, err := t.Input("name")
	text := value.String("Hello, " + name.Text()).WithMarks(name.Marks())
	return configurator.Rendering{Text: text}, err
}

func (greeter) Run(_ context.Context, t *configurator.Task, r configurator.Rendering) (configurator.Result, error) {
	t.Logf("%s", r.Text)
	return configurator.Result{Effect: configurator.Modified}, t.Set("greeting", r.Text)
}

const greetingEnsemble = `
apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    topology_template:
      node_templates:
        door:
          type: tosca.nodes.Root
          interfaces:
            Standard:
              configure: {implementation: Greeter, inputs: {name: world}}
`

// A configurator of one's own runs once, and not again while its input stays the same.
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
	check(os.WriteFile(filepath.Join(dir, "ensemble.yaml"), []byte(greetingEnsemble), 0o644))

	w, err := engine.Open(engine.Config{Dir: dir, Configurators: configurator.Registry{"Greeter": greeter{}}})
	check(err)
	defer w.Close()
	for range 2 {
		ensemble, err := w.Load(ctx, "ensemble.yaml", project.Options{})
		check(err)
		result, err := ensemble.Run(ctx, engine.RunConfig{Log: os.Stdout})
		check(err)
		fmt.Println(result.Counts.Changed, "changed")
	}
	// Output:
	//   door | Hello, world
	// 1 changed
	// 0 changed
}
