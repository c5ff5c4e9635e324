package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top down. A package may import only from later lines.
var layers = []string{
	"upup",
	"pkg/run pkg/report",
	"pkg/roll",
	"pkg/plan",
	"pkg/model",
	"pkg/tasks pkg/bootstrap",
	"pkg/targets/direct pkg/targets/terraform pkg/targets/cloudformation pkg/state",
	"pkg/cloud",
	"pkg/engine pkg/tags pkg/manifest internal/sandbox",
	"pkg/cloud/limits internal/lists",
}

func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/upup/upup/"
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), name) })
	}
	listing := ok(exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"pkg/...", module+"upup").Output())
	for line := range strings.Lines(string(listing)) {
		imports := strings.Fields(line)
		name := strings.TrimPrefix(imports[0], module)
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range imports[1:] {
			own, isOwn := strings.CutPrefix(imported, module)
			switch {
			case isOwn && layerOf(own) <= layerOf(name):
				t.Errorf("%s imports %s", name, own)
			case own == "internal/sandbox" && name != "upup":
				t.Errorf("%s knows of the sandbox", name)
			case name == "pkg/engine" && strings.Contains(imported, "aws"):
				t.Errorf("the engine imports %s", imported)
			}
		}
	}
}
