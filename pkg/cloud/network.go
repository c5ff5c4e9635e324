package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
)

// Network is the cluster's own network, and the parts of a shared one that it names.
type Network struct {
	VPCs               []VPC
	DHCPOptions        []types.DhcpOptions
	InternetGateways   []types.InternetGateway
	EgressOnlyGateways []types.EgressOnlyInternetGateway
	Subnets            []types.Subnet
	RouteTables        []types.RouteTable
	Addresses          []types.Address
	NATGateways        []types.NatGateway
	SecurityGroups     []types.SecurityGroup
	Rules              []types.SecurityGroupRule
	// These are read only to see that they exist.
	NamedAddresses   []types.Address
	NamedNATGateways []types.NatGateway
}

// A VPC has its DNS attributes, unless it is shared.
type VPC struct {
	types.Vpc
	DNSSupport, DNSHostnames bool
}

func (r reading) readNetwork(ctx context.Context) error {
	return together(
		func() error { return r.readVPCs(ctx) },
		func() error { return r.readSecurityGroups(ctx) },
		into(ctx, &r.DHCPOptions, r.dhcpOptions, r.owned),
		into(ctx, &r.NATGateways, r.ListNATGateways, r.owned, Filter("state", "pending", "available", "deleting")),
		// This call cannot filter by VPC, and a region holds few.
		into(ctx, &r.EgressOnlyGateways, r.egressOnlyGateways),
		ownedAnd(ctx, r, &r.InternetGateways, r.internetGateways, "attachment.vpc-id", r.scope.VPCs, func(g types.InternetGateway) *string { return g.InternetGatewayId }),
		ownedAnd(ctx, r, &r.Subnets, r.ListSubnets, "subnet-id", r.scope.Subnets, func(s types.Subnet) *string { return s.SubnetId }),
		ownedAnd(ctx, r, &r.Addresses, r.addresses, "public-ip", r.scope.PublicIPs, func(a types.Address) *string { return a.AllocationId }),
		into(ctx, &r.RouteTables, r.routeTables, r.owned),
		func() (err error) {
			r.NamedAddresses, err = lister[types.Address](r.addresses).where(ctx, "allocation-id", r.scope.AllocationIDs)
			return err
		},
		func() (err error) {
			r.NamedNATGateways, err = lister[types.NatGateway](r.ListNATGateways).where(ctx, "nat-gateway-id", r.scope.NATGatewayIDs, Filter("state", "pending", "available"))
			return err
		},
	)
}

// ownedAnd returns a read of the cluster's own items and, beside it, of those that match the values.
func ownedAnd[Item any](ctx context.Context, r reading, items *[]Item, list lister[Item], filter string, values []string, id func(Item) *string) func() error {
	return func() error {
		var others []Item
		err := together(into(ctx, items, list, r.owned), func() (err error) {
			others, err = list.where(ctx, filter, values)
			return err
		})
		have := lists.Index(*items, id)
		*items = append(*items, slices.DeleteFunc(others, func(item Item) bool { return have[*id(item)] != nil })...)
		return err
	}
}

func (r reading) readVPCs(ctx context.Context) error {
	var vpcs []types.Vpc
	if err := ownedAnd(ctx, r, &vpcs, r.ListVPCs, "vpc-id", r.scope.VPCs, func(v types.Vpc) *string { return v.VpcId })(); err != nil {
		return err
	}
	r.VPCs = lists.Map(vpcs, func(v types.Vpc) VPC { return VPC{Vpc: v} })
	var reads []func() error
	for i := range r.VPCs {
		vpc := &r.VPCs[i]
		if slices.Contains(r.scope.VPCs, *vpc.VpcId) {
			continue
		}
		for name, value := range map[types.VpcAttributeName]*bool{"enableDnsSupport": &vpc.DNSSupport, "enableDnsHostnames": &vpc.DNSHostnames} {
			reads = append(reads, func() error {
				out, err := r.EC2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: vpc.VpcId, Attribute: name})
				if err != nil {
					return err
				}
				attribute := out.EnableDnsHostnames
				if name == types.VpcAttributeNameEnableDnsSupport {
					attribute = out.EnableDnsSupport
				}
				*value = attribute != nil && aws.ToBool(attribute.Value)
				return nil
			})
		}
	}
	return together(reads...)
}

func (r reading) readSecurityGroups(ctx context.Context) error {
	list := lister[types.SecurityGroup](r.ListSecurityGroups)
	id := func(g types.SecurityGroup) *string { return g.GroupId }
	if err := ownedAnd(ctx, r, &r.SecurityGroups, list, "group-id", r.scope.SecurityGroupIDs, id)(); err != nil {
		return err
	}
	// A name is unique within its VPC, so only a shared VPC, or our own, can hold a namesake.
	vpcs := slices.Clone(r.scope.VPCs)
	for _, group := range r.SecurityGroups {
		vpcs = append(vpcs, aws.ToString(group.VpcId))
	}
	if vpcs = lists.Distinct(vpcs); len(vpcs) > 0 {
		name := func(g types.SecurityGroup) *string { return g.GroupName }
		if err := list.complete(ctx, &r.SecurityGroups, "group-name", r.scope.SecurityGroups, name, Filter("vpc-id", vpcs...)); err != nil {
			return err
		}
	}
	remembered, err := r.scope.Remembered()
	if err != nil {
		return err
	}
	ids := append(aws.ToStringSlice(lists.Map(r.SecurityGroups, id)), remembered.SecurityGroupIDs...)
	r.Rules, err = lister[types.SecurityGroupRule](r.rules).where(ctx, "group-id", ids)
	return err
}
