package sandbox

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createPeering)
	on(describePeerings)
	onEmpty[ec2.DeleteVpcPeeringConnectionOutput](deletePeering)
}

// A peering is active from the start. Its accepter may be anyone's VPC.
type peering struct{ Requester, Accepter string }

var peerings = &kind[peering]{
	resource: types.ResourceTypeVpcPeeringConnection, prefix: "pcx", notFound: "InvalidVpcPeeringConnectionID.NotFound",
	idFilter: "vpc-peering-connection-id", paging: ec2Paging(1000),
	table: func(r *region) *table[peering] { return &r.Peerings },
	filters: fields[*peering]{
		"requester-vpc-info.vpc-id": func(p *peering) string { return p.Requester },
		"accepter-vpc-info.vpc-id":  func(p *peering) string { return p.Accepter },
		"status-code":               func(*peering) string { return "active" },
	},
}

func peeringView(o *object[peering]) types.VpcPeeringConnection {
	return types.VpcPeeringConnection{
		VpcPeeringConnectionId: &o.ID, Tags: o.tagList(),
		RequesterVpcInfo: &types.VpcPeeringConnectionVpcInfo{VpcId: &o.Is.Requester},
		AccepterVpcInfo:  &types.VpcPeeringConnectionVpcInfo{VpcId: &o.Is.Accepter},
		Status:           &types.VpcPeeringConnectionStateReason{Code: types.VpcPeeringConnectionStateReasonCodeActive},
	}
}

func createPeering(r *request, in *ec2.CreateVpcPeeringConnectionInput) (*ec2.CreateVpcPeeringConnectionOutput, error) {
	if _, err := vpcs.get(r, in.VpcId); err != nil {
		return nil, err
	}
	o, err := peerings.create(r, in.TagSpecifications, peering{Requester: *in.VpcId, Accepter: val(in.PeerVpcId)})
	if err != nil {
		return nil, err
	}
	return &ec2.CreateVpcPeeringConnectionOutput{VpcPeeringConnection: new(peeringView(o))}, nil
}

func describePeerings(r *request, in *ec2.DescribeVpcPeeringConnectionsInput) (*ec2.DescribeVpcPeeringConnectionsOutput, error) {
	found, next, err := describe(r, peerings, query{in.VpcPeeringConnectionIds, in.Filters, in.MaxResults, in.NextToken}, peeringView)
	return &ec2.DescribeVpcPeeringConnectionsOutput{VpcPeeringConnections: found, NextToken: next}, err
}

func deletePeering(r *request, in *ec2.DeleteVpcPeeringConnectionInput) error {
	o, err := peerings.get(r, in.VpcPeeringConnectionId)
	if err == nil {
		delete(r.Peerings, o.ID)
	}
	return err
}
