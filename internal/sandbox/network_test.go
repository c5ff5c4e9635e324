package sandbox_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

var yes = &types.AttributeBooleanValue{Value: new(true)}

func (n network) ipv6Subnet(index byte) *string {
	address := netip.MustParsePrefix(n.ipv6).Addr().As16()
	address[7] = index
	return new(netip.PrefixFrom(netip.AddrFrom16(address), 64).String())
}

func (f *fixture) routes(filters []types.Filter) []string {
	table := must(f.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: filters})).RouteTables[0]
	return each(table.Routes, func(r types.Route) string {
		s := aws.ToString
		return s(r.DestinationCidrBlock) + s(r.DestinationIpv6CidrBlock) + " " +
			s(r.GatewayId) + s(r.NatGatewayId) + s(r.TransitGatewayId) + s(r.EgressOnlyInternetGatewayId)
	})
}

func (f *fixture) natGateway(n network, specs []types.TagSpecification) (nat, address *string) {
	address = must(f.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc"})).AllocationId
	in := &ec2.CreateNatGatewayInput{SubnetId: &n.subnets[0], AllocationId: address, TagSpecifications: specs}
	return must(f.ec2.CreateNatGateway(ctx, in)).NatGateway.NatGatewayId, address
}

func TestVPC(t *testing.T) {
	contract(t, func(f *fixture) {
		n := f.network()
		equal(f, "IPv6 prefix", netip.MustParsePrefix(n.ipv6).Bits(), 56)
		sameSet(f, "main table", f.routes(where("vpc-id", *n.vpc)), "10.0.0.0/16 local", n.ipv6+" local")
		groups := must(f.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: where("vpc-id", *n.vpc)})).SecurityGroups
		sameSet(f, "groups", each(groups, func(g types.SecurityGroup) string { return *g.GroupName }), "default")

		must(f.ec2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: n.vpc, EnableDnsHostnames: yes}))
		attribute := must(f.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: n.vpc, Attribute: "enableDnsHostnames"}))
		equal(f, "host names", *attribute.EnableDnsHostnames.Value, true)

		extra := must(f.ec2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: n.vpc, CidrBlock: new("10.1.0.0/16")})).CidrBlockAssociation
		must(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: new(f.subnet(n, "us-east-1c", "10.1.0.0/24"))}))
		must(f.ec2.DisassociateVpcCidrBlock(ctx, &ec2.DisassociateVpcCidrBlockInput{AssociationId: extra.AssociationId}))
		f.refused("InvalidSubnet.Range")(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new("10.2.0.0/24")}))
		f.refused("InvalidSubnet.Conflict")(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new("10.0.1.0/24")}))

		options := must(f.ec2.CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{
			DhcpConfigurations: []types.NewDhcpConfiguration{{Key: new("domain-name"), Values: []string{"ec2.internal"}}},
		})).DhcpOptions.DhcpOptionsId
		must(f.ec2.AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{VpcId: n.vpc, DhcpOptionsId: options}))
		f.refused("DependencyViolation")(f.ec2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: options}))
		must(f.ec2.AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{VpcId: n.vpc, DhcpOptionsId: new("default")}))
		must(f.ec2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: options}))
	})
}

