package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
)

// notice joins the parts that are not empty into one line.
func notice(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return ""
	}
	return printable("Not acted on: " + strings.Join(parts, "; "))
}

func (c *clusterDocument) notice(otherDocuments string) string {
	var groupFields, templateFields []string
	templates := map[*machineTemplate]bool{}
	for _, g := range c.groups {
		groupFields = append(groupFields, g.ignored...)
		if t := g.group.template; t != nil && !templates[t] {
			templates[t] = true
			templateFields = append(templateFields, t.ignored...)
		}
	}
	return notice(
		fieldList("Cluster", c.ignored),
		fieldList("InstanceGroup", groupFields),
		fieldList("AWSMachineTemplate", templateFields),
		otherDocuments,
		c.unbuilt())
}

func fieldList(kind string, fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	names := lists.Distinct(fields)
	for i, name := range names {
		names[i] = strings.TrimPrefix(strings.TrimPrefix(name, "spec."), "template.spec.")
	}
	return kind + " fields " + strings.Join(names, ", ")
}

func (l *loader) otherDocuments() string {
	const most = 50
	kinds := slices.Sorted(maps.Keys(l.others))
	if len(kinds) == 0 {
		return ""
	}
	var names []string
	for _, kind := range kinds[:min(most, len(kinds))] {
		name := fmt.Sprintf("%.64s", kind)
		if n := l.others[kind]; n > 1 {
			name += fmt.Sprintf(" (%d)", n)
		}
		names = append(names, name)
	}
	if len(kinds) > most {
		names = append(names, fmt.Sprintf("and %d more", len(kinds)-most))
	}
	return "documents of kind " + strings.Join(names, ", ")
}

// unbuilt names the AWS resources that kops would make from the manifest and upup does not.
func (c *clusterDocument) unbuilt() string {
	var names []string
	hasMasters := c.hasRole(RoleMaster)
	gossip := strings.HasSuffix(c.cluster.Name, ".k8s.local")
	if c.spec.Topology.DNS.Type != "None" && !gossip && (hasMasters || c.Has("spec.dnsZone")) {
		names = append(names, "Route 53 records")
	}
	if c.isTrue("spec.serviceAccountIssuerDiscovery.enableAWSOIDCProvider") {
		names = append(names, "the OIDC provider")
	}
	if c.isTrue("spec.iam.useServiceAccountExternalPermissions") || c.Has("spec.iam.serviceAccountExternalPermissions") {
		names = append(names, "add-on roles")
	}
	if h := c.spec.NodeTerminationHandler; h.Enabled && h.EnableSQSTerminationDraining && (hasMasters || c.asksForDraining()) {
		names = append(names, "the termination queue")
	}
	if len(names) == 0 {
		return ""
	}
	return "what kops would also make: " + strings.Join(names, ", ")
}
