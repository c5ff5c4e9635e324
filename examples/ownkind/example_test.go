package ownkind_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/samber/lo"

	"github.com/upup/upup/examples/ownkind"
	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
)

func Example() {
	ctx, account := context.Background(), sandbox.New()
	clients := cloud.Connect(account.Config(), "us-east-1", false)
	env := run.Env{
		Connect: func(context.Context, string) (*cloud.Clients, error) { return clients, nil },
		Extension: model.Extension{Kinds: []*tasks.Kind{ownkind.Kind}, Add: func(m *model.Model) {
			vpc := tasks.RefTo[ec2tasks.VPC](m.Cluster)
			m.Add(ownkind.Parameter{Meta: m.Own(ownkind.Name(m.Cluster)), Value: engine.Join(engine.Literal("range="), engine.AttrOf(vpc, engine.IPv4Range))})
		}},
	}
	cluster := lo.Must(lo.Must(manifest.Load([]string{"../cluster.yaml"}, nil)).Pick(""))
	show := func(step string, result run.Result) {
		change, found := lo.Find(result.Changes, func(c engine.Change) bool { return c.Kind == ownkind.Kind.Name })
		if !found {
			fmt.Println(step + ": nothing to do")
		} else if len(change.Fields) == 0 {
			fmt.Println(step+":", change.Action)
		} else {
			fmt.Println(step+":", change.Action, change.Fields[0].Path, "=", *change.Fields[0].New)
		}
	}
	stored := func() {
		out := lo.Must(ssm.NewFromConfig(account.Config()).GetParameters(ctx, &ssm.GetParametersInput{Names: []string{ownkind.Name(cluster.Name)}}))
		fmt.Println("stored:", lo.Map(out.Parameters, func(p ssmtypes.Parameter, _ int) string { return *p.Value }))
	}

	show("plan", lo.Must(env.Update(ctx, cluster, run.UpdateOptions{})))
	lo.Must(env.Update(ctx, cluster, run.UpdateOptions{Yes: true}))
	stored()
	show("second plan", lo.Must(env.Update(ctx, cluster, run.UpdateOptions{})))
	cluster.Spec.CloudLabels["team"] = "data"
	show("tag edit", lo.Must(env.Update(ctx, cluster, run.UpdateOptions{Yes: true})))

	out := lo.Must(os.MkdirTemp("", "ownkind"))
	defer os.RemoveAll(out)
	find := func(target tags.Owner, file, pattern string) {
		lo.Must(env.Render(ctx, cluster, run.RenderOptions{Target: target, Out: out}))
		text := strings.Join(strings.Fields(string(lo.Must(os.ReadFile(filepath.Join(out, file))))), "")
		fmt.Println(target+":", regexp.MustCompile(pattern).FindString(text))
	}
	show("delete", lo.Must(env.Delete(ctx, cluster.Name, cluster.Region, run.DeleteOptions{Yes: true, Volumes: true})))
	stored()
	find(tags.Terraform, "kubernetes.tf", `join\(.*?\)`)
	find(tags.CloudFormation, "kubernetes.json", `{"Fn::Join":\["",.*?]]}`)

	// Output:
	// plan: create value = (known after apply)
	// stored: [range=172.20.0.0/16]
	// second plan: nothing to do
	// tag edit: update tags.team = data
	// delete: delete
	// stored: []
	// terraform: join("",["range=",aws_vpc.demo-example-com.cidr_block])
	// cfn: {"Fn::Join":["",["range=",{"Fn::GetAtt":["VPCDemoExampleCom68E4B80D","CidrBlock"]}]]}
}