func TestIPv6Subnets(t *testing.T) {
	contract(t, func(f *fixture) {
		n := f.network()
		native := must(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: n.vpc, AvailabilityZone: new("us-east-1a"), Ipv6Native: new(true), Ipv6CidrBlock: n.ipv6Subnet(1),
		})).Subnet.SubnetId
		dual := must(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new("10.0.32.0/20"), Ipv6CidrBlock: n.ipv6Subnet(3)})).Subnet.SubnetId
		late := &n.subnets[0]
		must(f.ec2.AssociateSubnetCidrBlock(ctx, &ec2.AssociateSubnetCidrBlockInput{SubnetId: late, Ipv6CidrBlock: n.ipv6Subnet(2)}))
		must(f.ec2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{SubnetId: late, AssignIpv6AddressOnCreation: yes}))
		must(f.ec2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{SubnetId: late, MapPublicIpOnLaunch: yes}))
		must(f.ec2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{SubnetId: native, EnableDns64: yes}))

		subnets := must(f.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: where("subnet-id", *native, *dual, *late)})).Subnets
		sameSet(f, "subnets", each(subnets, func(s types.Subnet) string {
			return fmt.Sprintf("%s [%s] native=%t assign=%t public=%t dns64=%t %s", *s.Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock, aws.ToString(s.CidrBlock),
				aws.ToBool(s.Ipv6Native), aws.ToBool(s.AssignIpv6AddressOnCreation), aws.ToBool(s.MapPublicIpOnLaunch), aws.ToBool(s.EnableDns64),
				s.PrivateDnsNameOptionsOnLaunch.HostnameType)
		}),
			*n.ipv6Subnet(1)+" [] native=true assign=true public=false dns64=true resource-name",
			*n.ipv6Subnet(2)+" [10.0.0.0/20] native=false assign=true public=true dns64=false ip-name",
			*n.ipv6Subnet(3)+" [10.0.32.0/20] native=false assign=false public=false dns64=false ip-name")

		n.subnets[0] = *native
		must(f.asg.CreateAutoScalingGroup(ctx, groupInput(n, f.template("nodes", types.RequestLaunchTemplateData{}), 1)))
		equal(f, "instances in an IPv6-only subnet", len(f.instances(where("subnet-id", *native))), 1)
	})
}

func TestRoutes(t *testing.T) {
	contract(t, func(f *fixture) {
		n := f.network()
		nat, _ := f.natGateway(n, nil)
		egress := must(f.ec2.CreateEgressOnlyInternetGateway(ctx, &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: n.vpc})).EgressOnlyInternetGateway
		equal(f, "attachment", egress.Attachments[0].VpcId, n.vpc)
		table := must(f.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc})).RouteTable.RouteTableId
		ipv4, ipv6, transit := new("0.0.0.0/0"), new("::/0"), new("tgw-0123456789abcdef0")
		expect := func(routes ...string) {
			f.Helper()
			sameSet(f, "routes", f.routes(where("route-table-id", *table)), append(routes, "10.0.0.0/16 local", n.ipv6+" local")...)
		}

		must(f.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: ipv4, NatGatewayId: nat}))
		must(f.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationIpv6CidrBlock: ipv6, EgressOnlyInternetGatewayId: egress.EgressOnlyInternetGatewayId}))
		must(f.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: new("10.9.0.0/16"), TransitGatewayId: transit}))
		f.refused("RouteAlreadyExists")(f.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: ipv4, GatewayId: n.gateway}))
		f.refused("RouteAlreadyExists")(f.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationIpv6CidrBlock: ipv6, GatewayId: n.gateway}))
		expect("0.0.0.0/0 "+*nat, "::/0 "+*egress.EgressOnlyInternetGatewayId, "10.9.0.0/16 "+*transit)

		must(f.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: table, DestinationCidrBlock: ipv4, TransitGatewayId: transit}))
		must(f.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: table, DestinationIpv6CidrBlock: ipv6, GatewayId: n.gateway}))
		must(f.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: table, DestinationCidrBlock: new("10.9.0.0/16"), NatGatewayId: nat}))
		expect("0.0.0.0/0 "+*transit, "::/0 "+*n.gateway, "10.9.0.0/16 "+*nat)

		must(f.ec2.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationIpv6CidrBlock: ipv6}))
		f.refused("InvalidRoute.NotFound")(f.ec2.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationIpv6CidrBlock: ipv6}))
		expect("0.0.0.0/0 "+*transit, "10.9.0.0/16 "+*nat)

		link := must(f.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: &n.subnets[0]})).AssociationId
		f.refused("DependencyViolation")(f.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: table}))
		other := must(f.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc})).RouteTable.RouteTableId
		f.refused("Resource.AlreadyAssociated")(f.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: other, SubnetId: &n.subnets[0]}))
		link = must(f.ec2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: link, RouteTableId: other})).NewAssociationId
		must(f.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: table}))
		must(f.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: link}))
		f.refused("InvalidAssociationID.NotFound")(f.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: link}))

		must(f.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: other, SubnetId: &n.subnets[1]}))
		must(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &n.subnets[1]}))
		must(f.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: other}))
	})
}

