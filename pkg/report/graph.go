package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tasks"
)

// A Graph is a cluster's tasks, with like ones folded into one node. An edge leads from a task to what needs it.
type Graph struct {
	nodes []node
	edges [][2]int
}

type node struct {
	kind   string
	names  []string
	action engine.Action
	// nameless is set for a kind whose names say little to a reader.
	nameless bool
}

var fills = map[engine.Action]string{engine.Create: "#c8e6c9", engine.Update: "#fff59d", engine.Delete: "#ffcdd2", "": "#eeeeee"}

// NewGraph folds the tasks that have the same kind, the same planned action and the same needs.
// Each task must come after those that it needs. changes may be nil.
func NewGraph(ordered []tasks.Resource, changes []engine.Change) *Graph {
	actions := map[engine.Key]engine.Action{}
	for _, change := range changes {
		actions[change.Key] = change.Action
	}
	g := &Graph{}
	nodeOf, alike := map[engine.Key]int{}, map[string]int{}
	place := func(key engine.Key, needs []int, folds bool) {
		slices.Sort(needs)
		needs = slices.Compact(needs)
		signature := fmt.Sprint(key.Kind, actions[key], needs)
		if !folds {
			signature += key.Name
		}
		i, ok := alike[signature]
		if !ok {
			i, alike[signature] = len(g.nodes), len(g.nodes)
			g.nodes = append(g.nodes, node{kind: key.Kind, action: actions[key]})
			g.edges = append(g.edges, lists.Map(needs, func(from int) [2]int { return [2]int{from, i} })...)
		}
		nodeOf[key], g.nodes[i].names = i, append(g.nodes[i].names, key.Name)
	}
	for _, task := range ordered {
		place(tasks.KeyOf(task), lists.Map(tasks.Needs(task), func(key engine.Key) int { return nodeOf[key] }), !task.Kind().Distinctive)
		g.nodes[nodeOf[tasks.KeyOf(task)]].nameless = tasks.TraitsOf(task).InWords != ""
	}
	for _, change := range changes {
		if change.Action == engine.Delete {
			place(change.Key, nil, true)
		}
	}
	g.dropImplied()
	return g
}

// dropImplied removes each edge that a longer path makes plain. Nodes are in dependency order.
func (g *Graph) dropImplied() {
	distant := make([]map[int]bool, len(g.nodes))
	parents := make([][]int, len(g.nodes))
	for _, edge := range g.edges {
		parents[edge[1]] = append(parents[edge[1]], edge[0])
	}
	for i := range g.nodes {
		distant[i] = map[int]bool{}
		for _, parent := range parents[i] {
			maps.Copy(distant[i], distant[parent])
			for _, grandparent := range parents[parent] {
				distant[i][grandparent] = true
			}
		}
	}
	g.edges = slices.DeleteFunc(g.edges, func(edge [2]int) bool { return distant[edge[1]][edge[0]] })
}

func (n node) label() []string {
	if len(n.names) == 1 {
		return []string{n.kind, n.names[0]}
	}
	title := fmt.Sprintf("%s × %d", n.kind, len(n.names))
	if n.nameless {
		return []string{title}
	}
	return []string{title, n.names[0] + ", …"}
}

// Mermaid writes the graph as a flowchart.
func (g *Graph) Mermaid(w io.Writer) {
	entities := strings.NewReplacer(`"`, "#quot;", "#", "#35;", "<", "#lt;", ">", "#gt;", "`", "#96;")
	fmt.Fprintln(w, "flowchart LR")
	for _, action := range slices.Sorted(maps.Keys(fills)) {
		fmt.Fprintf(w, "  classDef %s fill:%s,stroke:#555,color:#000\n", cmp.Or(action, "unchanged"), fills[action])
	}
	for i, n := range g.nodes {
		label := lists.Map(n.label(), func(text string) string { return entities.Replace(safeLine(text)) })
		fmt.Fprintf(w, "  n%d[\"%s\"]:::%s\n", i, strings.Join(label, "<br/>"), cmp.Or(n.action, "unchanged"))
	}
	for _, edge := range g.edges {
		fmt.Fprintf(w, "  n%d --> n%d\n", edge[0], edge[1])
	}
}

// DOT writes the graph for Graphviz.
func (g *Graph) DOT(w io.Writer) {
	escapes := strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	fmt.Fprintln(w, "digraph upup {\n  rankdir=LR\n  edge [color=\"#777777\"]\n  node [shape=box style=\"rounded,filled\" fontname=Helvetica fontsize=11]")
	for i, n := range g.nodes {
		label := lists.Map(n.label(), func(text string) string { return escapes.Replace(safeLine(text)) })
		fmt.Fprintf(w, "  n%d [label=\"%s\" fillcolor=%q]\n", i, strings.Join(label, `\n`), fills[n.action])
	}
	for _, edge := range g.edges {
		fmt.Fprintf(w, "  n%d -> n%d\n", edge[0], edge[1])
	}
	fmt.Fprintln(w, "}")
}
