package plan

import (
	"cmp"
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

// Retag plans only the live tags of a cluster, whoever manages it. Each resource keeps its owner.
func Retag(ctx context.Context, m *model.Model, survey *tasks.Survey, clients *cloud.Clients, drop []string) (*Plan, error) {
	p := newPlan(survey)
	found := false
	for _, match := range survey.Matches {
		if match.Desired == nil || !match.Belongs || !isTaggable(match) {
			continue
		}
		found = true
		desired := match.Desired.Common().Tags
		p.refuseWanted(desired, drop)
		if fields := p.retag(match, desired.WithLedger(match.Actual.Common().Tags.Owner()), drop); len(fields) > 0 {
			p.Changes = append(p.Changes, engine.NewChange(match.Key, engine.Update, fields, 0))
		}
	}
	if !found {
		return nil, fmt.Errorf("nothing in %s carries the tag %s=owned: check the account, or create the cluster first", clients.Region, tags.OwnershipKey(m.Cluster))
	}
	fleet := NewFleet(m, survey, clients, UpdateOptions{}.admits)
	if err := fleet.ReadVersions(ctx, Volumes); err != nil {
		return nil, err
	}
	p.retagFleet(fleet, drop, func(g *model.Group) func(tags.Set) tags.Set {
		return always(g.Tags.WithLedger(survey.Match(g.Scaling.Key).Actual.Common().Tags.Owner()))
	})
	return p, nil
}

// refuseWanted refuses, once for each key, to drop a tag that the manifest sets.
func (p *Plan) refuseWanted(desired tags.Set, drop []string) {
	for _, key := range drop {
		refusal := engine.Key{Kind: "Tag", Name: key}
		if _, wanted := desired[key]; wanted && !slices.ContainsFunc(p.Refusals, func(r *engine.Refusal) bool { return r.Key == refusal }) {
			p.refuse(refusal, "is named by --remove, but the manifest sets it: take it out of one of the two")
		}
	}
}

// RetagCAPI plans the tags of a Cluster API cluster's machines.
func RetagCAPI(ctx context.Context, cluster *manifest.CAPICluster, clients *cloud.Clients, drop []string) (*Plan, error) {
	p := Empty(cluster.Name)
	// The pool at the end is for machines that no other claims, such as the bastion.
	pools := append(slices.Clone(cluster.Pools), manifest.CAPIPool{})
	slices.SortStableFunc(pools, func(a, b manifest.CAPIPool) int { return cmp.Compare(len(b.Prefix), len(a.Prefix)) })
	taggings := lists.Map(pools, func(pool manifest.CAPIPool) tagging {
		desired := tags.Merge(cluster.Tags, pool.Tags)
		p.refuseWanted(desired, drop)
		return tagging{
			change:  engine.Key{Kind: MachinesKind, Name: cmp.Or(pool.Prefix, cluster.Name)},
			desired: always(desired.WithLedger(tags.None)),
			owns:    func(device string, _ tags.Set) bool { return slices.Contains(pool.Devices, device) },
		}
	})
	read := 0
	p.sweep = func(ctx context.Context) ([]edit, error) {
		machines, err := clients.ReadMachines(ctx, "sigs.k8s.io/cluster-api-provider-aws/cluster/"+cluster.Name, tags.Owned)
		if err != nil {
			return nil, err
		}
		read = len(machines.Instances)
		return machineEdits(machines, drop, func(_ ec2types.Instance, live tags.Set) (tagging, bool) {
			machine := live["MachineName"]
			// Two namespaces can each have a cluster of this name.
			if namespace, _, ok := strings.Cut(machine, "/"); ok && cluster.Namespace != "" && namespace != cluster.Namespace {
				return tagging{}, false
			}
			i := slices.IndexFunc(pools, func(pool manifest.CAPIPool) bool {
				return pool.Prefix == "" || machine == pool.Prefix || strings.HasPrefix(machine, pool.Prefix+"-")
			})
			if pools[i].Prefix == "" && machine != "" {
				return withoutRemoval(taggings[i], cluster.Tags), true
			}
			return taggings[i], true
		}), nil
	}
	edits, err := p.sweep(ctx)
	if err == nil && read == 0 {
		p.Notice(fmt.Sprintf("no machine of %s was found in %s", cluster.Name, clients.Region))
	}
	p.retagMachines(edits)
	return p, err
}

// withoutRemoval is for a machine whose template is not in the input: the tags that its ledger lists stay, since they may be that template's.
func withoutRemoval(t tagging, desired tags.Set) tagging {
	t.desired = func(live tags.Set) tags.Set {
		return tags.Merge(live.Listed(), desired).WithLedger(tags.None)
	}
	return t
}
