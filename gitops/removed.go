package gitops

import (
	"context"
	"slices"
	"sync"

	"github.com/tutti-ops/tutti/gitops/internal/planning"
)

// This file makes a prune run the delete that the plan which removed the template
// has shown. That is the base's, which may have been mended since the last job.

// lastWith returns where a prune looks first for an instance's template.
func (d *deployment) lastWith(ctx context.Context) func(instance string) []string {
	note := d.note
	bases := sync.OnceValue(func() []string { return d.reviewedBases(ctx, note.Deployed.Commit) }) // most plans remove nothing
	return func(instance string) []string { return note.LastWith(bases()...)(instance) }
}

// reviewedBases leaves out a base that is older than what is deployed, since its delete is older too.
func (d *deployment) reviewedBases(ctx context.Context, deployed string) (bases []string) {
	for _, c := range slices.Backward(d.changes) {
		if c.Receipt != nil && (d.mirror.Contains(ctx, c.Receipt.Base, deployed) || !d.mirror.Contains(ctx, d.tip, deployed)) {
			bases = append(bases, c.Receipt.Base)
		}
	}
	return bases
}

// noteRemoved remembers where to look for each instance that the plan has no template for.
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