func TestDeletionOrder(t *testing.T) {
	contract(t, func(f *fixture) {
		n := f.network()
		group := f.securityGroup(n, "nodes")
		nat, address := f.natGateway(n, nil)
		port := must(f.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: &n.subnets[1], Groups: []string{*group}})).NetworkInterface
		for name, id := range map[string]string{"group-id": *group, "subnet-id": n.subnets[1], "network-interface-id": *port.NetworkInterfaceId} {
			equal(f, name, len(must(f.ec2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: where(name, id)})).NetworkInterfaces), 1)
		}
		peer := f.network()
		peering := must(f.ec2.CreateVpcPeeringConnection(ctx, &ec2.CreateVpcPeeringConnectionInput{VpcId: n.vpc, PeerVpcId: peer.vpc})).VpcPeeringConnection
		for name, want := range map[string]int{"requester-vpc-info.vpc-id": 1, "accepter-vpc-info.vpc-id": 0} {
			found := must(f.ec2.DescribeVpcPeeringConnections(ctx, &ec2.DescribeVpcPeeringConnectionsInput{Filters: where(name, *n.vpc)}))
			equal(f, name, len(found.VpcPeeringConnections), want)
		}

		f.refused("DependencyViolation")(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group}))
		f.refused("DependencyViolation")(f.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: n.gateway}))
		f.refused("DependencyViolation")(f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: n.vpc}))
		f.refused("InvalidIPAddress.InUse")(f.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: address}))
		for _, id := range n.subnets {
			f.refused("DependencyViolation")(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id}))
		}

		must(f.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: port.NetworkInterfaceId}))
		must(f.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: nat}))
		must(f.ec2.DeleteVpcPeeringConnection(ctx, &ec2.DeleteVpcPeeringConnectionInput{VpcPeeringConnectionId: peering.VpcPeeringConnectionId}))
		equal(f, "deleted NAT gateways", len(must(f.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: where("state", "deleted")})).NatGateways), 1)
		must(f.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: address}))
		must(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group}))
		must(f.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: n.gateway, VpcId: n.vpc}))
		f.refused("Gateway.NotAttached")(f.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: n.gateway, VpcId: n.vpc}))
		must(f.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: n.gateway}))
		f.refused("DependencyViolation")(f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: n.vpc}))
		for _, id := range n.subnets {
			must(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id}))
		}
		must(f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: n.vpc}))
		equal(f, "groups left", len(must(f.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: where("vpc-id", *n.vpc)})).SecurityGroups), 0)
	})
}

func TestDeletingWhatIsGone(t *testing.T) {
	contract(t, func(f *fixture) {
		id := func(prefix string) *string { return new(prefix + "-0fffffffffffffff0") }
		f.refused("InvalidVpcID.NotFound")(f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id("vpc")}))
		f.refused("InvalidSubnetID.NotFound")(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: id("subnet")}))
		f.refused("InvalidRouteTableID.NotFound")(f.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: id("rtb")}))
		f.refused("InvalidInternetGatewayID.NotFound")(f.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: id("igw")}))
		f.refused("InvalidGatewayID.NotFound")(f.ec2.DeleteEgressOnlyInternetGateway(ctx, &ec2.DeleteEgressOnlyInternetGatewayInput{EgressOnlyInternetGatewayId: id("eigw")}))
		f.refused("NatGatewayNotFound")(f.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: id("nat")}))
		f.refused("InvalidAllocationID.NotFound")(f.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: id("eipalloc")}))
		f.refused("InvalidGroup.NotFound")(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: id("sg")}))
		f.refused("InvalidVolume.NotFound")(f.ec2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: id("vol")}))
		f.refused("InvalidLaunchTemplateId.NotFound")(f.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: id("lt")}))
		f.refused("InvalidInstanceID.NotFound")(f.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{*id("i")}}))
		f.refused("InvalidKeyPair.NotFound")(f.ec2.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyPairId: id("key")}))
		must(f.ec2.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyName: new("absent")}))
	})
}

