package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/gate"
	"github.com/tutti-ops/tutti/gitops/report"
)

// text is any of our comments.
type text interface {
	Markdown(report.Page) string
}

// marked is a comment of ours.
type marked struct {
	forge.Comment
	data string
}

// ourComments lists the comments of one kind that we wrote, oldest first. A
// marker in anyone else's comment means nothing.
func (c *Core) ourComments(ctx context.Context, number int, kind report.Kind) ([]marked, error) {
	comments, err := c.repo.Comments(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("read the comments: %w", err)
	}
	var ours []marked
	var self string
	for _, comment := range comments {
		marker := report.MarkerOf(comment.Body)
		if marker.Kind != kind {
			continue
		}
		if self == "" {
			if self, err = c.repo.Self(ctx); err != nil {
				return nil, fmt.Errorf("find out who we are: %w", err)
			}
		}
		if strings.EqualFold(comment.Author, self) {
			ours = append(ours, marked{comment, marker.Data})
		}
	}
	return ours, nil
}

// publish hands over the uncut text, and returns where it can be read.
func (c *Core) publish(ctx context.Context, number int, t text) string {
	if c.cfg.Publish == nil {
		return ""
	}
	return c.cfg.Publish(ctx, number, t.Markdown(report.Page{}))
}

func (c *Core) page(fullText string, kind report.Kind, data string) report.Page {
	return report.Page{Limit: c.repo.CommentLimit(), FullText: fullText, Marker: report.Marker{Kind: kind, Data: data}}
}

// unavailable reports whether the forge lacks a call, or keeps it from our token.
func unavailable(err error) bool {
	return errors.Is(err, forge.ErrForbidden) || errors.Is(err, forge.ErrNotFound)
}

// ensureStatus sets a status unless the commit has it already.
func (c *Core) ensureStatus(ctx context.Context, on forge.Target, status forge.Status) error {
	now, err := c.readStatus(ctx, on.Commit, status.Context)
	if err != nil || now.State == status.State && now.Description == status.Description {
		return err
	}
	return c.repo.SetStatus(ctx, on, status)
}

func (c *Core) readStatus(ctx context.Context, commit, name string) (forge.Status, error) {
	statuses, err := c.repo.Statuses(ctx, commit)
	if err != nil && !unavailable(err) { // setting one may still work
		return forge.Status{}, fmt.Errorf("read the statuses of %.7s: %w", commit, err)
	}
	for _, status := range statuses {
		if status.Context == name {
			return status, nil
		}
	}
	return forge.Status{}, nil
}

func planStatus(p report.Plan, url string) forge.Status {
	status := forge.Status{Context: StatusPlan, State: forge.Success, Description: p.Verdict(), URL: url}
	if p.Failed() {
		status.State = forge.Failure
	}
	return status
}

// planComment is a pull request's plan comment; the zero value if it has none.
type planComment struct {
	forge.Comment
	// receipt is nil if it cannot be read.
	receipt *gate.Receipt
}

func (c *Core) findPlanComment(ctx context.Context, number int) (planComment, error) {
	ours, err := c.ourComments(ctx, number, report.KindPlan)
	if err != nil || len(ours) == 0 {
		return planComment{}, err
	}
	found := planComment{Comment: ours[0].Comment}
	if receipt, err := gate.DecodeReceipt(ours[0].data, found.Updated); err == nil {
		found.receipt = &receipt
	}
	return found, nil
}

// shownDigest covers all that a comment says but the base commit, which moves
// with every unrelated merge.
func (p *proposal) shownDigest() string {
	shown := p.report
	shown.Base = ""
	return digestOf(shown.Markdown(report.Page{}), fmt.Sprint(p.receipt.Ensembles))[:receiptDigestSize]
}

// shows reports whether the comment, or the lack of one, is true of a proposal.
func (c planComment) shows(ctx context.Context, p *proposal) bool {
	if c.ID == 0 {
		return p.report.Empty()
	}
	return c.receipt != nil && c.receipt.Head == p.head && c.receipt.Shown == p.shownDigest() && p.source.mirror.contains(ctx, p.baseCommit, c.receipt.Base)
}

// outlasts reports whether the comment has a plan by Unfurl which cannot be made
// again here, and of which no file has changed.
func (c planComment) outlasts(p *proposal) bool {
	if len(p.unplanned) == 0 || c.receipt == nil || c.receipt.Head != p.head {
		return false
	}
	digests := maps.Clone(p.unplanned)
	for path, planned := range p.receipt.Ensembles {
		digests[path] = planned.Digest
	}
	return maps.EqualFunc(digests, c.receipt.Ensembles, func(digest string, old gate.Planned) bool { return digest == old.Digest })
}

