"""CloudFormation makes each resource through its service's API, from every property that the template gives.

moto's own resource types drop most properties, and it lacks several types. Its parser, intrinsics and
exports stay in charge. A property that no call takes fails the stack, so none can go unnoticed.
"""
import functools
import ipaddress
import itertools
import json
import types

import boto3
from botocore import xform_name
from moto.cloudformation import parsing
from moto.cloudformation.models import CloudFormationBackend
from moto.cloudformation.responses import CloudFormationResponse

from .patching import corrects

endpoint = None  # This server's own address.


@functools.cache
def client(service, region):
    return boto3.Session("stack", "stack", region_name=region).client(service, endpoint_url=endpoint)


def coerced(shape, value):
    """CloudFormation converts freely between text, numbers and JSON."""
    if shape.type_name == "structure":
        return {key: coerced(shape.members[key], item) for key, item in value.items()}
    if shape.type_name == "list":
        return [coerced(shape.member, item) for item in value]
    if shape.type_name == "string" and not isinstance(value, str):
        return json.dumps(value)
    return int(value) if shape.type_name in ("integer", "long") else value


def call(region, service, action, **request):
    api = client(service, region)
    return getattr(api, xform_name(action))(**coerced(api.meta.service_model.operation_model(action).input_shape, request))


def renamed(properties, **names):
    return {names.get(key, key): value for key, value in properties.items()}


def ec2(aws, action, kind, properties):
    return aws("ec2", action, TagSpecifications=[{"ResourceType": kind, "Tags": properties.pop("Tags")}], **properties)


def vpc(aws, p):
    flags = {name: p.pop(name) for name in ("EnableDnsSupport", "EnableDnsHostnames")}
    made = ec2(aws, "CreateVpc", "vpc", p)["Vpc"]["VpcId"]
    for name, value in flags.items():
        aws("ec2", "ModifyVpcAttribute", VpcId=made, **{name: {"Value": value}})
    blocks = lambda: [b["Ipv6CidrBlock"] for b in aws("ec2", "DescribeVpcs", VpcIds=[made])["Vpcs"][0].get("Ipv6CidrBlockAssociationSet", [])]
    return made, {"CidrBlock": p["CidrBlock"], "Ipv6CidrBlocks": blocks}


def dhcp_options(aws, p):
    p["DhcpConfigurations"] = [{"Key": "domain-name", "Values": [p.pop("DomainName")]}, {"Key": "domain-name-servers", "Values": p.pop("DomainNameServers")}]
    return ec2(aws, "CreateDhcpOptions", "dhcp-options", p)["DhcpOptions"]["DhcpOptionsId"], {}


def subnet(aws, p):
    names = p.pop("PrivateDnsNameOptionsOnLaunch", {})
    settings = {"PrivateDnsHostnameTypeOnLaunch": names.pop("HostnameType", "ip-name")}
    settings |= {name + "OnLaunch": {"Value": value} for name, value in names.items()}
    settings |= {name: {"Value": p.pop(name)} for name in ("AssignIpv6AddressOnCreation", "EnableDns64") if name in p}
    made = ec2(aws, "CreateSubnet", "subnet", p)["Subnet"]["SubnetId"]
    for name, value in settings.items():
        aws("ec2", "ModifySubnetAttribute", SubnetId=made, **{name: value})
    return made, {}


def address(aws, p):
    made = ec2(aws, "AllocateAddress", "elastic-ip", p)
    return made["PublicIp"], {"AllocationId": made["AllocationId"]}


def rule(direction, aws, p):
    side = {"Ingress": "Source", "Egress": "Destination"}[direction]
    places = {"CidrIp": ("IpRanges", "CidrIp"), "CidrIpv6": ("Ipv6Ranges", "CidrIpv6"),
              side + "PrefixListId": ("PrefixListIds", "PrefixListId"), side + "SecurityGroupId": ("UserIdGroupPairs", "GroupId")}
    note = {"Description": p.pop("Description")} if "Description" in p else {}
    for name in places.keys() & p.keys():
        p[places[name][0]] = [{places[name][1]: p.pop(name), **note}]
    try:
        aws("ec2", "AuthorizeSecurityGroup" + direction, GroupId=p.pop("GroupId"), IpPermissions=[p])
    except Exception as error:  # A group's first egress rule takes the place of its default one.
        if direction == "Ingress" or "InvalidPermission.Duplicate" not in str(error):
            raise


def role(aws, p):
    policies = p.pop("ManagedPolicyArns", [])
    made = aws("iam", "CreateRole", **p)["Role"]
    for arn in policies:
        aws("iam", "AttachRolePolicy", RoleName=p["RoleName"], PolicyArn=arn)
    return p["RoleName"], {"Arn": made["Arn"]}


def profile(aws, p):
    (name,) = p.pop("Roles")
    aws("iam", "CreateInstanceProfile", **p)
    aws("iam", "AddRoleToInstanceProfile", InstanceProfileName=p["InstanceProfileName"], RoleName=name)
    return p["InstanceProfileName"], {}


def access_entry(aws, p):
    p["Tags"] = {tag["Key"]: tag["Value"] for tag in p["Tags"]}
    aws("eks", "CreateAccessEntry", **{key[0].lower() + key[1:]: value for key, value in p.items()})


