package plan

import (
	"reflect"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// An Output is what a file target keeps from one render to the next.
type Output struct {
	Tasks []engine.Remembered
	// Cohorts lists what has left the manifest and stays. It names no real machine.
	Cohorts []engine.Cohort
	// Earlier gives, by group, the security groups and profiles that its machines may have from earlier templates.
	Earlier map[string][]engine.Ref
}

// Render plans a file target's next output. It judges the step from the last as Update does, and takes every group to have machines.
func Render(m *model.Model, desired *tasks.Set, last Output, target tags.Owner, options UpdateOptions) (p *Plan, set *tasks.Set, next Output, err error) {
	p = Empty(m.Cluster)
	if next.Tasks, err = desired.Remember(); err != nil || last.Tasks == nil || last.Earlier == nil && last.Cohorts == nil && reflect.DeepEqual(last.Tasks, next.Tasks) {
		p.Notices = append(p.Notices, m.Notices...)
		return p, desired, next, err
	}
	survey, err := tasks.Recall(desired, last.Tasks, target)
	if err != nil {
		return nil, nil, next, err
	}
	standing := Standing{Cohorts: last.Cohorts}
	standing.Users, next.Earlier = machines.Assumed(survey, lo.Ternary(options.Release, nil, last.Earlier))
	p, survey = Update(m, survey, nil, standing, options)
	p.AssumesMachines, next.Cohorts = true, p.Cohorts

	dropped := map[engine.Key]bool{}
	for _, change := range p.Changes {
		dropped[change.Key] = change.Action == engine.Delete
	}
	for _, deferred := range p.Deferred {
		dropped[deferred.Key] = true
	}
	set = survey.NextOutput(dropped)
	next.Tasks, err = set.Remember()
	return p, set, next, err
}
