package machines

import (
	"context"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// The kinds, in a plan, of a machine's parts, and of the change that retags those of a group.
const (
	InstanceKind  = "Instance"
	VolumeKind    = "Volume"
	InterfaceKind = "NetworkInterface"
	Kind          = "Machines"
)

// Tagger tags every part of a machine.
var Tagger = ec2.Tagger

// An Edit is a tag edit with its place in a plan.
type Edit struct {
	engine.TagEdit
	// Change is the entry of the plan that the edit is a part of.
	Change engine.Key
	Live   tags.Set
}

// Taggable is a cluster's machines, whoever built it.
type Taggable interface {
	// Edits lists what the machines needed when they were read.
	Edits(tags.Goal) []Edit
	// Reread lists what they need now, those launched meanwhile included.
	Reread(context.Context, *cloud.Clients, tags.Goal) ([]Edit, error)
}

// A tagging says what one machine's tags should be.
type tagging struct {
	change engine.Key
	wanted tags.Wanted
	// owns reports whether a volume came with the machine. Those that Kubernetes attached later did not.
	owns func(device string, live tags.Set) bool
}

// editsFor lists the edits for each instance that of accepts, with its own volumes and its primary interface.
func editsFor(machines *ec2.Machines, drop []string, of func(ec2types.Instance, tags.Set) (tagging, bool)) (edits []Edit) {
	volumes := lists.Index(machines.Volumes, func(v ec2types.Volume) *string { return v.VolumeId })
	interfaces := lists.Index(machines.Interfaces, func(i ec2types.NetworkInterface) *string { return i.NetworkInterfaceId })
	for _, instance := range machines.Instances {
		own := ec2.TagSet(instance.Tags)
		t, ok := of(instance, own)
		if !ok {
			continue
		}
		edits = t.appendEdit(edits, InstanceKind, *instance.InstanceId, own, drop)
		for _, mapping := range instance.BlockDeviceMappings {
			volume := volumes[lo.FromPtr(lo.FromPtr(mapping.Ebs).VolumeId)]
			if volume == nil {
				continue
			}
			if live, device := ec2.TagSet(volume.Tags), lo.FromPtr(mapping.DeviceName); device == lo.FromPtr(instance.RootDeviceName) || t.owns(device, live) {
				edits = t.appendEdit(edits, VolumeKind, *volume.VolumeId, live, drop)
			}
		}
		if nic := interfaces[ec2.PrimaryInterface(instance)]; nic != nil {
			edits = t.appendEdit(edits, InterfaceKind, *nic.NetworkInterfaceId, ec2.TagSet(nic.TagSet), drop)
		}
	}
	return edits
}

func (t tagging) appendEdit(edits []Edit, kind, id string, live tags.Set, drop []string) []Edit {
	if diff := tags.Compare(live, t.wanted(live), drop); !diff.IsEmpty() {
		return append(edits, Edit{engine.TagEdit{Resource: engine.Key{Kind: kind, Name: id}, ID: id, Diff: diff}, t.change, live})
	}
	return edits
}

// Edits also covers the volumes that have outlived their machines.
func (f *Fleet) Edits(goal tags.Goal) []Edit { return f.edits(f.machines, goal) }

func (f *Fleet) edits(machines *ec2.Machines, goal tags.Goal) []Edit {
	taggings := lo.SliceToMap(f.Groups, func(g *Group) (*Group, tagging) {
		return g, tagging{change: engine.Key{Kind: Kind, Name: g.AWSName}, wanted: goal.For(g.Tags, g.Owner)}
	})
	devices := map[ec2.TemplateVersion][]string{}
	edits := editsFor(machines, goal.Drop, func(instance ec2types.Instance, live tags.Set) (tagging, bool) {
		g, from := f.groupOf(instance, live), f.launchData(instance)
		if _, ok := devices[from]; !ok {
			launched, _ := ec2.Launch(f.survey.Live, from)
			devices[from] = lists.Map(launched.Volumes, func(v ec2.BlockDevice) string { return v.Device })
		}
		t := taggings[g]
		t.owns = func(device string, volume tags.Set) bool {
			return slices.Contains(devices[from], device) || volume[tags.GroupKey] == g.Name && f.survey.InCluster(volume)
		}
		return t, g != nil
	})
	keepsRoots := slices.ContainsFunc(f.Groups, func(g *Group) bool { return !g.Spec.RootVolumeDeleteOnTermination })
	for _, volume := range machines.Volumes {
		// One from a snapshot may be a restored copy, with copied tags.
		if volume.State != ec2types.VolumeStateAvailable || lo.FromPtr(volume.SnapshotId) != "" && !keepsRoots {
			continue
		}
		live := ec2.TagSet(volume.Tags)
		if g := f.byName[live[tags.GroupKey]]; g != nil && f.survey.InCluster(live) {
			edits = taggings[g].appendEdit(edits, VolumeKind, *volume.VolumeId, live, goal.Drop)
		}
	}
	return edits
}

// launchVisibility bounds the wait for EC2 to show a machine that its group already lists.
const launchVisibility = 20 * time.Second

// Reread waits for the machines that the groups have launched since the survey.
func (f *Fleet) Reread(ctx context.Context, clients *cloud.Clients, goal tags.Goal) ([]Edit, error) {
	var launched []string
	var now *ec2.Machines
	err := cloud.Together(
		cloud.Into(&launched, func() ([]string, error) { return autoscaling.Launched(ctx, clients, f.survey.Cluster, f.survey) }),
		cloud.Into(&now, func() (*ec2.Machines, error) {
			return ec2.ReadMachines(ctx, clients, tags.OwnershipKey(f.survey.Cluster), tags.Owned)
		}))
	if err == nil {
		_, err = cloud.Wait(ctx, launchVisibility, func() (_ bool, err error) {
			now, err = now.Complete(ctx, clients, launched)
			return err == nil && len(lists.Missing(launched, now.Instances, ec2.InstanceID)) == 0, err
		})
	}
	if err != nil {
		return nil, err
	}
	return f.edits(now, goal), nil
}
