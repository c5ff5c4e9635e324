package integration

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
)

var update = flag.Bool("update", false, "rewrite the golden files; read them before you commit")

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(got), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, path, strings.Split(got, "\n"), strings.Split(readFile(path), "\n"))
}

var fileTargets = map[string]tags.Owner{"terraform": tags.Terraform, "cloudformation": tags.CloudFormation}

func TestGolden(t *testing.T) {
	for _, entry := range ok(os.ReadDir("cases")) {
		t.Run(entry.Name(), func(t *testing.T) {
			dir, manifests := filepath.Join("cases", entry.Name()), caseText(entry.Name())
			account := ok(sandbox.Open(t.TempDir())) // A new folder has the network that the shared case names.
			defer account.Close()
			w := inSandbox(t, account)
			golden(t, filepath.Join(dir, "plan.txt"), planText(w.plan(manifests)))

			account.ResetCalls()
			for name, target := range fileTargets {
				out := t.TempDir()
				rendered := ok(w.render(manifests, run.RenderOptions{Target: target, Out: out}))
				for _, file := range rendered.Files {
					golden(t, filepath.Join(dir, name, file), readFile(filepath.Join(out, file)))
				}
				equal(t, "files changed by a second render", ok(w.render(manifests, run.RenderOptions{Target: target, Out: out})).Changed, nil)
			}
			equal(t, "calls made by the file targets", account.Calls(), nil)
		})
	}
}

func TestEveryCaseConverges(t *testing.T) {
	for _, entry := range ok(os.ReadDir("cases")) {
		t.Run(entry.Name(), func(t *testing.T) {
			scenario(t, func(w *world) {
				manifests := w.seeded(caseText(entry.Name()))
				before := w.read()
				w.apply(manifests)
				equal(w.t, "stale machines", w.stale(manifests), nil)
				w.must(w.delete(entry.Name()+".example.com", true))
				equal(w.t, "the account after a delete", w.read(), before)
			})
		})
	}
}

// seeded makes the network that a manifest names, and puts its ids in.
func (w *world) seeded(manifests text) text {
	if !strings.Contains(string(manifests), "vpc-0123456789abcdef0") {
		return manifests
	}
	vpc, subnet := w.seedVPC()
	return manifests.edited("vpc-0123456789abcdef0", vpc).edited("subnet-0123456789abcdef0", subnet)
}

func TestOutputFolder(t *testing.T) {
	w, out := inSandbox(t, sandbox.New()), t.TempDir()
	options := run.RenderOptions{Target: tags.Terraform, Out: out}
	d := nodesOnly().set(`bootstrap: {userData: hello}`).group("other", "{}")
	ok(w.render(d, options))
	theirs := filepath.Join(out, "data", "theirs")
	if err := os.WriteFile(theirs, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	options.Prune, options.AllowTerminate = true, true
	fewer := ok(w.render(d.without("other"), options))
	equal(t, "changed", fewer.Changed, []string{"kubernetes.tf", "upup.terraform.record", "data/aws_launch_template_other.test.example.com_user_data"})
	ok(os.Stat(theirs))

	before := readFile(filepath.Join(out, "kubernetes.tf"))
	_, err := w.render(d.named("other.example.com"), options)
	w.says(err, "holds the output of test.example.com")
	_, err = w.render(d.group("nodes", `cloudLabels: {a: "e\u0301"}`), options)
	w.says(err, "spec.cloudLabels.a", "NFC")
	ok(w.render(d, run.RenderOptions{Target: tags.CloudFormation, Out: out}))
	equal(t, "the output after two refusals, and another target's render", readFile(filepath.Join(out, "kubernetes.tf")), before)

	fresh := filepath.Join(t.TempDir(), "new")
	_, err = w.render(d.group("nodes", "suspendProcesses: [AZRebalance]").group("other", `{cloudLabels: {a: "x{{resolve:ssm:y}}"}}`),
		run.RenderOptions{Target: tags.CloudFormation, Out: fresh})
	w.says(err, "spec.suspendProcesses cannot be expressed in CloudFormation", `spec.cloudLabels.a holds "{{resolve:"`)
	if _, err := os.Stat(fresh); err == nil {
		t.Error("a refused render made its folder")
	}
}
