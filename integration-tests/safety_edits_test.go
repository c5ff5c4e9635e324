package integration

import (
	"slices"
	"strings"
)

// A revision is one edit that a user might make. Where it does not apply, it changes nothing.
type revision struct {
	name   string
	change func(*sketch, givens)
}

// on returns the edited sketch, and whether it is a different and a valid one.
func (r revision) on(s sketch, g givens) (sketch, bool) {
	edited := s.clone()
	r.change(&edited, g)
	if len(edited.groups) == 0 || slices.Equal(edited.outline(), s.outline()) {
		return s, false
	}
	if _, err := loadCluster(edited); err != nil {
		return s, false
	}
	return edited, true
}

func toggle(field *string, value string) { *field = yamlIf(*field != value, value) }

func toggleItem(list *[]string, item string) {
	if i := slices.Index(*list, item); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	} else {
		*list = append(*list, item)
	}
}

func allRevisions() []revision {
	return slices.Concat(settingRevisions(), accessRevisions(), grantRevisions(), groupRevisions(), subnetRevisions())
}

func settingRevisions() []revision {
	all := []revision{
		{"toggle the API balancer", func(s *sketch, _ givens) { toggle(&s.balancer, "Public") }},
		{"toggle an internal API balancer", func(s *sketch, _ givens) { toggle(&s.balancer, "Internal") }},
		{"toggle the certificate", func(s *sketch, _ givens) { s.certificate = !s.certificate }},
		{"toggle DNS", func(s *sketch, _ givens) { s.noDNS = !s.noDNS }},
		{"drop the API balancer for DNS", func(s *sketch, _ givens) { s.balancer, s.noDNS = "", false }},
		{"toggle allowContainerRegistry", func(s *sketch, _ givens) { s.registry = !s.registry }},
		{"toggle a tag", func(s *sketch, _ givens) { toggle(&s.team, "b") }},
	}
	for _, plugin := range []string{"{calico: {}}", "{amazonvpc: {}}", "{cilium: {etcdManaged: true}}"} {
		all = append(all, revision{"toggle networking " + plugin, func(s *sketch, _ givens) { toggle(&s.plugin, plugin) }})
	}
	return all
}

func accessRevisions() (all []revision) {
	for _, list := range []struct {
		field, extra string
		of           func(*sketch) *[]string
	}{
		{"sshAccess", wholeInternet, func(s *sketch) *[]string { return &s.ssh }},
		{"kubernetesApiAccess", "pl-12345678", func(s *sketch) *[]string { return &s.api }},
		{"nodePortAccess", "2001:db8::/32", func(s *sketch) *[]string { return &s.nodePorts }},
	} {
		all = append(all,
			revision{"toggle the office in " + list.field, func(s *sketch, _ givens) { toggleItem(list.of(s), officeRange) }},
			revision{"toggle a range in " + list.field, func(s *sketch, _ givens) { toggleItem(list.of(s), list.extra) }},
			// The old range is withdrawn, but the half of it that is listed now must be served throughout.
			revision{"narrow " + list.field, func(s *sketch, _ givens) { *list.of(s) = []string{"192.0.2.0/25"} }})
	}
	return all
}

func grantRevisions() (all []revision) {
	for _, grant := range []userGrant{{nodeRole, userActions[0]}, {nodeRole, userActions[1]}, {masterRole, userActions[1]}} {
		name := "the " + grant.role + "s' " + grant.action
		all = append(all,
			revision{"toggle " + name, func(s *sketch, _ givens) {
				s.grants[grant] = yamlIf(s.grants[grant] == "", inlineField)
			}},
			revision{"move " + name, func(s *sketch, _ givens) {
				s.grants[grant] = map[string]string{inlineField: managedField, managedField: inlineField}[s.grants[grant]]
			}})
	}
	return all
}

