package cloud

import (
	"context"
	"fmt"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/pkg/tags"
)

// A Scope says what to read besides the resources that carry the cluster's ownership tag.
type Scope struct {
	Cluster string
	// These are names that the manifest needs, which someone else may have taken.
	Templates, Groups, SecurityGroups, KeyPairs, Profiles []string
	// IAM and load balancers have no tag filter, so these are all the names that the cluster's could have.
	Roles, Balancers, TargetGroups []string
	// These are things outside the cluster that the manifest names.
	VPCs, Subnets, SecurityGroupIDs, PublicIPs, AllocationIDs, NATGatewayIDs, TargetGroupARNs []string
	// Remembered is called once the reads that do not need it are under way.
	Remembered func() (Remembered, error)
}

// Remembered names the places that hold, or once held, something of ours that no listing would find.
type Remembered struct {
	GroupsWithHooks, SecurityGroupIDs, EKSClusters []string
}

// A Snapshot is what the account holds of one cluster. Its calls grow with pages, not with groups.
type Snapshot struct {
	Network
	Compute
	Identity
	Balancing
	Machines
}

// A reading is a snapshot being taken.
type reading struct {
	*Clients
	*Snapshot
	scope Scope
	owned ec2types.Filter
}

// Snapshot reads the cluster's resources. A failed read is an error, never an absence.
func (c *Clients) Snapshot(ctx context.Context, scope Scope) (*Snapshot, error) {
	r := reading{c, &Snapshot{}, scope, Filter("tag:"+tags.OwnershipKey(scope.Cluster), tags.Owned)}
	err := together(
		func() error { return r.readNetwork(ctx) },
		func() error { return r.readTemplates(ctx) },
		func() error { return r.readGroupsAndMachines(ctx) },
		func() error { return r.readKeyPairs(ctx) },
		func() error { return r.readIdentity(ctx) },
		func() error { return r.readBalancing(ctx) },
	)
	if err != nil {
		return nil, fmt.Errorf("reading the account: %w", err)
	}
	return r.Snapshot, nil
}

// into returns a read that stores a listing.
func into[Item any](ctx context.Context, items *[]Item, list lister[Item], filters ...ec2types.Filter) func() error {
	return func() (err error) {
		*items, err = list(ctx, filters...)
		return err
	}
}
