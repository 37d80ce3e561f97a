// Configurator deploys an ensemble with a configurator that is written in Go.
// Give it a copy of the folder "project", since a job writes its state there:
//
//	cp -r examples/configurator/project my-project
//	go run ./examples/configurator [-dryrun] my-project
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/project"
)

func main() {
	dryRun := flag.Bool("dryrun", false, "change nothing")
	flag.Parse()
	if err := deploy(context.Background(), flag.Arg(0), *dryRun, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, dir string, dryRun bool, out io.Writer) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	workspace, err := engine.Open(engine.Config{Dir: dir, Environ: os.Environ(), Configurators: configurator.Registry{"Account": account{}}})
	if err != nil {
		return err
	}
	defer workspace.Close()
	ensemble, err := workspace.Load(ctx, "ensemble.yaml", project.Options{})
	if err != nil {
		return err
	}
	result, err := ensemble.Run(ctx, engine.RunConfig{Options: plan.Options{DryRun: dryRun}, Log: out})
	if err == nil && result.Failed() {
		return errors.New("the job failed: " + result.Counts.String())
	}
	return err
}
