"""VPCs, subnets, gateways and routes."""
from types import SimpleNamespace

from moto.ec2.exceptions import DependencyViolationError, EC2ClientError, RouteAlreadyExistsError
from moto.ec2.models import EC2Backend, elastic_network_interfaces, subnets
from moto.ec2.responses import EC2Response, nat_gateways
from moto.ec2.responses.vpc_peering_connections import DESCRIBE_VPC_PEERING_CONNECTIONS_RESPONSE

from .patching import corrects
from .tags import with_tags


@corrects(EC2Response)
def create_dhcp_options(old, self):
    """Tags given at creation are kept."""
    before = set(self.ec2_backend.dhcp_options_sets)
    answer = old(self)
    self.ec2_backend.create_tags(list(set(self.ec2_backend.dhcp_options_sets) - before), self._parse_tag_specification().get("dhcp-options", {}))
    return answer


@corrects(EC2Response)
def modify_subnet_attribute(old, self):
    """Host name options and DNS64 are kept."""
    subnet = self.ec2_backend.get_subnet(self._get_param("SubnetId"))
    asked = {"HostnameType": self._get_param("PrivateDnsHostnameTypeOnLaunch"),
             "EnableResourceNameDnsARecord": self._get_param("EnableResourceNameDnsARecordOnLaunch.Value"),
             "EnableResourceNameDnsAAAARecord": self._get_param("EnableResourceNameDnsAAAARecordOnLaunch.Value")}
    subnet.private_dns_name_options_on_launch = {
        **subnet.private_dns_name_options_on_launch, **{k: v for k, v in asked.items() if v is not None}}
    if (dns64 := self._get_param("EnableDns64.Value")) is not None:
        subnet.enable_dns64 = dns64
    return old(self)


subnets.Subnet.private_dns_name_options_on_launch = {
    "HostnameType": "ip-name", "EnableResourceNameDnsARecord": False, "EnableResourceNameDnsAAAARecord": False}


@corrects(subnets.Subnet)
def __init__(old, self, *args, **kwargs):
    """An IPv6-only subnet names its hosts by resource, and has no IPv4 addresses."""
    old(self, *args, **kwargs)
    if self.ipv6_native:
        self._available_ip_addresses = 0
        self.private_dns_name_options_on_launch = {
            "HostnameType": "resource-name", "EnableResourceNameDnsARecord": False, "EnableResourceNameDnsAAAARecord": True}


subnets.Subnet.ipv6_cidr_block_association_set = property(  # A range's state is a word.
    lambda self: [block for block in self.ipv6_cidr_block_associations.values() if block["ipv6CidrBlockState"]["State"] == "associated"])


@corrects(elastic_network_interfaces)
def generate_dns_from_ip(old, address, **options):
    """A machine can be launched into an IPv6-only subnet."""
    return None if ":" in address else old(address, **options)


@corrects(EC2Response)
def delete_subnet(old, self):
    """A subnet that holds an interface is refused. Otherwise its route table association goes with it."""
    backend, subnet_id = self.ec2_backend, self._get_param("SubnetId")
    if any(eni.subnet.id == subnet_id for eni in backend.enis.values()):
        raise DependencyViolationError(f"The subnet '{subnet_id}' has dependencies and cannot be deleted.")
    for table in backend.route_tables.values():
        table.associations = {key: target for key, target in table.associations.items() if target != subnet_id}
    return old(self)


@corrects(EC2Response)
def delete_vpc(old, self):
    """Gateways, security groups and peerings hold a VPC back, and its DHCP options outlive it."""
    backend, vpc_id = self.ec2_backend, self._get_param("VpcId")
    vpc = backend.get_vpc(vpc_id)
    if (any(gateway.vpc is vpc for gateway in backend.internet_gateways.values())
            or any(gateway.vpc_id == vpc_id for gateway in backend.egress_only_internet_gateways.values())
            or any(group.name != "default" for group in backend.groups[vpc_id].values())
            or any(vpc in (p.vpc, p.peer_vpc) and p._status.code not in ("deleted", "rejected") for p in backend.vpc_pcxs.values())
            or backend.describe_subnets(filters={"vpc-id": [vpc_id]})
            or len(backend.describe_route_tables(filters={"vpc-id": [vpc_id]})) > 1):
        raise DependencyViolationError(f"The vpc '{vpc_id}' has dependencies and cannot be deleted.")
    if vpc.dhcp_options:
        vpc.dhcp_options.vpc, vpc.dhcp_options = None, None
    return old(self)


