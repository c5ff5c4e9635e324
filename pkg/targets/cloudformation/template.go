// Package cloudformation writes CloudFormation templates. It knows no kind of task.
//
// It uses goformation's resource types but not its template encoder, which takes
// any string that decodes from base64 to an intrinsic for a live one. Here an
// intrinsic is a placeholder that begins with NUL, which Expressible keeps out of users' text.
package cloudformation

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	cfntags "github.com/awslabs/goformation/v7/cloudformation/tags"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

// A Resource is one of goformation's.
type Resource = json.Marshaler

// A Template gathers resources, task by task.
type Template struct {
	// Earlier holds the stacks of the last output.
	Earlier [][]byte
	// earlier has their resources' properties by logical id, once one has been asked for.
	earlier map[string]json.RawMessage

	tasks      map[engine.Key]*task
	current    *task
	resources  []*resource
	parameters map[string]parameter
	values     []value
}

type task struct {
	key         engine.Key
	group       string
	refs, after []engine.Ref
	logicalID   string
	// attrs holds the attributes that are not the usual Ref or GetAtt of the task's main resource.
	attrs map[engine.Attr]string
	// parts are the resources without which the main one is not ready for use.
	parts []string
}

type resource struct {
	logicalID string
	task      *task

	Type                string
	DeletionPolicy      string   `json:",omitempty"`
	UpdateReplacePolicy string   `json:",omitempty"`
	DependsOn           []string `json:",omitempty"`
	Properties          json.RawMessage
}

type parameter struct{ Type, Description string }

// A value is what a placeholder stands for.
type value struct {
	// It is JSON, which may hold more placeholders, or else an attribute of a task.
	json  []byte
	owner engine.Key
	attr  engine.Attr
}

// New returns an empty template.
func New() *Template {
	t := &Template{tasks: map[engine.Key]*task{}, parameters: map[string]parameter{}}
	t.hold(value{json: []byte(`""`)})
	return t
}

// empty stands for "", which goformation would leave out.
const empty = "\x000"

// notText matches, in compact JSON, an intrinsic's key or an escaped NUL.
var notText = regexp.MustCompile(`"(Ref|Fn::\w+)":|[^\\](\\\\)*\\u0000`)

// Expressible returns an error if CloudFormation would not take the text as text.
func Expressible(field, text string) error {
	switch {
	case strings.Contains(text, "{{resolve:"):
		return engine.Refuse(field, `holds "{{resolve:", which CloudFormation would expand and has no escape for: reword it, or use another target`)
	case strings.Contains(text, "\x00") || !utf8.ValidString(text):
		return engine.Refuse(field, "holds a NUL character or bytes that are not UTF-8, which CloudFormation cannot express: remove it")
	}
	return nil
}

var securityGroupID = regexp.MustCompile(`^sg-([0-9a-f]{8}|[0-9a-f]{17})$`)

// CheckIDs refuses a security group's id that CloudFormation's schemas would.
func CheckIDs(fields engine.Fields) error {
	var errs []error
	for _, field := range fields {
		for _, id := range field.OutsideIDs() {
			if strings.HasPrefix(id, "sg-") && !securityGroupID.MatchString(id) {
				errs = append(errs, engine.Refuse(field.Path, fmt.Sprintf("names %s, but CloudFormation takes only sg- and 8 or 17 hexadecimal digits: correct the id", id)))
			}
		}
	}
	return errors.Join(errs...)
}

// Document embeds compact JSON, such as a policy.
func Document(field, text string) (json.RawMessage, error) {
	if notText.MatchString(text) {
		return nil, engine.Refuse(field, "has a Ref or Fn:: key or a NUL, which CloudFormation would not take as text: remove it, or use another target")
	}
	return json.RawMessage(text), nil
}

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

func camel(name string) string {
	return strings.Join(lists.Map(word.FindAllString(name, -1), func(w string) string { return strings.ToUpper(w[:1]) + w[1:] }), "")
}

// LogicalID depends on the key alone. Its digest keeps apart names that differ only in punctuation.
func LogicalID(key engine.Key) string {
	name := camel(key.Name)
	sum := sha256.Sum256([]byte(key.String()))
	return fmt.Sprintf("%s%s%X", key.Kind, name[:min(len(name), 80)], sum[:4])
}

// Begin starts a task, which belongs to an instance group or to none. It refers to refs, and must follow after.
func (t *Template) Begin(key engine.Key, group string, refs, after []engine.Ref) {
	t.current = &task{key: key, group: group, refs: refs, after: after, logicalID: LogicalID(key), attrs: map[engine.Attr]string{}}
	t.tasks[key] = t.current
}

// AddressAs makes the current task's logical id of another name than its own.
func (t *Template) AddressAs(name string) {
	if name != t.current.key.Name {
		t.current.logicalID = LogicalID(engine.Key{Kind: t.current.key.Kind, Name: name})
	}
}

// Add adds the current task's main resource.
func (t *Template) Add(r Resource) error { return t.add(t.current.logicalID, r) }

