//go:build e2e

package integration

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/tags"
)

// buildAsKopsDid applies the Terraform that kops itself wrote, and returns its manifest.
func (w wire) buildAsKopsDid(t *testing.T) text {
	dir := filepath.Join(t.TempDir(), "kops")
	if err := os.CopyFS(dir, os.DirFS(sharedPath(t, "kops-built"))); err != nil {
		t.Fatal(err)
	}
	w.tofu(dir, "init")
	w.tofu(dir, "apply", "-auto-approve", "-parallelism=50")
	return text(readFile(filepath.Join(dir, "cluster.yaml")))
}

func TestRetagMendsWhatKopsBuilt(t *testing.T) {
	t.Parallel()
	w := wired(t)
	manifests := w.buildAsKopsDid(t)
	parts := slices.Collect(maps.Keys(w.machineTags()))
	w.tag(tags.Set{"theirs": "1"}, parts...)

	edited := manifests.edited(`"team": "platform"`, `"owner": "data"`).edited(`"1001"`, `"2002"`)
	w.upup(2, edited, "retag", "--detailed-exitcode")
	w.upup(0, edited, "retag", "--yes")
	w.machinesHave(15, tags.Set{"owner": "data", "cost-centre": "2002", "theirs": "1", "team": "platform"})
	w.upup(0, edited, "retag", "--yes", "--remove", "team")
	w.machinesHave(15, tags.Set{"owner": "data", "theirs": "1", "team": absent})
	w.upup(0, edited, "retag", "--detailed-exitcode")
	w.upup(0, edited, "get", "instances", "--detailed-exitcode")
	contains(t, w.upup(1, edited, "update", "cluster", "--yes"), "upup adopt cluster")
}

func TestAdoptWhatKopsBuilt(t *testing.T) {
	t.Parallel()
	w := wired(t)
	manifests := w.buildAsKopsDid(t)
	before, parts := w.read(), slices.Sorted(maps.Keys(w.machineTags()))

	w.zero()
	contains(t, w.upup(1, manifests, "update", "cluster", "--yes"), "upup adopt cluster")
	preview := w.upup(2, manifests, "adopt", "cluster", "--detailed-exitcode")
	equal(t, "writes of a refusal and a preview", w.writes(), 0)
	contains(t, preview, "0 to replace")
	w.upup(0, manifests, "adopt", "cluster", "--yes")
	for action := range w.counts().Actions {
		if !regexp.MustCompile(`:(Describe|Get|List)|Tag|^s3:`).MatchString(action) {
			t.Errorf("adopt called %s", action)
		}
	}

	for _, change := range w.apply(manifests).Changes {
		equal(t, change.String(), []string{string(change.Action), string(change.Effect)}, []string{"update", "in-place"})
	}
	equal(t, "stale machines", w.stale(manifests), nil)
	equal(t, "machines", slices.Sorted(maps.Keys(w.machineTags())), parts)
	after := w.read()
	for _, a := range []account{before, after} {
		for key, resource := range a {
			delete(a.tags(key), tags.LedgerKey)
			delete(a.tags(key), tags.HomeKey)
			if data, isTemplate := resource["Data"].(map[string]any); isTemplate {
				// An update writes the ledger into launch tags, and says what kops left to the defaults.
				delete(data, "TagSpecifications")
				delete(data["MetadataOptions"].(map[string]any), "InstanceMetadataTags")
			} else if strings.HasPrefix(key, "listener ") {
				delete(resource, "Tags")
			}
		}
	}
	equal(t, "the account, with its user data, policies and hooks", after, before)

	retagged := manifests.edited(`"team": "platform"`, `"owner": "data"`)
	w.converge(retagged)
	w.machinesHave(15, tags.Set{"owner": "data", "team": absent})
	equal(t, "stale after a tag edit", w.stale(retagged), nil)

	patched := retagged.edited(image+"\",\n  \"role\": \"Node\",\n  \"machineType\": \"m5a.large\"", otherImage+"\",\n  \"role\": \"Node\",\n  \"machineType\": \"m5a.large\"")
	w.converge(patched)
	equal(t, "stale after an image edit", w.stale(patched), map[string]int{"nodes-0: image": 2})
	old := w.machines(patched)
	w.upup(0, patched, "rolling-update", "cluster", "--cloudonly", "--yes")
	now := w.machines(patched)
	equal(t, "machines after the roll", len(now), len(old))
	for _, m := range old {
		equal(t, m.ID+" was replaced", !slices.ContainsFunc(now, func(n machines.Machine) bool { return n.ID == m.ID }), m.NeedsUpdate)
	}
	equal(t, "stale after the roll", w.stale(patched), nil)
	const template = "template nodes-0.built.example.com"
	equal(t, "user data", w.read()[template]["Data"].(map[string]any)["UserData"], before[template]["Data"].(map[string]any)["UserData"])
}
