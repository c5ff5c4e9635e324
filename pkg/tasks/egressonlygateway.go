package tasks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	cfntags "github.com/awslabs/goformation/v7/cloudformation/tags"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// EgressOnlyGateway lets private subnets reach the internet over IPv6, and nothing reach them.
type EgressOnlyGateway struct {
	Meta
	VPC engine.Ref
}

var egressOnlyGatewayKind = &Kind{
	Name: "EgressOnlyInternetGateway", Terraform: "aws_egress_only_internet_gateway", Service: tags.EC2,
	Writes: actions("ec2", "CreateEgressOnlyInternetGateway"), Deletes: actions("ec2", "DeleteEgressOnlyInternetGateway"),
}

func (EgressOnlyGateway) Kind() *Kind { return egressOnlyGatewayKind }

func (g EgressOnlyGateway) Fields() engine.Fields {
	return engine.Fields{engine.Link("vpc", g.VPC).Frozen()}
}

func (EgressOnlyGateway) Find(live *Live) []Found[EgressOnlyGateway] {
	return collect(live.EgressOnlyGateways, func(g ec2types.EgressOnlyInternetGateway) (Found[EgressOnlyGateway], bool) {
		meta, ok := live.only(g.EgressOnlyInternetGatewayId, g.Tags)
		return found(g.EgressOnlyInternetGatewayId, EgressOnlyGateway{meta, live.Ref(attachedVPC(g.Attachments))}), ok
	})
}

func (EgressOnlyGateway) CheckChanges(Change[EgressOnlyGateway]) error { return nil }

func (g EgressOnlyGateway) RenderDirect(ctx context.Context, t *direct.Target, _ Change[EgressOnlyGateway]) (engine.Attrs, error) {
	out, err := t.EC2.CreateEgressOnlyInternetGateway(ctx, &ec2.CreateEgressOnlyInternetGatewayInput{
		VpcId: t.ID(g.VPC), TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeEgressOnlyInternetGateway, g.Tags),
	})
	if err != nil {
		return nil, err
	}
	return withID(out.EgressOnlyInternetGateway.EgressOnlyInternetGatewayId), nil
}

func (g EgressOnlyGateway) RenderTerraform(f *terraform.File) error {
	return resource(f, g, func(b terraform.Body) { b.Ref("vpc_id", g.VPC) })
}

// taggedGateway stands in for goformation's type, which predates this resource's tags.
type taggedGateway struct {
	Type       string
	Properties struct {
		VPC  string `json:"VpcId"`
		Tags []cfntags.Tag
	}
}

func (g EgressOnlyGateway) RenderCloudFormation(t *cloudformation.Template) error {
	gateway := taggedGateway{Type: new(cfnec2.EgressOnlyInternetGateway).AWSCloudFormationType()}
	gateway.Properties.VPC, gateway.Properties.Tags = t.Ref(g.VPC), cloudformation.Tags(g.Tags)
	encoded, err := json.Marshal(gateway)
	return errors.Join(err, t.Add(json.RawMessage(encoded)))
}

func (EgressOnlyGateway) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(t.EC2.DeleteEgressOnlyInternetGateway(ctx, &ec2.DeleteEgressOnlyInternetGatewayInput{EgressOnlyInternetGatewayId: &id}))
}
