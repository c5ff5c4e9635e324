package run

import (
	"cmp"
	"context"

	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
)

// Instances lists the cluster's machines, whoever built it, and says which differ from the manifest.
func (e Env) Instances(ctx context.Context, cluster *manifest.Cluster) ([]plan.Machine, error) {
	_, machines, err := e.readFleet(ctx, cluster)
	return machines, err
}

// readFleet reads the cluster, and lists the machines of all its groups.
func (e Env) readFleet(ctx context.Context, cluster *manifest.Cluster) (reading, []plan.Machine, error) {
	offline, err := model.Build(cluster, model.Inputs{})
	if err != nil {
		return reading{}, nil, err
	}
	clients, err := e.Connect(ctx, cluster.Region)
	if err != nil {
		return reading{}, nil, err
	}
	r, err := reader{clients: clients, offline: offline, lookups: new(model.LookupsFor(cluster, true))}.read(ctx)
	if err := cmp.Or(err, r.problems.Err()); err != nil {
		return r, nil, err
	}
	fleet := plan.NewFleet(r.model, r.survey, clients, func(string) bool { return true })
	if err := fleet.ReadVersions(ctx, plan.Reasons); err != nil {
		return r, nil, err
	}
	return r, fleet.Machines(), nil
}
