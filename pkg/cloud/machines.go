package cloud

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tags"
)

// The tags that AWS puts on a machine at launch.
const (
	GroupNameTag       = "aws:autoscaling:groupName"
	templateIDTag      = "aws:ec2launchtemplate:id"
	templateVersionTag = "aws:ec2launchtemplate:version"
)

// Machines are the instances that have not been terminated, with their volumes and
// primary interfaces. Volumes also holds those that are attached to nothing.
type Machines struct {
	Instances  []types.Instance
	Volumes    []types.Volume
	Interfaces []types.NetworkInterface
}

// ReadMachines lists the machines that carry a tag.
func (c *Clients) ReadMachines(ctx context.Context, key, value string) (*Machines, error) {
	machines := &Machines{}
	err := c.listMachines(ctx, machines, Filter("tag:"+key, value))
	if err == nil {
		err = c.completeMachines(ctx, machines, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the machines: %w", err)
	}
	return machines, nil
}

// launchVisibility bounds the wait for EC2 to show a machine that its group already lists.
const launchVisibility = 20 * time.Second

// RereadMachines lists a cluster's machines again, and waits for those that its groups have launched since the snapshot.
func (c *Clients) RereadMachines(ctx context.Context, cluster string, before *Snapshot) (machines *Machines, err error) {
	var members []string
	err = together(func() (err error) {
		members, err = c.members(ctx, cluster)
		return err
	}, func() (err error) {
		machines, err = c.ReadMachines(ctx, tags.OwnershipKey(cluster), tags.Owned)
		return err
	})
	if err != nil {
		return nil, err
	}
	known := slices.Concat(lists.Map(before.Groups, func(g asgtypes.AutoScalingGroup) []asgtypes.Instance { return g.Instances })...)
	launched := lists.Missing(members, known, func(i asgtypes.Instance) *string { return i.InstanceId })
	_, err = Wait(ctx, launchVisibility, func() (bool, error) {
		err := c.completeMachines(ctx, machines, launched)
		return len(lists.Missing(launched, machines.Instances, instanceID)) == 0, err
	})
	return machines, err
}

func instanceID(i types.Instance) *string { return i.InstanceId }

// members lists the instances of a cluster's groups and warm pools that are not on their way out.
func (c *Clients) members(ctx context.Context, cluster string) (ids []string, err error) {
	groups, err := c.clusterGroups(ctx, cluster)
	if err != nil {
		return nil, err
	}
	pages, err := each(groups, func(group asgtypes.AutoScalingGroup) ([]asgtypes.Instance, error) {
		if group.WarmPoolConfiguration == nil {
			return group.Instances, nil
		}
		warm, err := all(ctx, autoscaling.NewDescribeWarmPoolPaginator(c.AutoScaling, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: group.AutoScalingGroupName}),
			func(page *autoscaling.DescribeWarmPoolOutput) []asgtypes.Instance { return page.Instances })
		return append(warm, group.Instances...), err
	})
	for _, member := range slices.Concat(pages...) {
		if !strings.Contains(string(member.LifecycleState), "Terminat") {
			ids = append(ids, *member.InstanceId)
		}
	}
	return ids, err
}

func (c *Clients) listMachines(ctx context.Context, m *Machines, tagged types.Filter) error {
	return together(
		into(ctx, &m.Instances, c.instances, tagged),
		into(ctx, &m.Volumes, c.volumes, tagged),
		into(ctx, &m.Interfaces, c.ListInterfaces, tagged),
	)
}

// completeMachines adds the members, volumes and interfaces that have lost the tag, or never had it.
func (c *Clients) completeMachines(ctx context.Context, m *Machines, members []string) error {
	err := lister[types.Instance](c.instances).complete(ctx, &m.Instances, "instance-id", members, instanceID)
	if err != nil {
		return err
	}
	var volumes, interfaces []string
	for _, instance := range m.Instances {
		interfaces = append(interfaces, PrimaryInterface(instance))
		for _, mapping := range instance.BlockDeviceMappings {
			if mapping.Ebs != nil {
				volumes = append(volumes, aws.ToString(mapping.Ebs.VolumeId))
			}
		}
	}
	return together(
		func() error {
			return lister[types.Volume](c.volumes).complete(ctx, &m.Volumes, "volume-id", volumes, func(v types.Volume) *string { return v.VolumeId })
		},
		func() error {
			return lister[types.NetworkInterface](c.ListInterfaces).complete(ctx, &m.Interfaces, "network-interface-id", interfaces,
				func(i types.NetworkInterface) *string { return i.NetworkInterfaceId })
		},
	)
}

// PrimaryInterface returns the id of the interface that the instance was launched with.
func PrimaryInterface(instance types.Instance) string {
	for _, nic := range instance.NetworkInterfaces {
		if a := nic.Attachment; a != nil && aws.ToInt32(a.DeviceIndex) == 0 && aws.ToInt32(a.NetworkCardIndex) == 0 {
			return aws.ToString(nic.NetworkInterfaceId)
		}
	}
	return ""
}

// LaunchedFrom returns the template version that the instance was launched from; it is zero if there was none.
func LaunchedFrom(instance types.Instance) (from TemplateVersion) {
	for _, tag := range instance.Tags {
		switch aws.ToString(tag.Key) {
		case templateIDTag:
			from.Template = aws.ToString(tag.Value)
		case templateVersionTag:
			from.Number, _ = strconv.ParseInt(aws.ToString(tag.Value), 10, 64)
		}
	}
	return from
}

// InstancesOf lists the live instances launched from the templates, whoever launched them.
func (c *Clients) InstancesOf(ctx context.Context, templates []string) ([]types.Instance, error) {
	return lister[types.Instance](c.instances).where(ctx, "tag:"+templateIDTag, templates)
}

// InstancesByID lists those of the instances that are not terminated or shutting down.
func (c *Clients) InstancesByID(ctx context.Context, ids []string) ([]types.Instance, error) {
	return lister[types.Instance](c.instances).where(ctx, "instance-id", ids)
}
