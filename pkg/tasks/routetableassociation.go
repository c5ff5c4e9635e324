package tasks

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// RouteTableAssociation routes a subnet through a table.
type RouteTableAssociation struct {
	Meta
	Subnet, Table engine.Ref
}

var routeTableAssociationKind = &Kind{
	Name: "RouteTableAssociation", Terraform: "aws_route_table_association", Leaving: Revoked,
	Writes: actions("ec2", "AssociateRouteTable", "ReplaceRouteTableAssociation"), Deletes: actions("ec2", "DisassociateRouteTable"),
}

func (RouteTableAssociation) Kind() *Kind { return routeTableAssociationKind }

func (a RouteTableAssociation) Fields() engine.Fields {
	return engine.Fields{engine.Link("subnet", a.Subnet).Frozen(), engine.Link("table", a.Table)}
}

func (a RouteTableAssociation) identities() []string { return []string{a.Subnet.String()} }
func (a RouteTableAssociation) parent() engine.Ref   { return a.Table }

func (a RouteTableAssociation) claims() []string {
	return []string{claim("association", a.Table.String(), a.Subnet.String())}
}

func (RouteTableAssociation) Find(live *Live) (list []Found[RouteTableAssociation]) {
	for _, table := range live.RouteTables {
		list = append(list, collect(table.Associations, func(a ec2types.RouteTableAssociation) (Found[RouteTableAssociation], bool) {
			subnet := live.ref(a.SubnetId)
			f := found(a.RouteTableAssociationId, RouteTableAssociation{Meta{Name: subnet.String()}, subnet, live.ref(table.RouteTableId)})
			f.ImportID = lo.FromPtr(a.SubnetId) + "/" + *table.RouteTableId
			return f, a.SubnetId != nil && !strings.HasPrefix(string(lo.FromPtr(a.AssociationState).State), "disassociat")
		})...)
	}
	return list
}

func (RouteTableAssociation) CheckChanges(Change[RouteTableAssociation]) error { return nil }

func (a RouteTableAssociation) RenderDirect(ctx context.Context, t *direct.Target, c Change[RouteTableAssociation]) (engine.Attrs, error) {
	if c.Exists {
		return nil, cloud.Err(t.EC2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: &c.ID, RouteTableId: t.ID(a.Table)}))
	}
	return nil, cloud.Err(t.EC2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{SubnetId: t.ID(a.Subnet), RouteTableId: t.ID(a.Table)}))
}

func (a RouteTableAssociation) RenderTerraform(f *terraform.File) error {
	return resource(f, a, func(b terraform.Body) {
		b.Ref("subnet_id", a.Subnet)
		b.Ref("route_table_id", a.Table)
	})
}

func (a RouteTableAssociation) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.SubnetRouteTableAssociation{SubnetId: t.Ref(a.Subnet), RouteTableId: t.Ref(a.Table)})
}

func (a RouteTableAssociation) Delete(ctx context.Context, t *direct.Target, id string) error {
	if !a.Subnet.IsTask() {
		return blockedBy([]string{"subnet " + a.Subnet.ID + " routing through this table"})
	}
	return cloud.IgnoreGone(t.EC2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: &id}))
}
