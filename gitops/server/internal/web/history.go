package web

import (
	"context"

	"github.com/tutti-ops/tutti/gitops/server/configs"
)

// shownChanges is how many of the newest events the page compares.
const shownChanges = 50

type configsView struct {
	Collapsed []configs.Collapsed
	Changes   []configChange
}

type configChange struct {
	configs.Event
	Diff []configs.Line
}

func (s *site) configsView(r request) (view configsView, err error) {
	latest, err := s.DB.Configs(r.Context(), configs.Filter{Latest: true})
	if err != nil {
		return view, err
	}
	for _, typ := range configs.Types() {
		collapsed, err := configs.Collapse(typ, latest)
		if err != nil {
			return view, err
		}
		view.Collapsed = append(view.Collapsed, collapsed)
	}
	events, err := s.configEvents(r)
	for _, event := range events[:min(len(events), shownChanges)] {
		diff, err := s.diffOf(r.Context(), event)
		if err != nil {
			return view, err
		}
		view.Changes = append(view.Changes, configChange{event, diff})
	}
	return view, err
}

func (s *site) diffOf(ctx context.Context, event configs.Event) ([]configs.Line, error) {
	var from configs.Config
	to, err := s.configByID(ctx, event.Config)
	if err == nil && event.Previous != "" {
		from, err = s.configByID(ctx, event.Previous)
	}
	if err != nil {
		return nil, err
	}
	if event.Action == configs.Deleted {
		from, to = to, from
	}
	return configs.Diff(from.Content, to.Content)
}
