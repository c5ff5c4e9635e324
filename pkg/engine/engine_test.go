package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func key(name string) Key { return Key{"Step", name} }

func TestWalkStartsEachStepWhenItsOwnDependenciesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, ended := time.Now(), map[string]time.Duration{}
		step := func(name string, takes time.Duration, err error, after ...Key) Step {
			return Step{key(name), after, func(context.Context) error {
				time.Sleep(takes)
				return err
			}}
		}
		broken := errors.New("broken")
		outcome := Walk(t.Context(), []Step{
			step("slow", 10, nil), step("quick", 1, nil, key("not a step")), step("after quick", 1, nil, key("quick")),
			step("after both", 1, nil, key("slow"), key("quick")), step("fails", 3, broken),
			step("child", 1, nil, key("fails"), key("quick")), step("grandchild", 1, nil, key("child")),
		}, func(k Key, _ error) { ended[k.Name] = time.Since(start) })

		if diff := gocmp.Diff(map[string]time.Duration{"quick": 1, "after quick": 2, "fails": 3, "slow": 10, "after both": 11}, ended); diff != "" {
			t.Error(diff)
		}
		want := Outcome{
			Done:   []Key{key("quick"), key("after quick"), key("slow"), key("after both")},
			Failed: []Failure{{key("fails"), broken}}, Skipped: []Key{key("child"), key("grandchild")},
		}
		if diff := gocmp.Diff(want, outcome, cmpopts.EquateErrors()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDiffTellsEmptyFromAbsentAndComparesReferencesInEitherForm(t *testing.T) {
	names := Names{"sg-1": key("ours")}
	actual := append(Map("tags", map[string]string{"gone": "", "same": ""}), Link("groups", Outside("sg-2"), Outside("sg-1")), Text("note", "old").Frozen())
	desired := append(Map("tags", map[string]string{"new": "", "same": ""}), Link("groups", Ref{Key: key("ours")}, Outside("sg-2")), Text("note", "").Frozen())
	want := []FieldChange{{Path: "tags.new", New: new("")}, {Path: "note", Old: new("old"), Frozen: true}, {Path: "tags.gone", Old: new("")}}
	if diff := gocmp.Diff(want, Diff(actual, desired, names)); diff != "" {
		t.Error(diff)
	}
}
