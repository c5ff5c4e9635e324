package manifest

import "strings"

// The transitions that a lifecycle hook can hold.
const (
	TransitionLaunching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	TransitionTerminating = "autoscaling:EC2_INSTANCE_TERMINATING"
)

// inherit takes the cluster's value for a field that the group does not give.
func inherit[T any](g *groupDocument, field string, own *T, cluster T) {
	if !g.Has(field) {
		*own = cluster
	}
}

func (g *groupDocument) completeWarmPool() {
	const path = "spec.warmPool"
	s := g.spec
	allowed := s.Role == RoleNode || s.Role == RoleAPIServer
	if allowed && g.parent != nil && g.parent.spec.WarmPool != nil && g.parent.sound(path) {
		shared := g.parent.spec.WarmPool
		if s.WarmPool == nil {
			s.WarmPool = &WarmPool{}
		}
		inherit(g, path+".minSize", &s.WarmPool.MinSize, shared.MinSize)
		inherit(g, path+".maxSize", &s.WarmPool.MaxSize, shared.MaxSize)
		inherit(g, path+".enableLifecycleHook", &s.WarmPool.EnableLifecycleHook, shared.EnableLifecycleHook)
		inherit(g, path+".lifecycleHookTimeout", &s.WarmPool.LifecycleHookTimeout, shared.LifecycleHookTimeout)
	}
	if s.WarmPool == nil || s.WarmPool.MaxSize == 0 || g.underKarpenter() {
		s.WarmPool = nil
		return
	}
	g.checkWarmPoolSizes(s.WarmPool)
	const remedy = "turn the pool off with warmPool: {maxSize: 0}"
	switch p := s.MixedInstancesPolicy; {
	case !allowed && s.Role != "":
		g.fail(path, "is only for Node and APIServer groups: remove it")
	case g.group.Spot || p != nil && p.OnDemandAboveBase < 100:
		g.fail(path, "cannot go with Spot machines: make the group On-Demand, or "+remedy)
	case p != nil && p.weighted():
		g.fail(path, "cannot go with weights: remove them, or "+remedy)
	}
}

func (d *document) checkWarmPoolSizes(pool *WarmPool) {
	if pool != nil && pool.MaxSize > 0 && pool.MinSize > pool.MaxSize {
		d.fail("spec.warmPool.minSize", "(%d) is above the pool's maxSize (%d): lower it, or raise maxSize", pool.MinSize, pool.MaxSize)
	}
}

func (g *groupDocument) completeHooks() {
	const field, most, longestMetadata = "spec.lifecycleHooks", 50, 4000
	s := g.spec
	names := map[string]bool{}
	for i, hook := range s.LifecycleHooks {
		path := item(field, i)
		g.unique(names, path+".name", hook.Name)
		switch target := hook.NotificationTargetARN; {
		case !g.sound(path+".notificationTargetARN", path+".roleARN"):
		case target == "" && hook.RoleARN != "":
			g.fail(path+".roleARN", "is for publishing to a target: add notificationTargetARN, or remove it")
		case target != "" && hook.RoleARN == "" && !strings.Contains(target, ":lambda:"):
			g.fail(path+".roleARN", "is missing: add the role that may publish to the target")
		}
		if len(hook.NotificationMetadata) > longestMetadata {
			g.fail(path+".notificationMetadata", "has %d bytes: keep at most %d", len(hook.NotificationMetadata), longestMetadata)
		}
	}
	// A hook that the manifest gives under the same name wins over an implied one.
	imply := func(hook LifecycleHook) {
		if !names[hook.Name] {
			s.LifecycleHooks = append(s.LifecycleHooks, hook)
		}
	}
	if g.parent != nil && g.parent.asksForDraining() && !g.underKarpenter() {
		// AWS allows no dot in a hook's name.
		name := strings.ReplaceAll(g.group.Name, ".", "-") + "-NTHLifecycleHook"
		imply(LifecycleHook{Name: name, Transition: TransitionTerminating, DefaultResult: "CONTINUE", HeartbeatTimeout: 300})
	}
	if pool := s.WarmPool; pool != nil && pool.EnableLifecycleHook {
		imply(LifecycleHook{Name: "kops-warmpool", Transition: TransitionLaunching, DefaultResult: "ABANDON", HeartbeatTimeout: pool.LifecycleHookTimeout})
	}
	if len(s.LifecycleHooks) > most {
		g.fail(field, "has %d hooks, counting the implied ones: keep at most %d", len(s.LifecycleHooks), most)
	}
}

const rollingPath = "spec.rollingUpdate"

func isZeroAmount(amount string) bool { return strings.Trim(amount, "0%") == "" }

// completeRollingUpdate lets one machine be unavailable where none may be added, as kops does.
func (d *document) completeRollingUpdate(r *RollingUpdate, hasUnavailable bool) {
	switch {
	case !hasUnavailable && isZeroAmount(r.MaxSurge):
		r.MaxUnavailable = "1"
	case !hasUnavailable || r.MaxUnavailable == "":
		r.MaxUnavailable = "0"
	}
	if isZeroAmount(r.MaxSurge) && isZeroAmount(r.MaxUnavailable) && d.sound(rollingPath) {
		d.fail(rollingPath, "has 0 for both maxSurge and maxUnavailable, so no machine could be replaced: raise one")
	}
}

func (g *groupDocument) completeGroupRollingUpdate() {
	r := &g.spec.RollingUpdate
	hasUnavailable := g.Has(rollingPath + ".maxUnavailable")
	if c := g.parent; c != nil && c.sound(rollingPath) {
		inherit(g, rollingPath+".drainAndTerminate", &r.DrainAndTerminate, c.spec.RollingUpdate.DrainAndTerminate)
		inherit(g, rollingPath+".maxSurge", &r.MaxSurge, c.spec.RollingUpdate.MaxSurge)
		inherit(g, rollingPath+".maxUnavailable", &r.MaxUnavailable, c.spec.RollingUpdate.MaxUnavailable)
		hasUnavailable = hasUnavailable || c.Has(rollingPath+".maxUnavailable")
	}
	if g.spec.Role == RoleMaster {
		if g.Has(rollingPath+".maxSurge") && !isZeroAmount(r.MaxSurge) {
			g.fail(rollingPath+".maxSurge", "cannot be %s for the control plane, whose machines each need an etcd volume: remove it", r.MaxSurge)
		}
		r.MaxSurge = "0"
		hasUnavailable = hasUnavailable && !isZeroAmount(r.MaxUnavailable)
	}
	g.completeRollingUpdate(r, hasUnavailable)
}
