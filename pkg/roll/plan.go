// Package roll replaces a cluster's stale machines, a few at a time, draining each through Kubernetes.
//
// It keeps no state of its own. A group surges by detaching a machine, which makes Auto Scaling launch
// another, so no size is ever written. What a stopped roll has left shows in the account (detached
// machines, with a tag) and on the nodes (an annotation), and each step is chosen from a fresh look at both.
package roll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
)

// A Selection says which machines to replace.
type Selection struct {
	// Groups is nil for all.
	Groups []string
	// Force takes machines that are not stale too.
	Force bool
}

// The reasons for replacing a machine that is not stale.
const (
	Forced     = "forced"
	Unfinished = "unfinished roll"
)

// A Plan is the machines to replace. It is fixed before the first write, so a roll always ends.
type Plan struct {
	// Machines is in the order of their groups.
	Machines []machines.Machine
	Notices  []string
	// Refusal holds every reason why the roll cannot start, or is nil.
	Refusal error
	// Direct says that the direct target owns the cluster.
	Direct bool

	// groups has every live group, chosen or not, in the order of a roll.
	groups []*group
	// fleet has the ids of all the cluster's machines that could be nodes.
	fleet map[string]bool
	// strays are tagged for a surge that never came and is no longer wanted.
	strays []string
}

type group struct {
	name, awsName string
	role          manifest.Role
	chosen        bool
	// keeps is set by drainAndTerminate: false.
	keeps bool
	bounds
	// doomed has the ids of the machines to replace, and says of each whether it is stale.
	doomed map[string]bool
}

func (g *group) isControlPlane() bool {
	return g.role == manifest.RoleMaster || g.role == manifest.RoleAPIServer
}

func (g *group) joins() bool { return g.role != manifest.RoleBastion }

func (g *group) dooms(id string) bool {
	_, ok := g.doomed[id]
	return ok
}

var roleOrder = []manifest.Role{manifest.RoleBastion, manifest.RoleMaster, manifest.RoleAPIServer, manifest.RoleNode}

func byRole(a, b manifest.Role) int { return slices.Index(roleOrder, a) - slices.Index(roleOrder, b) }

// NewPlan chooses from a fleet, which must have all of the cluster's groups and their sources. It does no I/O.
func NewPlan(fleet *machines.Fleet, selection Selection) *Plan {
	p := &Plan{Machines: []machines.Machine{}, Notices: []string{}, fleet: map[string]bool{}}
	byGroup := lo.GroupBy(fleet.List(), func(m machines.Machine) string { return m.Group })
	for _, spec := range slices.SortedFunc(slices.Values(fleet.Groups), func(a, b *machines.Group) int {
		return cmp.Or(byRole(a.Spec.Role, b.Spec.Role), cmp.Compare(a.Name, b.Name))
	}) {
		g := &group{
			name: spec.Name, awsName: spec.AWSName, role: spec.Spec.Role, doomed: map[string]bool{},
			chosen: selection.Groups == nil || slices.Contains(selection.Groups, spec.Name),
			keeps:  !spec.Spec.RollingUpdate.DrainAndTerminate,
			bounds: boundsOf(spec.Spec.Role, spec.Spec.RollingUpdate, spec.Running),
		}
		p.groups, p.Direct = append(p.groups, g), p.Direct || spec.Owner == tags.Direct
		for _, machine := range byGroup[g.name] {
			if g.joins() {
				p.fleet[machine.ID] = true
			}
			if g.chosen {
				p.consider(g, machine, fleet.TagsOf(machine.ID)[SurgeTag] != "", selection.Force)
			}
		}
		if g.chosen {
			p.Refusal = errors.Join(p.Refusal, fleet.CheckSources(spec))
		}
		if len(g.doomed) == 0 {
			continue
		}
		p.Refusal = errors.Join(p.Refusal, g.checkProcesses(spec.Live))
		if g.keeps {
			p.Notices = append(p.Notices, fmt.Sprintf("%s has rollingUpdate.drainAndTerminate: false, so its running machines are left for you to drain and terminate", g.name))
		}
	}
	return p
}

func (p *Plan) consider(g *group, m machines.Machine, surged, force bool) {
	stale := m.NeedsUpdate
	switch {
	case isLeaving(asgtypes.LifecycleState(m.State)):
		return
	case stale:
	case surged && (m.State == machines.Detached || isDetaching(asgtypes.LifecycleState(m.State))):
		m.Reasons = []string{Unfinished}
	case force && m.State != machines.Detached:
		m.Reasons = []string{Forced}
	case surged:
		p.strays = append(p.strays, m.ID)
		return
	default:
		return
	}
	if isStandby(asgtypes.LifecycleState(m.State)) {
		p.Refusal = errors.Join(p.Refusal, fmt.Errorf("%s: %s is in Standby, where someone has put it: return it to service, or terminate it", g.name, m.ID))
	}
	m.NeedsUpdate, g.doomed[m.ID] = true, stale
	p.Machines = append(p.Machines, m)
}

// checkProcesses refuses a group that could not put a replacement to work.
func (g *group) checkProcesses(live *asgtypes.AutoScalingGroup) error {
	balanced := len(live.LoadBalancerNames)+len(live.TargetGroupARNs) > 0
	var suspended []string
	for _, process := range live.SuspendedProcesses {
		if name := aws.ToString(process.ProcessName); name == "Launch" || name == "Terminate" || name == "AddToLoadBalancer" && balanced {
			suspended = append(suspended, name)
		}
	}
	if suspended == nil {
		return nil
	}
	slices.Sort(suspended)
	return fmt.Errorf("%s has %s suspended, so its machines cannot be replaced: resume that (spec.suspendProcesses), or choose other groups with --instance-group",
		g.name, strings.Join(suspended, " and "))
}

// NeedsKubernetes reports whether any chosen group has nodes.
func (p *Plan) NeedsKubernetes() bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool { return g.chosen && g.joins() })
}
