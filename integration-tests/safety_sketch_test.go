package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A sketch is a cluster's manifests as plain values, which edits change and the verdict consults.
type sketch struct {
	name, vpc           string
	subnets             []sketchSubnet
	groups              []sketchGroup
	ssh, api, nodePorts []string
	// balancer is the API balancer's type.
	balancer, plugin, team             string
	etcd, certificate, noDNS, registry bool
	// grants has the field that makes each grant.
	grants map[userGrant]string
}

type sketchSubnet struct{ name, zone, kind, cidr, id, egress, route string }

type sketchGroup struct {
	name, bootstrap, firewall, profile string
	subnets                            []string
	noPublicIP                         bool
}

type userGrant struct{ role, action string }

const (
	nodeRole, masterRole, bastionRole = "node", "master", "bastion"
	inlineField, managedField         = "additionalPolicies", "externalPolicies"
)

// userActions are granted only where a manifest names them.
var userActions = []string{"s3:GetObject", "sqs:SendMessage"}

func roleOfGroup(name string) string {
	return cmp.Or(map[string]string{"control-plane": masterRole, "bastion": bastionRole}[name], nodeRole)
}

func (s sketch) clone() sketch {
	s.subnets, s.groups, s.grants = slices.Clone(s.subnets), slices.Clone(s.groups), maps.Clone(s.grants)
	s.ssh, s.api, s.nodePorts = slices.Clone(s.ssh), slices.Clone(s.api), slices.Clone(s.nodePorts)
	for i := range s.groups {
		s.groups[i].subnets = slices.Clone(s.groups[i].subnets)
	}
	return s
}

func (s sketch) group(name string) *sketchGroup {
	if i := slices.IndexFunc(s.groups, func(g sketchGroup) bool { return g.name == name }); i >= 0 {
		return &s.groups[i]
	}
	return nil
}

// yamlFields writes, in one line, the keys that have a value.
func yamlFields(pairs ...string) string {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" && pair[1] != "{}" {
			fields = append(fields, pair[0]+": "+pair[1])
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func yamlList(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return string(ok(json.Marshal(items)))
}

func yamlIf(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func (n sketchSubnet) String() string {
	return yamlFields("name", n.name, "zone", n.zone, "type", n.kind, "cidr", n.cidr, "id", n.id, "egress", n.egress,
		"additionalRoutes", yamlIf(n.route != "", "[{cidr: "+n.route+", target: tgw-0123456789abcdef0}]"))
}

func (g sketchGroup) String() string {
	role := map[string]string{nodeRole: "Node", masterRole: "Master", bastionRole: "Bastion"}[roleOfGroup(g.name)]
	size := cmp.Or(yamlIf(g.name == "nodes", "2"), "1")
	return yamlFields("role", role, "minSize", size, "maxSize", size, "subnets", yamlList(g.subnets), "bootstrap", g.bootstrap,
		"securityGroupOverride", g.firewall, "iam", yamlFields("profile", g.profile),
		"associatePublicIp", yamlIf(g.noPublicIP, "false"))
}

// settings has a line for each key of the Cluster's spec but its subnets.
func (s sketch) settings() (lines []string) {
	set := func(key, value string) {
		if value != "" && value != "{}" {
			lines = append(lines, key+": "+value)
		}
	}
	set("networkID", s.vpc)
	set("networkCIDR", yamlIf(s.vpc == "", "10.0.0.0/16"))
	set("sshAccess", yamlList(s.ssh))
	set("kubernetesApiAccess", yamlList(s.api))
	set("nodePortAccess", yamlList(s.nodePorts))
	set("cloudLabels", yamlFields("team", s.team))
	set("networking", s.plugin)
	set("iam", yamlIf(s.registry, "{allowContainerRegistry: true}"))
	set("topology", yamlIf(s.noDNS, "{dns: {type: None}}"))
	set("etcdClusters", yamlIf(s.etcd, "[{name: main, etcdMembers: [{name: a, instanceGroup: control-plane}]}]"))
	certificate := yamlIf(s.certificate, "'arn:aws:acm:us-east-1:123456789012:certificate/1'")
	balancer := yamlFields("loadBalancer", yamlFields("type", s.balancer, "sslCertificate", certificate))
	set("api", cmp.Or(yamlIf(s.balancer != "", balancer), "{dns: {}}"))

	var inline, managed []string
	for _, role := range []string{masterRole, nodeRole} {
		var actions, policies []string
		for _, action := range userActions {
			switch s.grants[userGrant{role, action}] {
			case inlineField:
				actions = append(actions, action)
			case managedField:
				policies = append(policies, userPolicyPrefix+strings.Replace(action, ":", "-", 1))
			}
		}
		statements := fmt.Sprintf(`'[{"Effect":"Allow","Action":%s,"Resource":["*"]}]'`, yamlList(actions))
		inline, managed = append(inline, role, yamlIf(actions != nil, statements)), append(managed, role, yamlList(policies))
	}
	set(inlineField, yamlFields(inline...))
	set(managedField, yamlFields(managed...))
	return lines
}

func (s sketch) String() string {
	lines := append(s.settings(), "subnets:")
	for _, n := range s.subnets {
		lines = append(lines, "- "+n.String())
	}
	d := draft{name: s.name}.set(strings.Join(lines, "\n"))
	for _, g := range s.groups {
		d = d.group(g.name, g.String())
	}
	return d.String()
}

// outline has a line for each setting, subnet and group.
func (s sketch) outline() []string {
	lines := s.settings()
	for _, n := range s.subnets {
		lines = append(lines, "subnet "+n.String())
	}
	for _, g := range s.groups {
		lines = append(lines, "group "+g.name+" "+g.String())
	}
	return lines
}
