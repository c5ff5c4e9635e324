package ec2

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

// clearOfInterfaces waits for the cluster's own interfaces to leave a subnet or a
// security group, and fails at once, naming them, if it holds someone else's.
func clearOfInterfaces(ctx context.Context, t *direct.Target, filter, id string) error {
	return direct.Await(ctx, "the cluster's network interfaces to be released", func() (bool, error) {
		interfaces, err := listInterfaces(ctx, t, Filter(filter, id))
		if err != nil {
			return false, err
		}
		var foreign []string
		for _, nic := range interfaces {
			if !isLeaving(t, nic) {
				foreign = append(foreign, describeInterface(nic))
			}
		}
		return len(interfaces) == 0, blockedBy(foreign)
	})
}

// managedInterface matches the descriptions of a balancer's and a NAT gateway's interfaces.
var managedInterface = regexp.MustCompile(`^(?:ELB net/|Interface for NAT Gateway )([^/]+)`)

// isLeaving reports whether the interface belongs to something that is being deleted.
func isLeaving(t *direct.Target, nic ec2types.NetworkInterface) bool {
	if holder := managedInterface.FindStringSubmatch(lo.FromPtr(nic.Description)); holder != nil {
		return t.Deleting[holder[1]]
	}
	// A machine's interface has its group's name, even if it was launched after the plan.
	instance := lo.FromPtr(lo.FromPtr(nic.Attachment).InstanceId)
	return nic.Status == ec2types.NetworkInterfaceStatusDetaching ||
		instance != "" && (t.Deleting[instance] || t.Deleting[TagSet(nic.TagSet)[tags.NameKey]])
}

func describeInterface(nic ec2types.NetworkInterface) string {
	text := "network interface " + *nic.NetworkInterfaceId
	if instance := lo.FromPtr(lo.FromPtr(nic.Attachment).InstanceId); instance != "" {
		text += " of " + instance
	}
	if description := lo.FromPtr(nic.Description); description != "" {
		text += fmt.Sprintf(" (%q)", description)
	}
	return text
}

var listPeerings lister[ec2types.VpcPeeringConnection] = func(ctx context.Context, c cloud.Connected, filters ...ec2types.Filter) ([]ec2types.VpcPeeringConnection, error) {
	pages := ec2.NewDescribeVpcPeeringConnectionsPaginator(Client(c), &ec2.DescribeVpcPeeringConnectionsInput{Filters: filters, MaxResults: pageSize})
	return cloud.All(ctx, pages, func(page *ec2.DescribeVpcPeeringConnectionsOutput) []ec2types.VpcPeeringConnection {
		return page.VpcPeeringConnections
	})
}

// vpcBlockers names what others have put in a VPC. It is called once all of ours has been deleted.
func vpcBlockers(ctx context.Context, t *direct.Target, id string) error {
	var foreign []string
	for _, side := range []string{"requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"} {
		peerings, err := listPeerings(ctx, t, Filter(side, id))
		if err != nil {
			return err
		}
		for _, p := range peerings {
			if slices.Contains([]string{"active", "pending-acceptance", "provisioning"}, string(lo.FromPtr(p.Status).Code)) {
				foreign = append(foreign, "peering connection "+*p.VpcPeeringConnectionId)
			}
		}
	}
	inVPC := Filter("vpc-id", id)
	subnets, subnetsErr := listSubnets(ctx, t, inVPC)
	groups, groupsErr := listSecurityGroups(ctx, t, inVPC)
	for _, subnet := range subnets {
		if !t.Deleting[*subnet.SubnetId] {
			foreign = append(foreign, "subnet "+*subnet.SubnetId)
		}
	}
	for _, group := range groups {
		if *group.GroupName != "default" && !t.Deleting[*group.GroupId] {
			foreign = append(foreign, fmt.Sprintf("security group %s (%q)", *group.GroupId, *group.GroupName))
		}
	}
	return errors.Join(subnetsErr, groupsErr, blockedBy(foreign))
}

func blockedBy(foreign []string) error {
	if len(foreign) == 0 {
		return nil
	}
	return fmt.Errorf("blocked by %s, which this run does not delete: remove or replace that, then run again", strings.Join(foreign, ", "))
}
