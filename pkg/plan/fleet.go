package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// A Fleet ties the live machines to the manifest's groups.
type Fleet struct {
	survey  *tasks.Survey
	clients *cloud.Clients
	// The groups, by their name in AWS, by their name in the manifest, and by the ids of their members.
	byAWSName, byName, byMember map[string]*model.Group
	// likeLatest caches LikeLatest for each template.
	likeLatest map[string]likeness
	stale      map[staleKey][]string
}

type likeness struct {
	versions map[int64]bool
	complete bool
}

type staleKey struct {
	template engine.Key
	version  cloud.TemplateVersion
}

// A Machine is one instance of a group.
type Machine struct {
	ID    string `json:"id"`
	Group string `json:"group"`
	Type  string `json:"instanceType"`
	Zone  string `json:"zone"`
	// State is its lifecycle state in the group, or Warm or Detached.
	State       string   `json:"state"`
	NeedsUpdate bool     `json:"needsUpdate"`
	Reasons     []string `json:"reasons"`
}

// The states of machines that are not among their group's members.
const (
	Warm     = "Warm"
	Detached = "Detached"
)

// NewFleet covers the groups that admit accepts, where they are live and the cluster's.
func NewFleet(m *model.Model, survey *tasks.Survey, clients *cloud.Clients, admit func(group string) bool) *Fleet {
	f := &Fleet{
		survey: survey, clients: clients, byAWSName: map[string]*model.Group{}, byName: map[string]*model.Group{}, byMember: map[string]*model.Group{},
		likeLatest: map[string]likeness{}, stale: map[staleKey][]string{},
	}
	for i := range m.Groups {
		g := &m.Groups[i]
		match := survey.Match(g.Scaling.Key)
		if !match.Belongs || !admit(g.Name) {
			continue
		}
		f.byAWSName[match.ID], f.byName[g.Name] = g, g
		for _, member := range match.Actual.(tasks.AutoscalingGroup).Members() {
			f.byMember[*member.InstanceId] = g
		}
	}
	return f
}

func (f *Fleet) groupOf(instance ec2types.Instance, live tags.Set) *model.Group {
	if name, ok := live[cloud.GroupNameTag]; ok {
		return f.byAWSName[name]
	}
	if g := f.byMember[*instance.InstanceId]; g != nil || !f.survey.Belongs(live) {
		return g
	}
	return f.byName[live[tags.GroupKey]]
}

// templateOf returns the template that would launch a machine like this one today.
func (f *Fleet) templateOf(g *model.Group, instance ec2types.Instance) *tasks.Match {
	ref := g.Templates[0]
	if mixed := f.survey.Match(g.Scaling.Key).Desired.(tasks.AutoscalingGroup).Mixed; mixed != nil {
		for _, o := range mixed.Overrides {
			if o.InstanceType == string(instance.InstanceType) && !o.Template.IsZero() {
				return f.survey.Match(o.Template.Key)
			}
		}
		if from := f.survey.Ref(cloud.LaunchedFrom(instance).Template); slices.Contains(g.Templates, from) {
			ref = from
		}
	}
	return f.survey.Match(ref.Key)
}

func (f *Fleet) likeness(template string) likeness {
	l, ok := f.likeLatest[template]
	if !ok {
		l.versions, l.complete = f.survey.LikeLatest(template)
		f.likeLatest[template] = l
	}
	return l
}

// launchData returns the version that stands for what an instance launched from.
func (f *Fleet) launchData(instance ec2types.Instance) cloud.TemplateVersion {
	from := cloud.LaunchedFrom(instance)
	if f.likeness(from.Template).versions[from.Number] {
		return f.survey.Latest(from.Template)
	}
	return from
}

// A Depth says how much a command must know of the versions that machines launched from.
type Depth int

// The depths.
const (
	// Volumes is enough to tell a machine's own volumes.
	Volumes Depth = iota
	// Staleness is enough to tell which machines are stale.
	Staleness
	// Reasons is enough to tell why.
	Reasons
)

// ReadVersions reads the old template versions that the depth needs.
func (f *Fleet) ReadVersions(ctx context.Context, depth Depth) error {
	var wanted []cloud.TemplateVersion
	for _, instance := range f.survey.Instances {
		g, from := f.groupOf(instance, cloud.EC2Tags(instance.Tags)), f.launchData(instance)
		if g == nil || from.Template == "" {
			continue
		}
		// An edit to the launch data may be a revert, which makes an old version current again.
		mayRevert := depth == Staleness && slices.ContainsFunc(f.templateOf(g, instance).Fields, func(c engine.FieldChange) bool { return c.Rolls })
		if depth == Reasons || mayRevert || !f.likeness(from.Template).complete {
			wanted = append(wanted, from)
		}
	}
	return f.clients.ReadVersions(ctx, &f.survey.Compute, wanted)
}

