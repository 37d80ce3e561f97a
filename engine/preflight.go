package engine

import (
	"context"

	"github.com/tutti-ops/tutti/plan"
	"github.com/tutti-ops/tutti/topology"
)

// Preflight returns what would keep a deploy of every instance from starting in
// a fresh clone: a mistake, a missing program, or state to encrypt and no
// password. It runs nothing.
func (e *Ensemble) Preflight(ctx context.Context) error {
	schedule, _, err := e.schedule(ctx, plan.Options{Force: true}, Context{}, topology.Config{})
	if err != nil {
		return err
	}
	return e.checkTools(schedule, true)
}
