package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

// A Survey pairs the desired tasks with the live resources. Every command plans from one.
type Survey struct {
	*Live
	// Matches is in the order of Kinds.
	Matches []*Match
}

// A Match is a desired task, a live resource, or both.
type Match struct {
	Kind *Kind
	Key  engine.Key
	// Desired is nil for a resource that the manifest lacks, and Actual for one that the account lacks.
	Desired, Actual Resource
	Facts
	// Parent is the resource that this one is a part of, if that was found.
	Parent *Match
	// Belongs says that the live resource is the cluster's, whoever manages it. Ours says that the direct target does.
	Belongs, Ours bool
	// Fields lists what differs, tags aside.
	Fields     []engine.FieldChange
	Terminates int

	twins  []string
	check  func() error
	apply  func(context.Context, *direct.Target) (engine.Attrs, error)
	remove func(ctx context.Context, t *direct.Target, id string) error
}

// NewSurvey runs Find for every kind. made is the record's list of untaggable things that are ours.
func NewSurvey(desired *Set, snapshot *cloud.Snapshot, made []string) *Survey {
	s := &Survey{Live: newLive(snapshot, desired, made)}
	for _, kind := range kinds {
		kind.survey(s)
	}
	return s
}

// Match returns the match for a key, or nil.
func (l *Live) Match(key engine.Key) *Match { return l.matches[key] }

// Target returns a direct target that knows every live resource.
func (s *Survey) Target(clients *cloud.Clients) *direct.Target {
	target := direct.New(clients)
	for _, m := range s.Matches {
		target.Learn(m.Key, m.Attrs)
	}
	return target
}

func identitiesOf(r Resource) []string {
	if i, ok := r.(identified); ok {
		return i.identities()
	}
	return []string{r.Common().Name}
}

func surveyKind[T Task[T]](s *Survey) {
	var zero T
	desired, live := Of[T](s.desired), zero.Find(s.Live)
	slices.SortStableFunc(live, func(a, b Found[T]) int { return cmp.Compare(a.Actual.Common().Name, b.Actual.Common().Name) })
	pairs, twins, paired := pair(desired, live)
	for i, task := range desired {
		m := &Match{Kind: zero.Kind(), Key: KeyOf(task), twins: twins[i]}
		change := Change[T]{Live: s.Live}
		var before engine.Fields
		if j, ok := pairs[i]; ok {
			change.Found, change.Exists = live[j], true
			if settles, ok := Resource(task).(settler[T]); ok {
				task, change.Actual = settles.settle(change.Actual, s.Live)
			}
			s.describe(m, change.Actual, change.Facts, change.Actual.Delete)
			before = change.Actual.Fields()
		}
		change.Fields = engine.Diff(before, task.Fields(), s.Names)
		if change.Pending {
			change.Fields = append(change.Fields, engine.FieldChange{Path: "state", Old: new("pending"), New: new("available")})
		}
		if t, ok := Resource(task).(terminator[T]); ok && change.Exists {
			m.Terminates = t.terminates(change)
		}
		m.Desired, m.Fields = task, change.Fields
		m.check = func() error { return task.CheckChanges(change) }
		m.apply = func(ctx context.Context, t *direct.Target) (engine.Attrs, error) {
			return task.RenderDirect(ctx, t, change)
		}
		s.add(m)
	}
	for j, leftover := range live {
		if paired[j] {
			continue
		}
		m := &Match{Kind: zero.Kind(), Key: KeyOf(leftover.Actual)}
		if s.matches[m.Key] != nil {
			m.Key.Name += " (" + leftover.ID + ")"
		}
		s.describe(m, leftover.Actual, leftover.Facts, leftover.Actual.Delete)
		s.add(m)
	}
}

// pair matches desired tasks to live resources by index. twins lists, for a task, the ids of all its candidates where there are several.
func pair[T Resource](desired []T, live []Found[T]) (pairs map[int]int, twins map[int][]string, paired map[int]bool) {
	pairs, twins, paired = map[int]int{}, map[int][]string{}, map[int]bool{}
	if len(desired) == 0 {
		return pairs, twins, paired
	}
	for rank := range identitiesOf(desired[0]) {
		candidates := map[string][]int{}
		for j, f := range live {
			if identity := identitiesOf(f.Actual)[rank]; !paired[j] && identity != "" {
				candidates[identity] = append(candidates[identity], j)
			}
		}
		for i, task := range desired {
			identity := identitiesOf(task)[rank]
			if _, done := pairs[i]; done || candidates[identity] == nil {
				continue
			}
			pairs[i], paired[candidates[identity][0]] = candidates[identity][0], true
			if len(candidates[identity]) > 1 {
				twins[i] = lists.Map(candidates[identity], func(j int) string { return live[j].ID })
			}
			delete(candidates, identity)
		}
	}
	return pairs, twins, paired
}

