package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createVPC)
	on(describeVPCs)
	on(describeVPCAttribute)
	onEmpty[ec2.ModifyVpcAttributeOutput](modifyVPCAttribute)
	on(associateVPCBlock)
	on(disassociateVPCBlock)
	onEmpty[ec2.DeleteVpcOutput](deleteVPC)
}

type vpc struct {
	Blocks                   []block // the primary one first
	Tenancy                  types.Tenancy
	DHCPOptions              string
	DNSSupport, DNSHostnames bool
}

// A block is an address range of either family, with the id of its association.
type block struct {
	ID    string
	Range netip.Prefix
}

func (v *vpc) hasIPv6() bool {
	return slices.ContainsFunc(v.Blocks, func(b block) bool { return b.Range.Addr().Is6() })
}

func (v *vpc) contains(p netip.Prefix) bool {
	return slices.ContainsFunc(v.Blocks, func(b block) bool { return b.Range.Bits() <= p.Bits() && b.Range.Contains(p.Addr()) })
}

var vpcs = &kind[vpc]{
	resource: types.ResourceTypeVpc, prefix: "vpc", notFound: "InvalidVpcID.NotFound", idFilter: "vpc-id", paging: ec2Paging(1000),
	table: func(r *region) *table[vpc] { return &r.VPCs },
	filters: fields[*vpc]{
		"state":           func(*vpc) string { return "available" },
		"cidr":            func(v *vpc) string { return v.Blocks[0].Range.String() },
		"dhcp-options-id": func(v *vpc) string { return v.DHCPOptions },
	},
}

var associated = &types.VpcCidrBlockState{State: types.VpcCidrBlockStateCodeAssociated}

func (b block) ipv4View() types.VpcCidrBlockAssociation {
	return types.VpcCidrBlockAssociation{AssociationId: &b.ID, CidrBlock: new(b.Range.String()), CidrBlockState: associated}
}

func (b block) ipv6View() types.VpcIpv6CidrBlockAssociation {
	return types.VpcIpv6CidrBlockAssociation{
		AssociationId: &b.ID, Ipv6CidrBlock: new(b.Range.String()), Ipv6CidrBlockState: associated, Ipv6Pool: new("Amazon"),
	}
}

func vpcView(o *object[vpc]) types.Vpc {
	view := types.Vpc{
		VpcId: &o.ID, Tags: o.tagList(), OwnerId: new(AccountID), State: types.VpcStateAvailable, IsDefault: new(false),
		CidrBlock: new(o.Is.Blocks[0].Range.String()), DhcpOptionsId: &o.Is.DHCPOptions, InstanceTenancy: o.Is.Tenancy,
	}
	for _, b := range o.Is.Blocks {
		if b.Range.Addr().Is4() {
			view.CidrBlockAssociationSet = append(view.CidrBlockAssociationSet, b.ipv4View())
		} else {
			view.Ipv6CidrBlockAssociationSet = append(view.Ipv6CidrBlockAssociationSet, b.ipv6View())
		}
	}
	return view
}

// parseRange reads a CIDR of one family and, as EC2 does, clears its host bits.
func parseRange(cidr *string, ipv6 bool) (netip.Prefix, error) {
	p, err := netip.ParsePrefix(val(cidr))
	if err != nil || p.Addr().Is6() != ipv6 {
		return p, refuse("InvalidParameterValue", "Value (%s) for parameter cidrBlock is invalid. This is not a valid CIDR block.", val(cidr))
	}
	return p.Masked(), nil
}

// parseNetwork reads the IPv4 range of a VPC or subnet.
func parseNetwork(cidr *string, code string) (netip.Prefix, error) {
	p, err := parseRange(cidr, false)
	if err == nil && (p.Bits() < 16 || p.Bits() > 28) {
		err = refuse(code, "The CIDR '%s' is invalid.", *cidr)
	}
	return p, err
}

func createVPC(r *request, in *ec2.CreateVpcInput) (*ec2.CreateVpcOutput, error) {
	primary, err := parseNetwork(in.CidrBlock, "InvalidVpc.Range")
	if err != nil {
		return nil, err
	}
	o, err := vpcs.create(r, in.TagSpecifications, vpc{Tenancy: cmp.Or(in.InstanceTenancy, types.TenancyDefault), DHCPOptions: "default", DNSSupport: true})
	if err != nil {
		return nil, err
	}
	r.addBlock(o, primary)
	if val(in.AmazonProvidedIpv6CidrBlock) {
		r.addBlock(o, r.amazonRange())
	}
	r.addMainRouteTable(o.ID)
	r.addDefaultSecurityGroup(o)
	return &ec2.CreateVpcOutput{Vpc: new(vpcView(o))}, nil
}

func (r *request) amazonRange() netip.Prefix {
	n := r.nextNumber()
	return netip.MustParsePrefix(fmt.Sprintf("2600:1f18:%x:%x00::/56", n>>8&0xffff, n&0xff))
}

func (r *request) addBlock(o *object[vpc], p netip.Prefix) block {
	b := block{ID: r.newID("vpc-cidr-assoc"), Range: p}
	o.Is.Blocks = append(o.Is.Blocks, b)
	return b
}

func describeVPCs(r *request, in *ec2.DescribeVpcsInput) (*ec2.DescribeVpcsOutput, error) {
	found, next, err := describe(r, vpcs, query{in.VpcIds, in.Filters, in.MaxResults, in.NextToken}, vpcView)
	return &ec2.DescribeVpcsOutput{Vpcs: found, NextToken: next}, err
}