func TestSecurityGroupRules(t *testing.T) {
	contract(t, func(f *fixture) {
		n := f.network()
		group, peer := f.securityGroup(n, "nodes"), f.securityGroup(n, "masters")
		f.refused("InvalidGroup.Duplicate")(f.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: nodes, Description: nodes}))
		ids := map[string]string{}
		expect := func(want ...string) {
			f.Helper()
			found := must(f.ec2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: where("group-id", *group, "sg-0fffffffffffffff0")}))
			sameSet(f, "rules", each(found.SecurityGroupRules, func(r types.SecurityGroupRule) string {
				peer := aws.ToString(r.CidrIpv4) + aws.ToString(r.CidrIpv6) + aws.ToString(r.PrefixListId)
				if r.ReferencedGroupInfo != nil {
					peer += *r.ReferencedGroupInfo.GroupId
				}
				text := fmt.Sprintf("egress=%t %s %d:%d %s %q", *r.IsEgress, *r.IpProtocol, *r.FromPort, *r.ToPort, peer, aws.ToString(r.Description))
				ids[text] = *r.SecurityGroupRuleId
				return text
			}), want...)
		}
		anyIPv4, anyIPv6 := `egress=true -1 -1:-1 0.0.0.0/0 ""`, `egress=true -1 -1:-1 ::/0 ""`
		expect(anyIPv4, anyIPv6)

		in := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group, IpPermissions: []types.IpPermission{{
			IpProtocol: new("tcp"), FromPort: new(int32(443)), ToPort: new(int32(443)),
			IpRanges:      []types.IpRange{{CidrIp: new("192.0.2.0/24"), Description: new("four")}},
			Ipv6Ranges:    []types.Ipv6Range{{CidrIpv6: new("2001:db8::/32"), Description: new("six")}},
			PrefixListIds: []types.PrefixListId{{PrefixListId: new("pl-0123456789abcdef0"), Description: new("list")}},
		}, {
			IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: peer, Description: new("group")}},
		}, {
			IpProtocol: new("4"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group}},
		}, {
			IpProtocol: new("icmpv6"), FromPort: new(int32(-1)), ToPort: new(int32(-1)), Ipv6Ranges: []types.Ipv6Range{{CidrIpv6: new("::/0")}},
		}}}
		equal(f, "rules made", len(must(f.ec2.AuthorizeSecurityGroupIngress(ctx, in)).SecurityGroupRules), 6)
		f.refused("InvalidPermission.Duplicate")(f.ec2.AuthorizeSecurityGroupIngress(ctx, in))
		ingress := []string{
			`egress=false tcp 443:443 192.0.2.0/24 "four"`, `egress=false tcp 443:443 2001:db8::/32 "six"`,
			`egress=false tcp 443:443 pl-0123456789abcdef0 "list"`, `egress=false -1 -1:-1 ` + *peer + ` "group"`,
			`egress=false 4 -1:-1 ` + *group + ` ""`, `egress=false icmpv6 -1:-1 ::/0 ""`,
		}
		expect(append(ingress, anyIPv4, anyIPv6)...)
		f.refused("DependencyViolation")(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: peer}))

		revoke := &ec2.RevokeSecurityGroupIngressInput{GroupId: group, SecurityGroupRuleIds: []string{ids[ingress[0]], ids[ingress[2]], ids[ingress[3]]}}
		must(f.ec2.RevokeSecurityGroupIngress(ctx, revoke))
		f.refused("InvalidSecurityGroupRuleId.NotFound")(f.ec2.RevokeSecurityGroupIngress(ctx, revoke))
		must(f.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: group, SecurityGroupRuleIds: []string{ids[anyIPv6]}}))
		open := []types.IpPermission{{IpProtocol: new("-1"), IpRanges: []types.IpRange{{CidrIp: new("0.0.0.0/0")}}}}
		f.refused("InvalidPermission.Duplicate")(f.ec2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: group, IpPermissions: open}))
		must(f.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: group, IpPermissions: open}))
		expect(ingress[1], ingress[4], ingress[5])
		must(f.ec2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: group, IpPermissions: open}))
		expect(ingress[1], ingress[4], ingress[5], anyIPv4)

		must(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: peer}))
		must(f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group}))
		expect()
	})
}
