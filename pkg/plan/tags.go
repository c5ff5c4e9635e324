package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/tasks"
)

// An edit is a tag edit with its place in the plan.
type edit struct {
	direct.TagEdit
	// change is the entry of the plan that the edit is a part of, and resource is what it tags.
	change, resource engine.Key
	live             tags.Set
}

func newEdit(change, resource engine.Key, service tags.Service, id string, live, desired tags.Set, drop []string) edit {
	return edit{direct.TagEdit{Service: service, ID: id, Diff: tags.Compare(live, desired, drop)}, change, resource, live}
}

func (e edit) fields() []engine.FieldChange {
	before := tags.Set{}
	for _, key := range slices.Concat(e.Remove, e.Put.Keys()) {
		if value, ok := e.live[key]; ok {
			before[key] = value
		}
	}
	return engine.Diff(engine.Map("tags", before), engine.Map("tags", e.Put), nil)
}

// addEdit adds an edit that is not empty, and refuses one that the resource's other tags stand in the way of.
func (p *Plan) addEdit(e edit) {
	if e.IsEmpty() {
		return
	}
	p.edits = append(p.edits, e)
	result := e.Apply(e.live)
	if count := result.Count(); count > tags.MaxCount {
		foreign := slices.DeleteFunc(result.Keys(), func(key string) bool { return tags.IsReserved(key) || key == tags.LedgerKey || result.Lists(key) })
		p.refuse(e.resource, fmt.Sprintf("would have %d tags, and the limit is %d; %d are not ours (%s): remove %d of those, or of the manifest's",
			count, tags.MaxCount, len(foreign), lists.Few(foreign), count-tags.MaxCount))
	}
	for _, pair := range e.Service.Clashes(result) {
		p.refuse(e.resource, fmt.Sprintf("would have the tags %q and %q, which IAM takes for one: remove the one that is not ours, or rename ours", pair[0], pair[1]))
	}
}

// retag plans the edit that gives a live resource the desired tags, and returns it as fields.
func (p *Plan) retag(m *tasks.Match, desired tags.Set, drop []string) []engine.FieldChange {
	e := newEdit(m.Key, m.Key, m.Kind.Service, m.TagID, m.Actual.Common().Tags, desired, drop)
	p.addEdit(e)
	return e.fields()
}

// MachinesKind is the kind of the change that retags a group's instances, volumes and interfaces.
const MachinesKind = "Machines"

// The kinds of a machine's parts.
const (
	instanceKind  = "Instance"
	volumeKind    = "Volume"
	interfaceKind = "NetworkInterface"
)

// retagMachines adds the edits of machines' parts, as one change for each group.
func (p *Plan) retagMachines(edits []edit) {
	var order []engine.Key
	fields := map[engine.Key]map[string]engine.FieldChange{}
	counters := map[string]*int{instanceKind: &p.Machines.Instances, volumeKind: &p.Machines.Volumes, interfaceKind: &p.Machines.Interfaces}
	for _, e := range edits {
		p.addEdit(e)
		*counters[e.resource.Kind]++
		if fields[e.change] == nil {
			order, fields[e.change] = append(order, e.change), map[string]engine.FieldChange{}
		}
		isNew := func(key string) bool { return fields[e.change]["tags."+key].Path == "" }
		if slices.ContainsFunc(e.Remove, isNew) || slices.ContainsFunc(e.Put.Keys(), isNew) {
			for _, field := range e.fields() {
				fields[e.change][field.Path] = field
			}
		}
	}
	slices.SortFunc(order, engine.Key.Compare)
	for _, key := range order {
		list := slices.SortedFunc(maps.Values(fields[key]), func(a, b engine.FieldChange) int { return cmp.Compare(a.Path, b.Path) })
		p.Changes = append(p.Changes, engine.NewChange(key, engine.Update, list, 0))
	}
}

// A tagging says what one machine's tags should be.
type tagging struct {
	change engine.Key
	// desired gives the tags for a part that has the live ones.
	desired func(live tags.Set) tags.Set
	// owns reports whether a volume came with the machine. Those that Kubernetes attached later did not.
	owns func(device string, live tags.Set) bool
}

// machineEdits lists the edits for each instance that of accepts, with its own volumes and its primary interface.
func machineEdits(machines *cloud.Machines, drop []string, of func(ec2types.Instance, tags.Set) (tagging, bool)) []edit {
	volumes := lists.Index(machines.Volumes, func(v ec2types.Volume) *string { return v.VolumeId })
	interfaces := lists.Index(machines.Interfaces, func(i ec2types.NetworkInterface) *string { return i.NetworkInterfaceId })
	var edits []edit
	for _, instance := range machines.Instances {
		own := cloud.EC2Tags(instance.Tags)
		t, ok := of(instance, own)
		if !ok {
			continue
		}
		edits = t.appendEdit(edits, instanceKind, *instance.InstanceId, own, drop)
		for _, mapping := range instance.BlockDeviceMappings {
			if mapping.Ebs == nil || volumes[aws.ToString(mapping.Ebs.VolumeId)] == nil {
				continue
			}
			live, device := cloud.EC2Tags(volumes[*mapping.Ebs.VolumeId].Tags), aws.ToString(mapping.DeviceName)
			if device == aws.ToString(instance.RootDeviceName) || t.owns(device, live) {
				edits = t.appendEdit(edits, volumeKind, *mapping.Ebs.VolumeId, live, drop)
			}
		}
		if nic := interfaces[cloud.PrimaryInterface(instance)]; nic != nil {
			edits = t.appendEdit(edits, interfaceKind, *nic.NetworkInterfaceId, cloud.EC2Tags(nic.TagSet), drop)
		}
	}
	return edits
}

func (t tagging) appendEdit(edits []edit, kind, id string, live tags.Set, drop []string) []edit {
	if e := newEdit(t.change, engine.Key{Kind: kind, Name: id}, tags.EC2, id, live, t.desired(live), drop); !e.IsEmpty() {
		return append(edits, e)
	}
	return edits
}
