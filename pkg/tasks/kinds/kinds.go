// Package kinds lists upup's own kinds.
package kinds

import (
	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
	"github.com/upup/upup/pkg/tasks/eks"
	"github.com/upup/upup/pkg/tasks/elb"
	"github.com/upup/upup/pkg/tasks/iam"
)

// All returns every kind, in the order in which plans list them. Nothing else depends on that order.
func All() []*tasks.Kind {
	return lists.Map([]tasks.Resource{
		ec2.Lookup{}, ec2.DHCPOptions{}, ec2.VPC{}, ec2.VPCCIDRBlock{}, ec2.InternetGateway{}, ec2.EgressOnlyGateway{},
		ec2.Subnet{}, ec2.RouteTable{}, ec2.RouteTableAssociation{}, ec2.ElasticIP{}, ec2.NATGateway{}, ec2.Route{},
		ec2.SecurityGroup{}, ec2.SecurityGroupRule{},
		iam.Role{}, iam.RolePolicy{}, iam.InstanceProfile{}, eks.AccessEntry{},
		ec2.SSHKey{}, ec2.EBSVolume{},
		elb.TargetGroup{}, elb.LoadBalancer{}, elb.Listener{},
		ec2.LaunchTemplate{}, autoscaling.AutoscalingGroup{},
	}, tasks.Resource.Kind)
}