// confirm makes sure of the status beside a comment that needs no edit.
func (r *review) confirm(ctx context.Context, p *proposal, comment planComment) error {
	if r.unasked {
		return nil
	}
	url := r.publish(ctx, r.pr.Number, p.report)
	return r.ensureStatus(ctx, r.target(ctx), planStatus(p.report, cmp.Or(comment.URL, url, r.cfg.URL)))
}

// post writes the comment, and then the status that lets the pull request merge.
func (r *review) post(ctx context.Context, p *proposal, old planComment) error {
	receipt, err := r.encodeReceipt(p, old)
	if err != nil {
		return err
	}
	page := r.page("", report.KindPlan, receipt)
	if !r.unasked || len(p.report.Markdown(report.Page{Marker: page.Marker})) > page.Limit {
		page.FullText = r.publish(ctx, r.pr.Number, p.report)
	}
	var comment forge.Comment
	if old.ID == 0 {
		comment, err = r.createOnce(ctx, p.report.Markdown(page))
	} else {
		comment, err = r.repo.EditComment(ctx, r.pr.Number, old.ID, p.report.Markdown(page))
	}
	if err != nil {
		return fmt.Errorf("write the comment: %w", err)
	}
	status := planStatus(p.report, cmp.Or(comment.URL, r.cfg.URL))
	if err := r.repo.SetStatus(ctx, r.target(ctx), status); err != nil {
		return fmt.Errorf("set the status: %w", err)
	}
	failedBefore := old.receipt != nil && old.receipt.Head == p.head && strings.HasPrefix(old.Body, "### Plan failed")
	if len(p.report.Errors()) > 0 || failedBefore {
		r.annotate(ctx, p.report, status)
	}
	return nil
}

// createOnce creates the plan comment. If another process has done so at the
// same moment the older comment stays, and gets our text.
func (r *review) createOnce(ctx context.Context, body string) (forge.Comment, error) {
	created, err := r.repo.CreateComment(ctx, r.pr.Number, body)
	if err != nil {
		return created, err
	}
	all, err := r.repo.Comments(ctx, r.pr.Number)
	first := slices.IndexFunc(all, func(c forge.Comment) bool {
		return c.Author == created.Author && report.MarkerOf(c.Body).Kind == report.KindPlan
	})
	if err != nil || first < 0 || all[first].ID == created.ID {
		return created, err
	}
	if err := r.repo.DeleteComment(ctx, r.pr.Number, created.ID); err != nil {
		r.log.Warn("cannot remove a second plan comment", "pull_request", r.pr.Number, "error", err)
	}
	return r.repo.EditComment(ctx, r.pr.Number, all[first].ID, body)
}

func (r *review) encodeReceipt(p *proposal, old planComment) (string, error) {
	receipt := p.receipt
	receipt.Shown = p.shownDigest()
	if old.receipt != nil {
		receipt = receipt.After(*old.receipt)
	}
	encoded, err := receipt.Encode()
	if len(encoded) > r.repo.CommentLimit()/4 {
		receipt.Earlier = nil
		return receipt.Encode()
	}
	return encoded, err
}

// annotate marks each mistake on its line, where the forge can.
func (r *review) annotate(ctx context.Context, p report.Plan, status forge.Status) {
	checks, ok := r.repo.(forge.Checks)
	if !ok {
		return
	}
	check := forge.Check{Name: "tutti", Commit: p.Head, Passed: !p.Failed(), Title: status.Description, Summary: status.Description, URL: status.URL}
	for _, d := range p.Errors() {
		if d.Pos.File != "" && !strings.HasPrefix(d.Pos.File, "@") && len(check.Annotations) < maxAnnotations {
			message := strings.TrimSpace(d.Summary + "\n" + d.Hint)
			check.Annotations = append(check.Annotations, forge.Annotation{Path: d.Pos.File, Line: max(1, d.Pos.Line), Column: d.Pos.Column, Message: message})
		}
	}
	if err := checks.CreateCheck(ctx, check); err != nil && !unavailable(err) {
		r.log.Warn("cannot annotate the pull request", "pull_request", r.pr.Number, "error", err)
	}
}

// maxAnnotations is how many one request can carry.
const maxAnnotations = 50
