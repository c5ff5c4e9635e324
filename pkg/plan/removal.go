package plan

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/tasks"
)

// leftovers plans what becomes of our resources that have left the manifest, and returns the record's lines for those that stay.
func (p *Plan) leftovers(options UpdateOptions) (claims []string) {
	var left []*tasks.Match
	for _, m := range p.survey.Matches {
		if m.Desired == nil && m.Ours && !p.survey.IsNamed(m.ID) {
			left = append(left, m)
		}
	}
	doomed, orphaned := map[engine.Key]bool{}, map[engine.Key]bool{}
	inUse := p.usedByMachines(options.Prune)
	// What refers to an orphan comes later in the order, so this finds the orphans first.
	for _, m := range left {
		group := m.Actual.Common().Group
		switch {
		case m.Kind.Leaving == tasks.Kept:
			if group == "" {
				p.Kept = append(p.Kept, Kept{m.Key, "has left the manifest, but holds data: delete it by hand"})
			}
		case !options.admits(group):
			orphaned[m.Key] = true
		case m.Kind.Leaving == tasks.Revoked:
			// An orphan's machines run on, so they keep their routes, their policies and their way to one another.
			rule, _ := m.Actual.(tasks.SecurityGroupRule)
			if rule.OpensToOutside() || !slices.ContainsFunc(tasks.Needs(m.Actual), func(key engine.Key) bool { return orphaned[key] }) {
				p.revokes, doomed[m.Key] = append(p.revokes, m), true
				p.addDelete(m)
			}
		case options.Prune && inUse[m.ID] && m.Kind.Service != tags.AutoScaling:
			orphaned[m.Key] = true
			p.Kept = append(p.Kept, Kept{m.Key, "has left the manifest, but running machines use it: replace them, then prune again"})
		case options.Prune:
			p.deletes, doomed[m.Key] = append(p.deletes, m), true
			p.addDelete(m)
		default:
			orphaned[m.Key] = true
			p.Orphans = append(p.Orphans, m.Key)
		}
	}
	p.deleteParts(doomed)
	for _, m := range p.survey.Matches {
		// A limited run leaves some desired tasks as they are, with whatever they held.
		if m.Actual != nil && m.Ours && !doomed[m.Key] && (m.Desired == nil || options.Groups != nil && !options.admits(m.Desired.Common().Group)) {
			claims = append(claims, m.Claims()...)
		}
	}
	return claims
}

// usedByMachines returns the subnets, security groups, profiles and roles of the machines whose groups are still in the manifest.
func (p *Plan) usedByMachines(needed bool) map[string]bool {
	used := map[string]bool{}
	if !needed {
		return used
	}
	for _, instance := range p.survey.Instances {
		group := p.survey.Match(tasks.RefTo[tasks.AutoscalingGroup](cloud.EC2Tags(instance.Tags)[cloud.GroupNameTag]).Key)
		if group != nil && group.Desired == nil {
			continue
		}
		used[aws.ToString(instance.SubnetId)] = true
		for _, g := range instance.SecurityGroups {
			used[aws.ToString(g.GroupId)] = true
		}
		if profile := instance.IamInstanceProfile; profile != nil {
			used[path.Base(aws.ToString(profile.Arn))] = true
		}
	}
	return used
}

func (p *Plan) addDelete(m *tasks.Match) {
	running := 0
	if group, ok := m.Actual.(tasks.AutoscalingGroup); ok {
		p.gone = append(p.gone, lists.Map(group.Members(), func(i asgtypes.Instance) string { return *i.InstanceId })...)
		if !m.Deleting {
			running = len(group.Running())
		}
	}
	p.gone = append(p.gone, m.ID)
	if balancer, ok := m.Actual.(tasks.LoadBalancer); ok {
		p.gone = append(p.gone, balancer.AWSName)
	}
	p.Changes = append(p.Changes, engine.NewChange(m.Key, engine.Delete, nil, running))
}

// deleteParts adds whatever lies within a doomed resource, whoever put it there: the resource cannot go while it stays.
func (p *Plan) deleteParts(doomed map[engine.Key]bool) {
	for _, m := range p.survey.Matches {
		_, isProfile := m.Actual.(tasks.IAMInstanceProfile)
		if m.Desired == nil && m.Parent != nil && doomed[m.Parent.Key] && !doomed[m.Key] && !isProfile {
			p.deletes, doomed[m.Key] = append(p.deletes, m), true
			p.addDelete(m)
		}
	}
}

