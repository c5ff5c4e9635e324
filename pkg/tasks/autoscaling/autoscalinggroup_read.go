package autoscaling

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// Groups holds the cluster's groups, and their namesakes.
var Groups = &tasks.Source[[]asgtypes.AutoScalingGroup]{
	Actions: service.Actions("DescribeAutoScalingGroups"),
	Read: func(ctx context.Context, r *tasks.Reader) ([]asgtypes.AutoScalingGroup, error) {
		own, err := clusterGroups(ctx, r, r.Desired.Cluster)
		if err != nil {
			return nil, err
		}
		namesakes, err := GroupsNamed(ctx, r, lists.Missing(tasks.Names[AutoscalingGroup](r), own, GroupName)...)
		return append(own, namesakes...), err
	},
}

// Machines holds the cluster's machines, with the members, volumes and interfaces that have lost its tag.
var Machines = &tasks.Source[*ec2.Machines]{
	Read: func(ctx context.Context, r *tasks.Reader) (*ec2.Machines, error) {
		groups, groupsErr := Groups.Await(r)
		tagged, err := ec2.TaggedMachines.Await(r)
		if err := cmp.Or(groupsErr, err); err != nil {
			return nil, err
		}
		return tagged.Complete(ctx, r, membersOf(groups))
	},
}

// GroupName returns a live group's name.
func GroupName(g asgtypes.AutoScalingGroup) *string { return g.AutoScalingGroupName }

// MemberID returns a member's instance id.
func MemberID(member asgtypes.Instance) string { return *member.InstanceId }

func membersOf(groups []asgtypes.AutoScalingGroup) []string {
	return lo.FlatMap(groups, func(g asgtypes.AutoScalingGroup, _ int) []string { return lists.Map(g.Instances, MemberID) })
}

// ListGroups reads every page of a request for groups.
func ListGroups(ctx context.Context, c cloud.Connected, in *autoscaling.DescribeAutoScalingGroupsInput) ([]asgtypes.AutoScalingGroup, error) {
	in.MaxRecords = new(int32(100))
	return cloud.All(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(Client(c), in),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []asgtypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}

// GroupsNamed returns those of the named groups that exist.
func GroupsNamed(ctx context.Context, c cloud.Connected, names ...string) ([]asgtypes.AutoScalingGroup, error) {
	return cloud.InBatches(names, 50, func(batch []string) ([]asgtypes.AutoScalingGroup, error) {
		return ListGroups(ctx, c, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: batch})
	})
}

func clusterGroups(ctx context.Context, c cloud.Connected, cluster string) ([]asgtypes.AutoScalingGroup, error) {
	owned := asgtypes.Filter{Name: new("tag:" + tags.OwnershipKey(cluster)), Values: []string{tags.Owned}}
	return ListGroups(ctx, c, &autoscaling.DescribeAutoScalingGroupsInput{Filters: []asgtypes.Filter{owned}})
}

// WarmMachines lists the machines in a group's warm pool.
func WarmMachines(ctx context.Context, c cloud.Connected, group string) ([]asgtypes.Instance, error) {
	return cloud.All(ctx, autoscaling.NewDescribeWarmPoolPaginator(Client(c), &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &group}),
		func(page *autoscaling.DescribeWarmPoolOutput) []asgtypes.Instance { return page.Instances })
}

// Launched lists the machines that a cluster's groups and warm pools have gained since a snapshot, and are keeping.
func Launched(ctx context.Context, c cloud.Connected, cluster string, since tasks.Seen) ([]string, error) {
	groups, err := clusterGroups(ctx, c, cluster)
	if err != nil {
		return nil, err
	}
	members, err := cloud.Each(groups, func(group asgtypes.AutoScalingGroup) (warm []asgtypes.Instance, err error) {
		if group.WarmPoolConfiguration != nil {
			warm, err = WarmMachines(ctx, c, *group.AutoScalingGroupName)
		}
		return append(warm, group.Instances...), err
	})
	staying := lo.FilterMap(slices.Concat(members...), func(m asgtypes.Instance, _ int) (string, bool) {
		return *m.InstanceId, !strings.Contains(string(m.LifecycleState), "Terminat")
	})
	return lo.Without(staying, membersOf(Groups.In(since))...), err
}

// AllGroups holds every group in the region, without its members. It is read after the survey, and only when needed.
var AllGroups = &tasks.Source[[]asgtypes.AutoScalingGroup]{
	Actions: service.Actions("DescribeAutoScalingGroups"),
	Read: func(ctx context.Context, r *tasks.Reader) ([]asgtypes.AutoScalingGroup, error) {
		return ListGroups(ctx, r, &autoscaling.DescribeAutoScalingGroupsInput{IncludeInstances: new(false)})
	},
}

// SubnetIDs lists a live group's subnets.
func SubnetIDs(group asgtypes.AutoScalingGroup) []string {
	return strings.FieldsFunc(lo.FromPtr(group.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' })
}

// TemplateIDs lists the templates that a live group launches from.
func TemplateIDs(group asgtypes.AutoScalingGroup) []string {
	return lists.Map(templatesOf(group), func(s *asgtypes.LaunchTemplateSpecification) string { return lo.FromPtr(s.LaunchTemplateId) })
}
