package gitops

import (
	"context"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/diag"
)

// step is an ensemble in the order of a deploy.
type step struct {
	entry
	// after are the ensembles that must be deployed first.
	after []entry
	// cycle is set if those lead back to this one.
	cycle error
}

// inOrder sorts the ensembles that the branch deploys so that each follows
// those that it reads and those that the settings put before it.
func (r rules) inOrder(ctx context.Context, t *tree, entries []entry) []step {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !r.deploys(e) })
	steps := make(map[string]*step, len(entries))
	for _, e := range entries {
		settings, externals := r.file.For(e.Ensemble), t.survey(ctx, e).externals
		s := &step{entry: e}
		for _, other := range entries {
			// Ensembles that share `after: [base]` do not wait for each other.
			peers := settings.Follows(e.Ensemble) && r.file.For(other.Ensemble).Follows(other.Ensemble)
			if other != e && (slices.Contains(externals, other.Path) || settings.Follows(other.Ensemble) && !peers) {
				s.after = append(s.after, other)
			}
		}
		steps[e.Path] = s
	}
	sorter := sorter{steps: steps, done: map[string]bool{}}
	for _, e := range entries {
		sorter.visit(steps[e.Path], nil)
	}
	return sorter.sorted
}

type sorter struct {
	steps  map[string]*step
	done   map[string]bool
	sorted []step
}

func (o *sorter) visit(s *step, trail []*step) {
	if o.done[s.Path] {
		return
	}
	if i := slices.Index(trail, s); i >= 0 {
		markCycle(trail[i:])
		return
	}
	for _, earlier := range s.after {
		o.visit(o.steps[earlier.Path], append(trail, s))
	}
	o.done[s.Path] = true
	o.sorted = append(o.sorted, *s)
}

func markCycle(cycle []*step) {
	var names []string
	for _, s := range cycle {
		names = append(names, s.Name)
	}
	for _, s := range cycle {
		s.cycle = diag.Errorf(diag.Pos{File: s.Path}, "ensembles wait for each other: %s", strings.Join(append(names, names[0]), " after ")).
			WithHint(`remove an "after" from .tutti.yaml, or an external ensemble`)
	}
}
