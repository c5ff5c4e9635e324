package sandbox

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createGateway)
	on(describeGateways)
	onEmpty[ec2.AttachInternetGatewayOutput](attachGateway)
	onEmpty[ec2.DetachInternetGatewayOutput](detachGateway)
	onEmpty[ec2.DeleteInternetGatewayOutput](deleteGateway)
	on(createEgressGateway)
	on(describeEgressGateways)
	on(deleteEgressGateway)
}

// A gateway is an internet gateway of either sort. VPC is empty while it is detached.
type gateway struct{ VPC string }

var gateways = &kind[gateway]{
	resource: types.ResourceTypeInternetGateway, prefix: "igw", notFound: "InvalidInternetGatewayID.NotFound",
	idFilter: "internet-gateway-id", paging: ec2Paging(1000),
	table:   func(r *region) *table[gateway] { return &r.Gateways },
	filters: fields[*gateway]{"attachment.vpc-id": func(g *gateway) string { return g.VPC }},
}

// EC2 filters egress-only gateways by tag alone.
var egressGateways = &kind[gateway]{
	resource: types.ResourceTypeEgressOnlyInternetGateway, prefix: "eigw", notFound: "InvalidGatewayID.NotFound", paging: ec2Paging(255),
	table: func(r *region) *table[gateway] { return &r.EgressGateways },
}

func gatewayView(o *object[gateway]) types.InternetGateway {
	view := types.InternetGateway{InternetGatewayId: &o.ID, Tags: o.tagList(), OwnerId: new(AccountID)}
	if o.Is.VPC != "" {
		view.Attachments = []types.InternetGatewayAttachment{{VpcId: &o.Is.VPC, State: "available"}}
	}
	return view
}

func egressGatewayView(o *object[gateway]) types.EgressOnlyInternetGateway {
	return types.EgressOnlyInternetGateway{
		EgressOnlyInternetGatewayId: &o.ID, Tags: o.tagList(),
		Attachments: []types.InternetGatewayAttachment{{VpcId: &o.Is.VPC, State: types.AttachmentStatusAttached}},
	}
}

func (r *request) hasGateway(vpcID string) bool {
	return r.Gateways.has(func(g *gateway) bool { return g.VPC == vpcID })
}

func createGateway(r *request, in *ec2.CreateInternetGatewayInput) (*ec2.CreateInternetGatewayOutput, error) {
	o, err := gateways.create(r, in.TagSpecifications, gateway{})
	if err != nil {
		return nil, err
	}
	return &ec2.CreateInternetGatewayOutput{InternetGateway: new(gatewayView(o))}, nil
}

func describeGateways(r *request, in *ec2.DescribeInternetGatewaysInput) (*ec2.DescribeInternetGatewaysOutput, error) {
	found, next, err := describe(r, gateways, query{in.InternetGatewayIds, in.Filters, in.MaxResults, in.NextToken}, gatewayView)
	return &ec2.DescribeInternetGatewaysOutput{InternetGateways: found, NextToken: next}, err
}

func attachGateway(r *request, in *ec2.AttachInternetGatewayInput) error {
	o, err := gateways.get(r, in.InternetGatewayId)
	network, vpcErr := vpcs.get(r, in.VpcId)
	switch err := cmp.Or(err, vpcErr); {
	case err != nil:
		return err
	case o.Is.VPC != "":
		return refuse("Resource.AlreadyAssociated", "resource %s is already attached to network %s", o.ID, o.Is.VPC)
	case r.hasGateway(network.ID):
		return refuse("InvalidParameterValue", "Network %s already has an internet gateway attached", network.ID)
	}
	o.Is.VPC = network.ID
	return nil
}

func detachGateway(r *request, in *ec2.DetachInternetGatewayInput) error {
	o, err := gateways.get(r, in.InternetGatewayId)
	switch {
	case err != nil:
		return err
	case o.Is.VPC != *in.VpcId:
		return refuse("Gateway.NotAttached", "resource %s is not attached to network %s", o.ID, *in.VpcId)
	case r.Interfaces.has(func(n *networkInterface) bool { return n.Public && n.Place.VPC == o.Is.VPC }):
		return refuse("DependencyViolation", "Network %s has some mapped public address(es). "+
			"Please unmap those public address(es) before detaching the gateway.", o.Is.VPC)
	}
	o.Is.VPC = ""
	return nil
}

func deleteGateway(r *request, in *ec2.DeleteInternetGatewayInput) error {
	o, err := gateways.get(r, in.InternetGatewayId)
	if err != nil {
		return err
	}
	if o.Is.VPC != "" {
		return hasDependents("internetGateway", o.ID)
	}
	delete(r.Gateways, o.ID)
	return nil
}

func createEgressGateway(r *request, in *ec2.CreateEgressOnlyInternetGatewayInput) (*ec2.CreateEgressOnlyInternetGatewayOutput, error) {
	o, err := createOnce(r, egressGateways, in.ClientToken, in, func() (*object[gateway], error) {
		if _, err := vpcs.get(r, in.VpcId); err != nil {
			return nil, err
		}
		if r.EgressGateways.has(func(g *gateway) bool { return g.VPC == *in.VpcId }) {
			return nil, refuse("Resource.AlreadyAssociated", "Network %s already has an egress-only internet gateway attached", *in.VpcId)
		}
		return egressGateways.create(r, in.TagSpecifications, gateway{VPC: *in.VpcId})
	})
	if err != nil {
		return nil, err
	}
	return &ec2.CreateEgressOnlyInternetGatewayOutput{EgressOnlyInternetGateway: new(egressGatewayView(o)), ClientToken: in.ClientToken}, nil
}

func describeEgressGateways(r *request, in *ec2.DescribeEgressOnlyInternetGatewaysInput) (*ec2.DescribeEgressOnlyInternetGatewaysOutput, error) {
	found, next, err := describe(r, egressGateways, query{in.EgressOnlyInternetGatewayIds, in.Filters, in.MaxResults, in.NextToken}, egressGatewayView)
	return &ec2.DescribeEgressOnlyInternetGatewaysOutput{EgressOnlyInternetGateways: found, NextToken: next}, err
}

func deleteEgressGateway(r *request, in *ec2.DeleteEgressOnlyInternetGatewayInput) (*ec2.DeleteEgressOnlyInternetGatewayOutput, error) {
	o, err := egressGateways.get(r, in.EgressOnlyInternetGatewayId)
	if err != nil {
		return nil, err
	}
	delete(r.EgressGateways, o.ID)
	return &ec2.DeleteEgressOnlyInternetGatewayOutput{ReturnCode: new(true)}, nil
}
