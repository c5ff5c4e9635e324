"""VPCs, subnets, gateways and routes."""
from moto.ec2.models import subnets
from moto.ec2.responses import EC2Response

from .patching import corrects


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
