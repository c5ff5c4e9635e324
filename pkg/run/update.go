package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// UpdateOptions shape an update on the direct target.
type UpdateOptions struct {
	plan.UpdateOptions
	Yes, AllowTerminate bool
}

// Update makes the account match the manifest.
func (e Env) Update(ctx context.Context, cluster *manifest.Cluster, options UpdateOptions) (Result, error) {
	j, err := e.manifestJob(ctx, cluster, false, func(ctx context.Context, r reading, clients *cloud.Clients) (*plan.Plan, error) {
		if err := checkGroups(r, options.Groups); err != nil {
			return nil, err
		}
		return plan.Update(ctx, r.model, r.survey, clients, options.UpdateOptions)
	})
	if err != nil {
		return Result{}, err
	}
	if !options.AllowTerminate {
		j.approve = (*plan.Plan).Consent
	}
	return j.run(ctx, options.Yes)
}

// Adopt takes over what kops built, writing only ledger tags and the record.
func (e Env) Adopt(ctx context.Context, cluster *manifest.Cluster, yes bool) (Result, error) {
	j, err := e.manifestJob(ctx, cluster, true, func(ctx context.Context, r reading, clients *cloud.Clients) (*plan.Plan, error) {
		return plan.Adopt(ctx, r.model, r.survey, clients)
	})
	if err != nil {
		return Result{}, err
	}
	return j.run(ctx, yes)
}

// manifestJob is the path from a manifest to a plan: validate, read, Find, CheckChanges, and the rules for frozen fields.
func (e Env) manifestJob(ctx context.Context, cluster *manifest.Cluster, adopting bool, planner func(context.Context, reading, *cloud.Clients) (*plan.Plan, error)) (*job, error) {
	offline, err := buildOffline(cluster, model.Inputs{})
	if err != nil {
		return nil, err
	}
	j, err := e.newJob(ctx, cluster.Name, cluster.Region)
	if err != nil {
		return nil, err
	}
	lookups, facts := model.LookupsFor(cluster, true), cluster.Facts()
	j.plan = func(ctx context.Context) (round, error) {
		r, err := reader{j.clients, offline, tags.Direct, &lookups, j.loadRecord, adopting}.read(ctx)
		if err != nil {
			return round{}, err
		}
		frozen, err := e.frozen(ctx, r, facts)
		if err != nil || frozen != nil {
			// What else would be refused follows from these, or is judged against the wrong place.
			return round{}, cmp.Or(err, frozen.Err())
		}
		p, err := planner(ctx, r, j.clients)
		if err != nil {
			return round{}, err
		}
		if err := append(r.problems, r.model.Locate(p.Refusals)...).Err(); err != nil {
			return round{}, err
		}
		after := &state.Record{Cluster: cluster.Name, Region: cluster.Region, Frozen: facts.Values(), Made: p.Made, Adopted: r.adopted}
		// What is about to be made is claimed first, so that a run which is killed leaves nothing unclaimed.
		before := *after
		if r.record != nil && !adopting {
			before.Made = slices.Concat(r.record.Made, p.Made)
		}
		return round{p, r.record, &before, after}, nil
	}
	return j, nil
}

// frozen lists the edits to frozen fields that the account does not excuse.
func (e Env) frozen(ctx context.Context, r reading, facts manifest.Facts) (problems manifest.Problems, err error) {
	if r.record == nil {
		return nil, nil
	}
	moved := r.record.Region != r.model.Manifest.Region
	if moved {
		clients, err := e.Connect(ctx, r.record.Region)
		if err != nil {
			return nil, err
		}
		there, err := surveyOwned(ctx, clients, r.model.Cluster, r.record.Made)
		if err != nil {
			return nil, err
		}
		moved = slices.ContainsFunc(there.Matches, isRegional)
	}
	for _, v := range facts.Violations(r.record.Frozen) {
		if moved || v.Holder != manifest.HeldByRegion && !plan.Excused(v, r.model, r.survey) {
			problems = append(problems, v.Problem())
		}
	}
	return problems, nil
}

// checkGroups refuses a name that is neither in the manifest nor that of a live group.
func checkGroups(r reading, names []string) error {
	for _, name := range names {
		known := slices.ContainsFunc(r.survey.Matches, func(m *tasks.Match) bool {
			return m.Desired != nil && m.Desired.Common().Group == name || m.Actual != nil && m.Actual.Common().Group == name
		})
		if !known || name == "" {
			return fmt.Errorf("--instance-group %q is not a group of %s: choose from %s", name, r.model.Cluster,
				lists.Few(lists.Map(r.model.Groups, func(g model.Group) string { return g.Name })))
		}
	}
	return nil
}
