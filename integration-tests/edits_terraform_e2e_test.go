//go:build e2e

package integration

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// A tofuJudge plans against the state that a real apply of the base left.
type tofuJudge struct {
	// applied is the folder of that apply, and module what upup had written there.
	applied string
	module  map[string]string
	// addresses holds each task's main resource, and attributes each resource's texts in the state.
	addresses  map[engine.Key]string
	attributes map[string][]string
}

// applyBase works in a folder of its own, so that the trial's holds only what upup wrote.
func applyBase(t *testing.T, r editTrial) tofuJudge {
	j := tofuJudge{applied: t.TempDir(), module: moduleIn(r.dir), addresses: map[engine.Key]string{}}
	if err := os.CopyFS(j.applied, os.DirFS(r.dir)); err != nil {
		t.Fatal(err)
	}
	r.tofuApply(j.applied)
	equal(t, "the plan of the unedited base", r.tofuPlan(j.applied, "-refresh=false"), nil)

	j.attributes = stateAttributes(t, j.applied)
	for _, task := range r.tasks {
		address := tasks.TraitsOf(task).Address
		if address == nil {
			address = terraform.Address{task.Kind().Terraform, terraform.Name(task.Common().Name)}
		}
		j.addresses[tasks.KeyOf(task)] = strings.Join(address, ".")
	}
	return j
}

// tofuApply first makes the Classic balancer that groups name, since the provider asks it for their machines' health.
func (w wire) tofuApply(dir string) {
	w.tb.Helper()
	w.expect(0, w.command("", "aws", "elb", "create-load-balancer", "--load-balancer-name", "classic",
		"--availability-zones", "us-east-1a", "--listeners", "Protocol=TCP,LoadBalancerPort=80,InstancePort=80"))
	w.initAndApply(dir)
}

func (w wire) initAndApply(dir string) {
	w.tb.Helper()
	w.tofu(dir, "init")
	// init has just worked these checksums out. Left in, they have every later command hash the provider's gigabyte again.
	lock := filepath.Join(dir, ".terraform.lock.hcl")
	write(lock, regexp.MustCompile(`hashes = \[[^\]]*\]`).ReplaceAllString(readFile(lock), ""))
	w.tofu(dir, "apply", "-auto-approve", "-parallelism=50")
}

// moduleIn returns the files that Terraform reads.
func moduleIn(dir string) map[string]string {
	files := filesUnder(dir)
	delete(files, "upup.terraform.record")
	return files
}

func stateAttributes(t *testing.T, dir string) map[string][]string {
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []struct{ Attributes map[string]any }
		}
	}
	if err := json.Unmarshal([]byte(readFile(filepath.Join(dir, "terraform.tfstate"))), &state); err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for _, r := range state.Resources {
		for _, value := range tree(r.Instances[0].Attributes).values() {
			if text, isText := value.(string); isText {
				all[r.Type+"."+r.Name] = append(all[r.Type+"."+r.Name], text)
			}
		}
	}
	return all
}

var replaceFlag = regexp.MustCompile(`-replace=[\w.-]+`)

func (j tofuJudge) losses(w wire, dir, printed string) (losses []loss) {
	if maps.Equal(moduleIn(dir), j.module) { // Its plan is the base's, which is empty.
		return nil
	}
	for _, name := range []string{"terraform.tfstate", ".terraform.lock.hcl"} {
		write(filepath.Join(dir, name), readFile(filepath.Join(j.applied, name)))
	}
	if err := os.Symlink(filepath.Join(j.applied, ".terraform"), filepath.Join(dir, ".terraform")); err != nil {
		w.t.Fatalf("%v", err)
	}
	// A launch template that loses a throughput is replaced at upup's own word, which touches no machine.
	flags := slices.DeleteFunc(replaceFlag.FindAllString(printed, -1), func(flag string) bool {
		return strings.HasPrefix(flag, "-replace=aws_launch_template.")
	})
	cmd := w.command(dir, "tofu", append([]string{"plan", "-json", "-refresh=false"}, flags...)...)
	out, err := cmd.CombinedOutput()
	for line := range strings.Lines(string(out)) {
		var m planMessage
		if json.Unmarshal([]byte(line), &m) != nil || m.Diagnostic.Severity == "error" {
			err = errors.Join(err, errors.New(cmp.Or(m.Diagnostic.Summary+m.Diagnostic.Detail, line)))
		}
		// A resource that has moved is known by its address in the base.
		address := cmp.Or(m.Change.Previous.Addr, m.Change.Resource.Addr)
		isKept := slices.Contains([]string{"noop", "create", "read", "update", "move"}, m.Change.Action)
		if m.Type == "planned_change" && !isKept && !strings.HasPrefix(address, "terraform_data.") {
			losses = append(losses, loss{address, m.Change.Action})
		}
	}
	if err != nil {
		w.t.Errorf("tofu plan: %v", err)
	}
	return losses
}

// A planMessage is one line of `tofu plan -json`.
type planMessage struct {
	Type   string
	Change struct {
		Action   string
		Resource struct{ Addr string }
		Previous struct{ Addr string } `json:"previous_resource"`
	}
	Diagnostic struct{ Severity, Summary, Detail string }
}

// partTypes holds the resources that are, to the direct target, a part of another.
var partTypes = []string{
	"aws_autoscaling_lifecycle_hook", "aws_iam_role_policy_attachment",
	"aws_autoscaling_attachment", "aws_autoscaling_traffic_source_attachment",
}

func (j tofuJudge) excuses(l loss, v directVerdict) bool {
	kind, _, _ := strings.Cut(l.address, ".")
	texts := j.attributes[l.address]
	return slices.ContainsFunc(v.gone, func(key engine.Key) bool { return j.addresses[key] == l.address }) ||
		slices.Contains(partTypes, kind) && slices.ContainsFunc(v.parts, func(p droppedPart) bool {
			// A plan gives one of our target groups by its name, and the state by its ARN.
			isPart := func(text string) bool { return text == p.name || strings.Contains(text, ":targetgroup/"+p.name+"/") }
			return slices.Contains(texts, p.parent.Name) && slices.ContainsFunc(texts, isPart)
		})
}
