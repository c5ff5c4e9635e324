package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tasks"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
)

const manifests = `
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: c.test}
spec:
  networkCIDR: 10.0.0.0/16
  subnets: [{name: a, zone: us-east-1a, type: Public, cidr: 10.0.0.0/20}]
  cloudLabels: {stale: x}
  sshAccess: [192.0.2.0/24]
  additionalPolicies: {node: '[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]'}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes, labels: {kops.k8s.io/cluster: c.test}}
spec: {role: Node, machineType: m5.large, image: ami-0f3caa1cf4417e51b, rootDeviceName: /dev/xvda, minSize: 1, maxSize: 1}
`

// A bench is a live cluster, and what a plan of some edit to it is made from.
type bench struct {
	*testing.T
	account *sandbox.Account
	clients *cloud.Clients
	parts   []engine.OwnedPart

	model  *model.Model
	survey *tasks.Survey
	fleet  *machines.Fleet
}

func newBench(t *testing.T, edits ...string) *bench {
	b := &bench{T: t, account: sandbox.New()}
	b.clients = cloud.Connect(b.account.Config(), "us-east-1", false)
	b.observe()
	b.apply(b.plan())
	b.observe(edits...)
	return b
}

func (b *bench) observe(edits ...string) {
	input := lo.Must(manifest.Load([]string{"-"}, strings.NewReader(strings.NewReplacer(edits...).Replace(manifests))))
	b.model = lo.Must(model.Build(input.Clusters[0], model.Inputs{}))
	b.survey = lo.Must(tasks.NewSurvey(b.model.Set, lo.Must(tasks.Take(b.Context(), b.clients, tasks.Query{Desired: b.model.Set})), b.parts))
	b.fleet = machines.NewFleet(b.model, b.survey, nil)
}

func (b *bench) plan() *Plan {
	p, _ := Update(b.model, b.survey, b.fleet, Standing{}, UpdateOptions{})
	return p
}

func (b *bench) apply(p *Plan) {
	if outcome := p.Apply(b.Context(), b.clients, Subject{b.survey, b.fleet}, nil); !outcome.OK() {
		b.Fatalf("%+v", outcome)
	}
	b.parts = p.Parts
}

// waitsFor reports whether one operation starts only if another has succeeded. Each is given as the start of "verb Kind/name".
func waitsFor(p *Plan, later, earlier string) bool {
	is := func(s engine.Step, prefix string) bool {
		return strings.HasPrefix(fmt.Sprint(s.Verb, " ", s.Key), prefix)
	}
	var reaches func(engine.Operation) bool
	reaches = func(o engine.Operation) bool {
		return slices.ContainsFunc(p.Operations, func(before engine.Operation) bool {
			return slices.Contains(o.After, before.Step) && (is(before.Step, earlier) || reaches(before))
		})
	}
	return slices.ContainsFunc(p.Operations, func(o engine.Operation) bool { return is(o.Step, later) && reaches(o) })
}

var edits = []string{"stale: x", "fresh: y", "192.0.2.0", "198.51.100.0", "additionalPolicies: {node: '", "externalPolicies: {node: ['arn:aws:iam::aws:policy/X']} # "}

func TestTheOrderOfOperationsIsInThePlan(t *testing.T) {
	p := newBench(t, edits...).plan()
	for pair, want := range map[[2]string]bool{
		{"write AutoscalingGroup", "untag AutoscalingGroup"}:    true,
		{"write AutoscalingGroup", "write LaunchTemplate"}:      true,
		{"tag AutoscalingGroup", "write AutoscalingGroup"}:      true,
		{"remove SecurityGroupRule", "write SecurityGroupRule"}: true,
		{"remove IAMRolePolicy", "write IAMRole/"}:              true,
		{"remove SecurityGroupRule", "write IAMRole/"}:          false,
		{"remove SecurityGroupRule", "write AutoscalingGroup"}:  false,
		{"tag Machines", "write"}:                               false,
	} {
		if waitsFor(p, pair[0], pair[1]) != want {
			t.Errorf("%s waits for %s: got %t", pair[0], pair[1], !want)
		}
	}
}

func TestAPlanIsPlainDataThatPlanningMakesWithoutCalls(t *testing.T) {
	b := newBench(t, edits...)
	b.account.ResetCalls()
	p := b.plan()
	if diff := cmp.Diff(p, b.plan()); diff != "" || len(b.account.Calls()) > 0 {
		t.Fatalf("a second plan from the same survey made the calls %v, and differs by:\n%s", b.account.Calls(), diff)
	}

	// Operations that have been through JSON hold nothing of the process that planned them.
	copied := Empty(p.Cluster)
	lo.Must0(json.Unmarshal(lo.Must(json.Marshal(p.Operations)), &copied.Operations))
	b.apply(copied)
	if b.observe(edits...); !b.plan().IsEmpty() {
		t.Errorf("left to do: %+v", b.plan().Changes)
	}
}

func TestASavedPlanIsReadOnlyAsItWasWritten(t *testing.T) {
	saved := Saved{Cluster: "c.test", Approval: newBench(t, edits...).plan().Approval(), Pins: model.Resolved{Images: map[string]ec2tasks.Image{"x": {ID: "ami-1"}}}}
	file := string(saved.Encode())
	for text, want := range map[string]string{
		file: "",
		"\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"):           "",
		strings.Replace(file, "ami-1", "ami-2", 1):                  "edited or damaged",
		strings.Replace(file, `"prune": false`, `"prune": true`, 1): "edited or damaged",
		strings.Replace(file, `"delete"`, `"update"`, 1):            "edited or damaged",
		strings.Replace(file, `"upup":`, `"more": 1, "upup":`, 1):   "edited or damaged",
		strings.Replace(file, `"version": 1`, `"version": 2`, 1):    "format version 2",
		file[:len(file)/2]: "not a saved plan",
		file + file:        "not a saved plan",
		`{"version": 1, "cluster": "c", "notices": [], "changes": []}`: "not a saved plan",
		"":                          "not a saved plan",
		strings.Repeat("[", 100000): "not a saved plan",
	} {
		if _, err := ReadSaved(strings.NewReader(text)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}
