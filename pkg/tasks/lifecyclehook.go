package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	cfnasg "github.com/awslabs/goformation/v7/cloudformation/autoscaling"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// A LifecycleHook holds its group's machines as they launch or terminate.
type LifecycleHook struct {
	Name, Transition, DefaultResult string
	// Timeout is in seconds.
	Timeout                      int32
	TargetARN, RoleARN, Metadata string
}

const hookClaim = "hook"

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

func updateHooks(ctx context.Context, t *direct.Target, w *writes, group string, actual, desired []LifecycleHook) {
	for _, old := range actual {
		// A role or metadata has no clearing value, so a hook that loses one is made anew.
		stays := slices.ContainsFunc(desired, func(h LifecycleHook) bool {
			return h.Name == old.Name && (h.RoleARN != "" || old.RoleARN == "") && (h.Metadata != "" || old.Metadata == "") && (h.TargetARN != "" || old.TargetARN == "")
		})
		w.when(!stays, func() error {
			return cloud.IgnoreGone(t.AutoScaling.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &group, LifecycleHookName: &old.Name}))
		})
	}
	for _, h := range lo.Without(desired, actual...) {
		w.when(true, func() error {
			return cloud.Err(t.AutoScaling.PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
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

func (h LifecycleHook) renderTerraform(b terraform.Body, group engine.Ref) {
	b.String("name", h.Name)
	b.Ref("autoscaling_group_name", group)
	b.String("lifecycle_transition", h.Transition)
	b.String("default_result", h.DefaultResult)
	b.Int("heartbeat_timeout", h.Timeout)
	b.Optional("notification_target_arn", h.TargetARN)
	b.Optional("role_arn", h.RoleARN)
	b.Optional("notification_metadata", h.Metadata)
}

func (h LifecycleHook) renderCloudFormation() cfnasg.AutoScalingGroup_LifecycleHookSpecification {
	return cfnasg.AutoScalingGroup_LifecycleHookSpecification{
		LifecycleHookName: h.Name, LifecycleTransition: h.Transition, DefaultResult: &h.DefaultResult, HeartbeatTimeout: integer(h.Timeout),
		NotificationTargetARN: lo.EmptyableToPtr(h.TargetARN), RoleARN: lo.EmptyableToPtr(h.RoleARN), NotificationMetadata: lo.EmptyableToPtr(h.Metadata),
	}
}
