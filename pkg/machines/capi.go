package machines

import (
	"cmp"
	"context"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// CAPI is the machines of a Cluster API cluster.
type CAPI struct {
	*manifest.CAPICluster
	machines *ec2.Machines
}

// ReadCAPI finds them by the provider's ownership tag.
func ReadCAPI(ctx context.Context, clients *cloud.Clients, cluster *manifest.CAPICluster) (CAPI, error) {
	machines, err := ec2.ReadMachines(ctx, clients, "sigs.k8s.io/cluster-api-provider-aws/cluster/"+cluster.Name, tags.Owned)
	return CAPI{cluster, machines}, err
}

// IsEmpty reports whether no machine was found.
func (c CAPI) IsEmpty() bool { return len(c.machines.Instances) == 0 }

// Reread implements Taggable.
func (c CAPI) Reread(ctx context.Context, clients *cloud.Clients, goal tags.Goal) ([]Edit, error) {
	now, err := ReadCAPI(ctx, clients, c.CAPICluster)
	if err != nil {
		return nil, err
	}
	return now.Edits(goal), nil
}

// Edits gives each machine the tags of the pool whose name is the longest prefix of its own.
func (c CAPI) Edits(goal tags.Goal) []Edit {
	// The pool at the end is for machines that are in no other, such as the bastion.
	pools := append(slices.Clone(c.Pools), manifest.CAPIPool{})
	slices.SortStableFunc(pools, func(a, b manifest.CAPIPool) int { return cmp.Compare(len(b.Prefix), len(a.Prefix)) })
	taggings := lists.Map(pools, func(pool manifest.CAPIPool) tagging {
		return tagging{
			change: engine.Key{Kind: Kind, Name: cmp.Or(pool.Prefix, c.Name)},
			wanted: goal.For(tags.Merge(c.Tags, pool.Tags), tags.None),
			owns:   func(device string, _ tags.Set) bool { return slices.Contains(pool.Devices, device) },
		}
	})
	return editsFor(c.machines, goal.Drop, func(_ ec2types.Instance, live tags.Set) (tagging, bool) {
		machine := live["MachineName"]
		// Two namespaces can each have a cluster of this name.
		if namespace, _, ok := strings.Cut(machine, "/"); ok && c.Namespace != "" && namespace != c.Namespace {
			return tagging{}, false
		}
		i := slices.IndexFunc(pools, func(pool manifest.CAPIPool) bool {
			return pool.Prefix == "" || machine == pool.Prefix || strings.HasPrefix(machine, pool.Prefix+"-")
		})
		t := taggings[i]
		if pools[i].Prefix == "" && machine != "" {
			// Its template is not in the input, and the tags that its ledger lists may be that template's.
			t.wanted = func(live tags.Set) tags.Set { return tags.Merge(live.Listed(), c.Tags).WithLedger(tags.None) }
		}
		return t, true
	})
}
