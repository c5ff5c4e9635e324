package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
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
	j.plan = func(ctx context.Context) (round, error) {
		record, err := j.loadRecord(ctx)
		if err != nil {
			return round{}, err
		}
		var made []string
		if record != nil {
			if made = record.Made; record.Region != region {
				return round{}, fmt.Errorf("%s is in %s, not in %s: add --region %[2]s", cluster, record.Region, region)
			}
		}
		survey, err := surveyOwned(ctx, j.clients, cluster, made)
		if err != nil {
			return round{}, err
		}
		p := plan.Delete(survey, options.Volumes)
		r := round{Plan: p, stored: record}
		if record == nil && !p.IsEmpty() {
			// Given the wrong region, this would take the roles from under a running cluster.
			if !slices.ContainsFunc(survey.Matches, isRegional) {
				return round{}, fmt.Errorf("%s has roles, but no record and nothing in %s: check --region and --state", cluster, region)
			}
			// A run that is cut short may leave only roles, and the next needs to know that the region is right.
			r.before = &state.Record{Cluster: cluster, Region: region}
		}
		return r, refusalsError(p)
	}
	return j.run(ctx, options.Yes)
}

// isRegional reports whether a resource of ours shows which region the cluster is in. IAM is global, and does not.
func isRegional(m *tasks.Match) bool {
	return m.Ours && m.Kind.Service != "" && m.Kind.Service != tags.Role && m.Kind.Service != tags.Profile
}

func refusalsError(p *plan.Plan) error {
	return errors.Join(lists.Map(p.Refusals, func(r *engine.Refusal) error { return r })...)
}
