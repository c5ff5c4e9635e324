package run

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/tags"
)

// RetagOptions shape a retag.
type RetagOptions struct {
	Yes bool
	// Remove lists keys to drop although no ledger lists them.
	Remove []string
}

// A Retagged is what came of retagging one cluster.
type Retagged struct {
	Cluster string
	Result
	Err error
}

// clustersAtOnce bounds the clusters that are read and tagged side by side.
const clustersAtOnce = 16

// Retag mends the live tags of every cluster in the input. One cluster's failure does not stop the others.
// It takes no lock and keeps no record, since the cluster may be another tool's.
func (e Env) Retag(ctx context.Context, input *manifest.Input, options RetagOptions) ([]Retagged, error) {
	for _, key := range options.Remove {
		if tags.IsSystem(key) || key == "" {
			return nil, fmt.Errorf("--remove %q is a system tag, by which resources are found: it cannot be removed", key)
		}
	}
	results := make([]Retagged, len(input.Clusters)+len(input.CAPI))
	var clusters errgroup.Group
	clusters.SetLimit(clustersAtOnce)
	begin := func(i int, name, region string, planner func(*cloud.Clients) (*plan.Plan, error)) {
		clusters.Go(func() error {
			results[i].Cluster = name
			results[i].Result, results[i].Err = e.retagOne(ctx, region, options.Yes, planner)
			return nil
		})
	}
	for i, cluster := range input.Clusters {
		begin(i, cluster.Name, cluster.Region, func(clients *cloud.Clients) (*plan.Plan, error) {
			offline, err := model.Build(cluster, model.Inputs{})
			if err != nil {
				return nil, err
			}
			r, err := reader{clients: clients, offline: offline}.read(ctx)
			if err != nil {
				return nil, err
			}
			return plan.Retag(ctx, r.model, r.survey, clients, options.Remove)
		})
	}
	for i, cluster := range input.CAPI {
		begin(len(input.Clusters)+i, cluster.Name, cluster.Region, func(clients *cloud.Clients) (*plan.Plan, error) {
			if err := model.CheckCAPITags(cluster).Err(); err != nil {
				return nil, err
			}
			return plan.RetagCAPI(ctx, cluster, clients, options.Remove)
		})
	}
	return results, clusters.Wait()
}

func (e Env) retagOne(ctx context.Context, region string, yes bool, planner func(*cloud.Clients) (*plan.Plan, error)) (Result, error) {
	clients, err := e.Connect(ctx, region)
	if err != nil {
		return Result{}, err
	}
	p, err := planner(clients)
	if err != nil {
		return Result{}, err
	}
	if err := refusalsError(p); err != nil {
		return Result{}, err
	}
	if !yes || p.IsEmpty() {
		return Result{Plan: p}, nil
	}
	outcome := p.Apply(ctx, clients, e.Progress)
	if !outcome.OK() {
		err = ErrIncomplete
	}
	return Result{p, &outcome}, err
}
