package github

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/internal/hook"
)

// Webhook reads GitHub's deliveries.
type Webhook struct{}

var _ forge.Webhook = Webhook{}

// Recognizes implements forge.Webhook. Gitea sends GitHub's headers beside its own.
func (Webhook) Recognizes(header http.Header) bool {
	return header.Get("X-GitHub-Event") != "" && header.Get("X-Gitea-Event") == ""
}

// Verify implements forge.Webhook. It takes SHA-256 signatures only.
func (Webhook) Verify(header http.Header, body []byte, secret string) error {
	signature, ok := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	if !ok {
		return forge.ErrSignature
	}
	return hook.VerifyHex(signature, body, secret)
}

// Parse implements forge.Webhook.
func (Webhook) Parse(header http.Header, body []byte) (forge.Event, error) {
	event, err := ParseEvent(header.Get("X-GitHub-Event"), body)
	event.Delivery = header.Get("X-GitHub-Delivery")
	return event, err
}

// payload holds what we read of any event. go-github's types would fail a whole
// event over a field that we do not need.
type payload struct {
	Action       string
	Ref          string
	After        string
	Sender       struct{ Login string }
	Installation struct{ ID int64 }
	Repository   struct {
		FullName string `json:"full_name"`
	}
	HeadCommit  struct{ ID string } `json:"head_commit"`
	PullRequest struct {
		Number     int
		Merged     bool
		Base, Head struct{ Ref, SHA string }
	} `json:"pull_request"`
	Changes struct{ Base *struct{} }
	Review  struct{ State string }
	Issue   struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID   int64
		Body string
		User struct{ Login string }
	}
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
}

// queuedPull finds the number in "gh-readonly-queue/main/pr-104-<commit>".
var queuedPull = regexp.MustCompile(`/pr-(\d+)-[0-9a-f]+$`)

// ParseEvent reads a webhook's body or a workflow's event file, given the event's name.
func ParseEvent(name string, body []byte) (forge.Event, error) {
	var p payload
	if err := hook.Decode(name, body, &p); err != nil {
		return forge.Event{}, err
	}
	pr := p.PullRequest
	e := forge.Event{Forge: forge.GitHub, Repo: p.Repository.FullName, Actor: p.Sender.Login, Installation: p.Installation.ID}
	switch name {
	case "push":
		hook.Push(&e, p.Ref, p.After)
		if e.Kind == forge.EventTag && e.Commit != "" {
			e.Commit = cmp.Or(p.HeadCommit.ID, e.Commit) // After may be the tag's own object
		}
	case "pull_request", "pull_request_target":
		if e.Action = p.pullAction(); e.Action != "" {
			e.Kind, e.Number, e.Branch, e.Commit = forge.EventPullRequest, pr.Number, pr.Base.Ref, pr.Head.SHA
		}
	case "pull_request_review":
		if p.Action != "edited" && !strings.EqualFold(p.Review.State, "commented") {
			e.Kind, e.Number, e.Branch, e.Commit = forge.EventReview, pr.Number, pr.Base.Ref, pr.Head.SHA
		}
	case "issue_comment":
		if p.Action == "created" && p.Issue.PullRequest != nil {
			e.Kind, e.Number, e.CommentID, e.Text = forge.EventComment, p.Issue.Number, p.Comment.ID, p.Comment.Body
			e.Actor = p.Comment.User.Login
		}
	case "merge_group":
		if p.Action == "checks_requested" {
			p.readMergeGroup(&e)
		}
	}
	return hook.Finish(name, e)
}

func (p *payload) readMergeGroup(e *forge.Event) {
	group := p.MergeGroup
	e.Kind, e.Commit, e.Ref, e.Branch = forge.EventMergeGroup, group.HeadSHA, group.HeadRef, strings.TrimPrefix(group.BaseRef, "refs/heads/")
	if match := queuedPull.FindStringSubmatch(group.HeadRef); match != nil {
		e.Number, _ = strconv.Atoi(match[1]) // digits
	}
}

func (p *payload) pullAction() forge.Action {
	switch {
	case p.Action == "opened", p.Action == "reopened":
		return forge.ActionOpened
	case p.Action == "synchronize", p.Action == "ready_for_review", p.Action == "edited" && p.Changes.Base != nil:
		return forge.ActionUpdated
	case p.Action == "closed" && p.PullRequest.Merged:
		return forge.ActionMerged
	case p.Action == "closed":
		return forge.ActionClosed
	}
	return ""
}
