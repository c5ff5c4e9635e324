package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tasks"
)

// UpdateOptions shape an update on the direct target.
type UpdateOptions struct {
	plan.UpdateOptions
	Yes, AllowTerminate bool
}

// Update makes the account match the manifest.
func (e Env) Update(ctx context.Context, cluster *manifest.Cluster, options UpdateOptions) (Result, error) {
	j, err := e.manifestJob(ctx, cluster, options.UpdateOptions, false)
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
	j, err := e.manifestJob(ctx, cluster, plan.UpdateOptions{}, true)
	if err != nil {
		return Result{}, err
	}
	return j.run(ctx, yes)
}

// manifestJob is the path from a manifest to a plan: validate, read, Find, the rules for frozen fields, and CheckChanges.
func (e Env) manifestJob(ctx context.Context, cluster *manifest.Cluster, options plan.UpdateOptions, adopting bool) (*job, error) {
	offline, err := e.buildOffline(cluster, model.Inputs{})
	if err != nil {
		return nil, err
	}
	j, err := e.newJob(ctx, cluster.Name, cluster.Region)
	if err != nil {
		return nil, err
	}
	o, facts := e.lookingUp(j.clients, offline), cluster.Facts()
	o.record, o.adopting = j.loadRecord, adopting
	j.plan = func(ctx context.Context) (r plannedRun, _ error) {
		c, err := o.observe(ctx)
		if err != nil {
			return r, err
		}
		// What else would be refused follows from a frozen field, or is judged against the wrong place.
		if err := cmp.Or(e.checkFrozen(ctx, c, facts), checkGroups(c, options.Groups)); err != nil {
			return r, err
		}
		fleet, err := c.fleet(ctx, j.clients, options.Groups, machines.Staleness)
		if err != nil {
			return r, err
		}
		if !adopting {
			r.Plan = plan.Update(c.model, c.survey, fleet, options)
		} else if r.Plan, err = plan.Adopt(c.model, c.survey, fleet); err != nil {
			return r, err
		}
		r.subject, r.stored = plan.Subject{Survey: c.survey, Machines: fleet}, c.record
		r.after = &state.Record{Cluster: cluster.Name, Region: cluster.Region, Frozen: facts.Values(), Parts: r.Parts, Adopted: c.adopted}
		// What is about to be made is recorded first, so that a run which is killed leaves nothing that is not known as ours.
		r.before = new(*r.after)
		r.before.Parts = slices.Concat(lo.FromPtr(c.record).Parts, r.Parts)
		return r, append(c.problems, c.model.Locate(r.Refusals)...).Err()
	}
	return j, nil
}

// checkFrozen refuses the edits to frozen fields that the account does not show to be harmless.
func (e Env) checkFrozen(ctx context.Context, r observedCluster, facts manifest.Facts) error {
	if r.record == nil {
		return nil
	}
	moved := r.record.Region != r.model.Manifest.Region
	if moved {
		clients, err := e.Connect(ctx, r.record.Region)
		if err != nil {
			return err
		}
		there, err := e.surveyOwned(ctx, clients, r.model.Cluster, r.record.Parts)
		if err != nil {
			return err
		}
		moved = slices.ContainsFunc(there.Matches, isRegional)
	}
	var problems manifest.Problems
	for _, v := range facts.Violations(r.record.Frozen) {
		if moved || v.Backing != manifest.BackedByRegion && !model.FrozenEditAllowed(v, r.model, r.survey) {
			problems = append(problems, v.Problem())
		}
	}
	return problems.Err()
}

// checkGroups refuses a name that is neither in the manifest nor that of a live group.
func checkGroups(r observedCluster, names []string) error {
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
