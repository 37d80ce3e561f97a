package report

import "github.com/tutti-ops/tutti/diag"

// Live is the answer to `tutti plan --live`: what dry runs of a pull request
// found, with credentials. It is no part of the review.
type Live struct {
	Head    string
	DryRuns []DryRun
}

// DryRun is one ensemble's part of a live plan.
type DryRun struct {
	Name        string
	Diagnostics diag.List
	Tasks       []Task
}

// Markdown returns the live plan's comment.
func (l Live) Markdown(page Page) string {
	var d document
	d.paragraph(rankFrame, "### Live plan of "+shortCommit(l.Head)+"\nThese are dry runs. They are not kept up to date, and the gate does not use them.")
	for _, run := range l.DryRuns {
		d.section(true, run.Name, func() {
			d.diagnostics(run.Diagnostics)
			d.tasks(run.Tasks, true)
		})
	}
	return page.render(&d)
}
