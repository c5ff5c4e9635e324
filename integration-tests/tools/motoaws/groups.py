"""Auto Scaling groups, their hooks and their warm pools."""
from moto.autoscaling.exceptions import AutoscalingClientError, ValidationError
from moto.autoscaling.models import AutoScalingBackend, FakeAutoScalingGroup as Group
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import EmptyResult

from .patching import corrects

SETTINGS = {"MaxInstanceLifetime": "max_instance_lifetime", "CapacityRebalance": "capacity_rebalance",
            "DefaultInstanceWarmup": "default_instance_warmup", "TerminationPolicies": "termination_policies",
            "HealthCheckGracePeriod": "health_check_grace_period", "DefaultCooldown": "default_cooldown"}
CLEARING = {"MaxInstanceLifetime": 0, "DefaultInstanceWarmup": -1}


def keep_settings(response):
    group = response.autoscaling_backend.autoscaling_groups[response._get_param("AutoScalingGroupName")]
    for parameter, attribute in SETTINGS.items():
        if (value := response._get_param(parameter)) not in (None, []):
            setattr(group, attribute, None if CLEARING.get(parameter) == value else value)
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
    """Every setting is kept, or unset by its clearing value."""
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


@corrects(AutoScalingBackend)
def delete_lifecycle_hook(old, self, group_name, name):
    """An unknown hook is refused."""
    if f"{group_name}_{name}" not in self.lifecycle_hooks:
        raise ValidationError(f"No Lifecycle Hook found with name '{name}' for group '{group_name}'")
    old(self, group_name, name)


@corrects(Group)
def put_warm_pool(old, self, max_group_prepared_capacity, **settings):
    """A prepared capacity of -1 unsets it."""
    old(self, None if max_group_prepared_capacity == -1 else max_group_prepared_capacity, **settings)


@corrects(AutoScalingResponse)
def delete_auto_scaling_group(old, self):
    """An unknown group is refused, as is one with instances unless forced. Protected instances and hooks go too."""
    backend, name = self.autoscaling_backend, self._get_param("AutoScalingGroupName")
    if not (group := backend.autoscaling_groups.get(name)):
        raise ValidationError(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
    if group.instance_states and not self._get_param("ForceDelete"):
        raise AutoscalingClientError("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
    for state in group.instance_states:
        state.protected_from_scale_in = False
    for hook in backend.describe_lifecycle_hooks(name):
        backend.delete_lifecycle_hook(name, hook.name)
    return old(self)


@corrects(AutoScalingBackend)
def update_attached_target_groups(_, self, group_name):
    """A target group that the mock does not have is taken as given."""
    group = self.autoscaling_groups[group_name]
    for arn in group.target_group_arns:
        if targets := self.elbv2_backend.target_groups.get(arn):
            self.elbv2_backend.register_targets(arn, [{"Id": s.instance.id, "Port": targets.port} for s in group.instance_states])


@corrects(AutoScalingBackend)
def detach_load_balancer_target_groups(old, self, group_name, arns):
    """A target group that the mock does not have can be detached."""
    old(self, group_name, [arn for arn in arns if arn in self.elbv2_backend.target_groups])
    group = self.autoscaling_groups[group_name]
    group.target_group_arns = [arn for arn in group.target_group_arns if arn not in arns]


@corrects(AutoScalingBackend)
def detach_load_balancers(_, self, group_name, names):
    """Only the named balancers lose the group's instances, and the mock need not have them."""
    group = self.autoscaling_groups[group_name]
    for name in set(names) & self.elb_backend.load_balancers.keys():
        self.elb_backend.deregister_instances(name, {s.instance.id for s in group.instance_states}, from_autoscaling=True)
    group.load_balancer_names = [name for name in group.load_balancer_names if name not in names]
