package plan

import (
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tasks"
)

// UpdateOptions shape an update.
type UpdateOptions struct {
	// Groups limits the run to some instance groups.
	Groups []string
	Prune  bool
	// ShowUserData puts the user's own text in the plan, in place of its digest.
	ShowUserData bool
	// Hold lists what must stay, though the manifest and the machines no longer need it.
	Hold []engine.Key
}

func (o UpdateOptions) admits(group string) bool {
	return o.Groups == nil || slices.Contains(o.Groups, group)
}

// Update plans the changes that make the account match the model.
func Update(m *model.Model, survey *tasks.Survey, fleet *machines.Fleet, options UpdateOptions) *Plan {
	p := Empty(m.Cluster)
	refused, notice := m.CheckSharedSubnets(survey)
	p.Notices, p.Refusals = append(p.Notices, m.Notices...), refused
	p.Notice(notice)
	others := lo.Filter(survey.Matches, func(m *tasks.Match, _ int) bool {
		return m.Desired != nil && m.Actual != nil && m.IsTaggable() && !m.IsOwned()
	})
	if len(others) > 0 {
		p.refuseOthers(others)
		return p
	}

	for _, match := range selected(survey, options) {
		p.converge(survey, match, options.ShowUserData)
	}
	p.retagMachines(fleet)
	p.Machines.ToReplace = new(fleet.Stale())
	gone := p.leftovers(survey, options)
	p.Parts = append(m.Parts(), remainingParts(survey, gone, options)...)
	if writes := p.Steps(engine.Write); writes != nil {
		p.add(engine.Operation{Step: engine.Tidy.Of(p.key("OldVersions")), Follows: append(writes, p.Steps(engine.Sweep, engine.Remove)...)})
	}
	return p
}

// remainingParts lists the live parts that stay ours though the manifest lacks them: those of what
// has left it, and those of the tasks that a limited run leaves as they are.
func remainingParts(survey *tasks.Survey, gone map[engine.Key]bool, options UpdateOptions) (parts []engine.OwnedPart) {
	for _, m := range survey.Matches {
		if m.IsOwned() && !gone[m.Key] && (m.Desired == nil || !options.admits(m.Desired.Common().Group)) {
			parts = append(parts, tasks.TraitsOf(m.Actual).Parts...)
		}
	}
	return parts
}

// selected returns the desired tasks that the run covers. A limited run covers the chosen groups
// and, if something that they need does not exist yet, every other create outside the groups.
func selected(survey *tasks.Survey, options UpdateOptions) []*tasks.Match {
	desired := slices.DeleteFunc(slices.Clone(survey.Matches), func(m *tasks.Match) bool { return m.Desired == nil })
	if options.Groups == nil {
		return desired
	}
	isChosen := func(m *tasks.Match) bool { return options.admits(m.Desired.Common().Group) }
	isSharedCreate := func(m *tasks.Match) bool { return m.Actual == nil && m.Desired.Common().Group == "" }
	lacksSomething := slices.ContainsFunc(desired, func(m *tasks.Match) bool {
		return isChosen(m) && slices.ContainsFunc(tasks.Needs(m.Desired), func(key engine.Key) bool { return isSharedCreate(survey.Match(key)) })
	})
	return slices.DeleteFunc(desired, func(m *tasks.Match) bool { return !isChosen(m) && (!lacksSomething || !isSharedCreate(m)) })
}

// converge plans the create or the update of one task.
func (p *Plan) converge(survey *tasks.Survey, m *tasks.Match, showUserData bool) {
	p.Refusals = append(p.Refusals, survey.Check(m)...)
	if m.NeedsWrite() {
		after := append(lists.Map(tasks.Needs(m.Desired), engine.Write.Of), engine.Untag.Of(m.Key))
		p.add(engine.Operation{Step: engine.Write.Of(m.Key), After: after})
	}
	fields := slices.Concat(m.Fields, model.Explain(survey, m, showUserData))
	if m.Actual == nil {
		change := engine.NewChange(m.Key, engine.Create, append(fields, engine.Diff(nil, engine.Map("tags", m.Desired.Common().Tags), nil)...), 0)
		change.InWords = tasks.TraitsOf(m.Desired).InWords
		change.Itemized = change.InWords != ""
		p.Changes = append(p.Changes, change)
		return
	}
	if m.IsTaggable() {
		fields = append(fields, p.retag(m)...)
	}
	if len(fields) > 0 {
		p.Changes = append(p.Changes, engine.NewChange(m.Key, engine.Update, fields, m.Terminates))
	}
}
