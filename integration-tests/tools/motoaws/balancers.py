"""Load balancers, target groups and listeners."""
from moto.core.responses import ActionResult
from moto.elbv2 import exceptions
from moto.elbv2.models import ELBv2Backend, FakeAction, FakeLoadBalancer
from moto.elbv2.responses import ELBV2Response

from .patching import corrects

DEFAULT_CIPHERS = "ELBSecurityPolicy-2016-08"
BALANCER_DEFAULTS = {"access_logs.s3.enabled": "false", "dns_record.client_routing_policy": "any_availability_zone",
                     "secondary_ips.auto_assigned.per_subnet": "0", "zonal_shift.config.enabled": "false"}
TARGET_GROUP_DEFAULTS = {
    "target_group_health.dns_failover.minimum_healthy_targets.count": "1",
    "target_group_health.dns_failover.minimum_healthy_targets.percentage": "off",
    "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": "1",
    "target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": "off",
    "target_health_state.unhealthy.connection_termination.enabled": "true",
    "target_health_state.unhealthy.draining_interval_seconds": "0",
}


def named(resources, name):
    return next((resource for resource in resources.values() if resource.name == name), None)


def subnets_in(request):
    return [*request.get("Subnets", []), *(mapping["SubnetId"] for mapping in request.get("SubnetMappings", []))]


@corrects(ELBV2Response)
def create_load_balancer(old, self):
    """The same settings give the same balancer again; other settings under its name are refused. Attributes have their defaults."""
    request = self._get_params()
    request.setdefault("Scheme", "internet-facing")
    if not (balancer := named(self.elbv2_backend.load_balancers, request["Name"])):
        answer = old(self)
        balancer = named(self.elbv2_backend.load_balancers, request["Name"])
        balancer.mappings = request.get("SubnetMappings", [])
        balancer.attrs.update(BALANCER_DEFAULTS)
        return answer
    if balancer.scheme != request["Scheme"] or {subnet.id for subnet in balancer.subnets} != set(subnets_in(request)):
        raise exceptions.DuplicateLoadBalancerName()
    return ActionResult({"LoadBalancers": [balancer]})


def zones(balancer):
    """A balancer reports the fixed addresses that it was given."""
    fixed = {m["SubnetId"]: {k: v for k, v in m.items() if k != "SubnetId"} for m in balancer.mappings}
    return [{"SubnetId": s.id, "ZoneName": s.availability_zone, "LoadBalancerAddresses": [fixed[s.id]] if fixed.get(s.id) else []}
            for s in balancer.subnets]


FakeLoadBalancer.mappings, FakeLoadBalancer.availability_zones = (), property(zones)


@corrects(ELBv2Backend)
def create_target_group(old, self, name, **settings):
    """A name may hold two hyphens in a row, as those that kops cuts do. Every attribute reads back, with its default."""
    group = old(self, name.replace("--", "0x"), **settings)
    group.name = name
    group.attributes.update(TARGET_GROUP_DEFAULTS)
    return group


@corrects(ELBv2Backend)
def describe_load_balancers(old, self, arns, names):
    """Any unknown name fails the call, not only the first."""
    if any(not named(self.load_balancers, name) for name in names or []):
        raise exceptions.LoadBalancerNotFoundError()
    return old(self, arns, names)


@corrects(ELBv2Backend)
def set_subnets(old, self, arn, subnets, subnet_mappings):
    """A network balancer may have a single zone."""
    ids, balancer = subnets_in({"Subnets": subnets, "SubnetMappings": subnet_mappings}), self.load_balancers.get(arn)
    if not balancer or balancer.type != "network" or len(ids) != 1:
        return old(self, arn, subnets, subnet_mappings)
    balancer.subnets = [self.ec2_backend.get_subnet(ids[0])]
    return balancer.availability_zones


@corrects(ELBV2Response)
def create_target_group(old, self):
    """The same settings give the same group again."""
    request = self._get_params()
    group = named(self.elbv2_backend.target_groups, request["Name"])
    if group and (group.port, group.protocol, group.vpc_id) == tuple(map(request.get, ("Port", "Protocol", "VpcId"))):
        return ActionResult({"TargetGroups": [group]})
    return old(self)


@corrects(ELBv2Backend)
def delete_target_group(old, self, arn):
    """Deleting a group that is gone succeeds."""
    return old(self, arn) if arn in self.target_groups else None


def secure(listener, certificates, ciphers):
    if listener.protocol in ("TLS", "HTTPS"):
        listener.certificates, listener.ssl_policy = certificates or listener.certificates, ciphers or listener.ssl_policy or DEFAULT_CIPHERS
    else:
        listener.certificates, listener.ssl_policy = [], None
    listener.certificate = next(iter(listener.certificates), None)
    return listener


@corrects(ELBv2Backend)
def create_listener(old, self, load_balancer_arn, protocol, port, ssl_policy, certificate, *args, **kwargs):
    """A port has one listener, which the same settings give again. Only a secure one has ciphers; its certificate is taken as given."""
    for listener in self.describe_listeners(load_balancer_arn, None):
        if str(listener.port) == str(port):
            if (listener.protocol, listener.certificate) != (protocol, certificate):
                raise exceptions.DuplicateListenerError()
            return listener
    return secure(old(self, load_balancer_arn, protocol, port, ssl_policy, None, *args, **kwargs), certificate and [certificate], ssl_policy)


@corrects(ELBv2Backend)
def modify_listener(_, self, arn, port=None, protocol=None, ssl_policy=None, certificates=None, actions=None):
    """A listener can change to and from TLS."""
    listener = self.describe_listeners(None, [arn])[0]
    listener.port, listener.protocol = port or listener.port, protocol or listener.protocol
    if actions:
        listener.default_actions = listener._default_rule[0].actions = [FakeAction(action) for action in actions]
    return secure(listener, [certificate["CertificateArn"] for certificate in certificates or []], ssl_policy)


@corrects(ELBV2Response)
def describe_tags(old, self):
    """One call takes 20 ARNs."""
    if len(self._get_param("ResourceArns", [])) > 20:
        raise exceptions.ValidationError("at most 20 resources a call")
    return old(self)
