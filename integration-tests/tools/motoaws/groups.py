"""Auto Scaling groups, their hooks and their warm pools."""
from moto.autoscaling.exceptions import AutoscalingClientError, ValidationError
from moto.autoscaling.models import FakeAutoScalingGroup as Group
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import EmptyResult

from .patching import corrects

SETTINGS = {"MaxInstanceLifetime": "max_instance_lifetime", "CapacityRebalance": "capacity_rebalance",
            "DefaultInstanceWarmup": "default_instance_warmup", "TerminationPolicies": "termination_policies",
            "HealthCheckGracePeriod": "health_check_grace_period", "DefaultCooldown": "default_cooldown"}


def keep_settings(response):
    group = response.autoscaling_backend.autoscaling_groups[response._get_param("AutoScalingGroupName")]
    for parameter, attribute in SETTINGS.items():
        if (value := response._get_param(parameter)) not in (None, []):
            setattr(group, attribute, value)
    if policy := group.mixed_instances_policy:
        by_attributes = any("InstanceRequirements" in o for o in policy["LaunchTemplate"].get("Overrides", []))
        spread = {"OnDemandAllocationStrategy": "lowest-price" if by_attributes else "prioritized", "OnDemandBaseCapacity": 0,
                  "OnDemandPercentageAboveBaseCapacity": 100, "SpotAllocationStrategy": "lowest-price",
                  **policy.get("InstancesDistribution", {})}
        if spread["SpotAllocationStrategy"] == "lowest-price":
            spread.setdefault("SpotInstancePools", 2)
        if not spread.get("SpotMaxPrice"):
            spread.pop("SpotMaxPrice", None)
        policy["InstancesDistribution"] = spread
    return group


@corrects(AutoScalingResponse)
def create_auto_scaling_group(old, self):
    """A taken name is refused; every setting and inline lifecycle hook is kept."""
    backend, name = self.autoscaling_backend, self._get_param("AutoScalingGroupName")
    if name in backend.autoscaling_groups:
        raise AutoscalingClientError("AlreadyExists", f"AutoScalingGroup by this name already exists: {name}")
    answer = old(self)
    backend.autoscaling_groups[name].health_check_grace_period = 0
    keep_settings(self)
    for hook in self._get_param("LifecycleHookSpecificationList", []):
        keep_hook_target(backend.create_lifecycle_hook(hook["LifecycleHookName"], name, hook["LifecycleTransition"],
                                                       hook.get("HeartbeatTimeout"), hook.get("DefaultResult")), hook)
    return answer


@corrects(AutoScalingResponse)
def update_auto_scaling_group(old, self):
    """Every setting is kept."""
    answer = old(self)
    keep_settings(self)
    return answer


@corrects(Group)
def update(old, self, **request):
    """A mixed instances policy stays until a launch template is sent in its place."""
    if self.mixed_instances_policy and not request["launch_template"]:
        policy = request["mixed_instances_policy"] = {**self.mixed_instances_policy, **(request["mixed_instances_policy"] or {})}
        template = policy["LaunchTemplate"]["LaunchTemplateSpecification"]
        if "LaunchTemplateId" in template:
            template.pop("LaunchTemplateName", None)
    old(self, **request)


@corrects(Group)
def set_desired_capacity(old, self, capacity):
    """The split between On-Demand and Spot loses no instance to rounding."""
    policy = self.mixed_instances_policy
    self.mixed_instances_policy = policy and {**policy, "InstancesDistribution": {}}
    try:
        old(self, capacity)
    finally:
        self.mixed_instances_policy = policy


plain_launch_template = Group.launch_template.fget
Group.launch_template = property(lambda self: None if self.mixed_instances_policy else plain_launch_template(self))


@corrects(Group)
def enable_metrics_collection(_, self, metrics):
    """Enabling adds to the list."""
    self.metrics = sorted({*self.metrics, *(metrics or [])})


@corrects(AutoScalingResponse)
def disable_metrics_collection(_, self):
    """The call exists."""
    group = self.autoscaling_backend.autoscaling_groups[self._get_param("AutoScalingGroupName")]
    group.metrics = sorted(set(group.metrics) - set(self._get_param("Metrics") or group.metrics))
    return EmptyResult()


@corrects(AutoScalingResponse)
def create_or_update_tags(old, self):
    """One call takes 25 tags."""
    if len(self._get_param("Tags", [])) > 25:
        raise ValidationError("at most 25 tags a call")
    return old(self)


@corrects(AutoScalingResponse)
def put_lifecycle_hook(old, self):
    """A hook has the role, target and metadata that it was given."""
    answer = old(self)
    key = f"{self._get_param('AutoScalingGroupName')}_{self._get_param('LifecycleHookName')}"
    keep_hook_target(self.autoscaling_backend.lifecycle_hooks[key], self._get_params())
    return answer


def keep_hook_target(hook, request):
    hook.role_arn, hook.notification_target_arn = request.get("RoleARN"), request.get("NotificationTargetARN") or None
    hook.notification_metadata = request.get("NotificationMetadata")
