package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/tutti-ops/tutti/gitops/forge"
)

// Comments implements forge.Comments.
func (r *Repo) Comments(_ context.Context, pr int) ([]forge.Comment, error) {
	p, err := r.loadPull(pr)
	if err != nil {
		return nil, err
	}
	return p.Comments, nil
}

// CreateComment implements forge.Comments.
func (r *Repo) CreateComment(_ context.Context, pr int, body string) (comment forge.Comment, err error) {
	err = r.updatePull(pr, func(s *state, p *pull) error {
		s.LastComment++
		comment = forge.Comment{ID: s.LastComment, Author: r.user, Body: body, Created: p.Updated, Updated: p.Updated}
		p.Comments = append(p.Comments, comment)
		return nil
	})
	return comment, err
}

// EditComment implements forge.Comments.
func (r *Repo) EditComment(_ context.Context, pr int, id int64, body string) (comment forge.Comment, err error) {
	err = r.updatePull(pr, func(_ *state, p *pull) error {
		i := slices.IndexFunc(p.Comments, func(c forge.Comment) bool { return c.ID == id })
		if i < 0 {
			return fmt.Errorf("comment %d: %w", id, forge.ErrNotFound)
		}
		p.Comments[i].Body, p.Comments[i].Updated = body, p.Updated
		comment = p.Comments[i]
		return nil
	})
	return comment, err
}

// DeleteComment implements forge.Comments.
func (r *Repo) DeleteComment(_ context.Context, pr int, id int64) error {
	return r.updatePull(pr, func(_ *state, p *pull) error {
		p.Comments = slices.DeleteFunc(p.Comments, func(c forge.Comment) bool { return c.ID == id })
		return nil
	})
}

// OpenIssues implements forge.Issues.
func (r *Repo) OpenIssues(context.Context) ([]forge.Issue, error) {
	s, err := r.load()
	if err != nil {
		return nil, err
	}
	var open []forge.Issue
	for _, issue := range s.Issues {
		if issue.Open && issue.Author == r.user {
			open = append(open, *issue)
		}
	}
	return open, nil
}

// CreateIssue implements forge.Issues.
func (r *Repo) CreateIssue(_ context.Context, title, body string) (issue forge.Issue, err error) {
	err = r.update(func(s *state) error {
		issue = forge.Issue{Number: len(s.Issues) + 1, Title: title, Body: body, Author: r.user, Open: true}
		s.Issues = append(s.Issues, &issue)
		return nil
	})
	return issue, err
}

// EditIssue implements forge.Issues.
func (r *Repo) EditIssue(_ context.Context, number int, title, body string) error {
	return r.updateIssue(number, func(issue *forge.Issue) { issue.Title, issue.Body = title, body })
}

// CloseIssue implements forge.Issues.
func (r *Repo) CloseIssue(_ context.Context, number int) error {
	return r.updateIssue(number, func(issue *forge.Issue) { issue.Open = false })
}

func (r *Repo) updateIssue(number int, change func(*forge.Issue)) error {
	return r.update(func(s *state) error {
		if number < 1 || number > len(s.Issues) {
			return fmt.Errorf("issue %d: %w", number, forge.ErrNotFound)
		}
		change(s.Issues[number-1])
		return nil
	})
}