def with_attributes(kind, aws, p):
    attributes = p.pop(kind + "Attributes")
    arn = aws("elbv2", "Create" + kind, **p)[kind + "s"][0][kind + "Arn"]
    aws("elbv2", f"Modify{kind}Attributes", Attributes=attributes, **{kind + "Arn": arn})
    return arn, {}


def template(aws, p):
    made = aws("ec2", "CreateLaunchTemplate", **p)["LaunchTemplate"]
    return made["LaunchTemplateId"], {"LatestVersionNumber": str(made["LatestVersionNumber"])}


def group(aws, p):
    collections, name = p.pop("MetricsCollection", []), p["AutoScalingGroupName"]
    p["VPCZoneIdentifier"] = ",".join(p["VPCZoneIdentifier"])
    aws("autoscaling", "CreateAutoScalingGroup", **p)
    for collection in collections:
        aws("autoscaling", "EnableMetricsCollection", AutoScalingGroupName=name, **collection)
    return name, {}


def plain(service, action):
    """A resource that is one call with the same parameters, and that nothing refers to."""
    def make(aws, p):
        aws(service, action, **p)
    return make


def tagged(action, kind, *path, **names):
    """An EC2 resource whose id is at path in the reply."""
    return lambda aws, p: (functools.reduce(dict.get, path, ec2(aws, action, kind, renamed(p, **names))), {})


MAKERS = {
    "EC2::VPC": vpc, "EC2::DHCPOptions": dhcp_options, "EC2::Subnet": subnet, "EC2::EIP": address, "EC2::LaunchTemplate": template,
    "EC2::VPCCidrBlock": plain("ec2", "AssociateVpcCidrBlock"),
    "EC2::VPCDHCPOptionsAssociation": plain("ec2", "AssociateDhcpOptions"),
    "EC2::VPCGatewayAttachment": plain("ec2", "AttachInternetGateway"),
    "EC2::Route": plain("ec2", "CreateRoute"),
    "EC2::SubnetRouteTableAssociation": plain("ec2", "AssociateRouteTable"),
    "EC2::InternetGateway": tagged("CreateInternetGateway", "internet-gateway", "InternetGateway", "InternetGatewayId"),
    "EC2::EgressOnlyInternetGateway": tagged("CreateEgressOnlyInternetGateway", "egress-only-internet-gateway",
                                             "EgressOnlyInternetGateway", "EgressOnlyInternetGatewayId"),
    "EC2::RouteTable": tagged("CreateRouteTable", "route-table", "RouteTable", "RouteTableId"),
    "EC2::NatGateway": tagged("CreateNatGateway", "natgateway", "NatGateway", "NatGatewayId"),
    "EC2::SecurityGroup": tagged("CreateSecurityGroup", "security-group", "GroupId", GroupDescription="Description"),
    "EC2::KeyPair": tagged("ImportKeyPair", "key-pair", "KeyName"),
    "EC2::Volume": tagged("CreateVolume", "volume", "VolumeId"),
    "EC2::SecurityGroupIngress": functools.partial(rule, "Ingress"),
    "EC2::SecurityGroupEgress": functools.partial(rule, "Egress"),
    "IAM::Role": role, "IAM::InstanceProfile": profile, "IAM::RolePolicy": plain("iam", "PutRolePolicy"),
    "EKS::AccessEntry": access_entry,
    "ElasticLoadBalancingV2::TargetGroup": functools.partial(with_attributes, "TargetGroup"),
    "ElasticLoadBalancingV2::LoadBalancer": functools.partial(with_attributes, "LoadBalancer"),
    "ElasticLoadBalancingV2::Listener": plain("elbv2", "CreateListener"),
    "AutoScaling::AutoScalingGroup": group, "AutoScaling::WarmPool": plain("autoscaling", "PutWarmPool"),
}


@corrects(parsing)
def parse_and_create_resource(_, logical_id, resource, resources, account_id, region_name):
    """DependsOn holds even for a resource that is made because another refers to it."""
    for name in resource.get("DependsOn", []):
        resources[name]
    maker = MAKERS[resource["Type"].removeprefix("AWS::")]
    ref, attributes = maker(functools.partial(call, region_name), parsing.clean_json(resource["Properties"], resources)) or (logical_id, {})
    attribute = lambda name: attributes[name]() if callable(attributes[name]) else attributes[name]
    return types.SimpleNamespace(physical_resource_id=ref, logical_resource_id=logical_id, cf_resource_type=resource["Type"],
                                 get_cfn_attribute=attribute, is_created=lambda: True)


@corrects(parsing)
def clean_json(old, value, resources):
    """Fn::Cidr exists."""
    if not isinstance(value, dict) or "Fn::Cidr" not in value:
        return old(value, resources)
    block, count, bits = old(value["Fn::Cidr"], resources)
    network = ipaddress.ip_network(block)
    return [str(part) for part in itertools.islice(network.subnets(new_prefix=network.max_prefixlen - bits), count)]


@corrects(CloudFormationResponse)
def _get_stack_from_s3_url(old, self, url):
    """A template's address may name this server by its number."""
    return old(self, url.replace("127.0.0.1", "localhost"))


@corrects(CloudFormationBackend)
def execute_change_set(old, self, change_set_name, stack_name=None):
    """A stack that a change set makes can import and export."""
    for stack in self.stacks.values():
        stack.resource_map.cross_stack_resources = self.exports
    old(self, change_set_name, stack_name)
    for stack in self.stacks.values():
        stack._parse_template()
        self.exports.update({export.name: export for export in stack._create_output_map().exports})
