package integration

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
	iamtasks "github.com/upup/upup/pkg/tasks/iam"
)

// withComputedUserData adds a template whose user data holds attributes of the VPC, of a role and of another template.
func withComputedUserData(env run.Env, text string) run.Env {
	env.Extension.Add = func(m *model.Model) {
		template := tasks.Of[ec2tasks.LaunchTemplate](m.Set)[0]
		other := engine.Ref{Key: tasks.KeyOf(template)}
		template.Meta, template.UserData = m.Own("computed."+m.Cluster), engine.Join(
			engine.Literal(text), engine.AttrOf(tasks.RefTo[ec2tasks.VPC](m.Cluster), engine.ID),
			engine.Literal(" "), engine.AttrOf(tasks.RefTo[iamtasks.Role]("nodes."+m.Cluster), engine.ARN),
			engine.Literal(" v"), engine.AttrOf(other, engine.Version))
		m.Add(template)
	}
	return env
}

// awkward must reach the machine as it is.
const awkward = "#!/bin/sh\necho \"${HOME}\" %{if} \\ é {\"Ref\":\"x\"} "

func (w *world) hasComputedUserData(version int) {
	w.t.Helper()
	vpc := ok(w.EC2.DescribeVpcs(w.ctx, &ec2.DescribeVpcsInput{Filters: []ec2types.Filter{ec2tasks.Filter("tag:Name", clusterName)}})).Vpcs[0]
	equal(w.t, "user data", string(ok(base64.StdEncoding.DecodeString(*w.latest("computed").UserData))),
		fmt.Sprintf("%s%s arn:aws:iam::123456789012:role/nodes.%s v%d", awkward, *vpc.VpcId, clusterName, version))
}

func TestUserDataHoldsAnotherTasksAttribute(t *testing.T) {
	scenario(t, func(w *world) {
		update := func(d draft, options run.UpdateOptions) *plan.Plan {
			return w.must(withComputedUserData(w.env(), awkward).Update(w.ctx, ok(loadCluster(d)), options))
		}
		contains(w.t, planText(update(nodesOnly(), yes)), "userData: (known after apply)")
		w.hasComputedUserData(1)
		equal(w.t, "a second plan", changed(update(nodesOnly(), run.UpdateOptions{})), nil)

		// The other template's version moves in the same run.
		edited := nodesOnly().group("nodes", "cloudLabels: {only: here}")
		update(edited, yes)
		w.hasComputedUserData(2)
		equal(w.t, "a second plan", changed(update(edited, run.UpdateOptions{})), nil)
	})
}

func TestTheFileTargetsJoinAttributesAndRefuseTextThatTheyWouldChange(t *testing.T) {
	w, cluster := inSandbox(t, sandbox.New()), ok(loadCluster(nodesOnly()))
	for target, want := range map[tags.Owner][]string{
		tags.Terraform:      {"kubernetes.tf", `$${HOME}`, `aws_vpc.test-example-com.id, " ", aws_iam_role.nodes-test-example-com.arn`, "e\u0301", "NFC"},
		tags.CloudFormation: {"kubernetes.json", `"Fn::Base64"`, `"Fn::Join"`, "{{resolve:ssm:x}}", "would expand"},
	} {
		options := run.RenderOptions{Target: target, Out: t.TempDir()}
		ok(withComputedUserData(w.env(), awkward).Render(w.ctx, cluster, options))
		contains(t, readFile(filepath.Join(options.Out, want[0])), want[1], want[2])
		w.says(cloud.Err(withComputedUserData(w.env(), want[3]).Render(w.ctx, cluster, options)), "userData", want[4])
		w.says(cloud.Err(withComputedUserData(w.env(), "\xff").Render(w.ctx, cluster, options)), "userData", "not UTF-8")
	}
}

func TestACycleIsNamedOnEveryTarget(t *testing.T) {
	sandboxed(t, func(w *world) {
		env, cluster := w.env(), ok(loadCluster(nodesOnly()))
		env.Extension.Add = func(m *model.Model) {
			for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
				m.Add(ec2tasks.LaunchTemplate{Meta: m.Own(names[0]), UserData: engine.AttrOf(tasks.RefTo[ec2tasks.LaunchTemplate](names[1]), engine.ID)})
			}
		}
		const cycle = "(LaunchTemplate/a -> LaunchTemplate/b -> LaunchTemplate/a)"
		w.refused(func() (run.Result, error) { return env.Update(w.ctx, cluster, yes) }, "needs itself", cycle)
		for _, target := range fileTargets {
			w.says(cloud.Err(env.Render(w.ctx, cluster, run.RenderOptions{Target: target, Out: t.TempDir()})), "needs itself", cycle)
		}
	})
}
