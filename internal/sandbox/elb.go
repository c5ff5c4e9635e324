package sandbox

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	onEmpty[elb.AddTagsOutput](addELBTags)
	onEmpty[elb.RemoveTagsOutput](removeELBTags)
	on(describeELBTags)
}

var (
	elbPaging = paging{least: 1, usual: 400, most: 400, code: "ValidationError"}
	elbName   = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,30}[a-zA-Z0-9])?$`)

	errNoBalancer    = &types.LoadBalancerNotFoundException{Message: new("One or more load balancers not found")}
	errNoTargetGroup = &types.TargetGroupNotFoundException{Message: new("One or more target groups not found")}
	errNoListener    = &types.ListenerNotFoundException{Message: new("One or more listeners not found")}
)

func checkELBName(name string) error {
	if !elbName.MatchString(name) {
		return invalid("The name '%s' must be 1 to 32 letters, digits or hyphens, and cannot begin or end with a hyphen", name)
	}
	return nil
}

func byARN[T any](all map[string]*T, arn *string, notFound error) (*T, error) {
	if found := all[val(arn)]; found != nil {
		return found, nil
	}
	return nil, notFound
}

// arnNamed finds a balancer or target group by the name in its ARN, which ends in /NAME/ID.
func arnNamed[T any](all map[string]*T, name string) string {
	for arn := range all {
		if nameInARN(arn[:strings.LastIndex(arn, "/")]) == name {
			return arn
		}
	}
	return ""
}

// askedARNs returns what a Describe call names, all of which must exist; or everything.
func askedARNs[T any](all map[string]*T, arns, names []string, notFound error) ([]string, error) {
	if len(arns) > 0 && len(names) > 0 {
		return nil, invalid("Names and ARNs cannot be specified at the same time")
	}
	asked := slices.Concat(arns, mapped(names, func(name string) string { return arnNamed(all, name) }))
	if err := atMost(20, "resources", asked); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(asked, func(arn string) bool { return all[arn] == nil }) {
		return nil, notFound
	}
	if len(asked) == 0 {
		return slices.Collect(maps.Keys(all)), nil
	}
	return asked, nil
}

// setAttributes changes attributes, all of which the resource has had since it was made.
func setAttributes[T any](attributes map[string]string, list []T, pair func(T) (key, value *string)) error {
	changed := map[string]string{}
	for _, item := range list {
		key, value := pair(item)
		if _, known := attributes[val(key)]; !known {
			return invalid("Attribute key '%s' is not recognized", val(key))
		}
		changed[*key] = val(value)
	}
	maps.Copy(attributes, changed)
	return nil
}

func readELBTags(list []types.Tag) (tags, error) {
	if list != nil && len(list) == 0 {
		return nil, invalid("Value at 'tags' failed to satisfy constraint: Member must have length greater than or equal to 1")
	}
	return readTags(elbTagRules, list, func(t types.Tag) (key, value *string) { return t.Key, t.Value })
}

func (r *request) elbTags(arns []string) ([]tags, error) {
	found := make([]tags, len(arns))
	for i, arn := range arns {
		var notFound error
		switch {
		case strings.Contains(arn, ":targetgroup/"):
			found[i], notFound = val(r.TargetGroups[arn]).Tags, errNoTargetGroup
		case strings.Contains(arn, ":listener/"):
			found[i], notFound = val(r.Listeners[arn]).Tags, errNoListener
		default:
			found[i], notFound = val(r.Balancers[arn]).Tags, errNoBalancer
		}
		if found[i] == nil {
			return nil, notFound
		}
	}
	return found, atMost(20, "resourceArns", arns)
}

func addELBTags(r *request, in *elb.AddTagsInput) error {
	batch, err := r.elbTags(in.ResourceArns)
	added, tagErr := readELBTags(in.Tags)
	err = cmp.Or(err, tagErr)
	for _, current := range batch {
		err = cmp.Or(err, elbTagRules.checkCount(current, added))
	}
	if err != nil {
		return err
	}
	for _, current := range batch {
		maps.Copy(current, added)
	}
	return nil
}

func removeELBTags(r *request, in *elb.RemoveTagsInput) error {
	batch, err := r.elbTags(in.ResourceArns)
	if err != nil {
		return err
	}
	for _, current := range batch {
		current.remove(in.TagKeys)
	}
	return nil
}

func describeELBTags(r *request, in *elb.DescribeTagsInput) (*elb.DescribeTagsOutput, error) {
	batch, err := r.elbTags(in.ResourceArns)
	out := &elb.DescribeTagsOutput{}
	for i, t := range batch {
		out.TagDescriptions = append(out.TagDescriptions, types.TagDescription{
			ResourceArn: &in.ResourceArns[i], Tags: listTags(t, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }),
		})
	}
	return out, err
}
