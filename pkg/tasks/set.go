package tasks

import (
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// A Set is the desired tasks of one cluster.
type Set struct {
	Cluster string
	Outputs []engine.Output

	kinds    []*Kind
	byKind   map[*Kind][]Resource
	keys     map[engine.Key]bool
	expected map[*Kind][]string
	// addressedAs has the names that file targets know tasks by, where those are not their own.
	addressedAs map[engine.Key]string
}

// NewSet returns an empty set. The account is searched for the kinds even where the set has no task of theirs.
func NewSet(cluster string, kinds []*Kind) *Set {
	return &Set{
		Cluster: cluster, kinds: slices.Clone(kinds),
		byKind: map[*Kind][]Resource{}, keys: map[engine.Key]bool{}, expected: map[*Kind][]string{}, addressedAs: map[engine.Key]string{},
	}
}

// Add adds a task, unless the set has one with its key, and returns the reference to it.
func (s *Set) Add(task Resource) engine.Ref {
	key, kind := KeyOf(task), task.Kind()
	if !slices.Contains(s.kinds, kind) {
		s.kinds = append(s.kinds, kind)
	}
	if !s.keys[key] {
		s.keys[key], s.byKind[kind] = true, append(s.byKind[kind], task)
	}
	return engine.Ref{Key: key}
}

// Expect adds names that the cluster's resources of a kind could have, for a service that cannot list by tag.
func Expect[T Resource](s *Set, names ...string) {
	s.expected[KindOf[T]()] = append(s.expected[KindOf[T]()], names...)
}

// Expected returns what Expect was told.
func Expected[T Resource](s *Set) []string { return s.expected[KindOf[T]()] }

// Has reports whether the set holds the task that ref names.
func (s *Set) Has(ref engine.Ref) bool { return s.keys[ref.Key] }

// Kinds returns the kinds, in the order in which plans list them.
func (s *Set) Kinds() []*Kind { return s.kinds }

// All returns the tasks, kind by kind.
func (s *Set) All() []Resource {
	return lo.FlatMap(s.kinds, func(kind *Kind, _ int) []Resource { return s.byKind[kind] })
}

// Of returns the tasks of one kind.
func Of[T Resource](s *Set) []T {
	return lists.Map(s.byKind[KindOf[T]()], func(r Resource) T { return r.(T) })
}

// Ordered returns the tasks, each after those that it needs. Its error names a cycle.
func (s *Set) Ordered() ([]Resource, error) {
	all := s.All()
	order, refusal := engine.Order(lists.Map(all, KeyOf), lists.Map(all, Needs))
	if refusal != nil {
		return nil, refusal
	}
	return lists.Map(order, func(i int) Resource { return all[i] }), nil
}

// Parts lists, for the record, the untaggable things that the set makes.
func (s *Set) Parts() []engine.OwnedPart {
	return lo.FlatMap(s.All(), func(r Resource, _ int) []engine.OwnedPart { return TraitsOf(r).Parts })
}

// outside returns the fields and outputs that name something outside the cluster.
func (s *Set) outside() (fields engine.Fields) {
	for _, task := range s.All() {
		for _, field := range task.Fields() {
			if slices.ContainsFunc(field.Refs, func(ref engine.Ref) bool { return !ref.IsTask() }) {
				fields = append(fields, field)
			}
		}
	}
	return append(fields, lists.Map(s.Outputs, func(o engine.Output) engine.Field { return engine.Link(o.Name, o.Refs...) })...)
}
