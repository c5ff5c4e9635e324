package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

func tagFields(e machines.Edit) []engine.FieldChange {
	before := lo.PickByKeys(e.Live, slices.Concat(e.Remove, e.Put.Keys()))
	return engine.Diff(engine.Map("tags", before), engine.Map("tags", e.Put), nil)
}

func editOf(m *tasks.Match, goal tags.Goal) machines.Edit {
	live := m.Actual.Common().Tags
	diff := tags.Compare(live, goal.For(m.Desired.Common().Tags, live.Owner())(live), goal.Drop)
	return machines.Edit{TagEdit: engine.TagEdit{Resource: m.Key, ID: m.TagID, Diff: diff}, Change: m.Key, Live: live}
}

// checkRoom refuses an edit that the resource's other tags stand in the way of.
func (p *Plan) checkRoom(e machines.Edit, rules tags.Rules) {
	result := e.Apply(e.Live)
	if count := result.Count(); count > tags.MaxCount {
		foreign := slices.DeleteFunc(result.Keys(), func(key string) bool {
			return tags.IsReserved(key) || key == tags.LedgerKey || key == tags.HomeKey || result.Lists(key)
		})
		p.refuse(e.Resource, fmt.Sprintf("would have %d tags, and the limit is %d; %d are not ours (%s): remove %d of those, or of the manifest's",
			count, tags.MaxCount, len(foreign), lists.Few(foreign), count-tags.MaxCount))
	}
	for _, pair := range rules.Clashes(result) {
		p.refuse(e.Resource, fmt.Sprintf("would have the tags %q and %q, which IAM takes for one: remove the one that is not ours, or rename ours", pair[0], pair[1]))
	}
}

// retag plans the edit that brings a live resource's tags to the goal, and returns it as fields.
func (p *Plan) retag(m *tasks.Match) []engine.FieldChange {
	e, tagger := editOf(m, p.Goal), m.Kind.Tagger
	if e.IsEmpty() {
		return nil
	}
	p.checkRoom(e, tagger.Rules)
	add := func(verb engine.Verb, diff tags.Diff, after ...engine.Step) {
		if edit := (engine.TagEdit{Resource: m.Key, ID: m.TagID, Diff: diff}); !edit.IsEmpty() {
			p.add(engine.Operation{Step: verb.Of(m.Key), After: after, Tagger: tagger.Name, Edits: []engine.TagEdit{edit}})
		}
	}
	if tagger.Inherited {
		// At launch a group's tags are laid over its template's. So its stale keys go before it moves to the new
		// version, where the two sets together could pass the limit, and its new ledger comes after, or a
		// machine could get a key from the old version with a ledger that no longer lists it.
		add(engine.Untag, tags.Diff{Remove: e.Remove})
		add(engine.Tag, tags.Diff{Put: e.Put}, engine.Untag.Of(m.Key), engine.Write.Of(m.Key))
	} else {
		add(engine.Tag, e.Diff)
	}
	return tagFields(e)
}

// retagOnly plans a change of nothing but tags.
func (p *Plan) retagOnly(m *tasks.Match) {
	if fields := p.retag(m); len(fields) > 0 {
		p.Changes = append(p.Changes, engine.NewChange(m.Key, engine.Update, fields, 0))
	}
}

// retagMachines plans one change for each group's machines, and then the sweep for those launched during the run.
func (p *Plan) retagMachines(fleet machines.Taggable) {
	counters := map[string]*int{
		machines.InstanceKind: &p.Machines.Instances, machines.VolumeKind: &p.Machines.Volumes, machines.InterfaceKind: &p.Machines.Interfaces,
	}
	byChange := lo.GroupBy(fleet.Edits(p.Goal), func(e machines.Edit) engine.Key { return e.Change })
	for _, key := range slices.SortedFunc(maps.Keys(byChange), engine.Key.Compare) {
		fields := map[string]engine.FieldChange{}
		isNew := func(key string) bool { return !lo.HasKey(fields, "tags."+key) }
		for _, e := range byChange[key] {
			p.checkRoom(e, machines.Tagger.Rules)
			*counters[e.Resource.Kind]++
			if slices.ContainsFunc(e.Remove, isNew) || slices.ContainsFunc(e.Put.Keys(), isNew) {
				maps.Copy(fields, lo.KeyBy(tagFields(e), func(f engine.FieldChange) string { return f.Path }))
			}
		}
		list := slices.SortedFunc(maps.Values(fields), func(a, b engine.FieldChange) int { return cmp.Compare(a.Path, b.Path) })
		p.Changes = append(p.Changes, engine.NewChange(key, engine.Update, list, 0))
		p.add(engine.Operation{Step: engine.Tag.Of(key), Tagger: machines.Tagger.Name, Edits: lists.Map(byChange[key], tagEdit)})
	}
	if p.Steps(engine.Untag, engine.Tag) != nil {
		p.add(engine.Operation{Step: engine.Sweep.Of(p.key(machines.Kind + "LaunchedMeanwhile")), Follows: p.Steps(engine.Write, engine.Untag, engine.Tag)})
	}
}

func tagEdit(e machines.Edit) engine.TagEdit { return e.TagEdit }
