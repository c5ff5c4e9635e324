package integration

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
)

// A written is one resource of a file target's output, parsed back with that target's own parser.
type written struct {
	kind, name string
	hcl        *hclsyntax.Body
	json       any
}

// rendered renders into a new folder, and parses the main file.
func (w *world) rendered(t *testing.T, manifests fmt.Stringer, target tags.Owner) []written {
	out := t.TempDir()
	ok(w.render(manifests, run.RenderOptions{Target: target, Out: out}))
	return parseOutput(out, target)
}

func parseOutput(dir string, target tags.Owner) (all []written) {
	if target == tags.CloudFormation {
		for name, r := range parseStack(filepath.Join(dir, "kubernetes.json")).Resources {
			all = append(all, written{kind: r.Type[strings.LastIndex(r.Type, ":")+1:], name: name, json: r.Properties})
		}
		return all
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(readFile(filepath.Join(dir, "kubernetes.tf"))), "kubernetes.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		panic(diagnostics)
	}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type == "resource" && block.Labels[0] != "terraform_data" {
			all = append(all, written{kind: block.Labels[0], name: block.Labels[1], hcl: block.Body})
		}
	}
	return all
}

type stack struct {
	Resources map[string]struct {
		Type, DeletionPolicy string
		UpdatePolicy         any
		Properties           map[string]any
	}
	Outputs map[string]struct{ Export struct{ Name string } }
}

func parseStack(path string) (s stack) {
	if err := json.Unmarshal([]byte(readFile(path)), &s); err != nil {
		panic(err)
	}
	return s
}

// tagValues returns each value that the resource gives a tag key, wherever it does.
func (r written) tagValues(key string) (values []string) {
	var inJSON func(any)
	inJSON = func(value any) {
		switch v := value.(type) {
		case map[string]any:
			if text, isText := v["Value"].(string); isText && v["Key"] == key {
				values = append(values, text)
			}
			for _, item := range v {
				inJSON(item)
			}
		case []any:
			for _, item := range v {
				inJSON(item)
			}
		}
	}
	var inHCL func(*hclsyntax.Body)
	inHCL = func(body *hclsyntax.Body) {
		if set := body.Attributes["tags"]; set != nil {
			if value, has := evaluate(set).AsValueMap()[key]; has {
				values = append(values, value.AsString())
			}
		}
		for _, block := range body.Blocks {
			if block.Type == "tag" && evaluate(block.Body.Attributes["key"]).AsString() == key {
				values = append(values, evaluate(block.Body.Attributes["value"]).AsString())
			}
			inHCL(block.Body)
		}
	}
	if inJSON(r.json); r.hcl != nil {
		inHCL(r.hcl)
	}
	return values
}

// evaluate has no variables, so an interpolation that slipped through is an error.
func evaluate(attribute *hclsyntax.Attribute) cty.Value {
	value, diagnostics := attribute.Expr.Value(nil)
	if diagnostics.HasErrors() {
		panic(diagnostics)
	}
	return value
}

// property runs a quick check with a fixed seed, unless the command line gives one.
func property(t *testing.T, checks int, check func(*rapid.T)) {
	t.Helper()
	given := map[string]bool{}
	for _, arg := range os.Args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		given[name] = true
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true", "rapid.shrinktime": "5s"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, check)
}

