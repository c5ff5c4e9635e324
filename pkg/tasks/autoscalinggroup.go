package tasks

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

// AutoscalingGroup runs an instance group's machines. Its desired capacity is never read, sent or
// rendered, and attachments and hooks that others made are left alone.
type AutoscalingGroup struct {
	Meta
	Template         engine.Ref
	Mixed            *MixedInstancePolicy
	MinSize, MaxSize int32
	Subnets          []engine.Ref

	Metrics, SuspendProcesses    []string
	Protected, CapacityRebalance bool
	// MaxLifetime is in seconds; 0 is none.
	MaxLifetime int32

	LoadBalancers []string
	TargetGroups  []engine.Ref
	WarmPool      *WarmPool
	Hooks         []LifecycleHook

	// outdated is set for a live group that is not on what will be the latest version of its templates.
	outdated bool
	members  []asgtypes.Instance
}

var autoscalingGroupKind = &Kind{
	Name: "AutoscalingGroup", Terraform: "aws_autoscaling_group", Service: tags.AutoScaling,
	Writes: slices.Concat(
		actions("autoscaling", "CreateAutoScalingGroup", "UpdateAutoScalingGroup", "EnableMetricsCollection", "DisableMetricsCollection",
			"SuspendProcesses", "ResumeProcesses", "AttachLoadBalancers", "DetachLoadBalancers", "AttachLoadBalancerTargetGroups",
			"DetachLoadBalancerTargetGroups", "PutWarmPool", "DescribeWarmPool", "DeleteWarmPool", "PutLifecycleHook", "DeleteLifecycleHook"),
		// Auto Scaling tries the template out with the caller's rights.
		[]string{"ec2:RunInstances", "iam:PassRole"}),
	Deletes: actions("autoscaling", "DeleteAutoScalingGroup"),
}

func (AutoscalingGroup) Kind() *Kind { return autoscalingGroupKind }

func (g AutoscalingGroup) Fields() engine.Fields {
	fields := engine.Fields{
		engine.Link("launchTemplate", g.Template),
		engine.Text("launchTemplateVersion", lo.Ternary(g.outdated, "previous", "latest")),
		engine.Number("minSize", g.MinSize),
		engine.Number("maxSize", g.MaxSize),
		engine.Link("subnets", g.Subnets...),
		engine.Set("metrics", g.Metrics),
		engine.Set("suspendProcesses", g.SuspendProcesses),
		engine.Flag("instanceProtection", g.Protected),
		engine.Flag("capacityRebalance", g.CapacityRebalance),
		engine.Number("maxInstanceLifetime", g.MaxLifetime),
		engine.Set("loadBalancers", g.LoadBalancers),
		engine.Link("targetGroups", g.TargetGroups...),
	}
	return slices.Concat(fields, g.Mixed.Fields(), g.WarmPool.fields(), slices.Concat(lists.Map(g.Hooks, LifecycleHook.fields)...))
}

func (g AutoscalingGroup) balancerClaim(name string) string { return claim("balancer", g.Name, name) }
func (g AutoscalingGroup) hookClaim(h LifecycleHook) string { return claim(hookClaim, g.Name, h.Name) }

func (g AutoscalingGroup) targetGroupClaim(ref engine.Ref) string {
	return claim("target-group", g.Name, ref.String())
}

func (g AutoscalingGroup) claims() []string {
	return slices.Concat(lists.Map(g.LoadBalancers, g.balancerClaim), lists.Map(g.TargetGroups, g.targetGroupClaim), lists.Map(g.Hooks, g.hookClaim))
}

func (g AutoscalingGroup) ask(scope *cloud.Scope) { scope.Groups = append(scope.Groups, g.Name) }

// Members returns a live group's instances.
func (g AutoscalingGroup) Members() []asgtypes.Instance { return g.members }

