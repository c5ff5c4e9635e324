package machines

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
	"github.com/upup/upup/pkg/tasks/eks"
	"github.com/upup/upup/pkg/tasks/elb"
	"github.com/upup/upup/pkg/tasks/iam"
)

// A Hold says how firmly a user stands on something.
type Hold int

// The holds, loosest first.
const (
	// Derived is for what upup gave the machines of an earlier manifest. Their replacements do without it.
	Derived Hold = iota + 1
	// Routed is for the way out of a subnet that stays in the manifest. A replacement needs it as much.
	Routed
	// Fixed is for what a user is in or was launched with, and for the way out of any other subnet.
	Fixed
)

// A Footing says who stands on each resource. Updates, pruning, deletion and the file targets all ask it.
type Footing map[engine.Key][]stand

// A stand is the users that have one base.
type stand struct {
	hold  Hold
	users []User
}

// On lists the users that stand on a resource with one of the holds, or with any if none is given.
func (f Footing) On(key engine.Key, holds ...Hold) []User {
	return lo.UniqBy(lo.FlatMap(f[key], func(s stand, _ int) []User {
		return lo.Ternary(holds == nil || slices.Contains(holds, s.hold), s.users, nil)
	}), func(u User) string { return u.ID })
}

// IsOutdated reports whether the user is known not to be what the manifest launches today.
func (u User) IsOutdated() bool { return u.outdated }

// Today gives what the users stand on as the account is.
func Today(survey *tasks.Survey, users []User) Footing {
	return newGround(survey, actualOf).footing(users, nil)
}

// Planned gives what they stand on once the manifest's tasks are written, and before anything is removed.
func Planned(survey *tasks.Survey, users []User) Footing {
	var future []engine.Ref
	for _, template := range tasks.Of[ec2.LaunchTemplate](survey.Desired) {
		future = append(future, template.SecurityGroups...)
	}
	return newGround(survey, plannedOf).footing(users, future)
}

