// Package engine holds keys, references, field diffs and the graph walk. It knows nothing of AWS.
package engine

import (
	"cmp"
	"fmt"
)

// A Key names one task.
type Key struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (k Key) String() string { return k.Kind + "/" + k.Name }

// Compare orders keys by kind, then by name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Name, other.Name))
}

// A Ref names a task, or something outside the cluster by its id. The zero Ref names nothing.
type Ref struct {
	Key Key
	ID  string
}

// Outside refers to something that exists already.
func Outside(id string) Ref { return Ref{ID: id} }

// IsZero reports whether r names nothing.
func (r Ref) IsZero() bool { return r == Ref{} }

// IsTask reports whether r names a task.
func (r Ref) IsTask() bool { return r.Key != Key{} }

func (r Ref) String() string { return cmp.Or(r.Key.Name, r.ID) }

// An Attr is a fact about a resource that is known only once it exists.
type Attr string

// The attributes that one task can take from another.
const (
	ID        Attr = "id" // whatever other resources name it by: an id, a name or an ARN
	ARN       Attr = "arn"
	Version   Attr = "version"
	IPv4Range Attr = "ipv4Range"
	IPv6Range Attr = "ipv6Range"
)

// Attrs holds one resource's attributes.
type Attrs map[Attr]string

// An Output is a value that the file targets publish: a text, or an attribute of one or more resources.
type Output struct {
	Name string
	Text string
	Refs []Ref
	Attr Attr
	List bool
}

// A Refusal says why a task cannot be carried out. Its message ends with the remedy.
type Refusal struct {
	Key     Key
	Field   string
	Message string
}

// Refuse returns a Refusal for a field. Whoever runs the task fills in the key.
func Refuse(field, message string) error { return &Refusal{Field: field, Message: message} }

func (r *Refusal) Error() string {
	if r.Field == "" {
		return fmt.Sprintf("%s %s", r.Key, r.Message)
	}
	return fmt.Sprintf("%s: %s %s", r.Key, r.Field, r.Message)
}
