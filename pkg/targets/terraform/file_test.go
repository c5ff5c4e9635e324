package terraform

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/samber/lo"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/upup/upup/pkg/engine"
)

var one, two = engine.Key{Kind: "K", Name: "one"}, engine.Key{Kind: "K", Name: "two"}

func TestAValueEvaluatesToItsTextAndAttributes(t *testing.T) {
	const text = "\"${a}\" %{b} $${c} \\n\n"
	f := New()
	f.Declare(one, Address{"aws_thing", "one"}, map[engine.Attr]string{engine.Version: "latest_version"})
	f.Add(two, Address{"aws_thing", "two"}, func(b Body) {
		b.Value("value", engine.Join(engine.Literal(text), engine.AttrOf(engine.Ref{Key: one}, engine.Version), engine.AttrOf(engine.Ref{Key: one}, engine.ARN)))
	})
	file, diagnostics := hclsyntax.ParseConfig(lo.Must(f.Files(Provider{}, nil))[MainFile], MainFile, hcl.InitialPos)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	thing := cty.ObjectVal(map[string]cty.Value{"latest_version": cty.NumberIntVal(7), "arn": cty.StringVal("arn")})
	got, diagnostics := lo.LastOrEmpty(file.Body.(*hclsyntax.Body).Blocks).Body.Attributes["value"].Expr.Value(&hcl.EvalContext{
		Variables: map[string]cty.Value{"aws_thing": cty.ObjectVal(map[string]cty.Value{"one": thing})},
		Functions: map[string]function.Function{"join": stdlib.JoinFunc},
	})
	if diagnostics.HasErrors() || got.AsString() != text+"7arn" {
		t.Errorf("got %#v, %v", got, diagnostics)
	}
}

func TestTwoTasksCannotShareAnAddress(t *testing.T) {
	f := New()
	f.Add(one, Address{"aws_thing", Name("a.b")}, func(Body) {})
	f.Add(two, Address{"aws_thing", Name("a-b")}, func(Body) {})
	if _, err := f.Files(Provider{}, nil); !strings.Contains(fmt.Sprint(err), "K/two and K/one would both be resource.aws_thing.a-b") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyLosingAStickyArgumentNeedsAReplacement(t *testing.T) {
	render := func(before []engine.OwnedPart, set ...bool) ([]engine.OwnedPart, []string) {
		f := New()
		f.Declare(one, Address{"aws_thing", "one"}, nil)
		for place, is := range set {
			f.Sticky(one, "throughput", place, is)
		}
		return f.Stuck(before)
	}
	first, _ := render(nil, true, false)
	second, gained := render(first, true, true)
	_, lost := render(second, false, true)
	if len(gained) != 0 || !slices.Equal(lost, []string{"aws_thing.one"}) {
		t.Errorf("to replace on gaining one: %v; on losing one: %v", gained, lost)
	}
}
