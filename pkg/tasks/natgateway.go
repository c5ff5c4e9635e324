package tasks

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// NATGateway lets a zone's private subnets reach the internet.
type NATGateway struct {
	Meta
	Subnet, Address engine.Ref
}

var natGatewayKind = &Kind{
	Name: "NATGateway", Terraform: "aws_nat_gateway", Service: tags.EC2,
	Writes: actions("ec2", "CreateNatGateway"), Deletes: actions("ec2", "DeleteNatGateway"),
}

func (NATGateway) Kind() *Kind { return natGatewayKind }

func (n NATGateway) Fields() engine.Fields {
	return engine.Fields{engine.Link("subnet", n.Subnet).Frozen(), engine.Link("address", n.Address).Frozen()}
}

func (n NATGateway) identities() []string { return []string{n.Name, n.Subnet.String()} }

func (NATGateway) Find(live *Live) []Found[NATGateway] {
	return collect(live.NATGateways, func(nat ec2types.NatGateway) (Found[NATGateway], bool) {
		meta, ok := live.tagged(nat.NatGatewayId, nat.Tags)
		f := found(nat.NatGatewayId, NATGateway{Meta: meta, Subnet: live.ref(nat.SubnetId)})
		if len(nat.NatGatewayAddresses) > 0 {
			f.Actual.Address = live.ref(nat.NatGatewayAddresses[0].AllocationId)
		}
		f.Pending, f.Deleting = nat.State == ec2types.NatGatewayStatePending, nat.State == ec2types.NatGatewayStateDeleting
		return f, ok
	})
}

func (NATGateway) CheckChanges(Change[NATGateway]) error { return nil }

func (n NATGateway) RenderDirect(ctx context.Context, t *direct.Target, c Change[NATGateway]) (engine.Attrs, error) {
	id := &c.ID
	if !c.Exists {
		out, err := t.EC2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
			SubnetId: t.ID(n.Subnet), AllocationId: t.ID(n.Address), TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeNatgateway, n.Tags),
		})
		if err != nil {
			return nil, err
		}
		id = out.NatGateway.NatGatewayId
	}
	return withID(id), await(ctx, "the gateway to be available", func() (bool, error) {
		nat, err := readNATGateway(ctx, t, *id)
		if nat.State == ec2types.NatGatewayStateFailed {
			return false, fmt.Errorf("the gateway failed: %s", lo.FromPtr(nat.FailureMessage))
		}
		return nat.State == ec2types.NatGatewayStateAvailable, err
	})
}

// readNATGateway returns a zero gateway if none is to be seen.
func readNATGateway(ctx context.Context, t *direct.Target, id string) (nat ec2types.NatGateway, err error) {
	list, err := t.ListNATGateways(ctx, cloud.Filter("nat-gateway-id", id))
	if len(list) > 0 {
		nat = list[0]
	}
	return nat, err
}

func (n NATGateway) RenderTerraform(f *terraform.File) error {
	return resource(f, n, func(b terraform.Body) {
		b.Ref("subnet_id", n.Subnet)
		b.Ref("allocation_id", n.Address)
	})
}

func (n NATGateway) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.NatGateway{SubnetId: t.Ref(n.Subnet), AllocationId: new(t.Ref(n.Address)), Tags: cloudformation.Tags(n.Tags)})
}

func (NATGateway) Delete(ctx context.Context, t *direct.Target, id string) error {
	if err := cloud.IgnoreGone(t.EC2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &id})); err != nil {
		return err
	}
	return await(ctx, "the gateway to be deleted", func() (bool, error) {
		nat, err := readNATGateway(ctx, t, id)
		return nat.State == "" || nat.State == ec2types.NatGatewayStateDeleted, err
	})
}
