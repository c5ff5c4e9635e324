package tasks

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

// clearOfInterfaces waits for the cluster's own interfaces to leave a subnet or a
// security group, and fails at once, naming them, if it holds someone else's.
func clearOfInterfaces(ctx context.Context, t *direct.Target, filter, id string) error {
	return await(ctx, "the cluster's network interfaces to be released", func() (bool, error) {
		interfaces, err := t.ListInterfaces(ctx, cloud.Filter(filter, id))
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
		instance != "" && (t.Deleting[instance] || t.Deleting[cloud.EC2Tags(nic.TagSet)[tags.NameKey]])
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

// vpcBlockers names what others have put in a VPC. It is called once all of ours has been deleted.
func vpcBlockers(ctx context.Context, t *direct.Target, id string) error {
	var foreign []string
	for _, side := range []string{"requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"} {
		peerings, err := t.ListPeerings(ctx, cloud.Filter(side, id))
		if err != nil {
			return err
		}
		for _, p := range peerings {
			if slices.Contains([]string{"active", "pending-acceptance", "provisioning"}, string(lo.FromPtr(p.Status).Code)) {
				foreign = append(foreign, "peering connection "+*p.VpcPeeringConnectionId)
			}
		}
	}
	inVPC := cloud.Filter("vpc-id", id)
	subnets, subnetsErr := t.ListSubnets(ctx, inVPC)
	groups, groupsErr := t.ListSecurityGroups(ctx, inVPC)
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
