package tasks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// ElasticIP is a NAT gateway's public address.
type ElasticIP struct{ Meta }

var elasticIPKind = &Kind{
	Name: "ElasticIP", Terraform: "aws_eip", Service: tags.EC2,
	Writes: actions("ec2", "AllocateAddress"), Deletes: actions("ec2", "ReleaseAddress"),
}

func (ElasticIP) Kind() *Kind { return elasticIPKind }

func (ElasticIP) Fields() engine.Fields { return nil }

func (ElasticIP) Find(live *Live) []Found[ElasticIP] {
	return collect(live.Addresses, func(address ec2types.Address) (Found[ElasticIP], bool) {
		meta, ok := live.tagged(address.AllocationId, address.Tags)
		return found(address.AllocationId, ElasticIP{meta}), ok
	})
}

func (ElasticIP) CheckChanges(Change[ElasticIP]) error { return nil }

func (e ElasticIP) RenderDirect(ctx context.Context, t *direct.Target, _ Change[ElasticIP]) (engine.Attrs, error) {
	out, err := t.EC2.AllocateAddress(ctx, &ec2.AllocateAddressInput{
		Domain: ec2types.DomainTypeVpc, TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeElasticIp, e.Tags),
	})
	if err != nil {
		return nil, err
	}
	return withID(out.AllocationId), nil
}

func (e ElasticIP) RenderTerraform(f *terraform.File) error {
	return resource(f, e, func(b terraform.Body) { b.String("domain", "vpc") })
}

func (e ElasticIP) RenderCloudFormation(t *cloudformation.Template) error {
	t.Expose(engine.ID, "AllocationId")
	return t.Add(&cfnec2.EIP{Domain: new("vpc"), Tags: cloudformation.Tags(e.Tags)})
}

func (ElasticIP) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(t.EC2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &id}))
}
