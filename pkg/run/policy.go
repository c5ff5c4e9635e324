package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/roll"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// An Access is what a set of credentials must be able to do.
type Access string

// The levels of access.
const (
	// Reading serves a plan, a drift check and `get instances`.
	Reading  Access = "plan"
	Applying Access = "apply"
	// Deleting serves --prune and `delete cluster` too.
	Deleting Access = "delete"
	Rolling  Access = "roll"
)

// snapshotActions are the reads of every plan: a kind that has left the manifest must still be found.
var snapshotActions = slices.Concat(
	model.In("ec2", `DescribeAddresses DescribeDhcpOptions DescribeEgressOnlyInternetGateways DescribeImages DescribeInstances
		DescribeInstanceTypes DescribeInternetGateways DescribeKeyPairs DescribeLaunchTemplates DescribeLaunchTemplateVersions
		DescribeNatGateways DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroupRules DescribeSecurityGroups
		DescribeSubnets DescribeVolumes DescribeVpcAttribute DescribeVpcs`),
	model.In("autoscaling", "DescribeAutoScalingGroups DescribeLifecycleHooks"),
	model.In("elasticloadbalancing", "DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeTags DescribeTargetGroupAttributes DescribeTargetGroups"),
	model.In("iam", "GetInstanceProfile GetRole GetRolePolicy ListAttachedRolePolicies ListRolePolicies"),
)

var tagActions = map[tags.Service][]string{
	tags.EC2:         model.In("ec2", "CreateTags DeleteTags"),
	tags.AutoScaling: model.In("autoscaling", "CreateOrUpdateTags DeleteTags"),
	tags.Role:        model.In("iam", "TagRole UntagRole"),
	tags.Profile:     model.In("iam", "TagInstanceProfile UntagInstanceProfile"),
	tags.ELB:         model.In("elasticloadbalancing", "AddTags RemoveTags"),
	tags.EKS:         model.In("eks", "TagResource UntagResource"),
}

// IAMPolicy returns the least policy under which the direct target can do the job for a cluster.
// The actions are those of the kinds that the manifest has; names narrow the resources wherever AWS knows a resource by one.
func (e Env) IAMPolicy(cluster *manifest.Cluster, access Access) ([]model.Statement, error) {
	m, err := buildOffline(cluster, model.Inputs{})
	if err != nil {
		return nil, err
	}
	actions := append(slices.Clone(snapshotActions), model.LookupsFor(cluster, true).Actions()...)
	seen := map[*tasks.Kind]bool{}
	for _, task := range m.All() {
		kind := task.Kind()
		if seen[kind] {
			continue
		}
		seen[kind] = true
		if kind.Service == tags.EKS {
			actions = append(actions, "eks:DescribeAccessEntry")
		}
		if access == Applying || access == Deleting {
			actions = slices.Concat(actions, kind.Writes, tagActions[kind.Service])
		}
		if access == Deleting || access == Applying && kind.Leaving == tasks.Revoked {
			actions = append(actions, kind.Deletes...)
		}
	}
	switch access {
	case Deleting:
		actions = append(actions, "ec2:TerminateInstances")
	case Rolling:
		actions = append(actions, roll.Actions...)
	}
	if slices.Contains(actions, "iam:CreateRole") {
		actions = append(actions, tasks.IAMRolePolicy{}.Kind().Deletes...)
	}
	return append(narrow(m, actions), e.stateStatements(cluster, access)...), nil
}

// narrow ties IAM's actions and Auto Scaling's writes to the cluster's names, and the rest to its region.
func narrow(m *model.Model, actions []string) []model.Statement {
	cluster, scope := m.Manifest, m.Scope()
	partition := model.Partition(cluster.Region)
	var regional, identity, scaling []string
	for _, action := range actions {
		switch service, name, _ := strings.Cut(action, ":"); {
		case name == "PassRole":
		case service == "iam":
			identity = append(identity, action)
		case service == "autoscaling" && !strings.HasPrefix(name, "Describe"):
			scaling = append(scaling, action)
		default:
			regional = append(regional, action)
		}
	}
	arns := func(kind string, names ...string) []string {
		return lists.Map(lists.Distinct(names), func(name string) string { return "arn:" + partition + ":iam::*:" + kind + "/" + name })
	}
	roles := arns("role", scope.Roles...)
	profiles := arns("instance-profile", slices.Concat(scope.Roles, scope.Profiles)...)
	passed := roles
	for _, g := range m.Groups {
		if name := g.Spec.IAM.Profile; name != "" {
			// Neither the profile's path nor its role's name can be known offline.
			profiles, passed = append(profiles, arns("instance-profile", "*/"+name)...), []string{"*"}
		}
	}
	statements := []model.Statement{
		model.Allow(regional...).When("aws:RequestedRegion", cluster.Region),
		model.Allow(identity...).On(lists.Distinct(slices.Concat(roles, profiles))...),
	}
	if scaling != nil {
		groups := fmt.Sprintf("arn:%s:autoscaling:%s:*:autoScalingGroup:*:autoScalingGroupName/*.%s", partition, cluster.Region, cluster.Name)
		statements = append(statements, model.Allow(scaling...).On(groups))
	}
	if !slices.Contains(actions, "iam:PassRole") {
		return statements
	}
	statements = append(statements,
		model.Allow("iam:PassRole").On(slices.Concat(passed, hookRoles(m))...),
		// An account's first group, and its first balancer, make the service's own role.
		model.Allow("iam:CreateServiceLinkedRole").When("iam:AWSServiceName", "autoscaling.amazonaws.com", "elasticloadbalancing.amazonaws.com"))
	return statements
}

func hookRoles(m *model.Model) (arns []string) {
	for _, g := range m.Groups {
		for _, hook := range g.Spec.LifecycleHooks {
			if hook.RoleARN != "" && !slices.Contains(arns, hook.RoleARN) {
				arns = append(arns, hook.RoleARN)
			}
		}
	}
	return arns
}

func (e Env) stateStatements(cluster *manifest.Cluster, access Access) []model.Statement {
	if e.State != "" && !strings.HasPrefix(e.State, "s3://") {
		return nil
	}
	name, keys := state.Keys(e.State, cluster.Name)
	bucket := "arn:" + model.Partition(cluster.Region) + ":s3:::" + cmp.Or(name, "upup-*")
	// Without ListBucket, a record that is absent reads as one that is denied.
	onBucket, onObjects := model.In("s3", "ListBucket"), model.In("s3", "GetObject")
	if access != Reading {
		onObjects = append(onObjects, model.In("s3", "PutObject DeleteObject")...)
		if e.State == "" {
			onBucket = append(onBucket, model.In("s3", "CreateBucket PutBucketPublicAccessBlock PutBucketVersioning")...)
		}
	}
	objects := lists.Map(keys, func(key string) string { return bucket + "/" + key })
	return []model.Statement{model.Allow(onBucket...).On(bucket), model.Allow(onObjects...).On(objects...)}
}
