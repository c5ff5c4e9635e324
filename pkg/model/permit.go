package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/iam"
)

// Permit returns the statements that allow the actions for this cluster alone.
// It ties IAM's actions and Auto Scaling's writes to the cluster's names, and the rest to its region.
func (m *Model) Permit(actions []string) []Statement {
	// A role cannot go while it holds a policy, whoever put that there.
	if slices.Contains(actions, "iam:CreateRole") {
		actions = slices.Concat(actions, tasks.KindOf[iam.RolePolicy]().Deletes)
	}
	cluster, names := m.Manifest, append(RoleNames(m.Cluster), lists.Map(tasks.Of[iam.Role](m.Set), func(r iam.Role) string { return r.Name })...)
	partition := Partition(cluster.Region)
	var regional, global, identity, scaling []string
	for _, action := range actions {
		switch service, name, _ := strings.Cut(action, ":"); {
		case name == "PassRole":
		case service == "iam":
			identity = append(identity, action)
		case service == "autoscaling" && !strings.HasPrefix(name, "Describe"):
			scaling = append(scaling, action)
		case slices.ContainsFunc(m.Kinds(), func(k *tasks.Kind) bool { return k.Service.Name == service && k.Service.Global }):
			global = append(global, action)
		default:
			regional = append(regional, action)
		}
	}
	arns := func(kind string, names ...string) []string {
		return lists.Map(lists.Distinct(names), func(name string) string { return "arn:" + partition + ":iam::*:" + kind + "/" + name })
	}
	roles := arns("role", names...)
	profiles := arns("instance-profile", names...)
	passed := roles
	for _, g := range m.Groups {
		if name := g.Spec.IAM.Profile; name != "" {
			// Neither the profile's path nor its role's name can be known offline.
			profiles, passed = append(profiles, arns("instance-profile", name, "*/"+name)...), []string{"*"}
		}
	}
	statements := []Statement{
		Allow(regional...).When("aws:RequestedRegion", cluster.Region),
		Allow(identity...).On(lists.Distinct(slices.Concat(roles, profiles))...),
	}
	if global != nil {
		statements = append(statements, Allow(global...))
	}
	if scaling != nil {
		groups := fmt.Sprintf("arn:%s:autoscaling:%s:*:autoScalingGroup:*:autoScalingGroupName/*.%s", partition, cluster.Region, cluster.Name)
		statements = append(statements, Allow(scaling...).On(groups))
	}
	if !slices.Contains(actions, "iam:PassRole") {
		return statements
	}
	statements = append(statements,
		Allow("iam:PassRole").On(slices.Concat(passed, hookRoles(m))...),
		// An account's first group, and its first balancer, make the service's own role.
		Allow("iam:CreateServiceLinkedRole").When("iam:AWSServiceName", "autoscaling.amazonaws.com", "elasticloadbalancing.amazonaws.com"))
	return statements
}

func hookRoles(m *Model) (arns []string) {
	for _, g := range m.Groups {
		for _, hook := range g.Spec.LifecycleHooks {
			if hook.RoleARN != "" && !slices.Contains(arns, hook.RoleARN) {
				arns = append(arns, hook.RoleARN)
			}
		}
	}
	return arns
}
