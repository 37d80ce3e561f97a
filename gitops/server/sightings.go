package server

import (
	"context"
	"time"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/server/internal/store"
)

// The pages read only the database, so what they show of git is copied there.

func (v *visit) noteEnsembles(ctx context.Context) error {
	standings, err := v.core.Ensembles(ctx)
	if err != nil {
		return err
	}
	var ensembles []store.Ensemble
	for _, s := range standings {
		e := store.Ensemble{
			Repository: v.Repository, Name: s.Name, Environment: s.Environment, Branch: s.Branch,
			Outcome: s.Latest.Outcome, Deployed: s.Deployed, Parked: s.Parked,
		}
		if s.Holder != nil {
			e.Holder, e.Since = s.Holder.Name, s.Holder.Since
		}
		ensembles = append(ensembles, e)
	}
	return v.db.SaveEnsembles(ctx, v.Repository, ensembles)
}

func (v *visit) noteCloudMap(ctx context.Context) error {
	m, err := v.core.CloudMap(ctx)
	var yaml []byte
	if m != nil {
		yaml, err = m.Bytes()
	}
	if err != nil {
		return err
	}
	return v.db.SaveCloudMap(ctx, v.Repository, string(yaml))
}

func (v *visit) refresh(ctx context.Context) (gitops.Result, error) {
	result, err := v.core.Refresh(ctx)
	if err != nil {
		return result, err
	}
	return result, v.db.SaveDrift(ctx, store.Drift{Repository: v.Repository, Time: time.Now().UTC(), Checked: result.Checked, Drifted: result.Drifted})
}
