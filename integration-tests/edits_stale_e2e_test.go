//go:build e2e

package integration

import "testing"

func TestNoSettingIsStaleAfterATerraformApply(t *testing.T) {
	t.Parallel()
	w, dir, cluster := wired(t), t.TempDir(), settingsCluster(sample(t, groupSettings, 10))
	manifests := cluster.manifests(w.seedOutside(t))
	w.renderTerraform(manifests, dir)
	w.tofuApply(dir)

	running := map[string]bool{}
	for _, m := range w.machines(manifests) {
		running[m.Group] = true
	}
	for name := range cluster {
		if kindOf(name) == "InstanceGroup" && !running[name] {
			t.Errorf("the group %s has no machine", name)
		}
	}
	equal(t, "stale machines", w.stale(manifests), nil)
}
