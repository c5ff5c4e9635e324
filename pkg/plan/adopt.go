package plan

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// Adopt plans the ledger tags that make what kops built the direct target's, and says what an update would then change.
func Adopt(m *model.Model, survey *tasks.Survey, fleet *machines.Fleet) (*Plan, error) {
	p := Empty(m.Cluster)
	p.Notices, p.Parts, p.Goal = append(p.Notices, m.Notices...), m.Parts(), tags.Goal{LedgerOnly: true}
	var others []*tasks.Match
	found := false
	for _, match := range survey.Matches {
		switch {
		case match.Desired == nil:
			if match.IsTaggable() && match.Ownership == engine.Unmanaged && match.Actual.Common().Tags[tags.GroupKey] == "" || match.Kind.Machines == tasks.Runs && !match.IsOwned() {
				p.Kept = append(p.Kept, Kept{match.Key, "is not in the manifest, so it is not adopted"})
			}
			continue
		case match.Actual == nil || !match.IsTaggable():
		case !match.InCluster() || managerOf(match) != "":
			others = append(others, match)
		default:
			found = true
			p.retagOnly(match)
		}
		p.Refusals = append(p.Refusals, survey.Check(match)...)
		p.noteDifference(match)
	}
	p.refuseOthers(others)
	if !found && others == nil {
		return nil, notFound(m, "create the cluster with `upup update cluster`")
	}
	p.retagMachines(fleet)
	p.Machines.ToReplace = new(fleet.Stale())
	return p, nil
}

// noteDifference records how a resource differs from the manifest, the ledger aside.
func (p *Plan) noteDifference(m *tasks.Match) {
	if m.Actual == nil {
		p.Differences = append(p.Differences, engine.NewChange(m.Key, engine.Create, nil, 0))
		return
	}
	fields := slices.DeleteFunc(slices.Concat(m.Fields, tagFields(editOf(m, tags.Goal{}))), func(f engine.FieldChange) bool {
		return strings.HasSuffix(f.Path, "."+tags.LedgerKey) || f.Path == "launchTemplateVersion"
	})
	if len(fields) > 0 {
		p.Differences = append(p.Differences, engine.NewChange(m.Key, engine.Update, fields, m.Terminates))
	}
}

// CheckImport refuses to hand Terraform what is not the cluster's, what a stack holds, or what it would have to replace.
func CheckImport(survey *tasks.Survey) *Plan {
	p := Empty(survey.Cluster)
	var others []*tasks.Match
	for _, m := range survey.Matches {
		switch {
		case m.Desired == nil:
			if m.IsOwned() && m.Kind.Leaving != engine.Kept {
				p.Orphans = append(p.Orphans, m.Key)
			}
		case m.Actual != nil && m.IsTaggable() && (!m.InCluster() || managerOf(m) == "CloudFormation"):
			others = append(others, m)
		default:
			p.Refusals = append(p.Refusals, survey.Check(m)...)
		}
	}
	p.refuseOthers(others)
	return p
}

// ForeignTags lists the keys of the tags that other tools have put on the manifest's live resources.
func ForeignTags(survey *tasks.Survey) (keys []string) {
	for _, m := range survey.Matches {
		if m.Desired != nil && m.Actual != nil {
			live := m.Actual.Common().Tags
			keys = append(keys, lo.Reject(lo.Without(live.Keys(), m.Desired.Common().Tags.Keys()...), func(key string, _ int) bool {
				return live.Lists(key) || key == tags.HomeKey || strings.HasPrefix(key, "aws:")
			})...)
		}
	}
	return keys
}
