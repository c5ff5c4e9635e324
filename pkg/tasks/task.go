// Package tasks holds one declarative task for each kind of AWS resource.
package tasks

import (
	"context"
	"slices"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// A Resource is a task of any kind. It is an immutable value that describes either what is desired or what is live.
type Resource interface {
	Kind() *Kind
	Common() Meta
	// Fields lists every setting but the resource's own tags.
	Fields() engine.Fields
	RenderTerraform(*terraform.File) error
	RenderCloudFormation(*cloudformation.Template) error
}

// A Task is the whole contract of a kind. A kind that lacks a part of it does not compile.
type Task[T Resource] interface {
	Resource
	// Find returns the cluster's live resources of this kind, and their namesakes. It does no I/O.
	Find(*Live) []Found[T]
	// CheckChanges refuses what AWS would refuse, frozen fields aside. It does no I/O.
	CheckChanges(Change[T]) error
	// RenderDirect creates the resource with its tags, or updates everything but its tags.
	RenderDirect(context.Context, *direct.Target, Change[T]) (engine.Attrs, error)
	// Delete is called on the actual value, and succeeds if the resource is gone already.
	Delete(ctx context.Context, t *direct.Target, id string) error
}

// The optional parts of the contract.
type (
	// identified is a kind that is matched to live resources by other than its name, best evidence first.
	identified interface{ identities() []string }
	// part is a kind that exists only within another resource.
	part interface{ parent() engine.Ref }
	// claimant is a kind with untaggable pieces, which the record lists so that only ours are ever removed.
	claimant interface{ claims() []string }
	// asker is a kind that needs more read than what carries the ownership tag.
	asker interface{ ask(*cloud.Scope) }
	// settler is a kind with values that only the other side knows; it returns desired and actual made comparable.
	settler[T Resource] interface {
		settle(actual T, live *Live) (_, _ T)
	}
	// terminator is a kind whose changes can terminate machines.
	terminator[T Resource] interface{ terminates(Change[T]) int }
	// addressed is a kind whose Terraform address is not its type and name.
	addressed interface{ address() terraform.Address }
	// importer is a kind that is more than one resource in Terraform.
	importer interface {
		importParts(f *terraform.File, m *Match)
	}
)

// Leaving says what becomes of a resource that has left the manifest.
type Leaving int

// The ways to leave.
const (
	// Pruned resources are deleted on request.
	Pruned Leaving = iota
	// Revoked ones grant access or steer traffic, and go with the next apply.
	Revoked
	// Kept ones hold data. Only deleting the cluster removes them, and only on request.
	Kept
)

// A Kind describes a type of task.
type Kind struct {
	Name      string
	Terraform string
	// Service is empty for a kind that takes no tags.
	Service tags.Service
	Leaving Leaving
	// DeleteAfter lists kinds that must be gone first, though they hold no reference to this one.
	DeleteAfter []*Kind
	// Writes and Deletes list the IAM actions of RenderDirect and of Delete.
	Writes, Deletes []string
}

// Meta is what every task has.
type Meta struct {
	Name string
	// Group is the instance group that the task belongs to, if any.
	Group string
	Tags  tags.Set
	// After lists tasks that must be ready first, though this one does not refer to them.
	After []engine.Ref
}

// Common returns m.
func (m Meta) Common() Meta { return m }

// KeyOf returns a task's key.
func KeyOf(r Resource) engine.Key { return engine.Key{Kind: r.Kind().Name, Name: r.Common().Name} }

// RefTo refers to the task of a kind that has the given name.
func RefTo[T Resource](name string) engine.Ref {
	var zero T
	return engine.Ref{Key: engine.Key{Kind: zero.Kind().Name, Name: name}}
}

// Needs returns the keys of the tasks that must be ready before r.
func Needs(r Resource) []engine.Key {
	var keys []engine.Key
	for _, ref := range slices.Concat(r.Fields().Refs(), r.Common().After) {
		if ref.IsTask() {
			keys = append(keys, ref.Key)
		}
	}
	return keys
}

// Found is a live resource.
type Found[T Resource] struct {
	Actual T
	Facts
}

// Facts is what is known of a live resource besides its settings.
type Facts struct {
	ID string
	// TagID and ImportID are set where tag calls or Terraform do not know the resource by ID.
	TagID, ImportID string
	Attrs           engine.Attrs
	// Pending is set while AWS is still making the resource, and Deleting while it is removing it.
	Pending, Deleting bool
	// Marked is set for an untaggable resource that says by itself that it is ours.
	Marked bool
}

// A Change is what RenderDirect must do. Actual is zero where the resource does not exist.
type Change[T Resource] struct {
	Found[T]
	Exists bool
	Fields []engine.FieldChange
	Live   *Live
}

// Touches reports whether any of the fields differs, or any field under one of them.
func (c Change[T]) Touches(paths ...string) bool {
	return slices.ContainsFunc(c.Fields, func(f engine.FieldChange) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			return f.Path == path || len(f.Path) > len(path) && f.Path[:len(path)+1] == path+"."
		})
	})
}
