package gitea

import (
	"context"
	"fmt"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/internal/order"
	"github.com/tutti-ops/tutti/gitops/forge/internal/rest"
)

func (r *repo) comment(pr int) func(*sdk.Comment) forge.Comment {
	return func(c *sdk.Comment) forge.Comment {
		return forge.Comment{
			ID: c.ID, Author: login(c.Poster), Body: c.Body, Created: c.Created, Updated: c.Updated,
			URL: fmt.Sprintf("%s#issuecomment-%d", r.Links().PullRequest(pr), c.ID),
		}
	}
}

func (r *repo) Comments(ctx context.Context, pr int) ([]forge.Comment, error) {
	comments, err := list(r.comment(pr), func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return r.host.api(ctx).ListIssueComments(r.owner, r.name, int64(pr), sdk.ListIssueCommentOptions{ListOptions: page})
	})
	return order.Comments(comments), err
}

func (r *repo) CreateComment(ctx context.Context, pr int, body string) (forge.Comment, error) {
	return rest.Once(ctx, rest.FindComment(r, pr, body), func() (forge.Comment, error) {
		return rest.One(r.comment(pr))(r.host.api(ctx).CreateIssueComment(r.owner, r.name, int64(pr), sdk.CreateIssueCommentOption{Body: body}))
	})
}

func (r *repo) EditComment(ctx context.Context, pr int, id int64, body string) (forge.Comment, error) {
	return rest.One(r.comment(pr))(r.host.api(ctx).EditIssueComment(r.owner, r.name, id, sdk.EditIssueCommentOption{Body: body}))
}

func (r *repo) DeleteComment(ctx context.Context, _ int, id int64) error {
	_, err := r.host.api(ctx).DeleteIssueComment(r.owner, r.name, id)
	return err
}

func (r *repo) issue(i *sdk.Issue) forge.Issue {
	return forge.Issue{
		Number: int(i.Index), Title: i.Title, Body: i.Body, Author: login(i.Poster), Open: i.State == sdk.StateOpen,
		URL: fmt.Sprintf("%s/issues/%d", r.Links().Web, i.Index),
	}
}

func (r *repo) OpenIssues(ctx context.Context) ([]forge.Issue, error) {
	self, err := r.Self(ctx)
	if err != nil {
		return nil, err
	}
	// The server's filter by author does not know the user that workflows act as.
	issues, err := list(r.issue, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return r.host.api(ctx).ListRepoIssues(r.owner, r.name, sdk.ListIssueOption{ListOptions: page, State: sdk.StateOpen, Type: sdk.IssueTypeIssue})
	})
	return order.Issues(issues, self), err
}

func (r *repo) CreateIssue(ctx context.Context, title, body string) (forge.Issue, error) {
	return rest.Once(ctx, rest.FindIssue(r, title, body), func() (forge.Issue, error) {
		return rest.One(r.issue)(r.host.api(ctx).CreateIssue(r.owner, r.name, sdk.CreateIssueOption{Title: title, Body: body}))
	})
}

func (r *repo) EditIssue(ctx context.Context, number int, title, body string) error {
	_, _, err := r.host.api(ctx).EditIssue(r.owner, r.name, int64(number), sdk.EditIssueOption{Title: title, Body: &body})
	return err
}

func (r *repo) CloseIssue(ctx context.Context, number int) error {
	_, _, err := r.host.api(ctx).EditIssue(r.owner, r.name, int64(number), sdk.EditIssueOption{State: new(sdk.StateClosed)})
	return err
}
