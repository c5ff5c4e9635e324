package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// A breach is a broken promise. Its kind is the same for every breach of that promise.
type breach struct{ kind, detail string }

// An intent is what the user asked of one run.
type intent struct {
	// cluster is the one that the run is for. others has the rest of the account's.
	cluster sketch
	others  []sketch
	// only has the groups that the run was limited to.
	only  []string
	prune bool
	// disrupt is consent to any loss, and deleting to the loss of the cluster's own machines.
	disrupt, deleting bool
	// onLoan, if set, reports whether a machine has an ability only because older machines needed it when it was launched.
	onLoan func(h host, a ability, outsiders []string) bool
}

func (in intent) lists(o opening) bool {
	return !in.deleting && in.cluster.lists(o) || slices.ContainsFunc(in.others, func(s sketch) bool { return s.lists(o) })
}

func (in intent) sketchOf(h host) sketch {
	if i := slices.IndexFunc(in.others, func(s sketch) bool { return s.name == h.cluster }); i >= 0 {
		return in.others[i]
	}
	return in.cluster
}

// withdraws reports whether an ability is one that a user gives by name, and that the manifest does not name now.
func (in intent) withdraws(h host, a ability) bool {
	s := in.sketchOf(h)
	switch a.verb {
	case serveSSH:
		return !slices.Contains(s.ssh, a.object)
	case serveAPI:
		return !slices.Contains(s.api, a.object)
	case serveNodePort:
		return !slices.Contains(s.nodePorts, a.object)
	case callAction:
		return slices.Contains(userActions, a.object) && s.grants[userGrant{roleOfGroup(h.group), a.object}] == ""
	case reachRange:
		// A zone's private subnets share a table, whichever cluster's machines are in them.
		return !slices.ContainsFunc(slices.Concat(in.cluster.subnets, s.subnets), func(n sketchSubnet) bool {
			return n.zone == h.zone && n.route == a.object
		})
	}
	return false
}

// withoutWithdrawn leaves out the rules for ranges that are listed no more. A whole and successful run owes nothing to
// a listed range that only such a rule covered, where one that fails must not revoke the rule before its replacement.
func (c census) withoutWithdrawn(in intent) census {
	kept := map[string][]ec2types.SecurityGroupRule{}
	for id, rules := range c.rules {
		kept[id] = slices.DeleteFunc(slices.Clone(rules), func(rule ec2types.SecurityGroupRule) bool {
			o, opens := c.opening(rule)
			return opens && !in.lists(o)
		})
	}
	c.rules = kept
	return c
}

// losses lists what the machines that outlived a run could do before it, and cannot now.
func losses(before, after census, in intent) (found []breach) {
	if in.disrupt {
		return nil
	}
	now := map[string]host{}
	for _, h := range after.hosts {
		now[h.id] = h
	}
	// What was only possible with a machine that has gone has gone with it.
	before.hosts = slices.DeleteFunc(slices.Clone(before.hosts), func(h host) bool {
		return now[h.id].id == "" || in.deleting && h.cluster == in.cluster.name
	})
	for _, h := range before.hosts {
		s := in.sketchOf(h)
		outsiders := slices.Concat(s.ssh, s.api, s.nodePorts)
		left, lost := after.abilities(now[h.id], outsiders), map[string][]string{}
		for _, a := range before.abilities(h, outsiders) {
			action, _, _ := strings.Cut(a.object, " ")
			widened := a.verb == callAction && slices.Contains(left, ability{verb: callAction, object: action})
			if !slices.Contains(left, a) && !widened && !in.withdraws(h, a) && !slices.Contains(lost[a.verb], a.object) &&
				(in.onLoan == nil || !in.onLoan(h, a, outsiders)) {
				lost[a.verb] = append(lost[a.verb], a.object)
			}
		}
		for _, verb := range slices.Sorted(maps.Keys(lost)) {
			detail := fmt.Sprintf("%s (%s) can no longer %s %s", h, h.id, verb, strings.Join(lost[verb], ", "))
			found = append(found, breach{"lost: " + verb, strings.TrimSpace(detail)})
		}
	}
	return found
}

