package github

import (
	"context"
	"fmt"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/internal/order"
	"github.com/tutti-ops/tutti/gitops/forge/internal/rest"
)

func (r *repo) comment(pr int) func(*gh.IssueComment) forge.Comment {
	return func(c *gh.IssueComment) forge.Comment {
		return forge.Comment{
			ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), Created: c.GetCreatedAt().Time, Updated: c.GetUpdatedAt().Time,
			URL: fmt.Sprintf("%s#issuecomment-%d", r.Links().PullRequest(pr), c.GetID()),
		}
	}
}

func (r *repo) Comments(ctx context.Context, pr int) ([]forge.Comment, error) {
	if pr < 1 { // go-github would list the whole repository's
		return nil, fmt.Errorf("pull request %d: %w", pr, forge.ErrNotFound)
	}
	comments, err := list(r.comment(pr), func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.api.Issues.ListComments(ctx, r.owner, r.name, pr, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	return order.Comments(comments), err
}

func (r *repo) CreateComment(ctx context.Context, pr int, body string) (forge.Comment, error) {
	return rest.Once(ctx, rest.FindComment(r, pr, body), func() (forge.Comment, error) {
		return rest.One(r.comment(pr))(r.api.Issues.CreateComment(ctx, r.owner, r.name, pr, &gh.IssueComment{Body: &body}))
	})
}

func (r *repo) EditComment(ctx context.Context, pr int, id int64, body string) (forge.Comment, error) {
	return rest.One(r.comment(pr))(r.api.Issues.EditComment(ctx, r.owner, r.name, id, &gh.IssueComment{Body: &body}))
}

func (r *repo) DeleteComment(ctx context.Context, _ int, id int64) error {
	_, err := r.api.Issues.DeleteComment(ctx, r.owner, r.name, id)
	return err
}

func (r *repo) issue(i *gh.Issue) forge.Issue {
	return forge.Issue{
		Number: i.GetNumber(), Title: i.GetTitle(), Body: i.GetBody(), Author: i.GetUser().GetLogin(), Open: i.GetState() == "open",
		URL: fmt.Sprintf("%s/issues/%d", r.Links().Web, i.GetNumber()),
	}
}

func (r *repo) OpenIssues(ctx context.Context) ([]forge.Issue, error) {
	self, err := r.Self(ctx)
	if err != nil {
		return nil, err
	}
	issues, err := list(r.issue, func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
		issues, resp, err := r.api.Issues.ListByRepo(ctx, r.owner, r.name, &gh.IssueListByRepoOptions{ListOptions: page, State: "open", Creator: self})
		return slices.DeleteFunc(issues, func(i *gh.Issue) bool { return i.GetPullRequestLinks() != nil }), resp, err
	})
	return order.Issues(issues, self), err
}

func (r *repo) CreateIssue(ctx context.Context, title, body string) (forge.Issue, error) {
	return rest.Once(ctx, rest.FindIssue(r, title, body), func() (forge.Issue, error) {
		return rest.One(r.issue)(r.api.Issues.Create(ctx, r.owner, r.name, &gh.IssueRequest{Title: &title, Body: &body}))
	})
}

func (r *repo) EditIssue(ctx context.Context, number int, title, body string) error {
	_, _, err := r.api.Issues.Edit(ctx, r.owner, r.name, number, &gh.IssueRequest{Title: &title, Body: &body})
	return err
}

func (r *repo) CloseIssue(ctx context.Context, number int) error {
	_, _, err := r.api.Issues.Edit(ctx, r.owner, r.name, number, &gh.IssueRequest{State: new("closed")})
	return err
}