@corrects(EC2Response)
def describe_vpc_peering_connections(_, self):
    """Filters apply."""
    filters = self._filters_from_querystring()
    found = with_tags(self.ec2_backend.describe_vpc_peering_connections(self._get_param("VpcPeeringConnectionIds", [])), filters)
    for name, value in (("requester-vpc-info.vpc-id", lambda p: p.vpc.id), ("accepter-vpc-info.vpc-id", lambda p: p.peer_vpc.id),
                        ("status-code", lambda p: p._status.code), ("vpc-peering-connection-id", lambda p: p.id)):
        found = [peering for peering in found if name not in filters or value(peering) in filters[name]]
    return self.response_template(DESCRIBE_VPC_PEERING_CONNECTIONS_RESPONSE).render(vpc_pcxs=found)


@corrects(EC2Response)
def describe_egress_only_internet_gateways(old, self):
    """Tag filters apply."""
    answer, field = old(self), "EgressOnlyInternetGateways"
    answer.result[field] = with_tags(answer.result[field], self._filters_from_querystring())
    return answer


@corrects(EC2Backend)
def describe_nat_gateways(old, self, filters, ids):
    """Tag filters apply."""
    return with_tags(old(self, filters, ids), filters)


@corrects(EC2Backend)
def delete_nat_gateway(old, self, nat_gateway_id):
    """An unknown gateway is refused. A deleted one frees its address and its interface."""
    if not (gateway := self.nat_gateways.get(nat_gateway_id)):
        raise EC2ClientError("NatGatewayNotFound", f"The Nat Gateway {nat_gateway_id} was not found")
    for address in self.addresses:
        if address.eni is gateway._eni:
            self.disassociate_address(address=address.public_ip)
    self.enis.pop(gateway._eni.id, None)
    return old(self, nat_gateway_id)


@corrects(EC2Backend)
def release_address(old, self, address=None, allocation_id=None):
    """An address in use is refused."""
    if allocation_id and self.address_by_allocation([allocation_id])[0].association_id:
        raise EC2ClientError("InvalidIPAddress.InUse", f"Address {allocation_id} is in use.")
    return old(self, address, allocation_id)


def keep_transit_gateway(route, gateway_id):
    if gateway_id:
        route.transit_gateway = route.transit_gateway or SimpleNamespace(id=gateway_id)
    return route


@corrects(EC2Backend)
def create_route(old, self, route_table_id, destination_cidr_block, destination_ipv6_cidr_block=None, *args, **kwargs):
    """A taken IPv6 destination is refused, and a transit gateway that the mock does not have is taken as given."""
    taken = {route.destination_ipv6_cidr_block for route in self.get_route_table(route_table_id).routes.values() if not route.local}
    if destination_ipv6_cidr_block and destination_ipv6_cidr_block in taken:
        raise RouteAlreadyExistsError(destination_ipv6_cidr_block)
    route = old(self, route_table_id, destination_cidr_block, destination_ipv6_cidr_block, *args, **kwargs)
    return keep_transit_gateway(route, kwargs.get("transit_gateway_id"))


@corrects(EC2Response)
def replace_route(old, self):
    """A transit gateway that the mock does not have is taken as given."""
    answer = old(self)
    destination = self._get_param("DestinationCidrBlock"), self._get_param("DestinationIpv6CidrBlock")
    for route in self.ec2_backend.get_route_table(self._get_param("RouteTableId")).routes.values():
        if (route.destination_cidr_block, route.destination_ipv6_cidr_block) == destination:
            keep_transit_gateway(route, self._get_param("TransitGatewayId"))
    return answer


@corrects(EC2Response)
def associate_route_table(old, self):
    """A subnet that has another table is refused."""
    table_id, subnet_id = self._get_param("RouteTableId"), self._get_param("SubnetId")
    if any(table.id != table_id and subnet_id in table.associations.values() for table in self.ec2_backend.route_tables.values()):
        raise EC2ClientError("Resource.AlreadyAssociated", f"the association for route table {table_id} conflicts with an existing association")
    return old(self)


@corrects(EC2Backend)
def create_nat_gateway(old, self, connectivity_type=None, **request):
    """A NAT gateway is public by default, and its interface names it."""
    gateway = old(self, connectivity_type=connectivity_type or "public", **request)
    gateway._eni.description = f"Interface for NAT Gateway {gateway.id}"
    return gateway


nat_gateways.DESCRIBE_NAT_GATEWAYS_RESPONSE = nat_gateways.DESCRIBE_NAT_GATEWAYS_RESPONSE.replace(  # A NAT gateway in a subnet is zonal.
    "<connectivityType>", "<availabilityMode>zonal</availabilityMode><connectivityType>")