func groupRevisions() (all []revision) {
	edit := func(group, name string, change func(*sketchGroup, *sketch, givens)) {
		all = append(all, revision{group + ": " + name, func(s *sketch, g givens) {
			if found := s.group(group); found != nil {
				change(found, s, g)
			}
		}})
	}
	for _, name := range []string{"nodes", "extra", "bastion", "control-plane"} {
		all = append(all,
			revision{name + ": add", func(s *sketch, _ givens) { s.addGroup(name) }},
			revision{name + ": remove", func(s *sketch, _ givens) { s.removeGroup(name) }})
	}
	for _, name := range []string{"nodes", "extra", "control-plane"} {
		edit(name, "toggle iam.profile", func(g *sketchGroup, _ *sketch, _ givens) { toggle(&g.profile, theirProfile) })
		edit(name, "toggle securityGroupOverride", func(g *sketchGroup, s *sketch, given givens) {
			toggle(&g.firewall, yamlIf(s.vpc != "", given.firewalls[roleOfGroup(name)]))
		})
	}
	for _, bootstrap := range []string{bootEKS, bootBottlerocket, bootScript, bootKubeadm} {
		kind, _, _ := strings.Cut(bootstrap[1:], ":")
		edit("nodes", "bootstrap with "+kind, func(g *sketchGroup, s *sketch, _ givens) {
			// The EKS cluster's security group is of use only in its own VPC.
			if s.vpc != "" || !strings.Contains(bootstrap, "clusterName") {
				g.bootstrap = bootstrap
			}
		})
	}
	edit("nodes", "rename", func(g *sketchGroup, _ *sketch, _ givens) { g.name = "workers" })
	edit("nodes", "toggle associatePublicIp", func(g *sketchGroup, _ *sketch, _ givens) { g.noPublicIP = !g.noPublicIP })
	edit("nodes", "toggle subnet b", func(g *sketchGroup, _ *sketch, _ givens) { toggleItem(&g.subnets, "b") })
	addGPUs := func(s *sketch, _ givens) {
		subnet := sketchSubnet{name: "gpu", zone: zoneB, kind: s.subnets[0].kind, cidr: "10.0.96.0/20"}
		s.subnets = append(s.subnets, subnet)
		s.groups = append(s.groups, sketchGroup{name: "gpu", subnets: []string{subnet.name}, bootstrap: bootScript})
	}
	return append(all,
		revision{"add a group in a new subnet", addGPUs},
		revision{"add a group in a new subnet, and widen sshAccess", func(s *sketch, g givens) {
			addGPUs(s, g)
			s.ssh = []string{wholeInternet}
		}})
}

func (s *sketch) removeGroup(name string) {
	s.groups = slices.DeleteFunc(s.groups, func(g sketchGroup) bool { return g.name == name })
}

func (s *sketch) addGroup(name string) {
	if s.group(name) != nil {
		return
	}
	wanted := func(n sketchSubnet) bool { return (n.kind == "Utility") == (name == "bastion") }
	home := s.subnets[max(0, slices.IndexFunc(s.subnets, wanted))]
	s.groups = append(s.groups, sketchGroup{
		name: name, subnets: []string{home.name}, bootstrap: yamlIf(name != "bastion", bootScript),
	})
}

