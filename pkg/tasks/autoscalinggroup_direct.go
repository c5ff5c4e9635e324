package tasks

import (
	"context"
	"math"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/direct"
)

// attachBatch is the most balancers or target groups that one call attaches or detaches.
const attachBatch = 10

const metricsGranularity = "1Minute"

func pinned(t *direct.Target, template engine.Ref) *asgtypes.LaunchTemplateSpecification {
	return &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: t.ID(template), Version: new(t.Attr(template, engine.Version))}
}

func (g AutoscalingGroup) RenderDirect(ctx context.Context, t *direct.Target, c Change[AutoscalingGroup]) (engine.Attrs, error) {
	var w writes
	name, actual := &g.Name, c.Actual
	if c.Exists {
		g.update(ctx, t, c, &w)
	} else {
		g.create(ctx, t, &w)
	}
	// An empty list would mean every process, or every metric.
	inBatches(&w, lo.Without(actual.SuspendProcesses, g.SuspendProcesses...), math.MaxInt32, func(list []string) error {
		return cloud.Err(t.AutoScaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: name, ScalingProcesses: list}))
	})
	inBatches(&w, lo.Without(g.Metrics, actual.Metrics...), math.MaxInt32, func(list []string) error {
		return cloud.Err(t.AutoScaling.EnableMetricsCollection(ctx, &autoscaling.EnableMetricsCollectionInput{
			AutoScalingGroupName: name, Metrics: list, Granularity: new(metricsGranularity),
		}))
	})
	inBatches(&w, lo.Without(actual.Metrics, g.Metrics...), math.MaxInt32, func(list []string) error {
		return cloud.Err(t.AutoScaling.DisableMetricsCollection(ctx, &autoscaling.DisableMetricsCollectionInput{AutoScalingGroupName: name, Metrics: list}))
	})
	w.when(g.WarmPool != nil && c.Touches("warmPool"), func() error { return g.WarmPool.put(ctx, t, g.Name) })
	return withID(name), w.err
}

func (g AutoscalingGroup) suspend(ctx context.Context, t *direct.Target, w *writes, processes []string) {
	w.when(len(processes) > 0, func() error {
		return cloud.Err(t.AutoScaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &g.Name, ScalingProcesses: processes}))
	})
}

func (g AutoscalingGroup) create(ctx context.Context, t *direct.Target, w *writes) {
	list := direct.GroupTags(g.Name, g.Tags)
	first := min(len(list), direct.GroupTagBatch)
	_, w.err = t.AutoScaling.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &g.Name, MinSize: &g.MinSize, MaxSize: &g.MaxSize, VPCZoneIdentifier: new(strings.Join(t.IDs(g.Subnets), ",")),
		LaunchTemplate: lo.Ternary(g.Mixed == nil, pinned(t, g.Template), nil), MixedInstancesPolicy: g.Mixed.RenderDirect(t, g.Template, false),
		NewInstancesProtectedFromScaleIn: &g.Protected, CapacityRebalance: &g.CapacityRebalance, MaxInstanceLifetime: lo.EmptyableToPtr(g.MaxLifetime),
		LoadBalancerNames: g.LoadBalancers, TargetGroupARNs: t.IDs(g.TargetGroups), Tags: list[:first],
		LifecycleHookSpecificationList: lists.Map(g.Hooks, LifecycleHook.specification),
	})
	inBatches(w, list[first:], direct.GroupTagBatch, func(rest []asgtypes.Tag) error {
		return cloud.Err(t.AutoScaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: rest}))
	})
	g.suspend(ctx, t, w, g.SuspendProcesses)
}

// update puts in place first whatever governs the launches and terminations that the main call can set off.
func (g AutoscalingGroup) update(ctx context.Context, t *direct.Target, c Change[AutoscalingGroup], w *writes) {
	name, actual := &g.Name, c.Actual
	g.suspend(ctx, t, w, lo.Without(g.SuspendProcesses, actual.SuspendProcesses...))
	updateHooks(ctx, t, w, g.Name, actual.Hooks, g.Hooks)
	// A pool rules out some policies, so it goes before the policy changes.
	w.when(actual.WarmPool != nil && (g.WarmPool == nil || actual.WarmPool.deleting), func() error { return actual.WarmPool.remove(ctx, t, g.Name) })

	isMain := c.Touches("launchTemplate", "launchTemplateVersion", "minSize", "maxSize", "subnets", "instanceProtection",
		"capacityRebalance", "maxInstanceLifetime", mixedPath)
	w.when(isMain, func() error {
		return cloud.Err(t.AutoScaling.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: name, MinSize: &g.MinSize, MaxSize: &g.MaxSize, VPCZoneIdentifier: new(strings.Join(t.IDs(g.Subnets), ",")),
			LaunchTemplate: lo.Ternary(g.Mixed == nil, pinned(t, g.Template), nil), MixedInstancesPolicy: g.Mixed.RenderDirect(t, g.Template, true),
			NewInstancesProtectedFromScaleIn: &g.Protected, CapacityRebalance: &g.CapacityRebalance, MaxInstanceLifetime: &g.MaxLifetime,
		}))
	})

	had, wanted := t.IDs(actual.TargetGroups), t.IDs(g.TargetGroups)
	inBatches(w, lo.Without(wanted, had...), attachBatch, func(arns []string) error {
		return cloud.Err(t.AutoScaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: name, TargetGroupARNs: arns}))
	})
	inBatches(w, lo.Without(g.LoadBalancers, actual.LoadBalancers...), attachBatch, func(names []string) error {
		return cloud.Err(t.AutoScaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: name, LoadBalancerNames: names}))
	})
	inBatches(w, lo.Without(had, wanted...), attachBatch, func(arns []string) error {
		return cloud.Err(t.AutoScaling.DetachLoadBalancerTargetGroups(ctx, &autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: name, TargetGroupARNs: arns}))
	})
	inBatches(w, lo.Without(actual.LoadBalancers, g.LoadBalancers...), attachBatch, func(names []string) error {
		return cloud.Err(t.AutoScaling.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: name, LoadBalancerNames: names}))
	})
}
