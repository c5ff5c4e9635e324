package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// Inventory returns a sorted line for each live resource: its kind, its id (a name or ARN outside
// EC2), its region or "global", then KEY=VALUE for each tag. It includes what a lag still
// hides, and leaves out terminated instances, deleted NAT gateways, images and S3.
func (a *Account) Inventory() []string {
	var lines []string
	a.inspect(func(w *world) {
		lister := func(where string) func(kind, id string, t tags) {
			return func(kind, id string, t tags) {
				pairs := mapped(sortedKeys(t), func(key string) string { return " " + key + "=" + t[key] })
				lines = append(lines, fmt.Sprintf("%s %s %s%s", kind, id, where, strings.Join(pairs, "")))
			}
		}
		w.listGlobal(lister("global"))
		for name := range w.Regions {
			w.request(envelope{Region: name}).listRegional(lister(name))
		}
	})
	slices.Sort(lines)
	return lines
}

func (w *world) listGlobal(list func(kind, id string, t tags)) {
	for _, o := range w.Roles {
		list("role", *o.Is.RoleName, o.Tags)
		for name := range o.Inline {
			list("role-policy", *o.Is.RoleName+"/"+name, nil)
		}
		for _, arn := range o.Attached {
			list("role-policy-attachment", *o.Is.RoleName+"/"+arn, nil)
		}
	}
	for _, p := range w.Profiles {
		list("instance-profile", *p.Is.InstanceProfileName, p.Tags)
	}
}

func (r *request) listRegional(list func(kind, id string, t tags)) {
	for _, k := range ec2Kinds {
		for o := range k.all(r) {
			if !o.gone {
				list(string(o.resource), o.id, o.tags)
			}
		}
	}
	for id, o := range r.RouteTables {
		for _, route := range o.Is.Routes {
			list("route", id+"/"+destination(route), nil)
		}
	}
	for name, g := range r.Groups {
		list(groupResource, name, g.Tags)
		for hook := range g.Hooks {
			list("lifecycle-hook", name+"/"+hook, nil)
		}
	}
	for arn, b := range r.Balancers {
		list("load-balancer", arn, b.Tags)
	}
	for arn, g := range r.TargetGroups {
		list("target-group", arn, g.Tags)
	}
	for arn, l := range r.Listeners {
		list("listener", arn, l.Tags)
	}
	for name, c := range r.Clusters {
		list("eks-cluster", name, c.Is.Tags)
		for principal, entry := range c.Entries {
			list("access-entry", name+"/"+principal, entry.Tags)
		}
	}
	for name := range r.Parameters {
		list("parameter", name, nil)
	}
}
