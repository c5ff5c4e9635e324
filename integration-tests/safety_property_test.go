package integration

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

const usualSafetyCases = 100

// TestNoEditHarmsARunningMachine runs seeded trials, each as a subtest named after its seed. UPUP_SAFETY_CASES sets how
// many. The first trial to fail in each way is cut down to the fewest edits and mishaps that still fail in that way.
func TestNoEditHarmsARunningMachine(t *testing.T) {
	cases, err := strconv.Atoi(cmp.Or(os.Getenv("UPUP_SAFETY_CASES"), strconv.Itoa(usualSafetyCases)))
	if err != nil {
		t.Fatalf("UPUP_SAFETY_CASES: %v", err)
	}
	outsets, revisions, seen := buildOutsets(t), allRevisions(), map[string]bool{}
	heard, edited := 0, 0
	for seed := range cases {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			tr := trials(outsets, revisions, revisions[seed%len(revisions)]).Example(seed)
			h := tr.hear(t)
			if heard++; h.edited {
				edited++
			}
			if h.breaches == nil {
				return
			}
			if kind := h.breaches[0].kind; !seen[kind] {
				seen[kind], h = true, tr.shrink(t, h)
			}
			t.Errorf("\n%s", h)
		})
	}
	// A refusal is never a breach, so a upup that refused every edit would pass.
	if !t.Failed() && heard >= usualSafetyCases && edited < heard/2 {
		t.Errorf("only %d of %d trials ended on an edited manifest", edited, heard)
	}
}

// evenly draws without rapid's leaning towards the first items.
func evenly[T any](r *rapid.T, items ...T) T { return rapid.Permutation(items).Draw(r, "choice")[0] }

// trials start with the lead revision wherever an outset allows it, so that few trials still try every revision.
func trials(outsets []outset, revisions []revision, lead revision) *rapid.Generator[trial] {
	return rapid.Custom(func(r *rapid.T) (tr trial) {
		oneIn := func(n int) bool { return evenly(r, append(make([]bool, n-1), true)...) }
		anyMishap := func() mishap {
			return mishap{evenly(r, "", "", someDenied, someRepliesLost, additionsDenied), rapid.Byte().Draw(r, "salt")}
		}
		shuffled := rapid.Permutation(outsets).Draw(r, "outsets")
		tr.outset = shuffled[max(0, slices.IndexFunc(shuffled, func(o outset) bool {
			_, applies := lead.on(o.cluster, o.givens)
			return applies
		}))]
		s, first := tr.outset.cluster, []revision{lead}
		for range evenly(r, 1, 2, 3) {
			st := stage{
				limited: oneIn(3), yesMishap: anyMishap(), pruneMishap: anyMishap(),
				keepsOrphans: oneIn(5), insists: oneIn(2), rolls: oneIn(4),
			}
			count, groups := evenly(r, 1, 2, 3), len(s.groups)
			for _, candidate := range slices.Concat(first, rapid.Permutation(revisions).Draw(r, "revisions")) {
				if edited, applies := candidate.on(s, tr.outset.givens); applies {
					if s, st.revisions = edited, append(st.revisions, candidate); len(st.revisions) == count {
						break
					}
				}
			}
			st.limited = st.limited || len(s.groups) > groups
			tr.stages, first = append(tr.stages, st), nil
		}
		tr.deletes, tr.deleteMishap = tr.outset.lodgers != nil && oneIn(2), anyMishap()
		return tr
	})
}

// shrink returns the hearing of the simplest trial it finds that has the same kind of breach.
func (tr trial) shrink(t *testing.T, h *hearing) *hearing {
	kind := h.breaches[0].kind
	for i := 0; i < len(tr.simpler()); i++ {
		candidate := tr.simpler()[i]
		again := candidate.hear(t)
		if slices.ContainsFunc(again.breaches, func(b breach) bool { return b.kind == kind }) {
			tr, h, i = candidate, again, i-1
		}
	}
	return h
}

// simpler lists the trials that lack one thing that this one has.
func (tr trial) simpler() (all []trial) {
	without := func(has bool, drop func(*trial)) {
		if has {
			less := tr
			less.stages = slices.Clone(tr.stages)
			drop(&less)
			all = append(all, less)
		}
	}
	for i := range slices.Backward(tr.stages) {
		without(true, func(less *trial) { less.stages = slices.Delete(less.stages, i, i+1) })
	}
	without(tr.deletes, func(less *trial) { less.deletes = false })
	without(tr.deletes && tr.deleteMishap.kind != "", func(less *trial) { less.deleteMishap = mishap{} })
	for i, st := range tr.stages {
		for j := range st.revisions {
			without(true, func(less *trial) { less.stages[i].revisions = slices.Concat(st.revisions[:j], st.revisions[j+1:]) })
		}
		without(st.limited, func(less *trial) { less.stages[i].limited = false })
		without(st.rolls, func(less *trial) { less.stages[i].rolls = false })
		without(st.yesMishap.kind != "", func(less *trial) { less.stages[i].yesMishap = mishap{} })
		without(st.pruneMishap.kind != "", func(less *trial) { less.stages[i].pruneMishap = mishap{} })
	}
	return all
}
