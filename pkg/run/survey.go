package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// A reading is a cluster's model, matched against its account.
type reading struct {
	model  *model.Model
	survey *tasks.Survey
	// record is nil where there is none.
	record   *state.Record
	adopted  []string
	problems manifest.Problems
}

// A reader says how to read a cluster.
type reader struct {
	clients *cloud.Clients
	// offline is the cluster's model before any lookup, which is enough to say what to read.
	offline *model.Model
	owner   tags.Owner
	// lookups is nil for a command that needs no images.
	lookups *model.Lookups
	// record is nil for a command that does without it.
	record func(context.Context) (*state.Record, error)
	// adopting takes the account's word, over the record's, on whose user data a template holds.
	adopting bool
}

// start runs work in the background, and returns a function that waits for its result.
func start[T any](work func() (T, error)) func() (T, error) {
	var (
		value T
		err   error
		done  = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = work()
	}()
	return func() (T, error) {
		<-done
		return value, err
	}
}

// read makes the lookups, reads the record and takes the snapshot, all side by side, and then runs Find.
func (r reader) read(ctx context.Context) (out reading, err error) {
	lookups := start(func() (model.Resolved, error) {
		if r.lookups == nil {
			return model.Resolved{}, nil
		}
		return r.lookups.Resolve(ctx, r.clients)
	})
	made := start(func() (made []string, err error) {
		if r.record != nil {
			if out.record, err = r.record(ctx); out.record != nil {
				made = out.record.Made
			}
		}
		return made, err
	})
	scope := r.offline.Scope()
	scope.Remembered = start(func() (cloud.Remembered, error) {
		claims, err := made()
		return tasks.Remember(slices.Concat(claims, r.offline.Claims())), err
	})
	// An EKS cluster's security group is one of the things to read, and only the lookup knows it.
	if r.lookups != nil && r.lookups.NeedEKS() {
		resolved, _ := lookups()
		for _, facts := range resolved.EKS {
			scope.SecurityGroupIDs = append(scope.SecurityGroupIDs, facts.SecurityGroup)
		}
	}
	snapshot, snapshotErr := r.clients.Snapshot(ctx, scope)
	resolved, lookupErr := lookups()
	claims, recordErr := made()
	if err := cmp.Or(recordErr, lookupErr, snapshotErr); err != nil {
		return out, err
	}

	// Without a record, user data that upup did not write is kept all the same.
	if out.record == nil || r.adopting {
		out.adopted = plan.Adopted(snapshot)
	}
	if out.record != nil {
		out.adopted = append(out.adopted, plan.StillLive(out.record.Adopted, snapshot)...)
	}
	out.model, err = model.Build(r.offline.Manifest, model.Inputs{Owner: r.owner, Resolved: resolved, Adopted: out.adopted})
	out.problems, _ = errors.AsType[manifest.Problems](err)
	out.survey = tasks.NewSurvey(out.model.Set, snapshot, claims)
	return out, nil
}

// surveyOwned finds what an account holds of a cluster that is known only by name.
func surveyOwned(ctx context.Context, clients *cloud.Clients, cluster string, made []string) (*tasks.Survey, error) {
	scope := model.Scope(cluster)
	remembered := tasks.Remember(made)
	remembered.GroupsWithHooks = nil // Hooks go with their groups.
	scope.Remembered = func() (cloud.Remembered, error) { return remembered, nil }
	snapshot, err := clients.Snapshot(ctx, scope)
	if err != nil {
		return nil, err
	}
	return tasks.NewSurvey(tasks.NewSet(cluster), snapshot, made), nil
}

// buildOffline finds every fault that needs no account.
func buildOffline(cluster *manifest.Cluster, inputs model.Inputs) (*model.Model, error) {
	m, err := model.Build(cluster, inputs)
	if err == nil && len(cluster.Groups) == 0 {
		// Input that was cut short must never read as a wish to delete every group.
		err = manifest.Problems{cluster.Problem("metadata.name", "has no InstanceGroup: pass the groups' files with -f too, or use `upup delete cluster`")}
	}
	return m, err
}