func describeVPCAttribute(r *request, in *ec2.DescribeVpcAttributeInput) (*ec2.DescribeVpcAttributeOutput, error) {
	o, err := vpcs.get(r, in.VpcId)
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeVpcAttributeOutput{VpcId: in.VpcId}
	switch in.Attribute {
	case types.VpcAttributeNameEnableDnsSupport:
		out.EnableDnsSupport = &types.AttributeBooleanValue{Value: &o.Is.DNSSupport}
	case types.VpcAttributeNameEnableDnsHostnames:
		out.EnableDnsHostnames = &types.AttributeBooleanValue{Value: &o.Is.DNSHostnames}
	default:
		return nil, unsupported("the VPC attribute " + string(in.Attribute))
	}
	return out, nil
}

func modifyVPCAttribute(r *request, in *ec2.ModifyVpcAttributeInput) error {
	o, err := vpcs.get(r, in.VpcId)
	switch {
	case err != nil:
		return err
	case in.EnableNetworkAddressUsageMetrics != nil:
		return unsupported("the VPC attribute enableNetworkAddressUsageMetrics")
	case (in.EnableDnsSupport == nil) == (in.EnableDnsHostnames == nil):
		return errOneAttribute
	case in.EnableDnsSupport != nil:
		o.Is.DNSSupport = val(in.EnableDnsSupport.Value)
	default:
		o.Is.DNSHostnames = val(in.EnableDnsHostnames.Value)
	}
	return nil
}

var errOneAttribute = refuse("InvalidParameterCombination", "Exactly one attribute can be modified at a time")

func associateVPCBlock(r *request, in *ec2.AssociateVpcCidrBlockInput) (*ec2.AssociateVpcCidrBlockOutput, error) {
	o, err := vpcs.get(r, in.VpcId)
	if err != nil {
		return nil, err
	}
	if val(in.AmazonProvidedIpv6CidrBlock) {
		if o.Is.hasIPv6() {
			return nil, refuse("CidrLimitExceeded", "This network '%s' has met its maximum number of allowed CIDRs: 1", o.ID)
		}
		added := r.addBlock(o, r.amazonRange())
		return &ec2.AssociateVpcCidrBlockOutput{VpcId: in.VpcId, Ipv6CidrBlockAssociation: new(added.ipv6View())}, nil
	}
	p, err := parseNetwork(in.CidrBlock, "InvalidVpc.Range")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(o.Is.Blocks, func(b block) bool { return b.Range.Overlaps(p) }) {
		return nil, refuse("CidrConflict", "CIDR range %s conflicts with a CIDR block of %s", p, o.ID)
	}
	return &ec2.AssociateVpcCidrBlockOutput{VpcId: in.VpcId, CidrBlockAssociation: new(r.addBlock(o, p).ipv4View())}, nil
}

func disassociateVPCBlock(r *request, in *ec2.DisassociateVpcCidrBlockInput) (*ec2.DisassociateVpcCidrBlockOutput, error) {
	isNamed := func(b block) bool { return b.ID == *in.AssociationId }
	o := r.VPCs.first(func(v *vpc) bool { return slices.ContainsFunc(v.Blocks, isNamed) })
	if o == nil {
		return nil, refuse("InvalidVpcCidrBlockAssociationID.NotFound", "The vpc CIDR block association ID '%s' does not exist", *in.AssociationId)
	}
	i := slices.IndexFunc(o.Is.Blocks, isNamed)
	if i == 0 {
		return nil, refuse("OperationNotPermitted", "The vpc CIDR block with association ID %s may not be disassociated. "+
			"It is the primary IPv4 CIDR block of the VPC", *in.AssociationId)
	}
	if r.subnetOverlaps(o.ID, o.Is.Blocks[i].Range) {
		return nil, refuse("InvalidCidrBlock.InUse", "The vpc %s currently has a subnet within CIDR block %s", o.ID, o.Is.Blocks[i].Range)
	}
	o.Is.Blocks = slices.Delete(o.Is.Blocks, i, i+1)
	return &ec2.DisassociateVpcCidrBlockOutput{VpcId: &o.ID}, nil
}

func deleteVPC(r *request, in *ec2.DeleteVpcInput) error {
	o, err := vpcs.get(r, in.VpcId)
	if err != nil {
		return err
	}
	attached := func(g *gateway) bool { return g.VPC == o.ID }
	if r.Gateways.has(attached) || r.EgressGateways.has(attached) ||
		r.Subnets.has(func(s *types.Subnet) bool { return *s.VpcId == o.ID }) ||
		r.Peerings.has(func(p *peering) bool { return p.Requester == o.ID || p.Accepter == o.ID }) ||
		r.RouteTables.has(func(t *types.RouteTable) bool { return *t.VpcId == o.ID && !isMain(t) }) ||
		r.SecurityGroups.has(func(g *securityGroup) bool { return g.VPC == o.ID && g.Name != defaultGroupName }) {
		return hasDependents("vpc", o.ID)
	}
	maps.DeleteFunc(r.RouteTables, func(_ string, t *object[types.RouteTable]) bool { return *t.Is.VpcId == o.ID })
	r.removeSecurityGroup(r.SecurityGroups.first(func(g *securityGroup) bool { return g.VPC == o.ID }))
	delete(r.VPCs, o.ID)
	return nil
}
