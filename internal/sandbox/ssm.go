package sandbox

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

func init() {
	on(putParameter)
	on(getParameters)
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
