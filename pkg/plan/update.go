package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// UpdateOptions shape an update.
type UpdateOptions struct {
	// Groups limits the run to some instance groups.
	Groups []string
	Prune  bool
}

func (o UpdateOptions) admits(group string) bool {
	return o.Groups == nil || slices.Contains(o.Groups, group)
}

// Update plans the changes that make the account match the model. Its only I/O is to read old template versions.
func Update(ctx context.Context, m *model.Model, survey *tasks.Survey, clients *cloud.Clients, options UpdateOptions) (*Plan, error) {
	p := newPlan(survey)
	p.Notices = append(p.Notices, m.Notices...)
	p.checkSharedSubnets(m.Manifest)
	others := slices.DeleteFunc(slices.Clone(survey.Matches), func(m *tasks.Match) bool {
		return m.Desired == nil || m.Actual == nil || m.Ours || !isTaggable(m)
	})
	if len(others) > 0 {
		p.refuseOthers(others)
		return p, nil
	}

	for _, match := range selected(survey, options) {
		p.converge(match)
	}
	fleet := NewFleet(m, survey, clients, options.admits)
	if err := fleet.ReadVersions(ctx, Staleness); err != nil {
		return nil, err
	}
	p.retagFleet(fleet, nil, func(g *model.Group) func(tags.Set) tags.Set { return always(g.Tags) })
	p.Machines.ToReplace = new(fleet.staleCount())
	p.Made = append(m.Claims(), p.leftovers(options)...)
	return p, nil
}

// selected returns the desired tasks that the run covers. A limited run covers the chosen groups
// and, if something that they need does not exist yet, every other create outside the groups.
func selected(survey *tasks.Survey, options UpdateOptions) []*tasks.Match {
	desired := slices.DeleteFunc(slices.Clone(survey.Matches), func(m *tasks.Match) bool { return m.Desired == nil })
	if options.Groups == nil {
		return desired
	}
	isChosen := func(m *tasks.Match) bool { return options.admits(m.Desired.Common().Group) }
	isSharedCreate := func(m *tasks.Match) bool { return m.Actual == nil && m.Desired.Common().Group == "" }
	lacksSomething := slices.ContainsFunc(desired, func(m *tasks.Match) bool {
		return isChosen(m) && slices.ContainsFunc(tasks.Needs(m.Desired), func(key engine.Key) bool { return isSharedCreate(survey.Match(key)) })
	})
	return slices.DeleteFunc(desired, func(m *tasks.Match) bool { return !isChosen(m) && (!lacksSomething || !isSharedCreate(m)) })
}

// converge plans the create or the update of one task.
func (p *Plan) converge(m *tasks.Match) {
	p.Refusals = append(p.Refusals, p.survey.Check(m)...)
	if m.NeedsWrite() {
		p.writes = append(p.writes, m)
	}
	desired, fields := m.Desired.Common().Tags, slices.Clip(m.Fields)
	if m.Actual == nil {
		p.Changes = append(p.Changes, engine.NewChange(m.Key, engine.Create, append(fields, engine.Diff(nil, engine.Map("tags", desired), nil)...), 0))
		return
	}
	if isTaggable(m) {
		fields = append(fields, p.retag(m, desired, nil)...)
	}
	if len(fields) > 0 {
		p.Changes = append(p.Changes, engine.NewChange(m.Key, engine.Update, fields, m.Terminates))
	}
}

// checkSharedSubnets holds the manifest's word on each shared subnet against the account. upup never tags one, so it says what Kubernetes will miss.
func (p *Plan) checkSharedSubnets(cluster *manifest.Cluster) {
	live := lists.Index(p.survey.Subnets, func(s ec2types.Subnet) *string { return s.SubnetId })
	var untagged []string
	for _, spec := range cluster.Spec.Subnets {
		subnet := live[spec.ID]
		if subnet == nil {
			continue
		}
		if *subnet.AvailabilityZone != spec.Zone || *subnet.VpcId != cluster.Spec.NetworkID {
			p.refuse(engine.Key{Kind: "Subnet", Name: spec.Name}, fmt.Sprintf("is %s, which lies in %s of %s, not in %s of %s: correct the manifest",
				spec.ID, *subnet.AvailabilityZone, *subnet.VpcId, spec.Zone, cluster.Spec.NetworkID))
		}
		has := cloud.EC2Tags(subnet.Tags)
		for _, key := range model.SubnetTags(cluster, spec).Keys() {
			if _, ok := has[key]; !ok && strings.Contains(key, "/") {
				untagged = append(untagged, spec.ID+" lacks "+key)
			}
		}
	}
	if untagged != nil {
		p.Notice(fmt.Sprintf("upup does not tag shared subnets, and Kubernetes finds subnets by tag (%s): add the tags, or set DisableSubnetTags", lists.Few(untagged)))
	}
}
