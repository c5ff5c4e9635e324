package roll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
)

// A source is a template version that a group launches from, with the template that the manifest has in its place.
type source struct {
	group   string
	owner   tags.Owner
	version cloud.TemplateVersion
	desired engine.Ref
}

// sourcesOf lists what a live group could launch a replacement from.
func sourcesOf(survey *tasks.Survey, g model.Group, live *asgtypes.AutoScalingGroup, owner tags.Owner) []source {
	from := func(spec *asgtypes.LaunchTemplateSpecification, desired engine.Ref) source {
		return source{g.Name, owner, pinned(survey, spec), desired}
	}
	if live.MixedInstancesPolicy == nil || live.MixedInstancesPolicy.LaunchTemplate == nil {
		return []source{from(live.LaunchTemplate, g.Templates[0])}
	}
	byType := map[string]engine.Ref{}
	if mixed := survey.Match(g.Scaling.Key).Desired.(tasks.AutoscalingGroup).Mixed; mixed != nil {
		for _, o := range mixed.Overrides {
			byType[o.InstanceType] = o.Template
		}
	}
	policy := live.MixedInstancesPolicy.LaunchTemplate
	sources := []source{from(policy.LaunchTemplateSpecification, g.Templates[0])}
	for _, o := range policy.Overrides {
		spec := cmp.Or(o.LaunchTemplateSpecification, policy.LaunchTemplateSpecification)
		sources = append(sources, from(spec, cmp.Or(byType[aws.ToString(o.InstanceType)], g.Templates[0])))
	}
	return sources
}

// pinned resolves $Latest and $Default. Its result is zero for a template that is not the cluster's.
func pinned(survey *tasks.Survey, spec *asgtypes.LaunchTemplateSpecification) cloud.TemplateVersion {
	for _, template := range survey.Templates {
		if spec == nil || *template.LaunchTemplateId != aws.ToString(spec.LaunchTemplateId) {
			continue
		}
		number, err := strconv.ParseInt(aws.ToString(spec.Version), 10, 64)
		if aws.ToString(spec.Version) == "$Latest" {
			number = aws.ToInt64(template.LatestVersionNumber)
		} else if err != nil {
			number = aws.ToInt64(template.DefaultVersionNumber)
		}
		return cloud.TemplateVersion{Template: *template.LaunchTemplateId, Number: number}
	}
	return cloud.TemplateVersion{}
}

// versionsOf lists the versions that checkSources needs in the survey.
func versionsOf(sources []source) []cloud.TemplateVersion {
	versions := lists.Map(sources, func(s source) cloud.TemplateVersion { return s.version })
	return slices.DeleteFunc(versions, func(v cloud.TemplateVersion) bool { return v.Template == "" })
}

var remedies = map[tags.Owner]string{
	tags.Direct:         "run `upup update cluster --yes` first",
	tags.Terraform:      "write the Terraform output again and apply it first",
	tags.CloudFormation: "write the CloudFormation output again and deploy it first",
}

// checkSources refuses each group whose replacements would be stale too.
func checkSources(survey *tasks.Survey, sources []source) error {
	var errs []error
	refused := map[string]bool{}
	for _, s := range sources {
		paths, known := survey.LaunchDiff(s.version, survey.Match(s.desired.Key).Desired.(tasks.LaunchTemplate))
		if !known {
			paths = []string{"launchTemplate"}
		}
		if len(paths) == 0 || refused[s.group] {
			continue
		}
		refused[s.group] = true
		errs = append(errs, fmt.Errorf("%s still launches machines that differ from the manifest (%s), so replacements would be stale too: %s", s.group, lists.Few(paths),
			cmp.Or(remedies[s.owner], "update it with the tool that built it, or run `upup adopt cluster --yes` and `upup update cluster --yes` first")))
	}
	return errors.Join(errs...)
}
