package autoscaling

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	cfnasg "github.com/awslabs/goformation/v7/cloudformation/autoscaling"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// A LifecycleHook holds its group's machines as they launch or terminate.
type LifecycleHook struct {
	Name, Transition, DefaultResult string
	// Timeout is in seconds.
	Timeout                      int32
	TargetARN, RoleARN, Metadata string
}

const hookPart = "hook"

// hooks costs a call for each group that has, or had, a hook of ours.
var hooks = &tasks.Source[map[string][]LifecycleHook]{
	Actions: service.Actions("DescribeLifecycleHooks"),
	Read: func(ctx context.Context, r *tasks.Reader) (map[string][]LifecycleHook, error) {
		groups, groupsErr := Groups.Await(r)
		names, err := r.Parents(hookPart)
		// Without tasks the cluster is being deleted, and hooks go with their groups.
		if err := cmp.Or(groupsErr, err); err != nil || tasks.Of[AutoscalingGroup](r.Desired) == nil {
			return nil, err
		}
		found, err := cloud.Each(lo.Intersect(names, lo.FromSlicePtr(lists.Map(groups, GroupName))), func(name string) ([]asgtypes.LifecycleHook, error) {
			out, err := Client(r).DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &name})
			return lo.FromPtr(out).LifecycleHooks, err
		})
		return lo.GroupByMap(slices.Concat(found...), func(h asgtypes.LifecycleHook) (string, LifecycleHook) { return *h.AutoScalingGroupName, findHook(h) }), err
	},
}

func (h LifecycleHook) fields() engine.Fields {
	prefix := "lifecycleHooks[" + h.Name + "]."
	return engine.Fields{
		engine.Text(prefix+"transition", h.Transition),
		engine.Text(prefix+"defaultResult", h.DefaultResult),
		engine.Number(prefix+"heartbeatTimeout", h.Timeout),
		engine.Text(prefix+"notificationTargetARN", h.TargetARN),
		engine.Text(prefix+"roleARN", h.RoleARN),
		engine.Text(prefix+"notificationMetadata", h.Metadata),
	}
}

func findHook(h asgtypes.LifecycleHook) LifecycleHook {
	return LifecycleHook{
		*h.LifecycleHookName, lo.FromPtr(h.LifecycleTransition), lo.FromPtr(h.DefaultResult), lo.FromPtr(h.HeartbeatTimeout),
		lo.FromPtr(h.NotificationTargetARN), lo.FromPtr(h.RoleARN), lo.FromPtr(h.NotificationMetadata),
	}
}

// specification puts the hook in the call that makes its group, so that it holds the first machine too.
func (h LifecycleHook) specification() asgtypes.LifecycleHookSpecification {
	return asgtypes.LifecycleHookSpecification{
		LifecycleHookName: &h.Name, LifecycleTransition: &h.Transition, DefaultResult: &h.DefaultResult, HeartbeatTimeout: &h.Timeout,
		NotificationTargetARN: lo.EmptyableToPtr(h.TargetARN), RoleARN: lo.EmptyableToPtr(h.RoleARN), NotificationMetadata: lo.EmptyableToPtr(h.Metadata),
	}
}

func updateHooks(ctx context.Context, t *direct.Target, w *direct.Writes, group string, actual, desired []LifecycleHook) {
	for _, old := range actual {
		// A role or metadata has no clearing value, so a hook that loses one is made anew.
		stays := slices.ContainsFunc(desired, func(h LifecycleHook) bool {
			return h.Name == old.Name && (h.RoleARN != "" || old.RoleARN == "") && (h.Metadata != "" || old.Metadata == "") && (h.TargetARN != "" || old.TargetARN == "")
		})
		w.When(!stays, func() error {
			return cloud.IgnoreGone(Client(t).DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &group, LifecycleHookName: &old.Name}))
		})
	}
	for _, h := range lo.Without(desired, actual...) {
		w.When(true, func() error {
			return cloud.Err(Client(t).PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
				AutoScalingGroupName: &group, LifecycleHookName: &h.Name, LifecycleTransition: &h.Transition, DefaultResult: &h.DefaultResult,
				HeartbeatTimeout: &h.Timeout, NotificationTargetARN: lo.EmptyableToPtr(h.TargetARN), RoleARN: lo.EmptyableToPtr(h.RoleARN), NotificationMetadata: lo.EmptyableToPtr(h.Metadata),
			}))
		})
	}
}

// address is kops's: the hook's name, and the instance group's where the name does not begin with it.
func (h LifecycleHook) address(group string) terraform.Address {
	return terraform.Address{"aws_autoscaling_lifecycle_hook", terraform.Name(lo.Ternary(strings.HasPrefix(h.Name, group+"-"), h.Name, h.Name+"-"+group))}
}

func (h LifecycleHook) renderTerraform(b terraform.Body) {
	b.String("name", h.Name)
	b.String("lifecycle_transition", h.Transition)
	b.String("default_result", h.DefaultResult)
	b.Int("heartbeat_timeout", h.Timeout)
	b.Optional("notification_target_arn", h.TargetARN)
	b.Optional("role_arn", h.RoleARN)
	b.Optional("notification_metadata", h.Metadata)
}

func (h LifecycleHook) renderCloudFormation() cfnasg.AutoScalingGroup_LifecycleHookSpecification {
	return cfnasg.AutoScalingGroup_LifecycleHookSpecification{
		LifecycleHookName: h.Name, LifecycleTransition: h.Transition, DefaultResult: &h.DefaultResult, HeartbeatTimeout: cloudformation.Int(h.Timeout),
		NotificationTargetARN: lo.EmptyableToPtr(h.TargetARN), RoleARN: lo.EmptyableToPtr(h.RoleARN), NotificationMetadata: lo.EmptyableToPtr(h.Metadata),
	}
}
