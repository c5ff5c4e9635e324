package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
)

func key(name string) Key { return Key{"Step", name} }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateErrors(), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func keys(names ...string) []Key { return lists.Map(names, key) }

func writes(names ...string) []Step { return lists.Map(keys(names...), Write.Of) }

var errBroken = errors.New("broken")

// timed takes 10 for what is slow, 1 for the rest, and fails what is named so.
func timed(_ context.Context, together []Operation) []error {
	time.Sleep(lo.Ternary[time.Duration](together[0].Key.Name == "slow", 10, 1))
	return lists.Map(together, func(o Operation) error { return lo.Ternary(o.Key.Name == "fails", errBroken, nil) })
}

func TestWalkStartsEachOperationWhenItsOwnDependenciesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, ended := time.Now(), map[string]time.Duration{}
		write := func(name string, after ...string) Operation {
			return Operation{Step: Write.Of(key(name)), After: writes(after...)}
		}
		tag := func(name, after string) Operation {
			return Operation{Step: Tag.Of(key(name)), After: writes(after), Tagger: "one"}
		}
		Walk(t.Context(), []Operation{
			write("slow"), write("quick", "not a step"), write("after quick", "quick"), write("after both", "slow", "quick"),
			write("fails"), write("child", "fails", "quick"), write("grandchild", "child"),
			{Step: Sweep.Of(key("follower")), Follows: writes("grandchild", "after quick")},
			tag("early tag", "quick"), tag("late tag", "slow"), tag("skipped tag", "child"),
		}, timed, func(o Operation, _ error) { ended[o.Key.Name] = time.Since(start) })
		same(t, "endings", ended, map[string]time.Duration{
			"quick": 1, "fails": 1, "after quick": 2, "follower": 3, "slow": 10, "after both": 11, "early tag": 11, "late tag": 11,
		})
	})
}

func TestAChangeIsDoneOnlyWhenAllItsOperationsAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := Plan{
			Changes: lists.Map(keys("whole", "fails", "half"), func(k Key) Change { return NewChange(k, Update, nil, 0) }),
			Operations: []Operation{
				{Step: Write.Of(key("whole"))}, {Step: Tag.Of(key("whole")), After: writes("whole")}, {Step: Wait.Of(key("unshown"))},
				{Step: Write.Of(key("fails"))}, {Step: Write.Of(key("half"))}, {Step: Tag.Of(key("half")), After: writes("fails")},
			},
		}
		var told []string
		outcome := p.Apply(t.Context(), timed, func(ended, total int, c Change, _ error) { told = append(told, fmt.Sprint(ended, total, " ", c.Name)) })
		same(t, "outcome", outcome, Outcome{Done: keys("whole"), Failed: []Failure{{key("fails"), errBroken}}, Skipped: keys("half")})
		same(t, "progress", told, []string{"1 3 fails", "2 3 whole"})
	})
}

func TestNothingStartsOnceTheRunIsStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var ran []Key
	Walk(ctx, []Operation{{Step: Write.Of(key("a"))}, {Step: Write.Of(key("b")), After: writes("a")}}, func(_ context.Context, o []Operation) []error {
		stop()
		ran = append(ran, o[0].Key)
		return []error{nil}
	}, func(Operation, error) {})
	same(t, "what ran", ran, keys("a"))
}

func TestOrderFollowsNeedsAndNamesACycle(t *testing.T) {
	order, refusal := Order(keys("a", "b", "c", "d"), [][]Key{keys("c"), nil, keys("d"), nil})
	same(t, "order", order, []int{3, 2, 0, 1})
	same(t, "refusal", refusal == nil, true)
	_, refusal = Order(keys("a", "b", "c"), [][]Key{keys("b"), keys("c"), keys("b")})
	same(t, "a cycle", refusal.Error(), "Step/b needs itself (Step/b -> Step/c -> Step/b): remove one of those references")
	_, refusal = Order(keys("a"), [][]Key{keys("z")})
	same(t, "a missing task", refusal.Error(), "Step/a refers to Step/z, which is not among the tasks: add it")
}

func TestPairPrefersBetterEvidence(t *testing.T) {
	desired := [][]string{{"renamed", "range-1"}, {"same", "range-1"}, {"twin", ""}, {"new", ""}, {"moved", "range-2"}}
	live := [][]string{{"same", "range-1"}, {"twin", ""}, {"twin", ""}, {"old", ""}, {"was", "range-2"}}
	same(t, "pairs", Pair(desired, live), [][]int{nil, {0}, {1, 2}, nil, {4}})
}

func TestAComputedFieldIsComparedOnceItIsKnown(t *testing.T) {
	value := Join(Literal("at "), AttrOf(Ref{Key: key("a")}, ARN), AttrOf(Outside("/x"), ID))
	actual := Fields{Computed("text", Literal("at arn/x")), Secret("secret", Literal("at arn/x"))}
	diff := func(attr string) []FieldChange {
		return Diff(actual, Fields{Computed("text", value), Secret("secret", value)}.Resolve(func(Ref, Attr) string { return attr }), nil)
	}
	same(t, "known and equal", diff("arn"), nil)
	same(t, "known", lists.Map(diff("other"), func(f FieldChange) string { return *f.New }), []string{"at other/x", Digest("at other/x")})
	same(t, "not known", lists.Map(diff(""), func(f FieldChange) string { return *f.New }), []string{Unknown, Unknown})
	same(t, "edges", Fields{Secret("secret", value)}.Refs(), []Ref{{Key: key("a")}})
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