func (AutoscalingGroup) Find(live *Live) []Found[AutoscalingGroup] {
	hooks := map[string][]LifecycleHook{}
	for _, hook := range live.Hooks {
		hooks[*hook.AutoScalingGroupName] = append(hooks[*hook.AutoScalingGroupName], findHook(hook))
	}
	return lists.Map(live.Groups, func(group asgtypes.AutoScalingGroup) Found[AutoscalingGroup] {
		set := cloud.TagSet(group.Tags, func(t asgtypes.TagDescription) (_, _ *string) { return t.Key, t.Value })
		actual := AutoscalingGroup{
			Meta:    Meta{Name: *group.AutoScalingGroupName, Group: set[tags.GroupKey], Tags: set},
			Mixed:   new(MixedInstancePolicy).Find(live, group.MixedInstancesPolicy),
			MinSize: lo.FromPtr(group.MinSize), MaxSize: lo.FromPtr(group.MaxSize),
			Subnets:          live.refs(strings.FieldsFunc(lo.FromPtr(group.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' })),
			Metrics:          lists.Map(group.EnabledMetrics, func(m asgtypes.EnabledMetric) string { return *m.Metric }),
			SuspendProcesses: lists.Map(group.SuspendedProcesses, func(p asgtypes.SuspendedProcess) string { return *p.ProcessName }),
			Protected:        lo.FromPtr(group.NewInstancesProtectedFromScaleIn), CapacityRebalance: lo.FromPtr(group.CapacityRebalance),
			MaxLifetime: lo.FromPtr(group.MaxInstanceLifetime), WarmPool: findWarmPool(group.WarmPoolConfiguration), members: group.Instances,
		}
		actual.LoadBalancers = ours(live, group.LoadBalancerNames, actual.balancerClaim)
		actual.TargetGroups = ours(live, live.refs(group.TargetGroupARNs), actual.targetGroupClaim)
		actual.Hooks = ours(live, hooks[actual.Name], actual.hookClaim)
		for i, specification := range templatesOf(group) {
			template := live.ref(specification.LaunchTemplateId)
			if i == 0 {
				actual.Template = template
			}
			// kops leaves its groups on $Latest, which is as good as a number until the next version pins them.
			isLatest := slices.Contains([]string{"$Latest", live.attr(template, engine.Version)}, lo.FromPtr(specification.Version))
			m := live.Match(template.Key)
			actual.outdated = actual.outdated || m != nil && (!isLatest || m.NeedsWrite())
		}
		return Found[AutoscalingGroup]{actual, Facts{ID: actual.Name, Deleting: lo.FromPtr(group.Status) != ""}}
	})
}

// templatesOf lists the templates that a live group launches from, its main one first.
func templatesOf(group asgtypes.AutoScalingGroup) []*asgtypes.LaunchTemplateSpecification {
	list := []*asgtypes.LaunchTemplateSpecification{group.LaunchTemplate}
	if mixed := lo.FromPtr(group.MixedInstancesPolicy).LaunchTemplate; mixed != nil {
		list[0] = mixed.LaunchTemplateSpecification
		for _, override := range mixed.Overrides {
			list = append(list, override.LaunchTemplateSpecification)
		}
	}
	return slices.DeleteFunc(list, func(s *asgtypes.LaunchTemplateSpecification) bool { return s == nil })
}

func (g AutoscalingGroup) CheckChanges(Change[AutoscalingGroup]) error {
	return g.Mixed.CheckChanges(g.WarmPool != nil)
}

// Running returns the members of a live group that are not already on their way out.
func (g AutoscalingGroup) Running() []asgtypes.Instance {
	return slices.DeleteFunc(slices.Clone(g.members), func(i asgtypes.Instance) bool { return strings.HasPrefix(string(i.LifecycleState), "Terminat") })
}

// Consent depends on this, so the compiler checks it.
var _ = terminator[AutoscalingGroup](AutoscalingGroup{})

// terminates counts the running machines that Auto Scaling may terminate, undrained, in answer to the change.
func (g AutoscalingGroup) terminates(c Change[AutoscalingGroup]) int {
	running := c.Actual.Running()
	count := g.Mixed.rebalanced(c.Actual.Mixed, running, c.Live)

	weights := lists.Map(running, weightOf)
	slices.Sort(weights)
	capacity := int32(0)
	for _, weight := range weights {
		capacity += weight
	}
	for i := 0; c.Touches("maxSize") && capacity > g.MaxSize; i++ {
		capacity, count = capacity-weights[i], count+1
	}

	left := lo.Without(c.Actual.Subnets, g.Subnets...)
	for _, member := range running {
		instance := lo.FromPtr(c.Live.instances[*member.InstanceId])
		expired := c.Touches("maxInstanceLifetime") && g.MaxLifetime > 0 && time.Since(lo.FromPtr(instance.LaunchTime)) > time.Duration(g.MaxLifetime)*time.Second
		if expired || c.Touches("subnets") && slices.Contains(left, c.Live.ref(instance.SubnetId)) {
			count++
		}
	}
	return min(count, len(running))
}

func weightOf(member asgtypes.Instance) int32 {
	weight, _ := strconv.ParseInt(lo.FromPtr(member.WeightedCapacity), 10, 32)
	return max(1, int32(weight))
}

// Delete waits for the machines to go, since they hold on to the subnets and security groups.
func (g AutoscalingGroup) Delete(ctx context.Context, t *direct.Target, _ string) error {
	err := cloud.IgnoreGone(t.AutoScaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &g.Name, ForceDelete: new(true)}))
	if err != nil {
		return err
	}
	return await(ctx, "the group's machines to terminate", func() (bool, error) {
		groups, err := t.GroupsNamed(ctx, g.Name)
		return len(groups) == 0, err
	})
}
