package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// Adopted returns the keys of the live templates whose user data upup did not write and, if there are any, of the live roles.
func Adopted(snapshot *cloud.Snapshot) []string {
	var keys []string
	for _, template := range snapshot.Templates {
		if tasks.HoldsForeignUserData(snapshot, template) {
			keys = append(keys, tasks.RefTo[tasks.LaunchTemplate](*template.LaunchTemplateName).Key.String())
		}
	}
	if keys == nil {
		return nil
	}
	return append(keys, lists.Map(snapshot.Roles, roleKey)...)
}

// StillLive leaves out the adopted resources that have gone, so that their successors are upup's own.
func StillLive(adopted []string, snapshot *cloud.Snapshot) []string {
	live := map[string]bool{}
	for _, template := range snapshot.Templates {
		live[tasks.RefTo[tasks.LaunchTemplate](*template.LaunchTemplateName).Key.String()] = true
	}
	for _, role := range snapshot.Roles {
		live[roleKey(role)] = true
	}
	return slices.DeleteFunc(slices.Clone(adopted), func(key string) bool { return !live[key] })
}

func roleKey(role cloud.Role) string { return tasks.RefTo[tasks.IAMRole](*role.RoleName).Key.String() }

// Adopt plans the ledger tags that make what kops built the direct target's, and says what an update would then change.
func Adopt(ctx context.Context, m *model.Model, survey *tasks.Survey, clients *cloud.Clients) (*Plan, error) {
	p := newPlan(survey)
	p.Notices, p.Made = append(p.Notices, m.Notices...), m.Claims()
	ledgerOf := func(desired tags.Set) func(tags.Set) tags.Set {
		// Whatever an earlier ledger lists stays listed, so that an update can still remove it.
		return func(live tags.Set) tags.Set {
			listed := live.Listed()
			return tags.Merge(listed, tags.Set{tags.LedgerKey: tags.Merge(listed, desired).WithLedger(tags.Direct)[tags.LedgerKey]})
		}
	}
	var others []*tasks.Match
	found := false
	for _, match := range survey.Matches {
		switch {
		case match.Desired == nil:
			if isTaggable(match) && match.Belongs && !match.Ours && match.Actual.Common().Tags[tags.GroupKey] == "" || match.Kind.Service == tags.AutoScaling && !match.Ours {
				p.Kept = append(p.Kept, Kept{match.Key, "is not in the manifest, so it is not adopted"})
			}
			continue
		case match.Actual == nil || !isTaggable(match):
		case !match.Belongs || managerOf(match) != "":
			others = append(others, match)
		default:
			found = true
			if fields := p.retag(match, ledgerOf(match.Desired.Common().Tags)(match.Actual.Common().Tags), nil); len(fields) > 0 {
				p.Changes = append(p.Changes, engine.NewChange(match.Key, engine.Update, fields, 0))
			}
		}
		p.Refusals = append(p.Refusals, survey.Check(match)...)
		p.noteDifference(match)
	}
	p.refuseOthers(others)
	if !found && others == nil {
		return nil, fmt.Errorf("nothing in %s carries the tag %s=owned: check the account, or create the cluster with `upup update cluster`", clients.Region, tags.OwnershipKey(m.Cluster))
	}

	fleet := NewFleet(m, survey, clients, UpdateOptions{}.admits)
	if err := fleet.ReadVersions(ctx, Staleness); err != nil {
		return nil, err
	}
	p.retagFleet(fleet, nil, func(g *model.Group) func(tags.Set) tags.Set { return ledgerOf(g.Tags) })
	p.Machines.ToReplace = new(fleet.staleCount())
	return p, nil
}

// noteDifference records how a resource differs from the manifest, the ledger aside.
func (p *Plan) noteDifference(m *tasks.Match) {
	if m.Actual == nil {
		p.Differences = append(p.Differences, engine.NewChange(m.Key, engine.Create, nil, 0))
		return
	}
	tagged := newEdit(m.Key, m.Key, m.Kind.Service, m.TagID, m.Actual.Common().Tags, m.Desired.Common().Tags, nil)
	fields := slices.DeleteFunc(slices.Concat(m.Fields, tagged.fields()), func(f engine.FieldChange) bool {
		return strings.HasSuffix(f.Path, "."+tags.LedgerKey) || f.Path == "launchTemplateVersion"
	})
	if len(fields) > 0 {
		p.Differences = append(p.Differences, engine.NewChange(m.Key, engine.Update, fields, m.Terminates))
	}
}

// CheckImport refuses to hand Terraform what is not the cluster's, what a stack holds, or what it would have to replace.
func CheckImport(survey *tasks.Survey) *Plan {
	p := newPlan(survey)
	var others []*tasks.Match
	for _, m := range survey.Matches {
		switch {
		case m.Desired == nil:
			if m.Ours && m.Kind.Leaving != tasks.Kept {
				p.Orphans = append(p.Orphans, m.Key)
			}
		case m.Actual != nil && isTaggable(m) && (!m.Belongs || managerOf(m) == "CloudFormation"):
			others = append(others, m)
		default:
			p.Refusals = append(p.Refusals, survey.Check(m)...)
		}
	}
	p.refuseOthers(others)
	return p
}
