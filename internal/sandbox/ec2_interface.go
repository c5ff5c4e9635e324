package sandbox

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createInterface)
	on(describeInterfaces)
	on(attachInterface)
	onEmpty[ec2.DeleteNetworkInterfaceOutput](deleteInterface)
}

// A place is where an instance or interface is. An instance that was given no subnet has only a zone.
type place struct{ VPC, Subnet, Zone string }

func (r *request) placeOf(subnetID string) place {
	s := r.Subnets[subnetID].Is
	return place{VPC: *s.VpcId, Subnet: subnetID, Zone: *s.AvailabilityZone}
}

type networkInterface struct {
	Place       place
	Type        types.NetworkInterfaceType
	Description string     `json:",omitempty"`
	IP          string     `json:",omitempty"`
	Public      bool       `json:",omitempty"` // whether a public address is mapped to it
	Groups      []string   `json:",omitempty"`
	Attachment  attachment `json:",omitzero"`
}

var interfaces = &kind[networkInterface]{
	resource: types.ResourceTypeNetworkInterface, prefix: "eni", notFound: "InvalidNetworkInterfaceID.NotFound",
	idFilter: "network-interface-id", paging: ec2Paging(1000),
	table: func(r *region) *table[networkInterface] { return &r.Interfaces },
	filters: fields[*networkInterface]{
		"vpc-id":                 func(n *networkInterface) string { return n.Place.VPC },
		"subnet-id":              func(n *networkInterface) string { return n.Place.Subnet },
		"attachment.instance-id": func(n *networkInterface) string { return n.Attachment.Instance },
		"description":            func(n *networkInterface) string { return n.Description },
		"interface-type":         func(n *networkInterface) string { return string(n.Type) },
		"status":                 func(n *networkInterface) string { return string(n.status()) },
	},
	listFilters: map[string]func(*networkInterface) []string{"group-id": func(n *networkInterface) []string { return n.Groups }},
}

// isManaged says whether the interface belongs to a NAT gateway or a load balancer.
func (n *networkInterface) isManaged() bool { return n.Type != types.NetworkInterfaceTypeInterface }

func (n *networkInterface) status() types.NetworkInterfaceStatus {
	if n.Attachment.Instance == "" && !n.isManaged() {
		return types.NetworkInterfaceStatusAvailable
	}
	return types.NetworkInterfaceStatusInUse
}

// addInterface gives the interface an address in its subnet. Subnets never fill up: addresses repeat instead.
func (r *request) addInterface(t tags, n networkInterface) *object[networkInterface] {
	n.Type = cmp.Or(n.Type, types.NetworkInterfaceTypeInterface)
	o := interfaces.add(r, t, n)
	if cidr := val(r.Subnets[n.Place.Subnet]).Is.CidrBlock; cidr != nil {
		const reserved = 4
		p := netip.MustParsePrefix(*cidr)
		ip, usable := p.Addr().As4(), int64(1)<<(32-p.Bits())-reserved-1
		binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])+uint32(reserved+r.LastID%usable))
		o.Is.IP = netip.AddrFrom4(ip).String()
	}
	return o
}

func (r *request) groupIdentifiers(ids []string) []types.GroupIdentifier {
	return mapped(ids, func(id string) types.GroupIdentifier {
		return types.GroupIdentifier{GroupId: &id, GroupName: &r.SecurityGroups[id].Is.Name}
	})
}

func attachmentID(interfaceID string) *string {
	return new("eni-attach-" + strings.TrimPrefix(interfaceID, "eni-"))
}

func (r *request) interfaceView(o *object[networkInterface]) types.NetworkInterface {
	n := &o.Is
	view := types.NetworkInterface{
		NetworkInterfaceId: &o.ID, TagSet: o.tagList(), OwnerId: new(AccountID), Status: n.status(), InterfaceType: n.Type,
		VpcId: optional(n.Place.VPC), SubnetId: optional(n.Place.Subnet), AvailabilityZone: &n.Place.Zone, PrivateIpAddress: optional(n.IP),
		Description: &n.Description, Groups: r.groupIdentifiers(n.Groups), RequesterManaged: new(n.isManaged()),
	}
	if a := &n.Attachment; a.Instance != "" {
		view.Attachment = &types.NetworkInterfaceAttachment{
			AttachmentId: attachmentID(o.ID), InstanceId: &a.Instance, DeviceIndex: &a.Index, DeleteOnTermination: &a.DeleteOnTermination,
			Status: types.AttachmentStatusAttached,
		}
	}
	return view
}

func createInterface(r *request, in *ec2.CreateNetworkInterfaceInput) (*ec2.CreateNetworkInterfaceOutput, error) {
	o, err := createOnce(r, interfaces, in.ClientToken, in, func() (*object[networkInterface], error) {
		_, err := subnets.get(r, in.SubnetId)
		_, groupErr := securityGroups.getAll(r, in.Groups)
		specified, tagErr := specifiedTags(in.TagSpecifications, interfaces.resource)
		if err := cmp.Or(err, groupErr, tagErr); err != nil {
			return nil, err
		}
		return r.addInterface(specified[interfaces.resource], networkInterface{
			Place: r.placeOf(*in.SubnetId), Description: val(in.Description), Groups: in.Groups,
		}), nil
	})
	if err != nil {
		return nil, err
	}
	return &ec2.CreateNetworkInterfaceOutput{NetworkInterface: new(r.interfaceView(o)), ClientToken: in.ClientToken}, nil
}

func describeInterfaces(r *request, in *ec2.DescribeNetworkInterfacesInput) (*ec2.DescribeNetworkInterfacesOutput, error) {
	found, next, err := describe(r, interfaces, query{in.NetworkInterfaceIds, in.Filters, in.MaxResults, in.NextToken}, r.interfaceView)
	return &ec2.DescribeNetworkInterfacesOutput{NetworkInterfaces: found, NextToken: next}, err
}

func (r *request) getFreeInterface(id *string) (*object[networkInterface], error) {
	o, err := interfaces.get(r, id)
	if err == nil && o.Is.status() == types.NetworkInterfaceStatusInUse {
		err = refuse("InvalidNetworkInterface.InUse", "Network interface '%s' is currently in use.", o.ID)
	}
	return o, err
}

func attachInterface(r *request, in *ec2.AttachNetworkInterfaceInput) (*ec2.AttachNetworkInterfaceOutput, error) {
	o, err := r.getFreeInterface(in.NetworkInterfaceId)
	machine, instanceErr := r.getLiveInstance(in.InstanceId)
	switch err := cmp.Or(err, instanceErr); {
	case err != nil:
		return nil, err
	case o.Is.Place.Zone != machine.Is.Place.Zone:
		return nil, refuse("InvalidParameterCombination", "You may not attach a network interface to an instance in another availability zone")
	case slices.ContainsFunc(machine.Is.Interfaces, func(id string) bool { return r.Interfaces[id].Is.Attachment.Index == *in.DeviceIndex }):
		return nil, refuse("InvalidParameterValue", "Instance '%s' already has an interface attached at device index '%d'.", machine.ID, *in.DeviceIndex)
	}
	o.Is.Attachment = attachment{Instance: machine.ID, Index: *in.DeviceIndex}
	machine.Is.Interfaces = append(machine.Is.Interfaces, o.ID)
	return &ec2.AttachNetworkInterfaceOutput{AttachmentId: attachmentID(o.ID)}, nil
}

func deleteInterface(r *request, in *ec2.DeleteNetworkInterfaceInput) error {
	o, err := r.getFreeInterface(in.NetworkInterfaceId)
	if err == nil {
		delete(r.Interfaces, o.ID)
	}
	return err
}
