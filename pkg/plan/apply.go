package plan

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/tasks"
)

// Progress is told of each change as it ends, with how many have ended and how many there are.
type Progress func(ended, total int, change engine.Change, err error)

// An application is a plan being carried out.
type application struct {
	*Plan
	target   *direct.Target
	progress Progress

	mu sync.Mutex
	// parts counts what is left of each change: its write or removal, and its tag edits.
	parts   map[engine.Key]int
	changes map[engine.Key]engine.Change
	failed  map[engine.Key]bool
	outcome engine.Outcome
}

// Apply carries the plan out. A failure skips only what depends on it, and everything that pruning would delete.
func (p *Plan) Apply(ctx context.Context, clients *cloud.Clients, progress Progress) engine.Outcome {
	a := p.begin(clients, progress)

	// At launch a group's tags are laid over its template's. So its stale keys go before it moves to the new
	// version, where the two sets together could pass the limit, and its new ledger comes after, or a
	// machine could get a key from the old version with a ledger that no longer lists it.
	var groupRemovals, groupPuts, otherEdits []edit
	for _, e := range p.edits {
		if e.Service != tags.AutoScaling {
			otherEdits = append(otherEdits, e)
			continue
		}
		removal, put := e, e
		removal.Put, put.Remove = nil, nil
		groupRemovals, groupPuts = append(groupRemovals, removal), append(groupPuts, put)
		a.parts[e.change]++
	}
	var tagging sync.WaitGroup
	tagging.Go(func() { a.retag(ctx, otherEdits) })
	written := engine.Walk(ctx, a.writeSteps(groupRemovals), a.finished)
	a.retag(ctx, slices.DeleteFunc(groupPuts, func(e edit) bool { return a.isUnfinished(e.change, 1) }))
	tagging.Wait()
	a.sweepMachines(ctx)

	engine.Walk(ctx, removalSteps(a.target, p.revokes, nil), a.finished)
	if len(a.outcome.Failed) == 0 {
		engine.Walk(ctx, removalSteps(a.target, p.deletes, p.strays), a.finished)
	}
	a.pruneVersions(ctx, written.Done)

	for _, change := range p.Changes {
		if a.parts[change.Key] > 0 && !a.failed[change.Key] {
			a.outcome.Skipped = append(a.outcome.Skipped, change.Key)
		}
	}
	slices.SortFunc(a.outcome.Failed, func(x, y engine.Failure) int { return x.Key.Compare(y.Key) })
	return a.outcome
}

// staleKeysGone is the step that takes stale keys off the groups.
var staleKeysGone = engine.Key{Kind: "Tags"}

func (a *application) writeSteps(groupRemovals []edit) []engine.Step {
	steps := []engine.Step{{Key: staleKeysGone, Run: func(ctx context.Context) error {
		a.retag(ctx, groupRemovals)
		return nil
	}}}
	for _, m := range a.writes {
		after := tasks.Needs(m.Desired)
		if m.Kind.Service == tags.AutoScaling {
			after = append(after, staleKeysGone)
		}
		steps = append(steps, engine.Step{Key: m.Key, After: after, Run: func(ctx context.Context) error { return m.Apply(ctx, a.target) }})
	}
	return steps
}

// isUnfinished reports whether a change has failed, or has more parts left than the given number.
func (a *application) isUnfinished(key engine.Key, left int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failed[key] || a.parts[key] > left
}

func (p *Plan) begin(clients *cloud.Clients, progress Progress) *application {
	a := &application{
		Plan: p, target: direct.New(clients), progress: progress,
		parts: map[engine.Key]int{}, changes: map[engine.Key]engine.Change{}, failed: map[engine.Key]bool{},
	}
	if p.survey != nil {
		a.target = p.survey.Target(clients)
		for _, name := range slices.Concat(p.gone, p.lingering()) {
			a.target.Deleting[name] = true
		}
	}
	for _, change := range p.Changes {
		a.changes[change.Key] = change
	}
	for _, m := range slices.Concat(p.writes, p.revokes, p.deletes) {
		a.parts[m.Key]++
	}
	for _, id := range p.strays {
		a.parts[engine.Key{Kind: instanceKind, Name: id}]++
	}
	for _, e := range p.edits {
		a.parts[e.change]++
	}
	return a
}

func (a *application) finished(key engine.Key, err error) { a.partEnded(key, key, err) }

// partEnded records the end of one part of a change. A failure is put down to the resource that it befell.
func (a *application) partEnded(key, resource engine.Key, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.outcome.Failed = append(a.outcome.Failed, engine.Failure{Key: resource, Err: err})
	}
	change, planned := a.changes[key]
	if !planned || a.failed[key] || a.parts[key] == 0 {
		return
	}
	if a.parts[key]--; err != nil {
		a.failed[key] = true
	} else if a.parts[key] == 0 {
		a.outcome.Done = append(a.outcome.Done, key)
	} else {
		return
	}
	a.progress(len(a.outcome.Done)+len(a.failed), len(a.Changes), change, err)
}

func (a *application) retag(ctx context.Context, edits []edit) {
	failed := a.target.Retag(ctx, lists.Map(edits, func(e edit) direct.TagEdit { return e.TagEdit }))
	for i, e := range edits {
		if ctx.Err() == nil || !errors.Is(failed[i], ctx.Err()) {
			a.partEnded(e.change, e.resource, failed[i])
		}
	}
}

// sweepMachines retags the machines that were launched while their tags were changing.
func (a *application) sweepMachines(ctx context.Context) {
	if a.sweep == nil || len(a.edits) == 0 || ctx.Err() != nil {
		return
	}
	edits, err := a.sweep(ctx)
	if err != nil {
		a.finished(engine.Key{Kind: MachinesKind, Name: a.Cluster}, err)
	}
	a.retag(ctx, slices.DeleteFunc(edits, func(e edit) bool { return a.failed[e.change] }))
}

func (a *application) pruneVersions(ctx context.Context, written []engine.Key) {
	latest := map[string]int64{}
	for _, key := range written {
		ref := engine.Ref{Key: key}
		if number, err := strconv.ParseInt(a.target.Attr(ref, engine.Version), 10, 64); err == nil {
			latest[*a.target.ID(ref)] = number
		}
	}
	if err := tasks.PruneVersions(ctx, a.target, latest); err != nil && ctx.Err() == nil {
		a.finished(engine.Key{Kind: "LaunchTemplateVersions", Name: a.Cluster}, err)
	}
}
