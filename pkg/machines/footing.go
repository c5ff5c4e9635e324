package machines

import (
	"path"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// InUse returns the ids of the subnets, security groups, profiles and roles of the machines whose groups are still in the manifest.
func InUse(survey *tasks.Survey) map[string]bool {
	used := map[string]bool{}
	for _, instance := range autoscaling.Machines.In(survey).Instances {
		group := survey.Match(tasks.RefTo[autoscaling.AutoscalingGroup](ec2.TagSet(instance.Tags)[ec2.GroupNameTag]).Key)
		if group != nil && group.Desired == nil {
			continue
		}
		used[lo.FromPtr(instance.SubnetId)] = true
		for _, g := range instance.SecurityGroups {
			used[lo.FromPtr(g.GroupId)] = true
		}
		if profile := instance.IamInstanceProfile; profile != nil {
			used[path.Base(lo.FromPtr(profile.Arn))] = true
		}
	}
	return used
}

// Strays returns the ids of the direct target's instances that are in no group.
func Strays(survey *tasks.Survey) []string {
	return lo.FilterMap(autoscaling.Machines.In(survey).Instances, func(instance ec2types.Instance, _ int) (string, bool) {
		live := ec2.TagSet(instance.Tags)
		return *instance.InstanceId, survey.InCluster(live) && live.Owner() == tags.Direct && live[ec2.GroupNameTag] == ""
	})
}

// Terminate ends a stray, and succeeds if it has gone already.
var Terminate = ec2.Terminate
