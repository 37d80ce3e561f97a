package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tutti-ops/tutti/engine"
	"github.com/tutti-ops/tutti/plan"
)

func (a *app) validateCommand() *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use:   "validate [ENSEMBLE]",
		Short: "Report every mistake in an ensemble, and run nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.onEnsemble(&f, a.validate),
	}
	f.add(cmd.Flags())
	f.addSealed(cmd.Flags())
	return cmd
}

// validate renders every operation of a deploy, needed now or not.
func (a *app) validate(ctx context.Context, ensemble *engine.Ensemble) error {
	p, err := ensemble.Plan(ctx, plan.Options{Force: true}, engine.Context{})
	if err != nil {
		return err
	}
	a.printDiagnostics(p.Notes)
	if !a.quiet {
		fmt.Fprintf(a.Out, "%s is valid.\n", printable(ensemble.Path()))
	}
	return nil
}
