package plan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/tasks"
)

// A removal gathers live resources that are to go.
type removal struct {
	*Plan
	survey *tasks.Survey
	doomed map[engine.Key]bool
}

func (p *Plan) newRemoval(survey *tasks.Survey) removal {
	return removal{p, survey, map[engine.Key]bool{}}
}

// goesWithParent reports whether a resource lies within a doomed one, which cannot go while it stays, whoever put it there.
func (r removal) goesWithParent(m *tasks.Match) bool {
	return m.Desired == nil && m.Parent != nil && !m.Kind.OutlivesParent && (r.doomed[m.Parent.Key] || r.goesWithParent(m.Parent))
}

// plan adds the changes and their operations, which reverse the references. Machines go before anything that they stand on.
// first lists what must have succeeded before a resource goes.
func (r removal) plan(first func(*tasks.Match) []engine.Step, strays []string) {
	planned := lo.Keyify(r.Steps(engine.Remove))
	matches := lo.Filter(r.survey.Matches, func(m *tasks.Match, _ int) bool {
		return (r.doomed[m.Key] || r.goesWithParent(m)) && !lo.HasKey(planned, engine.Remove.Of(m.Key))
	})
	users, byKind := map[engine.Key][]engine.Step{}, map[*tasks.Kind][]engine.Step{}
	var running []engine.Step
	for _, m := range matches {
		step, traits := engine.Remove.Of(m.Key), tasks.TraitsOf(m.Actual)
		r.doomed[m.Key], r.Gone, byKind[m.Kind] = true, append(append(r.Gone, m.ID), traits.Takes...), append(byKind[m.Kind], step)
		r.Changes = append(r.Changes, engine.NewChange(m.Key, engine.Delete, nil, lo.Ternary(m.Deleting, 0, traits.Running)))
		r.Changes[len(r.Changes)-1].Itemized = traits.InWords != ""
		for _, key := range r.survey.StandsOn(m) {
			users[key] = append(users[key], step)
		}
		if m.Kind.Machines == tasks.Runs {
			running = append(running, step)
		}
	}
	for _, id := range lo.Without(strays, r.Gone...) {
		key := engine.Key{Kind: machines.InstanceKind, Name: id}
		r.Gone, r.Changes = append(r.Gone, id), append(r.Changes, engine.NewChange(key, engine.Delete, nil, 1))
		running = append(running, r.add(engine.Operation{Step: engine.Terminate.Of(key)}))
	}
	machinesGone := r.barrier(running)
	for _, m := range matches {
		after := slices.Concat(users[m.Key], first(m), lo.Ternary(m.Kind.Machines == tasks.Supports, machinesGone, nil))
		for _, kind := range m.Kind.DeleteAfter {
			after = append(after, byKind[kind]...)
		}
		r.add(engine.Operation{Step: engine.Remove.Of(m.Key), After: after})
	}
}

// leftovers plans what becomes of our resources that have left the manifest, and returns the keys of those that go.
func (p *Plan) leftovers(survey *tasks.Survey, options UpdateOptions) map[engine.Key]bool {
	left := lo.Filter(survey.Matches, func(m *tasks.Match, _ int) bool { return m.Desired == nil && m.IsOwned() && !survey.IsNamed(m.ID) })
	grants, others := lo.FilterReject(left, func(m *tasks.Match, _ int) bool { return m.Kind.Leaving == engine.Revoked })
	revoked, pruned, orphaned := p.newRemoval(survey), p.newRemoval(survey), map[engine.Key]bool{}
	inUse := sync.OnceValue(func() map[string]bool { return machines.InUse(survey) })
	for _, m := range others {
		group := m.Actual.Common().Group
		switch {
		case m.Kind.Leaving == engine.Kept:
			if group == "" {
				p.Kept = append(p.Kept, Kept{m.Key, "has left the manifest, but holds data: delete it by hand"})
			}
			continue
		case !options.admits(group):
		case !options.Prune:
			p.Orphans = append(p.Orphans, m.Key)
		case inUse()[m.ID] && m.Kind.Machines != tasks.Runs || slices.Contains(options.Hold, m.Key):
			p.Kept = append(p.Kept, Kept{m.Key, "has left the manifest, but running machines use it: replace them, then prune again"})
		default:
			pruned.doomed[m.Key] = true
		}
		orphaned[m.Key] = !pruned.doomed[m.Key]
	}
	for _, m := range grants {
		// An orphan's machines run on, so they keep their routes, their policies and their way to one another.
		serves := func(set map[engine.Key]bool) bool {
			return !tasks.TraitsOf(m.Actual).UserNamed && slices.ContainsFunc(survey.StandsOn(m), func(key engine.Key) bool { return set[key] })
		}
		if options.admits("") && !serves(orphaned) {
			lo.Ternary(serves(pruned.doomed), pruned, revoked).doomed[m.Key] = true
		}
	}
	replaced := map[tasks.Grant][]engine.Step{}
	for _, grant := range []tasks.Grant{tasks.Traffic, tasks.Rights} {
		replaced[grant] = p.barrier(lo.Filter(p.Steps(engine.Write), func(s engine.Step, _ int) bool { return survey.Match(s.Key).Kind.Grants == grant }))
	}
	revoked.plan(func(m *tasks.Match) []engine.Step { return replaced[m.Kind.Grants] }, nil)
	theRest := p.barrier(p.Steps(engine.Write, engine.Untag, engine.Tag, engine.Sweep, engine.Remove))
	pruned.plan(func(*tasks.Match) []engine.Step { return theRest }, nil)
	return lo.Assign(pruned.doomed, revoked.doomed)
}

// Delete plans the removal of everything that the direct target owns of a cluster. The survey has no desired tasks.
func Delete(survey *tasks.Survey, withVolumes bool) *Plan {
	p := Empty(survey.Cluster)
	r, ownsInfrastructure := p.newRemoval(survey), false
	for _, m := range survey.Matches {
		if m.IsOwned() && m.Kind.Leaving == engine.Kept && !withVolumes {
			p.Kept = append(p.Kept, Kept{m.Key, "holds data; --delete-volumes deletes it"})
		} else if m.IsOwned() {
			r.doomed[m.Key], ownsInfrastructure = true, ownsInfrastructure || m.IsTaggable() && m.Kind.Leaving != engine.Kept
		}
	}
	r.plan(func(*tasks.Match) []engine.Step { return nil }, machines.Strays(survey))

	others := lo.Filter(survey.Matches, func(m *tasks.Match, _ int) bool {
		return m.IsTaggable() && m.Ownership == engine.Unmanaged && !r.doomed[m.Key]
	})
	for _, m := range others {
		p.Kept = append(p.Kept, Kept{m.Key, "is managed by " + cmp.Or(managerOf(m), "someone else")})
	}
	// A cluster whose groups are another tool's, and of which we own no more than volumes, is that tool's to delete.
	if !ownsInfrastructure {
		p.refuseOthers(lo.Filter(others, func(m *tasks.Match, _ int) bool {
			return m.Kind.Machines == tasks.Runs && m.Actual.Common().Group != ""
		}))
	}
	return p
}
