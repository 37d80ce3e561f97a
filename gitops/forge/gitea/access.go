package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/internal/rest"
)

// CanWrite takes up to three requests, since Gitea tells only a repository's
// admins what another user may do.
func (r *repo) CanWrite(ctx context.Context, user string) (bool, error) {
	if user == "" {
		return false, nil
	}
	result, _, err := r.host.api(ctx).CollaboratorPermission(r.owner, r.name, user)
	switch {
	case errors.Is(err, forge.ErrForbidden):
		return r.inferWrite(ctx, user)
	case errors.Is(err, forge.ErrNotFound):
		return false, nil
	}
	return err == nil && writes(rest.Value(result).Permission), err
}

// inferWrite goes by who may be assigned an issue: everyone who may push, but
// also the members of a team that only reads. Where that leaves doubt, it fails.
func (r *repo) inferWrite(ctx context.Context, user string) (bool, error) {
	assignees, _, err := r.host.api(ctx).GetAssignees(r.owner, r.name)
	if err != nil || !slices.ContainsFunc(assignees, func(u *sdk.User) bool { return strings.EqualFold(login(u), user) }) {
		return false, err
	}
	teams, _, err := r.host.api(ctx).GetRepoTeams(r.owner, r.name)
	if rest.Refused(err, http.StatusMethodNotAllowed, "") {
		return true, nil // a user's repository has no teams
	} else if err != nil {
		return false, err
	}
	for _, team := range rest.Convert(teams, rest.Keep) {
		if !writes(team.Permission) && !writes(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)])) {
			return false, fmt.Errorf("%w: cannot tell whether %s may push to %s, since the team %q has it but may not push: use the token of one of the repository's admins",
				forge.ErrForbidden, user, r.path, team.Name)
		}
	}
	return true, nil
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}
