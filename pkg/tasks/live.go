package tasks

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

// Live is a snapshot, with what has been matched in it so far. Kinds are matched in
// the order of their references, so a kind's Find knows the tasks behind the ids that it meets.
type Live struct {
	*cloud.Snapshot
	engine.Names
	Cluster string

	desired   *Set
	claimed   map[string]bool
	matches   map[engine.Key]*Match
	instances map[string]*ec2types.Instance
	templates map[string]*ec2types.LaunchTemplate
	// outside holds the ids that exist, of the kinds that outsideList knows.
	outside map[string]bool
	// named holds the outside ids that the manifest names.
	named map[string]bool
}

func newLive(snapshot *cloud.Snapshot, desired *Set, made []string) *Live {
	l := &Live{
		Snapshot: snapshot, Names: engine.Names{}, Cluster: desired.Cluster, desired: desired,
		claimed: map[string]bool{}, matches: map[engine.Key]*Match{}, outside: map[string]bool{}, named: map[string]bool{},
		instances: lists.Index(snapshot.Instances, func(i ec2types.Instance) *string { return i.InstanceId }),
		templates: lists.Index(snapshot.Templates, func(t ec2types.LaunchTemplate) *string { return t.LaunchTemplateId }),
	}
	for _, task := range desired.All() {
		for _, ref := range task.Fields().Refs() {
			l.named[ref.ID] = ref.ID != ""
		}
	}
	for _, line := range slices.Concat(made, desired.Claims()) {
		l.claimed[line] = true
	}
	for _, id := range slices.Concat(
		lists.Map(snapshot.VPCs, func(v cloud.VPC) string { return *v.VpcId }),
		lists.Map(snapshot.Subnets, func(s ec2types.Subnet) string { return *s.SubnetId }),
		lists.Map(snapshot.SecurityGroups, func(g ec2types.SecurityGroup) string { return *g.GroupId }),
		lists.Map(snapshot.NamedAddresses, func(a ec2types.Address) string { return *a.AllocationId }),
		lists.Map(snapshot.NamedNATGateways, func(n ec2types.NatGateway) string { return *n.NatGatewayId }),
		snapshot.NamedTargetGroups,
	) {
		l.outside[id] = true
	}
	return l
}

// Belongs reports whether tags tie a resource to the cluster, whoever manages it.
func (l *Live) Belongs(set tags.Set) bool { return set[tags.OwnershipKey(l.Cluster)] == tags.Owned }

// IsNamed reports whether the manifest refers to a resource by its id.
func (l *Live) IsNamed(id string) bool { return l.named[id] }

// tagged describes an EC2 resource that is known by its tags, and reports whether it is the cluster's.
func (l *Live) tagged(id *string, list []ec2types.Tag) (Meta, bool) {
	set := cloud.EC2Tags(list)
	return Meta{Name: cmp.Or(set[tags.NameKey], *id), Tags: set}, l.Belongs(set)
}

// only is tagged for a kind that a cluster has one of, which is found even if someone has renamed it.
func (l *Live) only(id *string, list []ec2types.Tag) (Meta, bool) {
	meta, ok := l.tagged(id, list)
	meta.Name = l.Cluster
	return meta, ok
}

func (l *Live) ref(id *string) engine.Ref { return l.Ref(aws.ToString(id)) }

func (l *Live) refs(ids []string) []engine.Ref { return lists.Map(ids, l.Ref) }

// attr returns an attribute of the live resource behind a task, or "".
func (l *Live) attr(ref engine.Ref, attr engine.Attr) string {
	if m := l.matches[ref.Key]; m != nil {
		return m.Attrs[attr]
	}
	return ""
}

// ours keeps the items that we make or once made, and leaves out those of other tools.
func ours[Item any](l *Live, items []Item, claimOf func(Item) string) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !l.claimed[claimOf(item)] })
}

// collect gathers the items that find accepts.
func collect[Item any, T Resource](items []Item, find func(Item) (Found[T], bool)) []Found[T] {
	var list []Found[T]
	for _, item := range items {
		if found, ok := find(item); ok {
			list = append(list, found)
		}
	}
	return list
}

// found pairs a live resource with its id.
func found[T Resource](id *string, actual T) Found[T] {
	return Found[T]{Actual: actual, Facts: Facts{ID: aws.ToString(id)}}
}