var treacherous = []string{
	"${", "$${", "%{", "%%{", "}", "$", "%", `"`, `\`, "'", "\n", "\t", " ", "é", "日本", "🙂", "\u2028", "<", "&", "#", "//", "for", "x",
	`\u0000`, `"\u00001"`, "eyJSZWYiOiJ4In0=", `{"Ref":"x"}`, "{{", "resolve:", "{{resolve:ssm:x}}", "EOT",
}

func TestTextStaysText(t *testing.T) {
	w, root := inSandbox(t, sandbox.New()), t.TempDir()
	anyText := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(treacherous), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	quoted := func(s string) string { return string(ok(json.Marshal(s))) }
	property(t, 150, func(t *rapid.T) {
		key, value, script, resource := "k"+anyText.Draw(t, "key"), anyText.Draw(t, "value"), "#!"+anyText.Draw(t, "script"), anyText.Draw(t, "resource")
		name := rapid.StringMatching(`[a-z0-9]([a-z0-9-]{0,4}[a-z0-9])?(\.[a-z0-9]{1,3})?`).Draw(t, "name")
		d := nodesOnly().without("nodes").named(name+".k8s.local").
			set("additionalPolicies: {node: "+quoted(`[{"Effect":"Allow","Action":"s3:GetObject","Resource":`+quoted(resource)+`}]`)+"}").
			group(name, fmt.Sprintf("{%s, bootstrap: {userData: %s}}", labels(tags.Set{key: value}), quoted(script)))

		for _, target := range fileTargets {
			out := ok(os.MkdirTemp(root, ""))
			_, err := w.render(d, run.RenderOptions{Target: target, Out: out})
			if target == tags.CloudFormation && strings.Contains(key+" "+value+" "+resource, "{{resolve:") {
				inSandbox(t, w.account).says(err, `holds "{{resolve:"`)
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			var values []string
			var policy struct{ Statement []struct{ Resource string } }
			var document, userData []byte
			for _, r := range parseOutput(out, target) {
				values = append(values, r.tagValues(key)...)
				if !hclsyntax.ValidIdentifier(r.name) {
					t.Errorf("%q is no identifier", r.name)
				}
				switch properties, _ := r.json.(map[string]any); r.kind {
				case "RolePolicy":
					document = ok(json.Marshal(properties["PolicyDocument"]))
				case "LaunchTemplate":
					userData = ok(base64.StdEncoding.DecodeString(properties["LaunchTemplateData"].(map[string]any)["UserData"].(string)))
				case "aws_iam_role_policy":
					document = fileArgument(out, r.hcl.Attributes["policy"])
				case "aws_launch_template":
					userData = fileArgument(out, r.hcl.Attributes["user_data"])
				}
			}
			if err := json.Unmarshal(document, &policy); err != nil {
				t.Fatal(err)
			}
			equal(t, "tag values", values, slices.Repeat([]string{value}, 5))
			equal(t, "user data", string(userData), script)
			equal(t, "the policy's resource", policy.Statement[0].Resource, resource)
		}
	})
}

// fileArgument reads the file that a call of file or filebase64 names.
func fileArgument(module string, attribute *hclsyntax.Attribute) []byte {
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"path": cty.ObjectVal(map[string]cty.Value{"module": cty.StringVal(module)})}}
	name, _ := attribute.Expr.(*hclsyntax.FunctionCallExpr).Args[0].Value(scope)
	return []byte(readFile(name.AsString()))
}

func TestStacks(t *testing.T) {
	w, out := inSandbox(t, sandbox.New()), t.TempDir()
	options := run.RenderOptions{Target: tags.CloudFormation, Out: out}
	places := func(d draft) map[string]string {
		where, exports := map[string]string{}, map[string]bool{}
		rendered := ok(w.render(d, options))
		for _, s := range rendered.Stacks {
			parsed := parseStack(filepath.Join(out, s.File))
			if len(parsed.Resources) > 500 || len(parsed.Outputs) > 200 || len(s.Body) > 1_000_000 {
				t.Errorf("%s has %d resources, %d outputs and %d bytes", s.File, len(parsed.Resources), len(parsed.Outputs), len(s.Body))
			}
			for _, output := range parsed.Outputs {
				exports[output.Export.Name] = true
			}
			for _, imported := range regexp.MustCompile(`"Fn::ImportValue": ?"([^"]+)"`).FindAllSubmatch(s.Body, -1) {
				if !exports[string(imported[1])] {
					t.Fatalf("%s imports %s, which no earlier stack exports", s.File, imported[1])
				}
			}
			for id, r := range parsed.Resources {
				where[id] = s.File
				if r.UpdatePolicy != nil || (r.DeletionPolicy == "RetainExceptOnCreate") != (r.Type == "AWS::EC2::Volume") {
					t.Errorf("%s has the policies %v and %q", id, r.UpdatePolicy, r.DeletionPolicy)
				}
			}
		}
		return where
	}
	before := places(fleet(10, 0))
	_, err := w.render(fleet(300, 0), options)
	w.says(err, "a stack holds 500", "--split")

	options.Split = true
	for _, d := range []draft{fleet(300, 0), fleet(400, 0).without("nodes-20").set("cloudLabels: {team: b}").group("aaa", "{}")} {
		after := places(d)
		for id, file := range before {
			if now, stays := after[id]; stays && now != file || !stays && !strings.Contains(id, "Nodes20Test") {
				t.Errorf("%s moved from %s to %q", id, file, now)
			}
		}
		before, options.Split = after, false // The record remembers the layout.
	}
}
