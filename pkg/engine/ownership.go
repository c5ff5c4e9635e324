package engine

import (
	"cmp"
	"encoding/json"
)

// Ownership says whose a live resource is.
type Ownership int

// The degrees of ownership, weakest first.
const (
	// Foreign is not the cluster's, or does not exist.
	Foreign Ownership = iota
	// Unmanaged is the cluster's, but another tool's to change.
	Unmanaged
	// Owned is the direct target's to change and delete.
	Owned
)

// InCluster reports whether the resource is the cluster's, whoever manages it.
func (o Ownership) InCluster() bool { return o != Foreign }

// An OwnedPart is something that upup made and that takes no tags. The record lists them, so that only those are removed.
type OwnedPart struct {
	Kind string `json:"kind"`
	// Parent is the resource that holds the part, and Name tells it from the others there.
	Parent string `json:"parent"`
	Name   string `json:"name"`
}

func (p OwnedPart) String() string { return p.Kind + " " + p.Parent + " " + p.Name }

// Compare orders parts by kind, parent and name.
func (p OwnedPart) Compare(other OwnedPart) int {
	return cmp.Or(cmp.Compare(p.Kind, other.Kind), cmp.Compare(p.Parent, other.Parent), cmp.Compare(p.Name, other.Name))
}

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

// A Cohort is the machines that were there when some things left the manifest. The things stay until those have gone.
type Cohort struct {
	Things []string `json:"things"`
	// Machines is sorted.
	Machines []string `json:"machines"`
}

// Remembered is a task of a file target's output, as its record holds it.
type Remembered struct {
	Key
	// AddressedAs is the name that the task's address and logical id are made of, where that is not its own.
	AddressedAs string          `json:"addressedAs,omitempty"`
	Task        json.RawMessage `json:"task"`
}
