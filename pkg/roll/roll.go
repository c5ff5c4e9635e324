package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/state"
)

// DefaultTimeout stands in for a timeout that is not set.
const DefaultTimeout = 15 * time.Minute

const tidyTimeout = time.Minute

// Settings say how to carry a plan out.
type Settings struct {
	Clients *cloud.Clients
	// Kubernetes is nil to drain nothing, and to take InService for Ready.
	Kubernetes                 kubernetes.Interface
	DrainTimeout, ReadyTimeout time.Duration
	// Progress, if set, is told of each step, with the number of machines terminated so far. Calls do not overlap.
	Progress func(done, total int, text string)
}

type roller struct {
	Settings
	plan *Plan
	// surged and ended hold this run's writes, which AWS's listings may not show yet.
	surged, ended map[string]bool
	replaced      []string
	saying        sync.Mutex
}

func (p *Plan) roller(s Settings) *roller {
	s.DrainTimeout, s.ReadyTimeout = cmp.Or(s.DrainTimeout, DefaultTimeout), cmp.Or(s.ReadyTimeout, DefaultTimeout)
	return &roller{Settings: s, plan: p, surged: map[string]bool{}, ended: map[string]bool{}, replaced: []string{}}
}

func (r *roller) say(format string, args ...any) {
	if r.Progress != nil {
		r.saying.Lock()
		defer r.saying.Unlock()
		r.Progress(len(r.replaced), len(r.plan.Machines), fmt.Sprintf(format, args...))
	}
}

// Check refuses another cluster's Kubernetes, and reports whether Run would write anything. It writes nothing.
func (p *Plan) Check(ctx context.Context, s Settings) (writes bool, err error) {
	writes = len(p.Machines)+len(p.strays) > 0
	if s.Kubernetes == nil {
		return writes, nil
	}
	r := p.roller(s)
	nodes, err := r.listNodes(ctx)
	if err != nil {
		return false, fmt.Errorf("%w: check the kubeconfig, or use --cloudonly to replace machines without draining them", err)
	}
	return writes || len(r.claims(nodes)) > 0, nodes.checkOurs(p.fleet)
}

// Confirm takes the place of Run where there is nothing to write. It waits for the control plane, and reports other groups that are not whole.
func (p *Plan) Confirm(ctx context.Context, s Settings) error {
	return p.roller(s).confirm(ctx, slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return !g.chosen }))
}

// Run replaces the plan's machines, and returns the ids of those that it terminated.
// Where a lock is held, ctx must be the held context itself.
func (p *Plan) Run(ctx context.Context, s Settings) (replaced []string, err error) {
	r := p.roller(s)
	err = r.run(ctx)
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	// An interrupted run still holds the lock. One that has lost it may have a successor, whose cordons those are.
	if !errors.Is(context.Cause(ctx), state.ErrLockLost) {
		tidying := ctx
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			tidying, cancel = context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
			defer cancel()
		}
		err = errors.Join(err, r.tidy(tidying, true))
	}
	if err != nil {
		err = errors.Join(err, r.leftSurged(), errors.New("the roll has stopped: the same command goes on from here"))
	}
	return r.replaced, err
}

func (r *roller) leftSurged() error {
	var ids []string
	for _, m := range r.plan.Machines {
		if r.surged[m.ID] && !r.ended[m.ID] {
			ids = append(ids, m.ID)
		}
	}
	if ids == nil {
		return nil
	}
	return fmt.Errorf("detached and still running, until the next roll drains and terminates them: %s", summary(ids))
}

func (r *roller) run(ctx context.Context) error {
	if err := errors.Join(r.untagStrays(ctx), r.tidy(ctx, false)); err != nil {
		return err
	}
	busy, idle, err := r.order(ctx)
	if err != nil {
		return err
	}
	for _, g := range busy {
		if err := r.rollGroup(ctx, g); err != nil {
			return fmt.Errorf("rolling %s: %w", g.name, err)
		}
	}
	return r.confirm(ctx, idle)
}

