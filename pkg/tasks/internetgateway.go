package tasks

import (
	"context"
	"errors"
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

// InternetGateway joins the cluster's own VPC to the internet.
type InternetGateway struct {
	Meta
	VPC engine.Ref
}

var internetGatewayKind = &Kind{
	Name: "InternetGateway", Terraform: "aws_internet_gateway", Service: tags.EC2,
	// It cannot be detached while anything in the VPC has a public address.
	DeleteAfter: []*Kind{subnetKind},
	Writes:      actions("ec2", "CreateInternetGateway", "AttachInternetGateway"),
	Deletes:     actions("ec2", "DetachInternetGateway", "DeleteInternetGateway"),
}

func (InternetGateway) Kind() *Kind { return internetGatewayKind }

func (g InternetGateway) Fields() engine.Fields { return engine.Fields{engine.Link("vpc", g.VPC)} }

func (InternetGateway) Find(live *Live) []Found[InternetGateway] {
	return collect(live.InternetGateways, func(g ec2types.InternetGateway) (Found[InternetGateway], bool) {
		meta, ok := live.only(g.InternetGatewayId, g.Tags)
		return found(g.InternetGatewayId, InternetGateway{meta, live.Ref(attachedVPC(g.Attachments))}), ok
	})
}

func attachedVPC(attachments []ec2types.InternetGatewayAttachment) string {
	if len(attachments) == 0 {
		return ""
	}
	return lo.FromPtr(attachments[0].VpcId)
}

func (InternetGateway) CheckChanges(c Change[InternetGateway]) error {
	if !c.Actual.VPC.IsZero() {
		return engine.Refuse("vpc", fmt.Sprintf("is %s, which is not the cluster's: detach the gateway", c.Actual.VPC))
	}
	return nil
}

func (g InternetGateway) RenderDirect(ctx context.Context, t *direct.Target, c Change[InternetGateway]) (engine.Attrs, error) {
	id := &c.ID
	if !c.Exists {
		out, err := t.EC2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{
			TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeInternetGateway, g.Tags),
		})
		if err != nil {
			return nil, err
		}
		id = out.InternetGateway.InternetGatewayId
	}
	return withID(id), cloud.Err(t.EC2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: id, VpcId: t.ID(g.VPC)}))
}

func (g InternetGateway) RenderTerraform(f *terraform.File) error {
	return resource(f, g, func(b terraform.Body) { b.Ref("vpc_id", g.VPC) })
}

func (g InternetGateway) RenderCloudFormation(t *cloudformation.Template) error {
	return errors.Join(
		t.Add(&cfnec2.InternetGateway{Tags: cloudformation.Tags(g.Tags)}),
		t.AddPart("Attachment", &cfnec2.VPCGatewayAttachment{InternetGatewayId: new(t.Self()), VpcId: t.Ref(g.VPC)}),
	)
}

func (g InternetGateway) Delete(ctx context.Context, t *direct.Target, id string) error {
	if !g.VPC.IsZero() {
		if err := cloud.IgnoreGone(t.EC2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &id, VpcId: t.ID(g.VPC)})); err != nil {
			return err
		}
	}
	return cloud.IgnoreGone(t.EC2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &id}))
}
