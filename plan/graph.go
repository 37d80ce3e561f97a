package plan

import (
	"slices"
	"strings"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/eval"
	"github.com/tutti-ops/tutti/topology"
)

// Graph is what waits for what.
type Graph struct {
	Vertices []Vertex
	Edges    []Edge
}

// Vertex is a node with its type, or a task's instance with its operation.
type Vertex struct{ Name, Detail string }

// Edge says that one vertex waits for another. Both are indexes.
type Edge struct {
	From, To int
	// Label names a requirement or, if Reads is set, attributes.
	Label string
	Reads bool
}

// Graph returns the plan's tasks, each with those that it waits for.
func (p *Plan) Graph() Graph {
	var g Graph
	for n, task := range p.Tasks {
		g.Vertices = append(g.Vertices, Vertex{task.Instance, task.Operation})
		for _, before := range task.After {
			g.Edges = append(g.Edges, Edge{From: n, To: before})
		}
	}
	return g
}

// Graph returns the nodes by name, whatever their status, each with those that it
// requires and those whose attributes its operations read.
func (s *Spec) Graph() Graph {
	s.mu.Lock()
	defer s.mu.Unlock()
	nodes := slices.DeleteFunc(slices.Clone(s.topology.Nodes()), func(n *topology.Instance) bool { return !n.Deployable() || !n.Node.Required })
	slices.SortFunc(nodes, func(a, b *topology.Instance) int { return strings.Compare(a.NestedName(), b.NestedName()) })
	var g Graph
	index := make(map[*topology.Instance]int, len(nodes))
	for at, n := range nodes {
		index[n], g.Vertices = at, append(g.Vertices, Vertex{n.NestedName(), n.TypeName()})
	}
	for from, n := range nodes {
		for _, l := range slices.Concat(requirementLinks(n), s.readLinks(n)) {
			if to, drawn := index[l.to]; drawn && to != from {
				g.Edges = append(g.Edges, Edge{from, to, strings.Join(l.names, ", "), l.reads})
			}
		}
	}
	return g
}

type link struct {
	to    *topology.Instance
	names []string
	reads bool
}

// links holds one link for each target, with all its names.
type links []link

func (ls *links) add(to *topology.Instance, name string, reads bool) {
	at := slices.IndexFunc(*ls, func(l link) bool { return l.to == to })
	if at < 0 {
		*ls = append(*ls, link{to, []string{name}, reads})
	} else if l := &(*ls)[at]; !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
	}
}

func requirementLinks(n *topology.Instance) (ls links) {
	for at, rel := range n.Requirements {
		ls.add(rel.Target, n.Node.Requirements[at].Name, false)
	}
	for _, op := range n.Template.Operations() {
		if name := op.Implementation.OperationHost; name != "" {
			ls.add(n.Relative(name), "operation_host", false)
		}
	}
	if n.IsCollection() {
		for _, child := range n.Children() {
			ls.add(child, "child", false)
		}
	}
	ls.add(n.Shadow(), "substitution", false)
	return ls
}

func (s *Spec) readLinks(n *topology.Instance) (ls links) {
	for _, i := range append([]*topology.Instance{n}, n.Requirements...) {
		for _, op := range s.operations(i) {
			task := configurator.NewTask(op, configurator.Setting{Mode: eval.Sealed, SpecOnly: true, Pending: s.undeclared})
			_, _ = task.Render() // a plan reports the mistakes
			for _, read := range task.Reader().Reads() {
				if read.Live {
					ls.add(read.Instance.Owner(), read.Name, true)
				}
			}
		}
	}
	return ls
}
