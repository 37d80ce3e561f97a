package history

import (
	"context"
	"fmt"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/gate"
)

// ReviewOf gathers how a merged pull request was reviewed. Approvals that cannot
// be read are an error only if some are required.
func (h *History) ReviewOf(ctx context.Context, pr forge.PullRequest, tip string, required int) (gate.Review, error) {
	review, known := h.reviews[pr.Number]
	if !known {
		comment, err := h.FindPlanComment(ctx, pr.Number)
		if err != nil {
			return gate.Review{}, err
		}
		review = gate.Review{Latest: comment.Receipt, Head: pr.Head, MergedAt: pr.MergedAt}
		review.Approvals, h.unread[pr.Number] = h.approvalsOf(ctx, pr)
		h.reviews[pr.Number] = review
	}
	if err := h.unread[pr.Number]; err != nil && required > 0 {
		return gate.Review{}, fmt.Errorf("read the approvals of pull request %d: %w", pr.Number, err)
	}
	review.OnBranch = func(commit string) bool { return h.Mirror.Contains(ctx, tip, commit) }
	return review, nil
}

func (h *History) approvalsOf(ctx context.Context, pr forge.PullRequest) ([]gate.Approval, error) {
	all, err := h.Forge.Approvals(ctx, pr)
	if err != nil {
		return nil, err
	}
	var approvals []gate.Approval
	for _, a := range all {
		writer, known := h.writers[a.User]
		if !known {
			if writer, err = h.Forge.CanWrite(ctx, a.User); err != nil {
				return nil, err
			}
			h.writers[a.User] = writer
		}
		if writer {
			approvals = append(approvals, gate.Approval{User: a.User, At: a.At, Commit: a.Commit})
		}
	}
	return approvals, nil
}
