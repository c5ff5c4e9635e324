package sandbox

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/samber/lo"
)

func init() {
	on(putParameter)
	on(getParameters)
	on(listParameterTags)
	onEmpty[ssm.AddTagsToResourceOutput](tagParameter)
	onEmpty[ssm.RemoveTagsFromResourceOutput](untagParameter)
	onEmpty[ssm.DeleteParameterOutput](deleteParameter)
}

// parameter returns a parameter's value, or "". Every public parameter names an image.
func (r *request) parameter(name string) string {
	if strings.HasPrefix(name, "/aws/service/") && !isAbsent(name) {
		return deriveImageID(name)
	}
	return r.Parameters[name]
}

func putParameter(r *request, in *ssm.PutParameterInput) (*ssm.PutParameterOutput, error) {
	switch {
	case strings.HasPrefix(*in.Name, "/aws/"):
		return nil, refuse("AccessDeniedException", "No access to reserved parameter name: %s.", *in.Name)
	case *in.Value == "":
		return nil, refuse("ValidationException", "Value at 'value' failed to satisfy constraint: Member must have length greater than or equal to 1")
	case r.Parameters[*in.Name] != "" && !val(in.Overwrite):
		return nil, &types.ParameterAlreadyExists{Message: new("The parameter already exists. To overwrite this value, set the overwrite option in the request to true.")}
	case val(in.Overwrite) && in.Tags != nil:
		return nil, refuse("ValidationException", "Invalid request: tags and overwrite can't be used together.")
	}
	if err := r.addParameterTags(*in.Name, in.Tags); err != nil {
		return nil, err
	}
	r.Parameters[*in.Name] = *in.Value
	return &ssm.PutParameterOutput{Version: 1}, nil
}

func getParameters(r *request, in *ssm.GetParametersInput) (*ssm.GetParametersOutput, error) {
	if len(in.Names) == 0 || len(in.Names) > 10 {
		return nil, refuse("ValidationException", "Value at 'names' failed to satisfy constraint: Member must have length from 1 to 10")
	}
	out := &ssm.GetParametersOutput{}
	for _, name := range union(in.Names, nil) {
		if value := r.parameter(name); value != "" {
			out.Parameters = append(out.Parameters, types.Parameter{Name: &name, Value: &value, Type: types.ParameterTypeString, Version: 1})
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

var ssmTagRules = tagRules{badCode: "ValidationException", limitCode: "TooManyTagsError", characters: plainCharacters}

func (r *request) addParameterTags(name string, list []types.Tag) error {
	added, err := readTags(ssmTagRules, list, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
	if err := cmp.Or(err, ssmTagRules.checkCount(r.ParameterTags[name], added)); err != nil || len(added) == 0 {
		return err
	}
	r.ParameterTags = lo.Assign(r.ParameterTags, map[string]tags{name: r.ParameterTags[name].with(added)})
	return nil
}

// taggable refuses a tag call on a parameter that does not exist.
func (r *request) taggable(name *string) error {
	if r.Parameters[*name] == "" {
		return &types.InvalidResourceId{}
	}
	return nil
}

func listParameterTags(r *request, in *ssm.ListTagsForResourceInput) (*ssm.ListTagsForResourceOutput, error) {
	list := listTags(r.ParameterTags[*in.ResourceId], func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
	return &ssm.ListTagsForResourceOutput{TagList: list}, r.taggable(in.ResourceId)
}

func tagParameter(r *request, in *ssm.AddTagsToResourceInput) error {
	if err := r.taggable(in.ResourceId); err != nil {
		return err
	}
	return r.addParameterTags(*in.ResourceId, in.Tags)
}

func untagParameter(r *request, in *ssm.RemoveTagsFromResourceInput) error {
	r.ParameterTags[*in.ResourceId].remove(in.TagKeys)
	return r.taggable(in.ResourceId)
}

func deleteParameter(r *request, in *ssm.DeleteParameterInput) error {
	if r.Parameters[*in.Name] == "" {
		return &types.ParameterNotFound{}
	}
	delete(r.Parameters, *in.Name)
	delete(r.ParameterTags, *in.Name)
	return nil
}
