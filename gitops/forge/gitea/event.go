package gitea

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/internal/hook"
)

// Webhook reads Gitea's deliveries.
type Webhook struct{}

var _ forge.Webhook = Webhook{}

// Recognizes implements forge.Webhook.
func (Webhook) Recognizes(header http.Header) bool { return header.Get("X-Gitea-Event") != "" }

// Verify implements forge.Webhook.
func (Webhook) Verify(header http.Header, body []byte, secret string) error {
	signature := cmp.Or(header.Get("X-Gitea-Signature"), strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="))
	return hook.VerifyHex(signature, body, secret)
}

// Parse implements forge.Webhook.
func (Webhook) Parse(header http.Header, body []byte) (forge.Event, error) {
	event, err := ParseEvent(header.Get("X-Gitea-Event"), body)
	event.Delivery = header.Get("X-Gitea-Delivery")
	return event, err
}

// payload holds what we read of any event. The SDK has no types for them.
type payload struct {
	Action     string
	Ref        string
	RefType    string `json:"ref_type"`
	After      string
	Sender     struct{ Login string }
	Repository struct {
		FullName string `json:"full_name"`
	}
	HeadCommit  struct{ ID string } `json:"head_commit"`
	PullRequest struct {
		Number     int
		Title      string
		Merged     bool
		Base, Head struct{ Ref, SHA string }
	} `json:"pull_request"`
	Changes struct{ Ref, Title *struct{ From string } }
	Issue   struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID   int64
		Body string
		User struct{ Login string }
	}
}

// ParseEvent reads a webhook's body or a workflow's event file, given the event's name.
func ParseEvent(name string, body []byte) (forge.Event, error) {
	var p payload
	if err := hook.Decode(name, body, &p); err != nil {
		return forge.Event{}, err
	}
	pr := p.PullRequest
	e := forge.Event{Forge: forge.Gitea, Repo: p.Repository.FullName, Actor: p.Sender.Login}
	switch name {
	case "push":
		hook.Push(&e, p.Ref, p.After)
		if e.Kind == forge.EventTag && e.Commit != "" {
			e.Commit = cmp.Or(p.HeadCommit.ID, e.Commit) // After may be the tag's own object
		}
	case "delete":
		prefixes := map[string]string{"branch": "refs/heads/", "tag": "refs/tags/"}
		hook.Push(&e, prefixes[p.RefType]+strings.TrimPrefix(p.Ref, prefixes[p.RefType]), "")
	case "pull_request", "pull_request_target":
		if e.Action = p.pullAction(); e.Action != "" {
			e.Kind, e.Number, e.Branch, e.Commit = forge.EventPullRequest, pr.Number, pr.Base.Ref, pr.Head.SHA
		}
	case "pull_request_approved", "pull_request_rejected", "pull_request_review":
		e.Kind, e.Number, e.Branch, e.Commit = forge.EventReview, pr.Number, pr.Base.Ref, pr.Head.SHA
	case "issue_comment", "pull_request_comment":
		if p.Action == "created" && p.Issue.PullRequest != nil {
			e.Kind, e.Number, e.CommentID, e.Text = forge.EventComment, p.Issue.Number, p.Comment.ID, p.Comment.Body
			e.Actor = p.Comment.User.Login
		}
	}
	return hook.Finish(name, e)
}

func (p *payload) pullAction() forge.Action {
	switch p.Action {
	case "opened", "reopened":
		return forge.ActionOpened
	case "synchronized", "synchronize":
		return forge.ActionUpdated
	case "edited":
		title := p.Changes.Title
		if p.Changes.Ref != nil || title != nil && isDraftTitle(title.From) && !isDraftTitle(p.PullRequest.Title) {
			return forge.ActionUpdated
		}
	case "closed":
		if p.PullRequest.Merged {
			return forge.ActionMerged
		}
		return forge.ActionClosed
	}
	return ""
}
