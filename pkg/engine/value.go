package engine

import (
	"fmt"
	"slices"
	"strings"
)

// An Attr is a fact about a resource that is known only once it exists.
type Attr string

// The attributes that several kinds have. A kind may add its own.
const (
	ID        Attr = "id" // whatever other resources name it by: an id, a name or an ARN
	ARN       Attr = "arn"
	Version   Attr = "version"
	IPv4Range Attr = "ipv4Range"
	IPv6Range Attr = "ipv6Range"
)

// Attrs holds one resource's attributes.
type Attrs map[Attr]string

// A Value is text that may hold other tasks' attributes, which each target fills in in its own way.
type Value []Piece

// A Piece is text, or an attribute of a task.
type Piece struct {
	Text []byte
	Ref  Ref
	Attr Attr
}

// Literal returns a value that is only text, whatever the text holds.
func Literal[S ~string | ~[]byte](text S) Value {
	if len(text) == 0 {
		return nil
	}
	return Value{{Text: []byte(text)}}
}

// AttrOf returns a value that is an attribute of what ref names. Something outside the cluster has only its id.
func AttrOf(ref Ref, attr Attr) Value {
	if !ref.IsTask() {
		return Literal(ref.ID)
	}
	return Value{{Ref: ref, Attr: attr}}
}

// Join returns the values, one after another.
func Join(values ...Value) Value { return slices.Concat(values...) }

// Refs returns the tasks whose attributes the value holds.
func (v Value) Refs() (refs []Ref) {
	for _, piece := range v {
		if piece.Ref.IsTask() {
			refs = append(refs, piece.Ref)
		}
	}
	return refs
}

// A Resolver returns an attribute of a task's resource, or "" while it is not known.
type Resolver func(Ref, Attr) string

// Resolve fills in the attributes. known is false if one is missing.
func (v Value) Resolve(resolver Resolver) (text string, known bool) {
	var whole strings.Builder
	known = true
	for _, piece := range v {
		whole.Write(piece.Text)
		if piece.Ref.IsTask() {
			attr := resolver(piece.Ref, piece.Attr)
			whole.WriteString(attr)
			known = known && attr != ""
		}
	}
	return whole.String(), known
}

// String names each attribute in its place.
func (v Value) String() string {
	text, _ := v.Resolve(func(ref Ref, attr Attr) string { return fmt.Sprintf("(%s of %s)", attr, ref.Key) })
	return text
}

// An Output is a value that the file targets publish: a text, or an attribute of one or more resources.
type Output struct {
	Name string
	Text string
	Refs []Ref
	Attr Attr
	List bool
}
