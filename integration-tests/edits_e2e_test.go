//go:build e2e

package integration

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// An editJudge knows what one file target's own tool would do to a deployed base.
type editJudge interface {
	// losses lists what deploying the folder would destroy or replace. printed is what upup said as it wrote it.
	losses(w wire, dir, printed string) []loss
	// excuses reports whether the direct target gives the resource up too.
	excuses(l loss, v directVerdict) bool
}

type loss struct{ address, action string }

// An editTrial holds one base, rendered for one file target.
type editTrial struct {
	wire
	target string
	ids    outsideIDs
	dir    string
	tasks  []tasks.Resource
}

func newEditTrial(t *testing.T, target string, owner tags.Owner, base tree) editTrial {
	r := editTrial{wire: wired(t), target: target, dir: t.TempDir()}
	r.ids = r.seedOutside(t)
	r.tasks = ok(modelOf(base.manifests(r.ids), owner)).All()
	// A render that refused every second run would pass every edit.
	for range 2 {
		r.upup(0, base.manifests(r.ids), r.renderInto(r.dir)...)
	}
	return r
}

func (r editTrial) renderInto(dir string) []string {
	return []string{"update", "cluster", "--target=" + r.target, "--out", dir}
}

// try renders an edit over a copy of the base's folder, and fails for each loss that the direct target would not have.
func (r editTrial) try(t *testing.T, edited tree, direct directBase, judge editJudge) {
	w, dir := wireTo(t, r.server, r.meter), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(r.dir)); err != nil {
		t.Fatal(err)
	}
	cmd := w.upupCommand(edited.manifests(r.ids), r.renderInto(dir)...)
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == 1 {
		t.Logf("refused: %s", printed)
		equal(t, "the folder after a refusal", filesUnder(dir), filesUnder(r.dir))
		return
	} else if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	losses := judge.losses(w, dir, string(printed))
	if losses == nil {
		return
	}
	verdict := direct.verdict(t, edited, r.tasks, r.ids)
	for _, l := range losses {
		if !judge.excuses(l, verdict) {
			t.Errorf("%s: %s", l.address, l.action)
		}
	}
	t.Logf("the direct target %.600s", verdict.summary)
}

func TestEditsInCloudFormation(t *testing.T) {
	t.Parallel()
	differ := startStackdiff(t)
	for _, b := range editedBases() {
		t.Run(b.name, func(t *testing.T) {
			start := forStacks(b.tree)
			r, direct := newEditTrial(t, "cloudformation", tags.CloudFormation, start), buildDirectly(t, start)
			for _, e := range b.edits {
				t.Run(e.name, func(t *testing.T) { r.try(t, forStacks(e.of(b.tree)), direct, stackJudge{differ, r.dir}) })
			}
		})
	}
}

// forStacks leaves out the one setting of the bases that CloudFormation refuses.
func forStacks(t tree) tree {
	if t = t.clone(); t["full"] != nil {
		t.rewrite("full.suspendProcesses", becomes("null"))
	}
	return t
}

func TestEditsInTerraform(t *testing.T) {
	t.Parallel()
	for _, b := range sample(t, editedBases(), 1) {
		t.Run(b.name, func(t *testing.T) {
			r, direct := newEditTrial(t, "terraform", tags.Terraform, b.tree), buildDirectly(t, b.tree)
			judge := applyBase(t, r)
			for _, e := range sample(t, b.edits, 8) {
				t.Run(e.name, func(t *testing.T) { r.try(t, e.of(b.tree), direct, judge) })
			}
		})
	}
}

// sample keeps size items, which SEED picks. It keeps all under UPUP_ALL_EDITS, or if -run names a subtest.
func sample[T any](t *testing.T, items []T, size int) []T {
	if os.Getenv("UPUP_ALL_EDITS") != "" || strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return items
	}
	seed := ok(strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64))
	t.Logf("%d of %d, by SEED=%d", size, len(items), seed)
	picks := rand.New(rand.NewPCG(seed, 0)).Perm(len(items))[:size]
	return lists.Map(picks, func(i int) T { return items[i] })
}
