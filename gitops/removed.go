package gitops

import (
	"context"
	"slices"

	"github.com/tutti-ops/tutti/gitops/internal/planning"
)

// This file makes a prune run the delete that the plan which removed the template
// has shown. That is the base's, which may have been mended since the last job.

// lastWith returns where a prune looks first for an instance's template.
func (d *deployment) lastWith(ctx context.Context) func(instance string) []string {
	var bases []string
	deployed := d.note.Deployed.Commit
	for _, c := range slices.Backward(d.changes) {
		// A base that is older than what is deployed has an older delete.
		if c.Receipt != nil && (d.mirror.Contains(ctx, c.Receipt.Base, deployed) || !d.mirror.Contains(ctx, d.tip, deployed)) {
			bases = append(bases, c.Receipt.Base)
		}
	}
	return d.note.LastWith(bases...)
}

// noteRemoved remembers that for the instances which the plan has no template for.
func (d *deployment) noteRemoved(ctx context.Context) {
	lastWith, removed := d.lastWith(ctx), map[string][]string{}
	names := slices.Clone(d.run.Plan.Orphans)
	for _, t := range planning.Deletes(d.run.Plan) {
		names = append(names, t.Instance)
	}
	for _, name := range names {
		if bases := lastWith(name); bases != nil {
			removed[name] = bases
		}
	}
	d.note.Removed = removed
}
