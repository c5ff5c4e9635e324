package plan

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// Retag plans only the live tags of a cluster, whoever manages it. Each resource keeps its owner.
func Retag(m *model.Model, survey *tasks.Survey, fleet *machines.Fleet, drop []string) (*Plan, error) {
	p := Empty(m.Cluster)
	p.Goal = tags.Goal{KeepOwner: true, Drop: drop}
	found := lo.Filter(survey.Matches, func(m *tasks.Match, _ int) bool { return m.Desired != nil && m.InCluster() && m.IsTaggable() })
	if len(found) == 0 {
		return nil, notFound(m, "create the cluster first")
	}
	for _, match := range found {
		p.refuseWanted(match.Desired.Common().Tags)
		p.retagOnly(match)
	}
	p.retagMachines(fleet)
	return p, nil
}

func notFound(m *model.Model, remedy string) error {
	return fmt.Errorf("nothing in %s carries the tag %s=owned: check the account, or %s", m.Manifest.Region, tags.OwnershipKey(m.Cluster), remedy)
}

// refuseWanted refuses, once for each key, to drop a tag that the manifest sets.
func (p *Plan) refuseWanted(desired tags.Set) {
	for _, key := range p.Goal.Drop {
		refusal := engine.Key{Kind: "Tag", Name: key}
		if lo.HasKey(desired, key) && !slices.ContainsFunc(p.Refusals, func(r *engine.Refusal) bool { return r.Key == refusal }) {
			p.refuse(refusal, "is named by --remove, but the manifest sets it: take it out of one of the two")
		}
	}
}

// RetagCAPI plans the tags of a Cluster API cluster's machines.
func RetagCAPI(cluster machines.CAPI, drop []string) *Plan {
	p := Empty(cluster.Name)
	p.Goal = tags.Goal{KeepOwner: true, Drop: drop}
	p.refuseWanted(cluster.Tags)
	for _, pool := range cluster.Pools {
		p.refuseWanted(pool.Tags)
	}
	if cluster.IsEmpty() {
		p.Notice(fmt.Sprintf("no machine of %s was found in %s", cluster.Name, cluster.Region))
	}
	if unknown := cluster.Unknown(); len(unknown) > 0 {
		p.Notice("these machines are left alone, since no MachineDeployment or control plane in the input has them: " + lists.Few(unknown))
	}
	p.retagMachines(cluster)
	return p
}
