package web

import "fmt"

// Sizes in pixels, and in characters for what fits a box.
const (
	boxWidth, boxHeight = 168, 48
	gapX, gapY          = 48, 16
	margin              = 2
	labelLength         = 21
	maxDrawn            = 400
)

// node is a box in a graph, to the right of those that it comes after.
type node struct {
	Label, Note, Class string
	// After holds indexes of other nodes.
	After []int
}

// drawing is a graph laid out for SVG.
type drawing struct {
	Width, Height int
	Boxes         []box
	// Edges are the data of paths.
	Edges []string
}

type box struct {
	X, Y, Width, Height       int
	Title, Label, Note, Class string
}

// draw returns nil for no nodes, and for more than anyone could read.
func draw(nodes []node) *drawing {
	if len(nodes) == 0 || len(nodes) > maxDrawn {
		return nil
	}
	d := &drawing{}
	rows := map[int]int{}
	for i, column := range columns(nodes) {
		n := nodes[i]
		b := box{
			X: margin + column*(boxWidth+gapX), Y: margin + rows[column]*(boxHeight+gapY), Width: boxWidth, Height: boxHeight,
			Title: n.Label + " " + n.Note, Label: shorten(n.Label), Note: shorten(n.Note), Class: n.Class,
		}
		rows[column]++
		d.Boxes = append(d.Boxes, b)
		d.Width, d.Height = max(d.Width, b.X+boxWidth+margin), max(d.Height, b.Y+boxHeight+margin)
	}
	for i, n := range nodes {
		for _, earlier := range n.After {
			d.Edges = append(d.Edges, curve(d.Boxes[earlier], d.Boxes[i]))
		}
	}
	return d
}

// columns returns the length of the longest path to each node, cutting cycles.
func columns(nodes []node) []int {
	column, visited := make([]int, len(nodes)), make([]bool, len(nodes))
	var visit func(i int) int
	visit = func(i int) int {
		if !visited[i] {
			visited[i] = true
			for _, earlier := range nodes[i].After {
				column[i] = max(column[i], visit(earlier)+1)
			}
		}
		return column[i]
	}
	for i := range nodes {
		visit(i)
	}
	return column
}

func curve(from, to box) string {
	x1, y1, x2, y2 := from.X+boxWidth, from.Y+boxHeight/2, to.X, to.Y+boxHeight/2
	// It changes rows only in the last gap, so that it cuts no box at a slant.
	return fmt.Sprintf("M%d %d H%d C%d %d %d %d %d %d", x1, y1, x2-gapX, x2-gapX/2, y1, x2-gapX/2, y2, x2, y2)
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > labelLength {
		return string(runes[:labelLength-1]) + "…"
	}
	return text
}
