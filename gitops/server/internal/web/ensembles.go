package web

import (
	"slices"
	"time"

	"github.com/tutti-ops/tutti/gitops/server/internal/store"
)

// ensemble is what git said of an ensemble, brought up to date by our own runs.
type ensemble struct {
	store.Ensemble
	// Drift is "unchecked", "none" or "drifted".
	Drift   string    `json:"drift"`
	Checked time.Time `json:"drift_checked,omitzero"`
	// Run is the id of its latest run here, and RunStarted when that began.
	Run        string    `json:"run,omitempty"`
	RunStarted time.Time `json:"run_started,omitzero"`

	last *store.Run
}

type ensembleKey struct {
	store.Repository
	branch, name string
}

func (s *site) ensembles(r request) ([]ensemble, error) {
	seen, err := s.DB.Ensembles(r.Context())
	if err != nil {
		return nil, err
	}
	runs, err := s.DB.Runs(r.Context(), store.RunFilter{Latest: true})
	if err != nil {
		return nil, err
	}
	drifts, err := s.DB.Drifts(r.Context())
	if err != nil {
		return nil, err
	}
	list, places := []ensemble{}, map[ensembleKey]int{}
	add := func(e store.Ensemble) {
		places[ensembleKey{e.Repository, e.Branch, e.Name}] = len(list)
		list = append(list, ensemble{Ensemble: e, Drift: "unchecked"})
	}
	for _, e := range seen {
		add(e)
	}
	for _, run := range runs {
		key := ensembleKey{run.Repository, run.Branch, run.Ensemble}
		if _, known := places[key]; !known && run.Outcome == store.Running {
			add(store.Ensemble{Repository: run.Repository, Name: run.Ensemble, Environment: run.Environment, Branch: run.Branch})
		}
		if i, known := places[key]; known {
			list[i].noteRun(run)
		}
	}
	checks := map[store.Repository]store.Drift{}
	for _, drift := range drifts {
		checks[drift.Repository] = drift
	}
	for i := range list {
		list[i].noteDrift(checks[list[i].Repository])
	}
	return list, nil
}

func (e *ensemble) noteRun(run store.Run) {
	e.last, e.Run, e.RunStarted = &run, run.ID, run.Started
	if run.Outcome == store.Running {
		e.Outcome, e.Holder, e.Since = run.Outcome, "this bot", run.Started
	}
}

func (e *ensemble) noteDrift(check store.Drift) {
	if slices.Contains(check.Drifted, e.Name) {
		e.Drift, e.Checked = "drifted", check.Time
	} else if slices.Contains(check.Checked, e.Name) {
		e.Drift, e.Checked = "none", check.Time
	}
}

// leases lists the ensembles whose lease is held, or holds parked state.
func (s *site) leases(r request) ([]ensemble, error) {
	list, err := s.ensembles(r)
	return slices.DeleteFunc(list, func(e ensemble) bool { return e.Holder == "" && e.Parked == "" }), err
}

type overview struct {
	Ensembles                             []ensemble
	Deployed, Running, Unsettled, Drifted int
}

func (s *site) overview(r request) (view overview, err error) {
	view.Ensembles, err = s.ensembles(r)
	for _, e := range view.Ensembles {
		switch {
		case e.Outcome == store.Running:
			view.Running++
		case e.Outcome.Settled():
			view.Deployed++
		case e.Outcome != "":
			view.Unsettled++
		}
		if e.Drift == "drifted" {
			view.Drifted++
		}
	}
	return view, err
}