// NeededBy returns the keys of what the machines of some of the manifest's groups will stand on.
// Rules that admit an outside range are for others, and so are those to a security group that does not exist.
func NeededBy(survey *tasks.Survey, groups []string) (keys []engine.Key) {
	var users []User
	for _, group := range tasks.Of[autoscaling.AutoscalingGroup](survey.Desired) {
		if !slices.Contains(groups, group.Group) {
			continue
		}
		user := groupUser(survey, group, plannedOf)
		user.callsAPI = false
		users = append(users, user)
		if model.HasRole(group.Tags, manifest.RoleMaster) {
			keys = append(keys, lists.Map(tasks.Of[ec2.EBSVolume](survey.Desired), func(v ec2.EBSVolume) engine.Key { return tasks.KeyOf(v) })...)
		}
	}
	var existing []engine.Ref
	for _, rule := range tasks.Of[ec2.SecurityGroupRule](survey.Desired) {
		existing = append(existing, lo.Filter([]engine.Ref{rule.SecurityGroup, rule.Peer}, func(ref engine.Ref, _ int) bool {
			return !ref.IsTask() || survey.Match(ref.Key).Actual != nil
		})...)
	}
	for key := range newGround(survey, plannedOf).footing(users, existing) {
		if !OpensToOutside(survey.Match(key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// OpensToOutside reports whether a match is a rule that admits a range.
func OpensToOutside(m *tasks.Match) bool {
	rule, _ := plannedOf(m).(ec2.SecurityGroupRule)
	return rule.OpensToOutside()
}

// A ground is one side of a survey, indexed by what serves each resource.
type ground struct {
	survey *tasks.Survey
	side   view
	// serving lists what has no use but to the resource, and rules the rules to and from each security group.
	serving map[engine.Ref][]engine.Ref
	rules   map[engine.Ref][]*tasks.Match
}

func newGround(survey *tasks.Survey, side view) ground {
	g := ground{survey, side, map[engine.Ref][]engine.Ref{}, map[engine.Ref][]*tasks.Match{}}
	for _, m := range survey.Matches {
		var served []engine.Ref
		switch task := side(m).(type) {
		case ec2.RouteTableAssociation:
			served = []engine.Ref{task.Subnet}
		case ec2.Route:
			served = []engine.Ref{task.Table}
		case iam.RolePolicy:
			served = []engine.Ref{task.Role}
		case eks.AccessEntry:
			served = []engine.Ref{task.Role}
		case elb.Listener:
			served = []engine.Ref{task.Balancer, task.TargetGroup}
		case ec2.SecurityGroupRule:
			for _, end := range lo.Compact([]engine.Ref{task.SecurityGroup, task.Peer}) {
				g.rules[end] = append(g.rules[end], m)
			}
		}
		for _, ref := range served {
			g.serving[ref] = append(g.serving[ref], engine.Ref{Key: m.Key})
		}
	}
	return g
}

// footing counts a rule between two security groups only while something is in both. occupied lists some that count as used.
func (g ground) footing(users []User, occupied []engine.Ref) Footing {
	alike := lo.PartitionBy(users, func(u User) string { return fmt.Sprintf("%#v", u.base) })
	reached := lists.Map(alike, func(same []User) map[engine.Ref]Hold { return g.reach(same[0].base) })
	used := lo.Keyify(slices.Concat(occupied, lo.Keys(reached...)))
	f := Footing{}
	for i, holds := range reached {
		for _, end := range lo.Keys(holds) {
			for _, m := range g.rules[end] {
				if rule := g.side(m).(ec2.SecurityGroupRule); rule.Peer.IsZero() || lo.HasKey(used, rule.Peer) && lo.HasKey(used, rule.SecurityGroup) {
					holds[engine.Ref{Key: m.Key}] = Derived
				}
			}
		}
		for ref, hold := range holds {
			if g.survey.Match(ref.Key) != nil {
				f[ref.Key] = append(f[ref.Key], stand{hold, alike[i]})
			}
		}
	}
	return f
}

// reach follows a base down to all that it stands on, rules aside.
func (g ground) reach(b base) map[engine.Ref]Hold {
	holds := map[engine.Ref]Hold{}
	var visit func(ref engine.Ref, hold, served Hold)
	visit = func(ref engine.Ref, hold, served Hold) {
		if ref.IsZero() || holds[ref] >= hold {
			return
		}
		holds[ref] = hold
		if ref.Key.Kind == tasks.KindOf[ec2.Subnet]().Name && lo.FromPtr(g.survey.Match(ref.Key)).Desired != nil {
			served = Routed
		}
		for _, server := range g.serving[ref] {
			visit(server, served, served)
		}
		if m := g.survey.Match(ref.Key); m != nil && g.side(m) != nil && m.Kind.Machines == tasks.Supports {
			for _, next := range g.side(m).Fields().Refs() {
				visit(next, hold, served)
			}
		}
	}
	for _, subnet := range b.subnets {
		visit(subnet, Fixed, Fixed)
	}
	for _, ref := range slices.Concat(b.securityGroups, b.profiles, b.templates) {
		visit(ref, Fixed, Derived)
	}
	for _, ref := range b.targetGroups {
		visit(ref, Derived, Derived)
	}
	if b.callsAPI {
		visit(model.APIBalancer(g.survey.Cluster), Derived, Derived)
	}
	return holds
}

// Disrupts reports whether writing a task cuts off whatever stands on the resource with the returned key.
func Disrupts(m *tasks.Match) (stoodOn engine.Key, disrupts bool) {
	changed := func(paths ...string) bool {
		return m.Actual != nil && slices.ContainsFunc(m.Fields, func(f engine.FieldChange) bool { return slices.Contains(paths, f.Path) })
	}
	switch desired := m.Desired.(type) {
	case ec2.RouteTableAssociation: // Without one, a subnet is routed by a table that is not ours.
		return desired.Subnet.Key, m.Actual == nil || changed("table")
	case ec2.Route:
		return m.Key, changed("target") && !m.Actual.(ec2.Route).IsBlackhole() && model.IsDerivedRoute(desired)
	case iam.InstanceProfile:
		return m.Key, changed("role") && !m.Actual.(iam.InstanceProfile).Role.IsZero()
	case elb.Listener:
		return m.Key, changed("targetGroup")
	case elb.LoadBalancer:
		actual, exists := m.Actual.(elb.LoadBalancer)
		return m.Key, exists && (desired.LosesSubnets(actual) || actual.DualStack && !desired.DualStack ||
			len(desired.SecurityGroups) > 0 && !slices.Contains(actual.SecurityGroups, desired.SecurityGroups[0]))
	}
	return m.Key, false
}