// reasons lists the fields in which a machine's launch data differs from today's, tags aside.
func (f *Fleet) reasons(g *model.Group, instance ec2types.Instance) []string {
	template := f.templateOf(g, instance)
	key := staleKey{template.Key, f.launchData(instance)}
	if f.stale[key] == nil {
		paths, known := f.survey.LaunchDiff(key.version, template.Desired.(tasks.LaunchTemplate))
		if !known {
			paths = []string{"launchTemplate"}
		}
		f.stale[key] = append([]string{}, paths...)
	}
	return f.stale[key]
}

// Machines lists the machines, by group and id.
func (f *Fleet) Machines() []Machine {
	states := map[string]string{}
	for _, group := range f.survey.Groups {
		for _, member := range group.Instances {
			states[*member.InstanceId] = string(member.LifecycleState)
		}
	}
	machines := []Machine{}
	for _, instance := range f.survey.Instances {
		live := cloud.EC2Tags(instance.Tags)
		g := f.groupOf(instance, live)
		if g == nil {
			continue
		}
		reasons := f.reasons(g, instance)
		m := Machine{ID: *instance.InstanceId, Group: g.Name, Type: string(instance.InstanceType), State: states[*instance.InstanceId], NeedsUpdate: len(reasons) > 0, Reasons: reasons}
		if instance.Placement != nil {
			m.Zone = aws.ToString(instance.Placement.AvailabilityZone)
		}
		if m.State == "" {
			m.State = Detached
			if live[cloud.GroupNameTag] != "" && f.survey.Match(g.Scaling.Key).Actual.(tasks.AutoscalingGroup).WarmPool != nil {
				m.State = Warm
			}
		}
		machines = append(machines, m)
	}
	slices.SortFunc(machines, func(a, b Machine) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.ID, b.ID)) })
	return machines
}

func (f *Fleet) staleCount() int {
	return len(slices.DeleteFunc(f.Machines(), func(m Machine) bool { return !m.NeedsUpdate }))
}

// edits lists the tag edits for the machines, and for the volumes that have outlived theirs.
func (f *Fleet) edits(machines *cloud.Machines, drop []string, tagsOf func(*model.Group) func(live tags.Set) tags.Set) []edit {
	taggings := map[*model.Group]tagging{}
	for name, g := range f.byAWSName {
		taggings[g] = tagging{change: engine.Key{Kind: MachinesKind, Name: name}, desired: tagsOf(g)}
	}
	devices := map[cloud.TemplateVersion][]string{}
	edits := machineEdits(machines, drop, func(instance ec2types.Instance, live tags.Set) (tagging, bool) {
		g, from := f.groupOf(instance, live), f.launchData(instance)
		if _, ok := devices[from]; !ok {
			launched, _ := f.survey.Launch(from)
			devices[from] = lists.Map(launched.Volumes, func(v tasks.BlockDevice) string { return v.Device })
		}
		t := taggings[g]
		t.owns = func(device string, volume tags.Set) bool {
			return slices.Contains(devices[from], device) || volume[tags.GroupKey] == g.Name && f.survey.Belongs(volume)
		}
		return t, g != nil
	})
	for _, volume := range machines.Volumes {
		if volume.State != ec2types.VolumeStateAvailable {
			continue
		}
		live := cloud.EC2Tags(volume.Tags)
		if g := f.byName[live[tags.GroupKey]]; g != nil && f.survey.Belongs(live) {
			edits = taggings[g].appendEdit(edits, volumeKind, *volume.VolumeId, live, drop)
		}
	}
	return edits
}

// retagFleet plans the machines' tags, and the sweep that catches those launched during the run.
func (p *Plan) retagFleet(f *Fleet, drop []string, tagsOf func(*model.Group) func(live tags.Set) tags.Set) {
	p.retagMachines(f.edits(&f.survey.Machines, drop, tagsOf))
	p.sweep = func(ctx context.Context) ([]edit, error) {
		machines, err := f.clients.RereadMachines(ctx, p.Cluster, f.survey.Snapshot)
		if err != nil {
			return nil, err
		}
		return f.edits(machines, drop, tagsOf), nil
	}
}

func always(set tags.Set) func(tags.Set) tags.Set { return func(tags.Set) tags.Set { return set } }
