package forge

import (
	"context"
	"time"
)

// Comments reads and writes the conversation of a pull request.
type Comments interface {
	// Comments lists what people and programs wrote, oldest first.
	Comments(ctx context.Context, pr int) ([]Comment, error)
	// CreateComment posts once: after an unclear failure it looks for the
	// comment before it tries again.
	CreateComment(ctx context.Context, pr int, body string) (Comment, error)
	EditComment(ctx context.Context, pr int, id int64, body string) (Comment, error)
	// DeleteComment removes a comment of ours.
	DeleteComment(ctx context.Context, pr int, id int64) error
}

// A Comment is one entry in a conversation. Its times are by the forge's clock,
// and may be whole seconds. A forge may trim the white space around Body.
type Comment struct {
	ID      int64
	Author  string
	Body    string
	URL     string
	Created time.Time
	Updated time.Time
}

// Issues keeps issues of our own.
type Issues interface {
	// OpenIssues lists the open issues that we wrote, by number.
	OpenIssues(ctx context.Context) ([]Issue, error)
	// CreateIssue posts once, as CreateComment does.
	CreateIssue(ctx context.Context, title, body string) (Issue, error)
	EditIssue(ctx context.Context, number int, title, body string) error
	CloseIssue(ctx context.Context, number int) error
}

// An Issue is an entry in the repository's tracker, never a pull request.
type Issue struct {
	Number int
	Title  string
	Body   string
	Author string
	URL    string
	Open   bool
}
