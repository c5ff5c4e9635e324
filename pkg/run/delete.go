package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tasks"
)

// DeleteOptions shape a deletion.
type DeleteOptions struct {
	Yes, Volumes bool
}

// Delete removes what the direct target owns of a cluster, and then its record.
func (e Env) Delete(ctx context.Context, cluster, region string, options DeleteOptions) (Result, error) {
	j, err := e.newJob(ctx, cluster, region)
	if err != nil {
		return Result{}, err
	}
	j.plan = func(ctx context.Context) (plannedRun, error) {
		record, err := j.loadRecord(ctx)
		if err != nil {
			return plannedRun{}, err
		}
		if record != nil && record.Region != region {
			return plannedRun{}, fmt.Errorf("%s is in %s, not in %s: add --region %[2]s", cluster, record.Region, region)
		}
		survey, err := e.surveyOwned(ctx, j.clients, cluster, lo.FromPtr(record).Parts)
		if err != nil {
			return plannedRun{}, err
		}
		p := plan.Delete(survey, options.Volumes)
		r := plannedRun{Plan: p, subject: plan.Subject{Survey: survey}, stored: record}
		if record == nil && !p.IsEmpty() {
			// Given the wrong region, this would take the roles from under a running cluster.
			if !slices.ContainsFunc(survey.Matches, isRegional) {
				return plannedRun{}, fmt.Errorf("%s has roles, but no record and nothing in %s: check --region and --state", cluster, region)
			}
			// A run that is cut short may leave only roles, and the next needs to know that the region is right.
			r.before = &state.Record{Cluster: cluster, Region: region}
		}
		return r, refusalsError(p)
	}
	return j.run(ctx, "delete cluster", options.Yes)
}

// isRegional reports whether a resource of ours shows which region the cluster is in.
func isRegional(m *tasks.Match) bool {
	return m.IsOwned() && m.IsTaggable() && !m.Kind.Service.Global
}

func refusalsError(p *plan.Plan) error {
	return errors.Join(lists.Map(p.Refusals, func(r *engine.Refusal) error { return r })...)
}
