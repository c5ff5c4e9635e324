package machines

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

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

// generated matches a part of a name that Kubernetes made up, from an alphabet without vowels.
const generated = `-[b-df-hj-np-tv-z0-9]+`

// A deployment's machines are named after it and one of its sets, and a control plane's after it alone.
var machineName = map[bool]*regexp.Regexp{true: regexp.MustCompile("^" + generated + generated + "$"), false: regexp.MustCompile("^" + generated + "$")}

// poolOf returns a machine's pool, which is empty for the bastion. ok is false for a machine whose tags come from
// something that is not in the input: another deployment, a MachinePool, or a cluster in another namespace.
func (c CAPI) poolOf(live tags.Set) (pool manifest.CAPIPool, ok bool) {
	name := live["MachineName"]
	if name == "" {
		return pool, live[ec2.GroupNameTag] == ""
	}
	return lo.Find(c.Pools, func(pool manifest.CAPIPool) bool {
		rest, found := strings.CutPrefix(name, pool.Prefix)
		return found && machineName[pool.IsDeployment].MatchString(rest)
	})
}

// Unknown lists the machines that are left alone.
func (c CAPI) Unknown() []string {
	return lo.FilterMap(c.machines.Instances, func(instance ec2types.Instance, _ int) (string, bool) {
		live := ec2.TagSet(instance.Tags)
		_, known := c.poolOf(live)
		return cmp.Or(live["MachineName"], *instance.InstanceId), !known
	})
}

// Edits gives each machine the tags of the cluster and of its pool.
func (c CAPI) Edits(goal tags.Goal) []Edit {
	taggings := lo.SliceToMap(append(slices.Clone(c.Pools), manifest.CAPIPool{}), func(pool manifest.CAPIPool) (string, tagging) {
		return pool.Prefix, tagging{
			change: engine.Key{Kind: Kind, Name: cmp.Or(pool.Prefix, c.Name)},
			wanted: goal.For(tags.Merge(c.Tags, pool.Tags), tags.None),
			owns:   func(device string, _ tags.Set) bool { return slices.Contains(pool.Devices, device) },
		}
	})
	return editsFor(c.machines, goal.Drop, func(_ ec2types.Instance, live tags.Set) (tagging, bool) {
		pool, ok := c.poolOf(live)
		return taggings[pool.Prefix], ok
	})
}
