package sandbox

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	onEmpty[autoscaling.PutWarmPoolOutput](putWarmPool)
	on(describeWarmPool)
	onEmpty[autoscaling.DeleteWarmPoolOutput](deleteWarmPool)
}

func (g *group) hasWarmPool() bool {
	return g.Is.WarmPoolConfiguration != nil && g.Is.WarmPoolConfiguration.Status != types.WarmPoolStatusPendingDelete
}

// warmTarget is the size that the pool should have. One that is being deleted is left as it is.
func (g *group) warmTarget() int {
	if !g.hasWarmPool() {
		return len(g.Warm)
	}
	pool := g.Is.WarmPoolConfiguration
	return int(max(*pool.MinSize, *cmp.Or(pool.MaxGroupPreparedCapacity, g.Is.MaxSize)-*g.Is.DesiredCapacity))
}

func (r *request) keepWarm(g *group, m member) {
	if g.Is.WarmPoolConfiguration.PoolState != types.WarmPoolStateRunning {
		r.Instances[m.ID].Is.State = ec2types.InstanceStateNameStopped
	}
	g.Warm = append(g.Warm, m)
}

func checkWarmPool(is *types.AutoScalingGroup, spot bool) error {
	policy := is.MixedInstancesPolicy
	switch {
	case is.WarmPoolConfiguration == nil:
		return nil
	case spot, policy != nil && *policy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity < 100:
		return invalid("You can't have a warm pool in an Auto Scaling group that requests Spot Instances.")
	case policy != nil && slices.ContainsFunc(policy.LaunchTemplate.Overrides, isWeighted):
		return invalid("You can't have a warm pool in an Auto Scaling group that uses instance weights.")
	}
	return nil
}

func putWarmPool(r *request, in *autoscaling.PutWarmPoolInput) error {
	g, err := r.getGroup(in.AutoScalingGroupName)
	if err != nil {
		return err
	}
	changed, pool := g.Is, val(g.Is.WarmPoolConfiguration)
	changed.WarmPoolConfiguration = &pool
	pool.MinSize = cmp.Or(in.MinSize, pool.MinSize, new(int32(0)))
	pool.PoolState = cmp.Or(in.PoolState, pool.PoolState, types.WarmPoolStateStopped)
	override(&pool.InstanceReusePolicy, in.InstanceReusePolicy)
	overrideOrClear(&pool.MaxGroupPreparedCapacity, in.MaxGroupPreparedCapacity, -1)
	switch {
	case pool.Status == types.WarmPoolStatusPendingDelete:
		return &types.ResourceInUseFault{Message: new("The warm pool is pending delete.")}
	case *pool.MinSize < 0, pool.MaxGroupPreparedCapacity != nil && *pool.MaxGroupPreparedCapacity < *pool.MinSize:
		return invalid("MinSize must be at least 0, and no more than MaxGroupPreparedCapacity.")
	}
	if err := checkWarmPool(&changed, r.spotTemplate(&changed)); err != nil {
		return err
	}
	g.Is = changed
	r.reconcile(g)
	return nil
}

func describeWarmPool(r *request, in *autoscaling.DescribeWarmPoolInput) (*autoscaling.DescribeWarmPoolOutput, error) {
	g := r.Groups[*in.AutoScalingGroupName]
	if g == nil {
		return nil, unknownGroup(in.AutoScalingGroupName)
	}
	byID := map[string]member{}
	for _, m := range g.Warm {
		byID[m.ID] = m
	}
	ids, next, err := paging{least: 1, usual: 50, most: 50, code: "ValidationError"}.page(slices.Collect(maps.Keys(byID)), in.MaxRecords, in.NextToken)
	pool := g.Is.WarmPoolConfiguration
	return &autoscaling.DescribeWarmPoolOutput{WarmPoolConfiguration: pool, NextToken: next, Instances: mapped(ids, func(id string) types.Instance {
		return byID[id].view(types.LifecycleState("Warmed:" + pool.PoolState))
	})}, err
}

func deleteWarmPool(r *request, in *autoscaling.DeleteWarmPoolInput) error {
	g, err := r.getGroup(in.AutoScalingGroupName)
	switch {
	case err != nil:
		return err
	case g.Is.WarmPoolConfiguration == nil:
		return invalid("No warm pool found for Auto Scaling group %s", g.name())
	case !g.hasWarmPool():
		return nil
	case len(g.Warm) > 0 && !val(in.ForceDelete):
		return &types.ResourceInUseFault{Message: new("You cannot delete a warm pool while there are instances in it.")}
	}
	g.Is.WarmPoolConfiguration.Status = types.WarmPoolStatusPendingDelete
	r.afterLag(warmPoolGone, g.name())
	return nil
}

// removeWarmPool does nothing if the group went first, even if another has taken its name.
func (r *request) removeWarmPool(name string) {
	g := r.Groups[name]
	if g == nil || g.hasWarmPool() {
		return
	}
	for _, m := range g.Warm {
		r.terminate(m.ID)
	}
	g.Warm, g.Is.WarmPoolConfiguration = nil, nil
}
