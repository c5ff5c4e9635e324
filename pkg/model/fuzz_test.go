package model

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// Whatever can be read must give a model or a list of faults, and never a panic.
func FuzzBuild(f *testing.F) {
	examples, _ := filepath.Glob("../../examples/*.yaml")
	cases, _ := filepath.Glob("../../integration-tests/cases/*/cluster.yaml")
	for _, path := range append(examples, cases...) {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if bytes.Contains(text, []byte("file")) {
			t.Skip("user data could be read from any path")
		}
		input, err := manifest.Load([]string{"-"}, bytes.NewReader(text), Precheck)
		if err != nil {
			return
		}
		for _, cluster := range input.Clusters {
			m, err := Build(cluster, Inputs{})
			if err != nil {
				continue
			}
			for _, task := range m.All() {
				for _, key := range tasks.Needs(task) {
					if !m.Has(engine.Ref{Key: key}) {
						t.Errorf("%s needs %s, which is not in the model", tasks.KeyOf(task), key)
					}
				}
			}
			m.RenderTerraform(terraform.New())
			m.RenderCloudFormation(cloudformation.New())
		}
	})
}
