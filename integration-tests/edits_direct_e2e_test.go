//go:build e2e

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tasks"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
)

// A directBase is a base that the direct target has built in a sandbox.
type directBase struct {
	account *sandbox.Account
	ids     outsideIDs
}

func buildDirectly(t *testing.T, start tree) (d directBase) {
	seeded := inSandbox(t, sandbox.New())
	d.account, d.ids = seeded.account, seeded.seedOutside(t)
	sandboxed(t, func(w *world) { inSandbox(w.t, d.account).apply(start.manifests(d.ids)) })
	return d
}

// A directVerdict is what the direct target gives up for an edit, with no consent. It is nothing if that refuses.
type directVerdict struct {
	// gone holds the tasks whose resources go.
	gone  []engine.Key
	parts []droppedPart
	// summary is for a failure's message.
	summary string
}

// A droppedPart is what an update takes off a resource: a hook, an attachment, or the warm pool.
type droppedPart struct {
	parent engine.Key
	name   string
}

const warmPoolPart = "warmPool"

// verdict plans the edit. It names tasks as the file target's account does, whose tasks and ids are given.
func (d directBase) verdict(t *testing.T, edited tree, built []tasks.Resource, ids outsideIDs) directVerdict {
	result, err := inSandbox(t, d.account.Clone()).update(edited.manifests(d.ids), run.UpdateOptions{})
	if err != nil {
		return directVerdict{summary: fmt.Sprint("refuses it: ", err)}
	}
	p := result.Plan
	v := directVerdict{summary: fmt.Sprintf("plans %q", changed(p))}
	for _, c := range p.Changes {
		if c.Effect != engine.InPlace && c.Effect != engine.NeedsRoll {
			return directVerdict{summary: fmt.Sprintf("needs consent: %s %s", c.Key, c.Effect)}
		}
		c.Name = d.ids.translate(c.Name, ids)
		switch {
		case c.Action == engine.Delete:
			i := slices.IndexFunc(built, func(task tasks.Resource) bool { return keyOfLeftover(task) == c.Key })
			if i < 0 {
				t.Fatalf("direct deletes %s, which keyOfLeftover matches to no task of the base", c.Key)
			}
			v.gone = append(v.gone, tasks.KeyOf(built[i]))
		case c.Action == engine.Update && c.Kind == "RouteTableAssociation": // AWS's one call for it makes a new association.
			v.gone = append(v.gone, c.Key)
		case c.Action == engine.Update:
			for _, name := range droppedBy(c.Fields) {
				v.parts = append(v.parts, droppedPart{c.Key, d.ids.translate(name, ids)})
			}
		}
	}
	return v
}

// keyOfLeftover is what a plan calls a task's resource once the task has gone, and only the account can name it.
func keyOfLeftover(task tasks.Resource) engine.Key {
	key := tasks.KeyOf(task)
	switch task := task.(type) {
	case ec2tasks.SecurityGroupRule:
		key.Name = task.KopsName()
	case ec2tasks.Route:
		key.Name = task.Table.String() + " to " + task.Destination
	}
	return key
}

func droppedBy(fields []engine.FieldChange) (names []string) {
	items := func(list *string) []string {
		if list == nil {
			return nil
		}
		return strings.Split(*list, ", ")
	}
	for _, f := range fields {
		hook, _, isHook := strings.Cut(strings.TrimPrefix(f.Path, "lifecycleHooks["), "].transition")
		switch {
		case isHook && f.New == nil:
			names = append(names, hook)
		case f.Path == "warmPool.minSize" && f.New == nil:
			names = append(names, warmPoolPart)
		case slices.Contains([]string{"managedPolicies", "targetGroups", "loadBalancers"}, f.Path):
			names = append(names, lo.Without(items(f.Old), items(f.New)...)...)
		}
	}
	return names
}
