package configs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/gitops/config"
)

// Set is the configs that are in force at one moment, merged by type.
type Set struct {
	// IDs are those of the versions in the set.
	IDs      []string
	Policy   config.Policy
	runtime  []runtimeRule
	schedule []scheduleRule
}

// Merge joins the rules of configs in the order of their names.
func Merge(latest []Config) (*Set, error) {
	set := &Set{IDs: []string{}}
	for _, c := range byName(latest) {
		if err := set.add(c); err != nil {
			return nil, fmt.Errorf("config %s: %w", c.ID, err)
		}
		set.IDs = append(set.IDs, c.ID)
	}
	return set, nil
}

func byName(list []Config) []Config {
	return slices.SortedFunc(slices.Values(list), func(a, b Config) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
	})
}

func (s *Set) add(c Config) error {
	if err := CheckType(c.Type); err != nil {
		return err
	}
	if strings.TrimSpace(c.Content) == "" {
		return diag.Errorf(diag.Pos{File: c.label()}, `"content" is empty`).WithHint(`a config without rules is "rules: []"`)
	}
	switch c.Type {
	case TypePolicy:
		policy, err := config.ParsePolicy(c.label(), []byte(c.Content))
		s.Policy.Rules = append(s.Policy.Rules, policy.Rules...)
		return err
	case TypeRuntime:
		rules, err := parseRuntime(c)
		s.runtime = append(s.runtime, rules...)
		return err
	}
	rules, err := parseSchedule(c)
	s.schedule = append(s.schedule, rules...)
	return err
}

// document is the form that all types share.
type document[Rule any] struct {
	Version int    `yaml:"version"`
	Rules   []Rule `yaml:"rules" required:"true"`
}

func decodeRules[Rule any](c Config) ([]Rule, error) {
	var doc document[Rule]
	err := config.Decode(c.label(), []byte(c.Content), &doc)
	return doc.Rules, err
}

// ruleNodes returns the rules of a config as they are written, or none if it
// has no list of them.
func ruleNodes(c Config) []yaml.Node {
	var doc document[yaml.Node]
	if yaml.Unmarshal([]byte(c.Content), &doc) != nil {
		return nil
	}
	return doc.Rules
}

// matchesRepository reports whether there is no pattern, or one covers the
// repository, in any case.
func matchesRepository(patterns []config.Pattern, repository string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(p config.Pattern) bool {
		return config.Pattern{Text: strings.ToLower(p.Text)}.Matches(strings.ToLower(repository))
	})
}

// Collapsed is all the configs of one type as a single document.
type Collapsed struct {
	Type    string   `json:"type"`
	IDs     []string `json:"ids"`
	Content string   `json:"content"`
}

// Collapse joins the configs of one type, with a comment on each rule that says
// where it is from.
func Collapse(typ string, latest []Config) (Collapsed, error) {
	collapsed := Collapsed{Type: typ, IDs: []string{}}
	rules := &yaml.Node{Kind: yaml.SequenceNode}
	for _, c := range byName(latest) {
		if c.Type != typ {
			continue
		}
		collapsed.IDs = append(collapsed.IDs, c.ID)
		for _, rule := range ruleNodes(c) {
			rule := withoutAliases(&rule)
			rule.HeadComment = fmt.Sprintf("from %s (id %s)", c.Name, c.ID)
			rules.Content = append(rules.Content, rule)
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]*yaml.Node{"rules": rules}); err != nil {
		return Collapsed{}, fmt.Errorf("write the collapsed %s: %w", typ, err)
	}
	collapsed.Content = text.String()
	return collapsed, nil
}

// withoutAliases copies a node, so that the anchors of two configs cannot clash.
func withoutAliases(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return withoutAliases(n.Alias)
	}
	copied := *n
	copied.Anchor, copied.Content = "", nil
	for _, child := range n.Content {
		copied.Content = append(copied.Content, withoutAliases(child))
	}
	return &copied
}
