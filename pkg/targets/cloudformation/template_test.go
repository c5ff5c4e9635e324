package cloudformation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	cfnssm "github.com/awslabs/goformation/v7/cloudformation/ssm"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

var shared, user = engine.Key{Kind: "Shared", Name: "s"}, engine.Key{Kind: "User", Name: "u"}

// stacks renders a group's task before the one that it refers to.
func stacks(t *testing.T, layout *Layout) []string {
	template, ref := New(), engine.Ref{Key: shared}
	template.Begin(user, "group", []engine.Ref{ref}, nil)
	lo.Must0(template.Add(&cfnssm.Parameter{Value: template.Value(engine.Join(engine.Literal(`{"Ref":"x"}`), engine.AttrOf(ref, engine.Version)))}))
	template.Begin(shared, "", nil, nil)
	template.Expose(engine.Version, "Latest")
	lo.Must0(template.Add(&cfnssm.Parameter{}))
	return lists.Map(lo.Must(template.Stacks(layout, nil)), func(s Stack) string {
		var compact bytes.Buffer
		if err := json.Compact(&compact, s.Body); err != nil {
			t.Fatal(err)
		}
		return compact.String()
	})
}

func TestAnAttributeIsJoinedWithinAStackAndImportedAcrossTwo(t *testing.T) {
	const joined = `{"Fn::Join":["",["{\"Ref\":\"x\"}",%s]]}`
	attr := fmt.Sprintf(`{"Fn::GetAtt":[%q,"Latest"]}`, LogicalID(shared))
	export := "kubernetes-c:" + LogicalID(shared) + "Version"
	whole, split := stacks(t, &Layout{Cluster: "c", Stacks: map[string]int{}}), stacks(t, &Layout{Cluster: "c", Stacks: map[string]int{}, Split: true})
	for stack, want := range map[string]string{
		whole[0]: fmt.Sprintf(joined, attr),
		split[0]: fmt.Sprintf(`{"Value":%s,"Export":{"Name":%q}}`, attr, export),
		split[1]: fmt.Sprintf(joined, fmt.Sprintf(`{"Fn::ImportValue":%q}`, export)),
	} {
		if !strings.Contains(stack, want) {
			t.Errorf("%s is missing from %s", want, stack)
		}
	}
}

func TestAGroupNeverMovesBetweenStacks(t *testing.T) {
	if got := stacks(t, &Layout{Cluster: "c", Stacks: map[string]int{"group": 0}, Split: true}); len(got) != 1 {
		t.Errorf("got %d stacks", len(got))
	}
}

// Users' stacks hold these ids, so they may never change.
func TestLogicalIDs(t *testing.T) {
	if got := LogicalID(engine.Key{Kind: "VPC", Name: "demo.example.com"}); got != "VPCDemoExampleCom68E4B80D" {
		t.Errorf("got %s", got)
	}
	if LogicalID(engine.Key{Name: "a.b"}) == LogicalID(engine.Key{Name: "a-b"}) {
		t.Error("names that differ in punctuation share an id")
	}
}
