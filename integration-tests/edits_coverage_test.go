package integration

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
)

// modelOf builds a cluster's tasks with no account.
func modelOf(manifests fmt.Stringer, owner tags.Owner) (*model.Model, error) {
	cluster, err := loadCluster(manifests)
	if err != nil {
		return nil, err
	}
	return model.Build(cluster, model.Inputs{Owner: owner})
}

func TestEachEditIsValidOrMeantToBeRefused(t *testing.T) {
	ids := inSandbox(t, sandbox.New()).seedOutside(t)
	for _, b := range editedBases() {
		if _, err := modelOf(b.tree.manifests(ids), tags.Terraform); err != nil {
			t.Fatalf("the base %s: %v", b.name, err)
		}
		named := map[string]bool{}
		for _, e := range b.edits {
			edited := e.of(b.tree)
			if named[e.name] || reflect.DeepEqual(edited, b.tree) {
				t.Errorf("%s/%s repeats a name, or changes nothing", b.name, e.name)
			}
			named[e.name] = true
			if _, err := modelOf(edited.manifests(ids), tags.Terraform); (err != nil) != e.isInvalid {
				t.Errorf("%s/%s: marked as invalid: %t, but the error is: %v", b.name, e.name, e.isInvalid, err)
			}
		}
	}
}

// A coverage is the set of things done to fields.
type coverage map[covered]bool

type covered struct {
	field string
	verb  verb
}

// add notes what an edit does, which for a field is read from its result.
func (c coverage) add(e edit, before, after map[string]any) {
	if slices.Contains(listVerbs, e.verb) {
		c[covered{fieldAt(e.path), e.verb}], c[covered{fieldAt(e.path), changeField}] = true, true
	}
	if slices.Contains(listVerbs, e.verb) || e.verb == compound {
		return
	}
	for path, old := range before {
		if after[path] == nil {
			c[covered{fieldAt(path), removeField}] = true
		} else if !reflect.DeepEqual(old, after[path]) {
			c[covered{fieldAt(path), changeField}] = true
		}
	}
	for path := range after {
		if before[path] == nil {
			c[covered{fieldAt(path), setField}] = true
		}
	}
}

// A field that a base holds must be changed and removed, and any other must be set. Every list gets every list verb.
func TestEveryFieldHasItsEdits(t *testing.T) {
	done, held, isList := coverage{}, map[string]any{}, map[string]bool{}
	for _, b := range editedBases() {
		before := b.tree.values()
		for path, value := range before {
			held[fieldAt(path)] = value
		}
		for _, e := range b.edits {
			after := e.of(b.tree).values()
			done.add(e, before, after)
			for path, value := range after {
				if _, is := value.([]any); is && e.verb != compound {
					isList[fieldAt(path)] = true
				}
			}
		}
	}
	need := func(field string, verbs ...verb) {
		for _, v := range verbs {
			if !done[covered{field, v}] {
				t.Errorf("the table has no edit to %s %s", v, field)
			}
		}
	}
	for _, f := range manifest.Fields() {
		switch field := f.Kind + "." + f.Path; {
		case !f.ActedOn:
		case held[field] == nil:
			need(field, setField)
		case reflect.DeepEqual(held[field], map[string]any{}): // It acts by being there, and has no value to change.
			need(field, setField, removeField)
		default:
			need(field, changeField, removeField)
		}
	}
	for field := range isList {
		need(field, listVerbs...)
	}
}

func TestEveryGroupFieldHasASetting(t *testing.T) {
	// A new group can have no value for these two: the one is always refused, and the other needs a live template.
	given := map[string]bool{"InstanceGroup.spec.spotDurationInMinutes": true, "InstanceGroup.spec.bootstrap.keep": true}
	for path := range settingsCluster(groupSettings).values() {
		given[fieldAt(path)] = true
	}
	for _, f := range manifest.Fields() {
		if f.ActedOn && f.Kind == "InstanceGroup" && !given[f.Kind+"."+f.Path] {
			t.Errorf("no entry of groupSettings has %s", f.Path)
		}
	}
	ids := inSandbox(t, sandbox.New()).seedOutside(t)
	if _, err := modelOf(settingsCluster(groupSettings).manifests(ids), tags.Terraform); err != nil {
		t.Error(err)
	}
}
