package sandbox

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func init() {
	onEmpty[autoscaling.PutLifecycleHookOutput](putHook)
	on(describeHooks)
	onEmpty[autoscaling.DeleteLifecycleHookOutput](deleteHook)
}

var hookName = regexp.MustCompile(`^[A-Za-z0-9\-_/]{1,255}$`)

// putHook keeps what the request leaves out. Hooks are stored, but hold no instance up.
func (g *group) putHook(hook types.LifecycleHook) error {
	name := val(hook.LifecycleHookName)
	old, exists := g.Hooks[name]
	hook.AutoScalingGroupName = g.Is.AutoScalingGroupName
	hook.LifecycleTransition = cmp.Or(hook.LifecycleTransition, old.LifecycleTransition)
	hook.HeartbeatTimeout = cmp.Or(hook.HeartbeatTimeout, old.HeartbeatTimeout, new(int32(3600)))
	hook.GlobalTimeout = new(min(100**hook.HeartbeatTimeout, 172800))
	hook.DefaultResult = cmp.Or(hook.DefaultResult, old.DefaultResult, new("ABANDON"))
	hook.NotificationMetadata = optional(val(cmp.Or(hook.NotificationMetadata, old.NotificationMetadata)))
	hook.NotificationTargetARN = optional(val(cmp.Or(hook.NotificationTargetARN, old.NotificationTargetARN)))
	if hook.NotificationTargetARN != nil {
		hook.RoleARN = cmp.Or(hook.RoleARN, old.RoleARN)
	}
	switch transition := val(hook.LifecycleTransition); {
	case !hookName.MatchString(name):
		return invalid("Value '%s' at 'lifecycleHookName' failed to satisfy constraint: Member must satisfy regular expression pattern: %s", name, hookName)
	case transition != "autoscaling:EC2_INSTANCE_LAUNCHING" && transition != "autoscaling:EC2_INSTANCE_TERMINATING":
		return invalid("'%s' is not a valid LifecycleTransition", transition)
	case *hook.HeartbeatTimeout < 30 || *hook.HeartbeatTimeout > 7200:
		return invalid("HeartbeatTimeout must be from 30 to 7200 seconds")
	case *hook.DefaultResult != "ABANDON" && *hook.DefaultResult != "CONTINUE":
		return invalid("DefaultResult must be CONTINUE or ABANDON")
	case hook.NotificationTargetARN != nil && hook.RoleARN == nil:
		return invalid("'RoleARN' parameter required when 'NotificationTargetARN' parameter is specified.")
	case !exists && len(g.Hooks) >= 50:
		return &types.LimitExceededFault{Message: new("A group may have at most 50 lifecycle hooks.")}
	}
	g.Hooks[name] = hook
	return nil
}

func putHook(r *request, in *autoscaling.PutLifecycleHookInput) error {
	g, err := r.getGroup(in.AutoScalingGroupName)
	if err != nil {
		return err
	}
	return g.putHook(convert[types.LifecycleHook](in))
}

func describeHooks(r *request, in *autoscaling.DescribeLifecycleHooksInput) (*autoscaling.DescribeLifecycleHooksOutput, error) {
	g := r.Groups[*in.AutoScalingGroupName]
	if g == nil {
		return nil, unknownGroup(in.AutoScalingGroupName)
	}
	out := &autoscaling.DescribeLifecycleHooksOutput{}
	for _, name := range sortedKeys(g.Hooks) {
		if len(in.LifecycleHookNames) == 0 || slices.Contains(in.LifecycleHookNames, name) {
			out.LifecycleHooks = append(out.LifecycleHooks, g.Hooks[name])
		}
	}
	return out, nil
}

func deleteHook(r *request, in *autoscaling.DeleteLifecycleHookInput) error {
	g, err := r.getGroup(in.AutoScalingGroupName)
	if err != nil {
		return err
	}
	if _, exists := g.Hooks[*in.LifecycleHookName]; !exists {
		return invalid("No Lifecycle Hook found with name '%s' for group '%s'", *in.LifecycleHookName, g.name())
	}
	delete(g.Hooks, *in.LifecycleHookName)
	return nil
}