// order splits the chosen groups by whether they have machines to replace.
// A broken control-plane machine goes before its peers, since none of them can be spared until it works.
func (r *roller) order(ctx context.Context) (busy, idle []*group, err error) {
	var masters []*group
	for _, g := range r.plan.groups {
		switch {
		case len(g.doomed) > 0:
			if busy = append(busy, g); g.role == manifest.RoleMaster {
				masters = append(masters, g)
			}
		case g.chosen:
			idle = append(idle, g)
		}
	}
	if len(masters) < 2 {
		return busy, idle, nil
	}
	views, err := r.look(ctx, masters)
	broken := map[*group]int{}
	for _, v := range views {
		broken[v.group] = len(v.broken)
	}
	slices.SortStableFunc(busy, func(a, b *group) int { return cmp.Or(byRole(a.role, b.role), broken[b]-broken[a]) })
	return busy, idle, err
}

// confirm covers a roll that was stopped after its last termination, and so has left nothing to replace.
// It waits for the control plane; another group may be short for reasons of its own, and is only reported.
func (r *roller) confirm(ctx context.Context, idle []*group) error {
	if i := slices.IndexFunc(idle, (*group).isControlPlane); i >= 0 {
		if _, err := r.await(ctx, idle[i]); err != nil {
			return fmt.Errorf("the control plane is %w", err)
		}
	}
	if idle = slices.DeleteFunc(idle, (*group).isControlPlane); len(idle) == 0 {
		return nil
	}
	views, err := r.look(ctx, idle)
	for _, v := range views {
		if v.unsettled != nil {
			r.say("%s has nothing to replace, but is not whole and healthy: %s", v.name, summary(v.unsettled))
		}
	}
	return err
}

// rollGroup takes one step at a time, each from a fresh look at a group that is whole and healthy.
func (r *roller) rollGroup(ctx context.Context, g *group) error {
	for {
		v, err := r.await(ctx, g)
		if err != nil {
			return err
		}
		if err := r.tidy(ctx, false); err != nil {
			return err
		}
		if err := r.claim(ctx, g, slices.Concat(v.broken, v.detached, v.sound)); err != nil {
			return err
		}
		// Until one replacement is known to work, only one machine is put at risk.
		room, width := g.surge-len(v.detached), g.width()
		if !v.proven {
			room, width = min(room, 1-len(v.detached)), 1
		}
		switch {
		case len(v.warm) > 0:
			err = r.emptyPool(ctx, g, v.warm)
		case len(v.broken) > 0 && !g.keeps:
			err = r.retire(ctx, v, first(v.broken, width))
		case room > 0 && len(v.sound) > 0 && (!g.keeps || r.Kubernetes != nil):
			err = r.surge(ctx, g, first(v.sound, room), first(v.sound, min(width, room+g.unavailable)))
		case len(v.detached)+len(v.sound) > 0 && !g.keeps:
			err = r.retire(ctx, v, first(slices.Concat(v.detached, first(v.sound, g.unavailable)), width))
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func first(machines []machine, n int) []machine { return machines[:min(n, len(machines))] }

// emptyPool terminates the stale warm machines, so that no replacement is drawn from them.
func (r *roller) emptyPool(ctx context.Context, g *group, ids []string) error {
	for _, id := range ids {
		if err := r.terminate(ctx, g, machine{id: id}, false); err != nil {
			return err
		}
	}
	return nil
}

// surge starts the replacements of batch. A surge cannot be undone without terminating a machine,
// so it first waits until no budget forbids draining the machines that are next.
func (r *roller) surge(ctx context.Context, g *group, batch, next []machine) error {
	if !g.keeps {
		if err := r.awaitBudgets(ctx, g, joined(next)); err != nil {
			return err
		}
	}
	for _, m := range batch {
		if err := r.detach(ctx, g, m); err != nil {
			return err
		}
	}
	return nil
}

// retire drains the machines side by side, and terminates them only if every drain succeeds.
func (r *roller) retire(ctx context.Context, v view, batch []machine) error {
	g := v.group
	if nodes := joined(batch); len(nodes) > 0 {
		if err := r.drainAll(ctx, g, nodes); err != nil {
			return err
		}
		// A drain can take long enough for something else to fail.
		var err error
		if v, err = r.await(ctx, g); err != nil {
			return err
		}
	}
	for _, m := range batch {
		isMember := !slices.ContainsFunc(v.detached, func(d machine) bool { return d.id == m.id })
		if err := r.terminate(ctx, g, m, isMember); err != nil {
			return err
		}
	}
	return nil
}

func joined(machines []machine) []machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m machine) bool { return m.node == nil })
}