// describe records the live side of a match, and who owns it.
func (s *Survey) describe(m *Match, actual Resource, facts Facts, remove func(context.Context, *direct.Target, string) error) {
	m.Actual, m.Facts, m.remove = actual, facts, remove
	m.TagID, m.ImportID = cmp.Or(m.TagID, m.ID), cmp.Or(m.ImportID, m.ID)
	m.Attrs = engine.Attrs{engine.ID: m.ID}
	maps.Copy(m.Attrs, facts.Attrs)
	if p, ok := actual.(part); ok {
		m.Parent = s.matches[p.parent().Key]
	}
	live := actual.Common().Tags
	m.Belongs = s.Belongs(live) || m.Parent != nil && m.Parent.Belongs
	switch {
	case m.Kind.Service != "":
		// Group "a" of cluster "b.c" and group "a.b" of cluster "c" have one name.
		m.Ours = live.Owner() == tags.Direct && (m.Belongs || live[tags.ClusterKey] == s.Cluster)
	case m.Parent != nil && m.Parent.Belongs:
		m.Ours = m.Parent.Ours && (m.Marked || slices.ContainsFunc(claimsOf(actual), func(c string) bool { return s.claimed[c] }))
	default:
		m.Ours = m.Marked
	}
	m.Belongs = m.Belongs || m.Ours
}

func (s *Survey) add(m *Match) {
	s.Matches = append(s.Matches, m)
	s.matches[m.Key] = m
	// Names are left out, since a role, a profile and a group can share one. A task wins over a leftover that has its id.
	if _, taken := s.Names[m.ID]; m.Actual != nil && m.ID != m.Key.Name && !taken {
		s.Names[m.ID] = m.Key
	}
}

// NeedsWrite reports whether the task must be created, or updated in more than its tags.
func (m *Match) NeedsWrite() bool { return m.Desired != nil && (m.Actual == nil || len(m.Fields) > 0) }

// Claims lists the record's lines for the live resource.
func (m *Match) Claims() []string { return claimsOf(m.Actual) }

// Check returns every reason why the task cannot be carried out. It does no I/O.
func (s *Survey) Check(m *Match) []*engine.Refusal {
	var errs []error
	if m.twins != nil {
		errs = append(errs, engine.Refuse("", fmt.Sprintf("matches several resources %v: delete or untag all but one", m.twins)))
	}
	if m.Deleting {
		errs = append(errs, engine.Refuse("", "is being deleted: run again once it has gone"))
	}
	for _, f := range m.Fields {
		if f.Frozen && m.Actual != nil {
			errs = append(errs, engine.Refuse(f.Path, fmt.Sprintf("cannot change in AWS (%s -> %s): restore it, or use a new name", shown(f.Old), shown(f.New))))
		}
	}
	if m.NeedsWrite() {
		for _, field := range m.Desired.Fields() {
			for _, id := range field.OutsideIDs() {
				if outsideList(&cloud.Scope{}, id) != nil && !s.outside[id] {
					errs = append(errs, engine.Refuse(field.Path, fmt.Sprintf("names %s, which this account and region do not have: correct the id", id)))
				}
			}
		}
		errs = append(errs, m.check())
	}
	return refusals(m.Key, errors.Join(errs...))
}

func shown(value *string) string {
	if value == nil {
		return "none"
	}
	return *value
}

// refusals flattens err, and says which task each part is about.
func refusals(key engine.Key, err error) []*engine.Refusal {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.Concat(lists.Map(joined.Unwrap(), func(e error) []*engine.Refusal { return refusals(key, e) })...)
	}
	refusal, ok := errors.AsType[*engine.Refusal](err)
	if !ok {
		refusal = &engine.Refusal{Message: err.Error()}
	}
	refusal.Key = key
	return []*engine.Refusal{refusal}
}

// Apply creates or updates the resource, and tells the target what it learned.
func (m *Match) Apply(ctx context.Context, t *direct.Target) error {
	attrs, err := m.apply(ctx, t)
	t.Learn(m.Key, attrs)
	return err
}

// Remove deletes the live resource.
func (m *Match) Remove(ctx context.Context, t *direct.Target) error { return m.remove(ctx, t, m.ID) }