func subnetRevisions() (all []revision) {
	edit := func(subnet, name string, change func(*sketchSubnet, *sketch, givens)) {
		all = append(all, revision{"subnet " + subnet + ": " + name, func(s *sketch, g givens) {
			if i := slices.IndexFunc(s.subnets, func(n sketchSubnet) bool { return n.name == subnet }); i >= 0 {
				change(&s.subnets[i], s, g)
			}
		}})
	}
	for _, name := range []string{"a", "b", "utility-a"} {
		edit(name, "rename", func(n *sketchSubnet, s *sketch, _ givens) {
			n.name = "renamed-" + name
			s.rehouse(name, n.name)
		})
		edit(name, "retype", func(n *sketchSubnet, s *sketch, _ givens) { s.retype(n) })
	}
	for _, name := range []string{"a", "b"} {
		edit(name, "remove", func(_ *sketchSubnet, s *sketch, _ givens) { s.removeSubnets(name) })
	}
	edit("utility-b", "replace", func(n *sketchSubnet, s *sketch, _ givens) {
		s.rehouse(n.name, "new-utility-b")
		n.name, n.cidr = "new-utility-b", "10.0.69.0/24"
	})
	edit("a", "toggle a route", func(n *sketchSubnet, _ *sketch, _ givens) { toggle(&n.route, routedRange) })
	edit("a", "toggle their address", func(n *sketchSubnet, _ *sketch, g givens) { toggle(&n.egress, g.address) })
	edit("b", "toggle external egress", func(n *sketchSubnet, _ *sketch, _ givens) { toggle(&n.egress, "External") })
	edit("a", "toggle their NAT gateway", func(n *sketchSubnet, s *sketch, g givens) {
		toggle(&n.egress, yamlIf(s.vpc != "", g.nat))
	})
	for _, added := range []sketchSubnet{
		{name: "added-utility", zone: zoneA, kind: "Utility", cidr: "10.0.66.0/24"},
		{name: "added-private", zone: zoneA, kind: "Private", cidr: "10.0.67.0/24"},
		{name: "added-public", zone: "us-east-1c", kind: "Public", cidr: "10.0.68.0/24"},
	} {
		all = append(all, revision{"list first a new subnet " + added.name, func(s *sketch, _ givens) {
			s.subnets = slices.Insert(s.subnets, 0, added)
		}})
	}
	return append(all,
		revision{"make every private subnet public", func(s *sketch, _ givens) {
			for i := range s.subnets {
				if n := &s.subnets[i]; n.kind == "Private" {
					n.kind, n.egress, n.route = "Public", "", ""
				}
			}
		}},
		revision{"reverse the subnets", func(s *sketch, _ givens) { slices.Reverse(s.subnets) }},
		revision{"leave zone b", func(s *sketch, _ givens) { s.removeSubnets("b", "utility-b") }})
}

// retype also makes the edits without which the manifest would be invalid: a group's subnets are all public or all
// private, and a private subnet's zone has a public one.
func (s *sketch) retype(n *sketchSubnet) {
	n.kind = map[string]string{"Private": "Public", "Public": "Private", "Utility": "Public"}[n.kind]
	n.egress, n.route = "", ""
	for i, g := range s.groups {
		if slices.Contains(g.subnets, n.name) {
			s.groups[i].subnets = []string{n.name}
		}
	}
	if !slices.ContainsFunc(s.subnets, func(o sketchSubnet) bool { return o.zone == n.zone && o.kind != "Private" }) {
		cidr := map[string]string{zoneA: "10.0.70.0/24", zoneB: "10.0.71.0/24"}[n.zone]
		s.subnets = append(s.subnets, sketchSubnet{name: "way-out-" + n.name, zone: n.zone, kind: "Utility", cidr: cidr})
	}
}

// rehouse moves the groups in one subnet to another.
func (s *sketch) rehouse(from, to string) {
	for i := range s.groups {
		if g := &s.groups[i]; slices.Contains(g.subnets, from) {
			toggleItem(&g.subnets, from)
			if !slices.Contains(g.subnets, to) {
				g.subnets = append(g.subnets, to)
			}
		}
	}
}

// removeSubnets moves their groups to a subnet of the same type. It keeps a subnet that is the last of its type.
func (s *sketch) removeSubnets(names ...string) {
	for _, gone := range slices.Clone(s.subnets) {
		heir := slices.IndexFunc(s.subnets, func(n sketchSubnet) bool { return n.kind == gone.kind && n != gone })
		if heir >= 0 && slices.Contains(names, gone.name) {
			s.rehouse(gone.name, s.subnets[heir].name)
			s.subnets = slices.DeleteFunc(s.subnets, func(n sketchSubnet) bool { return n == gone })
		}
	}
}