// AddPart adds a resource that completes the main one. Whatever refers to the task waits for it.
func (t *Template) AddPart(suffix string, r Resource) error {
	t.current.parts = append(t.current.parts, t.current.logicalID+suffix)
	return t.add(t.current.logicalID+suffix, r)
}

func (t *Template) add(logicalID string, r Resource) error {
	encoded, err := r.MarshalJSON()
	if err != nil {
		return err
	}
	added := &resource{logicalID: logicalID, task: t.current}
	t.resources = append(t.resources, added)
	return json.Unmarshal(encoded, added)
}

// Parameter makes an attribute of the current task a parameter of the stack.
func (t *Template) Parameter(attr engine.Attr, name, description string) {
	t.parameters[name] = parameter{"String", description}
	t.current.attrs[attr] = fmt.Sprintf(`{"Ref":%q}`, name)
	t.current.logicalID = name
}

// Expose says which of the main resource's attributes holds attr, where its name is not that of attr.
func (t *Template) Expose(attr engine.Attr, name string) {
	t.current.attrs[attr] = getAtt(t.current.logicalID, name)
}

// ExposeFirst is Expose for an attribute that is a list.
func (t *Template) ExposeFirst(attr engine.Attr, name string) {
	t.current.attrs[attr] = fmt.Sprintf(`{"Fn::Select":[0,%s]}`, getAtt(t.current.logicalID, name))
}

func getAtt(logicalID, name string) string {
	return fmt.Sprintf(`{"Fn::GetAtt":[%q,%q]}`, logicalID, name)
}

func (t *Template) hold(v value) string {
	t.values = append(t.values, v)
	return "\x00" + strconv.Itoa(len(t.values)-1)
}

// Attr returns an attribute of what ref names.
func (t *Template) Attr(ref engine.Ref, attr engine.Attr) string {
	if !ref.IsTask() {
		return ref.ID
	}
	return t.hold(value{owner: ref.Key, attr: attr})
}

// expression returns what a value is within its owner's stack.
func (t *Template) expression(v value) []byte {
	owner := t.tasks[v.owner]
	switch {
	case owner == nil:
		return v.json
	case owner.attrs[v.attr] != "":
		return []byte(owner.attrs[v.attr])
	case v.attr == engine.ID:
		return fmt.Appendf(nil, `{"Ref":%q}`, owner.logicalID)
	}
	return []byte(getAtt(owner.logicalID, camel(string(v.attr))))
}

// Value returns a text that may hold other tasks' attributes.
func (t *Template) Value(v engine.Value) string {
	if v.Refs() == nil {
		return v.String()
	}
	pieces := lists.Map(v, func(p engine.Piece) []byte { return quote(string(p.Text) + t.Attr(p.Ref, p.Attr)) })
	return t.hold(value{json: fmt.Appendf(nil, `{"Fn::Join":["",[%s]]}`, bytes.Join(pieces, []byte(",")))})
}

// Base64 is Value for a property that is encoded. Plain text is encoded here, out of the reach of dynamic references.
func (t *Template) Base64(v engine.Value) string {
	if v.Refs() == nil {
		return base64.StdEncoding.EncodeToString([]byte(v.String()))
	}
	return t.hold(value{json: fmt.Appendf(nil, `{"Fn::Base64":%s}`, quote(t.Value(v)))})
}

// Ref returns the id of what ref names, or "" for the zero Ref.
func (t *Template) Ref(ref engine.Ref) string { return t.Attr(ref, engine.ID) }

// Refs returns the id of each.
func (t *Template) Refs(refs []engine.Ref) []string { return lists.Map(refs, t.Ref) }

// Self returns the id of the current task's main resource.
func (t *Template) Self() string { return t.Ref(engine.Ref{Key: t.current.key}) }

// Subrange returns the index-th /64 of a VPC's /56.
func (t *Template) Subrange(vpc engine.Ref, index int64) string {
	return t.hold(value{json: fmt.Appendf(nil, `{"Fn::Select":[%d,{"Fn::Cidr":[%s,256,64]}]}`, index, quote(t.Attr(vpc, engine.IPv6Range)))})
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

// Tags converts tags, keeping empty values.
func Tags(set tags.Set) []cfntags.Tag {
	return tags.Convert(set, func(key, value string) cfntags.Tag {
		if value == "" {
			value = empty
		}
		return cfntags.Tag{Key: key, Value: value}
	})
}

// dependsOn lists what a resource must wait for besides what it refers to, among the tasks that local admits.
func (t *Template) dependsOn(r *resource, local func(*task) bool) []string {
	var ids []string
	for i, ref := range slices.Concat(r.task.after, r.task.refs) {
		other := t.tasks[ref.Key]
		if other == nil || !local(other) {
			continue
		}
		ids = append(ids, other.parts...)
		if _, isParameter := t.parameters[other.logicalID]; i < len(r.task.after) && !isParameter {
			ids = append(ids, other.logicalID)
		}
	}
	return lists.Distinct(ids)
}

// Int converts to goformation's type for numbers.
func Int(value int32) *int { return new(int(value)) }
