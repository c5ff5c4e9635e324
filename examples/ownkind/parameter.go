// Package ownkind shows how another program adds a kind to upup: an SSM parameter, in a service that upup has no kind of.
package ownkind

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	cfnssm "github.com/awslabs/goformation/v7/cloudformation/ssm"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

var service = &cloud.Service{
	Name: "ssm", Gone: []cloud.Answer{{Codes: "ParameterNotFound InvalidResourceId"}},
	Repeatable: "DeleteParameter AddTagsToResource RemoveTagsFromResource",
}

var client = cloud.NewClient(service, ssm.NewFromConfig)

const resourceType = ssmtypes.ResourceTypeForTaggingParameter

var tagger = &direct.Tagger{
	Name: "ssm", Rules: tags.Rules{PlainText: true}, Actions: service.Actions("AddTagsToResource RemoveTagsFromResource"),
	Remove: func(ctx context.Context, c *cloud.Clients, one []engine.TagEdit) error {
		in := &ssm.RemoveTagsFromResourceInput{ResourceType: resourceType, ResourceId: &one[0].ID, TagKeys: one[0].Remove}
		return cloud.Err(client(c).RemoveTagsFromResource(ctx, in))
	},
	Put: func(ctx context.Context, c *cloud.Clients, one []engine.TagEdit) error {
		in := &ssm.AddTagsToResourceInput{ResourceType: resourceType, ResourceId: &one[0].ID, Tags: sdkTags(one[0].Put)}
		return cloud.Err(client(c).AddTagsToResource(ctx, in))
	},
}

func sdkTags(set tags.Set) []ssmtypes.Tag {
	return tags.Convert(set, func(key, value string) ssmtypes.Tag { return ssmtypes.Tag{Key: &key, Value: &value} })
}

// Parameter publishes a text, which may hold what is known only once other tasks' resources exist.
type Parameter struct {
	tasks.Meta
	Value engine.Value
}

// Name is that of a cluster's one parameter, by which it is found even without a manifest.
func Name(cluster string) string { return "/clusters/" + cluster + "/network" }

// Kind is for a model.Extension.
var Kind = tasks.Define(tasks.Kind{
	Name: "Parameter", Service: service, Tagger: tagger, Terraform: "aws_ssm_parameter",
	Reads: []tasks.Read{parameters}, Writes: service.Actions("PutParameter"), Deletes: service.Actions("DeleteParameter"),
}, tasks.Options[Parameter]{})

var parameters = &tasks.Source[[]Parameter]{
	Actions: service.Actions("GetParameters ListTagsForResource"),
	Read: func(ctx context.Context, r *tasks.Reader) ([]Parameter, error) {
		found, err := client(r).GetParameters(ctx, &ssm.GetParametersInput{Names: []string{Name(r.Desired.Cluster)}})
		if err != nil {
			return nil, err
		}
		return cloud.Each(found.Parameters, func(p ssmtypes.Parameter) (Parameter, error) {
			out, err := client(r).ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: resourceType, ResourceId: p.Name})
			set := cloud.TagSet(lo.FromPtr(out).TagList, func(t ssmtypes.Tag) (_, _ *string) { return t.Key, t.Value })
			return Parameter{tasks.Meta{Name: *p.Name, Tags: set}, engine.Literal(*p.Value)}, err
		})
	},
}

func (Parameter) Kind() *tasks.Kind { return Kind }

func (p Parameter) Fields() engine.Fields { return engine.Fields{engine.Computed("value", p.Value)} }

func (Parameter) Find(live *tasks.Live) []tasks.Found[Parameter] {
	return lo.Map(parameters.In(live), func(p Parameter, _ int) tasks.Found[Parameter] { return tasks.At(&p.Name, p) })
}

func (p Parameter) CheckChanges(tasks.Change[Parameter]) error {
	if len(p.Value) == 0 {
		return engine.Refuse("value", "is empty, which SSM does not take: give it a text")
	}
	return nil
}

func (p Parameter) RenderDirect(ctx context.Context, t *direct.Target, c tasks.Change[Parameter]) (engine.Attrs, error) {
	in := &ssm.PutParameterInput{Name: &p.Name, Type: ssmtypes.ParameterTypeString, Value: new(t.Resolve(p.Value)), Overwrite: &c.Exists}
	if !c.Exists {
		in.Tags = sdkTags(p.Tags)
	}
	return tasks.WithID(&p.Name), cloud.Err(client(t).PutParameter(ctx, in))
}

func (p Parameter) RenderTerraform(f *terraform.File) error {
	return tasks.Terraform(f, p, func(b terraform.Body) {
		b.String("name", p.Name)
		b.String("type", "String")
		b.Value("value", p.Value)
	})
}

func (p Parameter) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnssm.Parameter{Name: &p.Name, Type: "String", Value: t.Value(p.Value), Tags: p.Tags})
}

func (p Parameter) Delete(ctx context.Context, t *direct.Target, _ string) error {
	return cloud.IgnoreGone(client(t).DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &p.Name}))
}
