package tasks

import (
	"context"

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

// SecurityGroup is one of the cluster's own groups. Its rules are tasks of their own.
type SecurityGroup struct {
	Meta
	VPC         engine.Ref
	Description string
}

var securityGroupKind = &Kind{
	Name: "SecurityGroup", Terraform: "aws_security_group", Service: tags.EC2,
	Writes: actions("ec2", "CreateSecurityGroup"), Deletes: actions("ec2", "DeleteSecurityGroup"),
}

func (SecurityGroup) Kind() *Kind { return securityGroupKind }

func (g SecurityGroup) Fields() engine.Fields {
	return engine.Fields{engine.Link("vpc", g.VPC).Frozen(), engine.Text("description", g.Description).Frozen()}
}

func (g SecurityGroup) ask(scope *cloud.Scope) {
	scope.SecurityGroups = append(scope.SecurityGroups, g.Name)
}

func (SecurityGroup) Find(live *Live) []Found[SecurityGroup] {
	return collect(live.SecurityGroups, func(g ec2types.SecurityGroup) (Found[SecurityGroup], bool) {
		meta := Meta{Name: *g.GroupName, Tags: cloud.EC2Tags(g.Tags)}
		isCandidate := live.desired.Has(RefTo[SecurityGroup](meta.Name)) || live.Belongs(meta.Tags)
		return found(g.GroupId, SecurityGroup{meta, live.ref(g.VpcId), lo.FromPtr(g.Description)}), isCandidate
	})
}

// settle keeps a live group's description, which AWS cannot change and nothing reads.
func (g SecurityGroup) settle(actual SecurityGroup, _ *Live) (_, _ SecurityGroup) {
	g.Description = actual.Description
	return g, actual
}

func (SecurityGroup) CheckChanges(Change[SecurityGroup]) error { return nil }

func (g SecurityGroup) RenderDirect(ctx context.Context, t *direct.Target, _ Change[SecurityGroup]) (engine.Attrs, error) {
	out, err := t.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &g.Name, Description: &g.Description, VpcId: t.ID(g.VPC),
		TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeSecurityGroup, g.Tags),
	})
	if err != nil {
		return nil, err
	}
	return withID(out.GroupId), nil
}

func (g SecurityGroup) RenderTerraform(f *terraform.File) error {
	return resource(f, g, func(b terraform.Body) {
		b.String("name", g.Name)
		b.String("description", g.Description)
		b.Ref("vpc_id", g.VPC)
	})
}

func (g SecurityGroup) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.SecurityGroup{GroupName: &g.Name, GroupDescription: g.Description, VpcId: new(t.Ref(g.VPC)), Tags: cloudformation.Tags(g.Tags)})
}

func (SecurityGroup) Delete(ctx context.Context, t *direct.Target, id string) error {
	if err := clearOfInterfaces(ctx, t, "group-id", id); err != nil {
		return err
	}
	return cloud.IgnoreGone(t.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
}
