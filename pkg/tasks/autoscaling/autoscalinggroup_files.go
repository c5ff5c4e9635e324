package autoscaling

import (
	"fmt"
	"slices"
	"strings"

	cfnasg "github.com/awslabs/goformation/v7/cloudformation/autoscaling"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// RenderTerraform writes empty lists and zeros out, because the provider keeps what is omitted.
func (g AutoscalingGroup) RenderTerraform(f *terraform.File) error {
	for _, hook := range g.Hooks {
		f.Add(tasks.KeyOf(g), hook.address(g.Group), func(b terraform.Body) {
			b.Ref("autoscaling_group_name", tasks.RefTo[AutoscalingGroup](g.Name))
			hook.renderTerraform(b)
		})
	}
	g.attach(f)
	return tasks.Terraform(f, g, func(b terraform.Body) {
		b.String("name", g.Name)
		b.Int("min_size", g.MinSize)
		b.Int("max_size", g.MaxSize)
		b.Refs("vpc_zone_identifier", g.Subnets)
		b.Strings("enabled_metrics", slices.Sorted(slices.Values(g.Metrics)))
		b.String("metrics_granularity", metricsGranularity)
		b.Strings("suspended_processes", g.SuspendProcesses)
		b.Bool("protect_from_scale_in", g.Protected)
		b.Bool("capacity_rebalance", g.CapacityRebalance)
		b.Int("max_instance_lifetime", g.MaxLifetime)
		b.Int("health_check_grace_period", 0) // AWS's default, and so that of the other targets.
		b.Strings("load_balancers", g.LoadBalancers)
		b.Refs("target_group_arns", g.TargetGroups)
		if g.Mixed != nil {
			g.Mixed.RenderTerraform(b.Block("mixed_instances_policy"), g.Template)
		} else {
			template := b.Block("launch_template")
			template.Ref("id", g.Template)
			template.Attr("version", g.Template, engine.Version)
		}
		if g.WarmPool != nil {
			g.WarmPool.renderTerraform(b.Block("warm_pool"))
		}
		for _, hook := range g.Hooks {
			if strings.HasSuffix(hook.Transition, "LAUNCHING") {
				hook.renderTerraform(b.Block("initial_lifecycle_hook"))
			}
		}
		// These hold the first machines. Resources of their own keep them up to date.
		b.IgnoreChanges("initial_lifecycle_hook", "load_balancers", "target_group_arns")
		for _, key := range g.Tags.Keys() {
			tag := b.Block("tag")
			tag.String("key", key)
			tag.String("value", g.Tags[key])
			tag.Bool("propagate_at_launch", true)
		}
	})
}

func (g AutoscalingGroup) importParts(f *terraform.File, found tasks.Found[AutoscalingGroup]) {
	live := lists.Map(found.Actual.Hooks, func(h LifecycleHook) string { return h.Name })
	for _, hook := range g.Hooks {
		if slices.Contains(live, hook.Name) {
			f.Import(hook.address(g.Group), g.Name+"/"+hook.Name)
		}
	}
}

func latestOf(t *cloudformation.Template, template engine.Ref) *cfnasg.AutoScalingGroup_LaunchTemplateSpecification {
	return &cfnasg.AutoScalingGroup_LaunchTemplateSpecification{LaunchTemplateId: new(t.Ref(template)), Version: t.Attr(template, engine.Version)}
}

// RenderCloudFormation sets no update policy, so a new template version leaves running machines alone.
func (g AutoscalingGroup) RenderCloudFormation(t *cloudformation.Template) error {
	group := &cfnasg.AutoScalingGroup{
		AutoScalingGroupName: &g.Name, MinSize: fmt.Sprint(g.MinSize), MaxSize: fmt.Sprint(g.MaxSize), VPCZoneIdentifier: t.Refs(g.Subnets),
		NewInstancesProtectedFromScaleIn: &g.Protected, CapacityRebalance: &g.CapacityRebalance, MaxInstanceLifetime: cloudformation.Int(g.MaxLifetime),
		LoadBalancerNames: g.LoadBalancers, TargetGroupARNs: t.Refs(g.TargetGroups),
		LifecycleHookSpecificationList: lists.Map(g.Hooks, LifecycleHook.renderCloudFormation),
		Tags: tags.Convert(g.Tags, func(key, value string) cfnasg.AutoScalingGroup_TagProperty {
			return cfnasg.AutoScalingGroup_TagProperty{Key: key, Value: value, PropagateAtLaunch: true}
		}),
	}
	if len(g.Metrics) > 0 {
		group.MetricsCollection = []cfnasg.AutoScalingGroup_MetricsCollection{{Granularity: metricsGranularity, Metrics: g.Metrics}}
	}
	if g.Mixed != nil {
		group.MixedInstancesPolicy = g.Mixed.RenderCloudFormation(t, g.Template)
	} else {
		group.LaunchTemplate = latestOf(t, g.Template)
	}
	w := direct.Writes{Err: t.Add(group)}
	w.When(g.WarmPool != nil, func() error { return g.WarmPool.renderCloudFormation(t) })
	if len(g.SuspendProcesses) > 0 {
		return engine.Refuse("suspendProcesses", "cannot be expressed in CloudFormation: remove it, or use another target")
	}
	return w.Err
}

// mayTerminate is terminates for a file target, which takes the group to be full, and its machines to be old.
func (g AutoscalingGroup) mayTerminate(c tasks.Change[AutoscalingGroup]) bool {
	was := c.Actual
	split := MixedInstancePolicy{OnDemandAboveBase: lo.Ternary[int32](asksForSpot(c.Live.Match(was.Template.Key).Actual), 0, 100)}
	split = lo.FromPtrOr(was.Mixed, split)
	rebalances := g.Mixed != nil && (g.Mixed.OnDemandAboveBase != split.OnDemandAboveBase || g.Mixed.OnDemandBase != split.OnDemandBase && split.OnDemandAboveBase < 100)
	moves := !lo.Every(g.Subnets, was.Subnets) || c.Live.Output == tags.CloudFormation && c.Touches("subnets")
	expires := g.MaxLifetime > 0 && (was.MaxLifetime == 0 || g.MaxLifetime < was.MaxLifetime)
	return was.MaxSize > 0 && (g.MaxSize < was.MaxSize || rebalances || moves || expires)
}

func asksForSpot(task tasks.Resource) bool {
	template, _ := task.(ec2.LaunchTemplate)
	return template.Spot != nil
}

// attach gives each of the group's balancers and target groups a resource, so that the provider leaves other tools' alone.
func (g AutoscalingGroup) attach(f *terraform.File) {
	add := func(argument string, to engine.Ref) {
		name := lo.Ternary(to.IsTask() || argument == "elb", to.String(), strings.TrimPrefix(to.ID[strings.LastIndex(to.ID, ":")+1:], "targetgroup/"))
		f.Add(tasks.KeyOf(g), terraform.Address{"aws_autoscaling_attachment", terraform.Name(g.Name + "/" + name)}, func(b terraform.Body) {
			b.Ref("autoscaling_group_name", tasks.RefTo[AutoscalingGroup](g.Name))
			b.Ref(argument, to)
		})
	}
	for _, name := range lo.Uniq(g.LoadBalancers) {
		add("elb", engine.Outside(name))
	}
	for _, ref := range lo.Uniq(g.TargetGroups) {
		add("lb_target_group_arn", ref)
	}
}
