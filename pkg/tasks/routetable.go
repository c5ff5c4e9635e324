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

// RouteTable is one of the cluster's route tables.
type RouteTable struct {
	Meta
	VPC engine.Ref
}

// RouteTableRoleKey is the tag by which kops tells a cluster's route tables apart.
const RouteTableRoleKey = "kubernetes.io/kops/role"

var routeTableKind = &Kind{
	Name: "RouteTable", Terraform: "aws_route_table", Service: tags.EC2,
	Writes: actions("ec2", "CreateRouteTable"), Deletes: actions("ec2", "DeleteRouteTable"),
}

func (RouteTable) Kind() *Kind { return routeTableKind }

func (r RouteTable) Fields() engine.Fields { return engine.Fields{engine.Link("vpc", r.VPC).Frozen()} }

func (r RouteTable) identities() []string { return []string{r.Name, r.Tags[RouteTableRoleKey]} }

func (RouteTable) Find(live *Live) []Found[RouteTable] {
	return collect(live.RouteTables, func(table ec2types.RouteTable) (Found[RouteTable], bool) {
		meta, ok := live.tagged(table.RouteTableId, table.Tags)
		return found(table.RouteTableId, RouteTable{meta, live.ref(table.VpcId)}), ok
	})
}

func (RouteTable) CheckChanges(Change[RouteTable]) error { return nil }

func (r RouteTable) RenderDirect(ctx context.Context, t *direct.Target, _ Change[RouteTable]) (engine.Attrs, error) {
	out, err := t.EC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{
		VpcId: t.ID(r.VPC), TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeRouteTable, r.Tags),
	})
	if err != nil {
		return nil, err
	}
	return withID(out.RouteTable.RouteTableId), nil
}

func (r RouteTable) RenderTerraform(f *terraform.File) error {
	return resource(f, r, func(b terraform.Body) { b.Ref("vpc_id", r.VPC) })
}

func (r RouteTable) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.RouteTable{VpcId: t.Ref(r.VPC), Tags: cloudformation.Tags(r.Tags)})
}

func (RouteTable) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(t.EC2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &id}))
}
