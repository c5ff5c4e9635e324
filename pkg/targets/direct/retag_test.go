package direct

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

func TestOneResourceFailsNoOtherInItsBatch(t *testing.T) {
	full := &smithy.GenericAPIError{Code: "TagLimitExceeded"}
	var calls []string
	call := func(verb string) func(context.Context, *cloud.Clients, []engine.TagEdit) error {
		return func(_ context.Context, _ *cloud.Clients, batch []engine.TagEdit) error {
			ids := strings.Join(lists.Map(batch, func(e engine.TagEdit) string { return e.ID }), "")
			calls = append(calls, verb+" "+ids)
			return lo.Ternary[error](verb == "remove" && strings.Contains(ids, "b"), full, nil)
		}
	}
	tagger := &Tagger{
		Batches:   func(edits []engine.TagEdit) [][]engine.TagEdit { return [][]engine.TagEdit{edits} },
		Divisible: []string{full.Code}, Remove: call("remove"), Put: call("put"),
	}
	both := tags.Diff{Remove: []string{"old"}, Put: tags.Set{"new": ""}}
	failed := tagger.Retag(t.Context(), nil, []engine.TagEdit{{ID: "a", Diff: both}, {ID: "b", Diff: both}, {ID: "c", Diff: both}, {ID: "d", Diff: tags.Diff{Put: both.Put}}})

	// b's ledger must not be put while a key that it no longer lists is still there.
	if diff := gocmp.Diff([]string{"remove abc", "remove a", "remove bc", "remove b", "remove c", "put acd"}, calls); diff != "" {
		t.Error(diff)
	}
	if len(failed) != 1 || !errors.Is(failed["b"], full) {
		t.Errorf("failures: %v", failed)
	}
}

func TestWritesStopAtTheFirstFailure(t *testing.T) {
	var w Writes
	var sent [][]int
	broken := errors.New("broken")
	InBatches(&w, []int{1, 2, 3, 4, 5}, 2, func(batch []int) error {
		sent = append(sent, batch)
		return lo.Ternary(batch[0] == 3, broken, nil)
	})
	if diff := gocmp.Diff([][]int{{1, 2}, {3, 4}}, sent); diff != "" || !errors.Is(w.Err, broken) {
		t.Errorf("%v\n%s", w.Err, diff)
	}
}

func TestATargetResolvesWhatItHasLearned(t *testing.T) {
	target, ref := New(nil), engine.Ref{Key: engine.Key{Kind: "K", Name: "n"}}
	target.Learn(ref.Key, engine.Attrs{engine.ID: "id", engine.Version: "1"})
	target.Learn(ref.Key, engine.Attrs{engine.Version: "2"})
	if got := target.Resolve(engine.Join(engine.AttrOf(ref, engine.ID), engine.Literal(":"), engine.AttrOf(ref, engine.Version))); got != "id:2" {
		t.Errorf("got %q", got)
	}
}
