package tasks

import (
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
)

// A Set is the desired tasks of one cluster.
type Set struct {
	Cluster string
	Outputs []engine.Output
	byKind  map[*Kind][]Resource
	keys    map[engine.Key]bool
}

// NewSet returns an empty set.
func NewSet(cluster string) *Set {
	return &Set{Cluster: cluster, byKind: map[*Kind][]Resource{}, keys: map[engine.Key]bool{}}
}

// Add adds a task, unless the set has one with its key, and returns the reference to it.
func (s *Set) Add(task Resource) engine.Ref {
	key := KeyOf(task)
	if !s.keys[key] {
		s.keys[key] = true
		s.byKind[task.Kind()] = append(s.byKind[task.Kind()], task)
	}
	return engine.Ref{Key: key}
}

// Has reports whether the set holds the task that ref names.
func (s *Set) Has(ref engine.Ref) bool { return s.keys[ref.Key] }

// All returns the tasks, each after those that it refers to.
func (s *Set) All() []Resource {
	all := make([]Resource, 0, len(s.keys))
	for _, kind := range kinds {
		all = append(all, s.byKind[kind.Kind]...)
	}
	return all
}

// Of returns the tasks of one kind.
func Of[T Resource](s *Set) []T {
	var zero T
	return lists.Map(s.byKind[zero.Kind()], func(r Resource) T { return r.(T) })
}

// Ask adds to scope what must be read to plan the set.
func (s *Set) Ask(scope *cloud.Scope) {
	for _, task := range s.All() {
		if a, ok := task.(asker); ok {
			a.ask(scope)
		}
		for _, field := range task.Fields() {
			for _, id := range field.OutsideIDs() {
				if list := outsideList(scope, id); list != nil {
					*list = append(*list, id)
				}
			}
		}
	}
}

// outsideList returns the list in scope for an id's kind, or nil for a kind whose existence is left to AWS to check.
func outsideList(scope *cloud.Scope, id string) *[]string {
	switch prefix, _, _ := strings.Cut(id, "-"); prefix {
	case "vpc":
		return &scope.VPCs
	case "subnet":
		return &scope.Subnets
	case "sg":
		return &scope.SecurityGroupIDs
	case "eipalloc":
		return &scope.AllocationIDs
	case "nat":
		return &scope.NATGatewayIDs
	}
	if strings.Contains(id, ":targetgroup/") {
		return &scope.TargetGroupARNs
	}
	return nil
}

// Claims lists, for the record, the untaggable things that the set makes.
func (s *Set) Claims() []string {
	return slices.Concat(lists.Map(s.All(), claimsOf)...)
}

func claimsOf(r Resource) []string {
	if c, ok := r.(claimant); ok {
		return c.claims()
	}
	return nil
}

// claim is a line of the record: what the thing is, what holds it, and what tells it from its siblings.
func claim(what, holder, name string) string { return what + " " + holder + " " + name }

// Remember finds in claims the places that hold, or once held, something of ours.
func Remember(claims []string) (r cloud.Remembered) {
	for _, line := range claims {
		what, rest, _ := strings.Cut(line, " ")
		holder, _, _ := strings.Cut(rest, " ")
		switch {
		case what == hookClaim:
			r.GroupsWithHooks = append(r.GroupsWithHooks, holder)
		case what == accessClaim:
			r.EKSClusters = append(r.EKSClusters, holder)
		case what == ruleClaim && strings.HasPrefix(holder, "sg-"):
			r.SecurityGroupIDs = append(r.SecurityGroupIDs, holder)
		}
	}
	return r
}
