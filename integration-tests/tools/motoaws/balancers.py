"""Load balancers, target groups and listeners."""
from moto.elbv2.models import FakeLoadBalancer


def balancer_from_template(cls, name, resource, *args, **kwargs):
    """A load balancer made by CloudFormation has the type and subnets that its template gives."""
    properties = resource["Properties"]
    properties.setdefault("Subnets", [mapping["SubnetId"] for mapping in properties.get("SubnetMappings", [])])
    balancer = plain_balancer_from_template(name, resource, *args, **kwargs)
    balancer.type = properties.get("Type", "application")
    return balancer


plain_balancer_from_template = FakeLoadBalancer.create_from_cloudformation_json
FakeLoadBalancer.create_from_cloudformation_json = classmethod(balancer_from_template)