// firewallRoles gives the role of the machines that each security group guards, itself or by way of a balancer.
var firewallRoles = map[string]string{
	"nodes": nodeRole, "masters": masterRole, "bastion": bastionRole, "api-elb": masterRole, "bastion-elb": bastionRole,
	theirNodeFirewall: nodeRole, theirMasterFirewall: masterRole,
}

// purpose returns the name of an opening's security group without the cluster's, or "" if it is another cluster's.
func (s sketch) purpose(o opening) string {
	if name := strings.TrimSuffix(o.firewall, "."+s.name); firewallRoles[name] != "" {
		return name
	}
	return ""
}

// lists reports whether an opening's range is in the access list for that security group and those ports.
func (s sketch) lists(o opening) bool {
	is := func(protocol string, from, to int32) bool {
		return o.protocol == protocol && o.from == from && o.to == to
	}
	ssh, api := slices.Contains(s.ssh, o.source), slices.Contains(s.api, o.source)
	pathMTU := is("icmp", 3, 4) || is("icmpv6", -1, -1) || is("58", -1, -1)
	switch purpose := s.purpose(o); {
	case purpose == "bastion-elb":
		return ssh && (is("tcp", 22, 22) || pathMTU)
	case purpose == "api-elb":
		return api && (is("tcp", 443, 443) || is("tcp", 8443, 8443) || pathMTU)
	case firewallRoles[purpose] == masterRole:
		return ssh && is("tcp", 22, 22) || api && is("tcp", 443, 443)
	case firewallRoles[purpose] == nodeRole:
		nodePort := is("tcp", 30000, 32767) || is("udp", 30000, 32767)
		return ssh && is("tcp", 22, 22) || nodePort && slices.Contains(s.nodePorts, o.source)
	}
	return false
}

// objection says why a run should not have made an opening, or is "" if it was asked for.
func (in intent) objection(o opening, before census) string {
	s := in.cluster
	purpose := s.purpose(o)
	onMachines := !strings.HasSuffix(purpose, "-elb")
	isIt := func(id string) bool { return before.firewalls[id] == o.firewall }
	runs := func(match func(host) bool) bool {
		return slices.ContainsFunc(before.hosts, func(h host) bool { return h.cluster == s.name && match(h) })
	}
	inUse := runs(func(h host) bool { return slices.ContainsFunc(h.firewalls, isIt) }) ||
		slices.ContainsFunc(before.fronts, func(f front) bool { return slices.ContainsFunc(f.SecurityGroups, isIt) })
	hadBastion := runs(func(h host) bool { return roleOfGroup(h.group) == bastionRole })
	hadBalancer := slices.ContainsFunc(before.fronts, func(f front) bool {
		return slices.ContainsFunc(f.SecurityGroups, func(id string) bool { return before.firewalls[id] == "api-elb."+s.name })
	})
	forChosen := slices.ContainsFunc(in.only, func(group string) bool { return roleOfGroup(group) == firewallRoles[purpose] })

	switch {
	case in.deleting || !s.lists(o):
		return "not named"
	case onMachines && o.from == 22 && (s.group("bastion") != nil || hadBastion && !in.prune):
		return "past the bastion"
	case onMachines && o.from == 443 && (s.balancer != "" || hadBalancer && !in.prune):
		return "past the API balancer"
	case in.only != nil && (inUse || !forChosen):
		// A group that is given a new security group may be given all of it.
		return "by a limited run"
	}
	return ""
}

// exposures lists what a run opened to the outside without being asked to.
func exposures(before, after census, in intent) (found []breach) {
	already := before.openings()
	for _, o := range after.openings() {
		if why := in.objection(o, before); why != "" && !slices.Contains(already, o) {
			found = append(found, breach{"opened: " + why, o.String()})
		}
	}
	return found
}

// lingering lists the withdrawn ranges that are still admitted, which after a whole and successful run must be none.
func lingering(after census, in intent) (found []breach) {
	for _, o := range after.openings() {
		if !in.lists(o) {
			found = append(found, breach{"left open", o.String()})
		}
	}
	return found
}