// Delete plans the removal of everything that the direct target owns of a cluster. The survey has no desired tasks.
func Delete(survey *tasks.Survey, withVolumes bool) *Plan {
	p := newPlan(survey)
	doomed := map[engine.Key]bool{}
	var others []*tasks.Match
	for _, m := range survey.Matches {
		switch {
		case m.Ours && m.Kind.Leaving == tasks.Kept && !withVolumes:
			p.Kept = append(p.Kept, Kept{m.Key, "holds data; --delete-volumes deletes it"})
		case m.Ours:
			p.deletes, doomed[m.Key] = append(p.deletes, m), true
			p.addDelete(m)
		case isTaggable(m) && m.Belongs:
			others = append(others, m)
		}
	}
	p.deleteParts(doomed)
	others = slices.DeleteFunc(others, func(m *tasks.Match) bool { return doomed[m.Key] })

	// Groups that are someone else's mean that the cluster is. What little is ours may be what they stand on.
	theirs := slices.DeleteFunc(slices.Clone(others), func(m *tasks.Match) bool {
		return m.Kind.Service != tags.AutoScaling || m.Actual.Common().Group == ""
	})
	if len(theirs) > 0 && !slices.ContainsFunc(p.deletes, func(m *tasks.Match) bool { return isTaggable(m) && m.Kind.Leaving != tasks.Kept }) {
		p.refuseOthers(theirs)
	}
	for _, m := range others {
		p.Kept = append(p.Kept, Kept{m.Key, "is managed by " + cmp.Or(managerOf(m), "someone else")})
	}

	for _, instance := range survey.Instances {
		if live := cloud.EC2Tags(instance.Tags); survey.Belongs(live) && live.Owner() == tags.Direct && live[cloud.GroupNameTag] == "" && !slices.Contains(p.gone, *instance.InstanceId) {
			p.strays, p.gone = append(p.strays, *instance.InstanceId), append(p.gone, *instance.InstanceId)
			p.Changes = append(p.Changes, engine.NewChange(engine.Key{Kind: instanceKind, Name: *instance.InstanceId}, engine.Delete, nil, 1))
		}
	}
	return p
}

// lingering returns what an earlier run has deleted, but whose interfaces may still be there.
func (p *Plan) lingering() []string {
	names := slices.DeleteFunc(model.Scope(p.Cluster).Balancers, func(name string) bool {
		return slices.ContainsFunc(p.survey.Balancers, func(b cloud.Balancer) bool { return *b.LoadBalancerName == name })
	})
	alive := lists.Index(p.survey.Instances, func(i ec2types.Instance) *string { return i.InstanceId })
	for _, nic := range p.survey.Interfaces {
		if a := nic.Attachment; a != nil && a.InstanceId != nil && alive[*a.InstanceId] == nil {
			names = append(names, *a.InstanceId)
		}
	}
	return names
}

// machinesGone is the step of a removal that ends when the machines have.
var machinesGone = engine.Key{Kind: MachinesKind}

// removalSteps reverses the references. Machines go before anything that they stand on.
func removalSteps(t *direct.Target, matches []*tasks.Match, strays []string) []engine.Step {
	waitsFor, byKind := map[engine.Key][]engine.Key{}, map[*tasks.Kind][]engine.Key{}
	for _, m := range matches {
		byKind[m.Kind] = append(byKind[m.Kind], m.Key)
		for _, key := range tasks.Needs(m.Actual) {
			waitsFor[key] = append(waitsFor[key], m.Key)
		}
	}
	groupKind, templateKind := tasks.AutoscalingGroup{}.Kind(), tasks.LaunchTemplate{}.Kind()
	barrier := engine.Step{Key: machinesGone, After: byKind[groupKind], Run: func(context.Context) error { return nil }}
	var steps []engine.Step
	for _, id := range strays {
		key := engine.Key{Kind: instanceKind, Name: id}
		barrier.After = append(barrier.After, key)
		steps = append(steps, engine.Step{Key: key, Run: func(ctx context.Context) error {
			return cloud.IgnoreGone(t.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}))
		}})
	}
	for _, m := range matches {
		after := waitsFor[m.Key]
		for _, kind := range m.Kind.DeleteAfter {
			after = append(after, byKind[kind]...)
		}
		if m.Kind != groupKind && m.Kind != templateKind {
			after = append(after, machinesGone)
		}
		steps = append(steps, engine.Step{Key: m.Key, After: after, Run: func(ctx context.Context) error { return m.Remove(ctx, t) }})
	}
	return append(steps, barrier)
}
