"""Security groups and their rules."""
from moto.core.responses import ActionResult
from moto.ec2.exceptions import DependencyViolationError, InvalidSecurityGroupRuleIdNotFoundError
from moto.ec2.models import EC2Backend
from moto.ec2.models.security_groups import SecurityGroup, SecurityGroupRule as Rule
from moto.ec2.responses import EC2Response

from .patching import corrects

WITH_PORTS = {"tcp", "udp", "icmp", "icmpv6", "1", "6", "17", "58"}


@corrects(Rule)
def __init__(old, self, backend, protocol, group_id, from_port, to_port, ip_range, source_group=None, prefix_list_id=None, *args, **kwargs):
    """Ports read back as -1 for a protocol that has none, and every sort of peer keeps its description."""
    if str(protocol).lower() not in WITH_PORTS or from_port is None:
        from_port = to_port = -1
    old(self, backend, protocol, group_id, from_port, to_port, ip_range, source_group, prefix_list_id, *args, **kwargs)
    self.list_description = (prefix_list_id or {}).get("Description")


Rule.description = property(lambda self: self.ip_range.get("Description") or self.source_group.get("Description") or self.list_description)


@corrects(SecurityGroup)
def _flattened_rules(old, self, rules):
    """A group's own listing leaves out the ports of a protocol that has none."""
    permissions = old(self, rules)
    for permission in permissions:
        if str(permission.ip_protocol).lower() not in WITH_PORTS:
            permission.from_port = permission.to_port = None
    return permissions


@corrects(Rule)
def __eq__(_, self, other):
    """Two rules are the same if their protocol, ports and peer are, whatever their descriptions."""
    return identity(self) == identity(other)


def identity(rule):
    return rule.ip_protocol, rule.from_port, rule.to_port, rule.cidr_ipv4, rule.cidr_ipv6, rule.prefix_list_id, rule.source_group.get("GroupId")


def authorize(response, add):
    made = [rule for permission in response._process_rules_from_querystring() for rule in add(**permission)[0]]
    return ActionResult({"Return": True, "SecurityGroupRules": response.ec2_backend.describe_security_group_rules([r.id for r in made], {})})


@corrects(EC2Response)
def authorize_security_group_ingress(_, self):
    """The answer lists the rules of every permission, not only the last one's."""
    return authorize(self, self.ec2_backend.authorize_security_group_ingress)


@corrects(EC2Response)
def authorize_security_group_egress(_, self):
    """The answer lists the rules of every permission, not only the last one's."""
    return authorize(self, self.ec2_backend.authorize_security_group_egress)


def refuse_unknown_ids(response):
    group = response.ec2_backend.get_security_group_from_id(response._get_param("GroupId"))
    for rule_id in response._get_param("SecurityGroupRuleIds", []):
        if group and not group.get_rule(rule_id):
            raise InvalidSecurityGroupRuleIdNotFoundError(rule_id)


@corrects(EC2Response)
def revoke_security_group_ingress(old, self):
    """An unknown rule id has its own code."""
    refuse_unknown_ids(self)
    return old(self)


@corrects(EC2Response)
def revoke_security_group_egress(old, self):
    """An unknown rule id has its own code."""
    refuse_unknown_ids(self)
    return old(self)


@corrects(EC2Response)
def delete_security_group(old, self):
    """A group that an interface has, or that another group's rule names, is refused."""
    backend, group_id = self.ec2_backend, self._get_param("GroupId")
    others = (group for groups in backend.groups.values() for group in groups.values() if group.id != group_id)
    if group_id and (any(group.id == group_id for eni in backend.enis.values() for group in eni.group_set)
                     or any(rule.source_group.get("GroupId") == group_id for g in others for rule in g.ingress_rules + g.egress_rules)):
        raise DependencyViolationError(f"resource {group_id} has a dependent object")
    return old(self)


@corrects(EC2Backend)
def associate_vpc_cidr_block(old, self, vpc_id, cidr_block, ipv6):
    """A VPC's first IPv6 range gives each group that still has its default egress rule one for IPv6."""
    association = old(self, vpc_id, cidr_block, ipv6)
    for group in self.groups[vpc_id].values() if ipv6 else ():
        if [rule.cidr_ipv4 for rule in group.egress_rules] == ["0.0.0.0/0"]:
            group.egress_rules.append(Rule(self, "-1", group.id, None, None, {"CidrIpv6": "::/0"}))
    return association

@corrects(EC2Response)
def update_security_group_rule_descriptions_ingress(old, self):
    """A rule can be named by its id."""
    if not (changes := self._get_param("SecurityGroupRuleDescriptions")):
        return old(self)
    for change in changes:
        for rule in self.ec2_backend.describe_security_group_rules([change["SecurityGroupRuleId"]], {}):
            if peer := rule.ip_range or rule.source_group:
                peer["Description"] = change["Description"]
            else:
                rule.list_description = change["Description"]
    return ActionResult({"Return": True})
