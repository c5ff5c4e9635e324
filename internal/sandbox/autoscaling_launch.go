package sandbox

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"
)

const lowestPrice = "lowest-price"

var errOneLaunchSource = invalid("Valid requests must contain either LaunchTemplate or MixedInstancesPolicy parameter.")

// setLaunchSource gives a group a template or a policy. Either takes the other's place.
func (r *request) setLaunchSource(is *types.AutoScalingGroup, in *autoscaling.UpdateAutoScalingGroupInput) error {
	switch {
	case in.LaunchConfigurationName != nil:
		return unsupported("launch configurations")
	case in.LaunchTemplate != nil && in.MixedInstancesPolicy != nil:
		return errOneLaunchSource
	case in.LaunchTemplate != nil:
		is.LaunchTemplate, is.MixedInstancesPolicy = in.LaunchTemplate, nil
		return r.completeSpecification(is.LaunchTemplate)
	case in.MixedInstancesPolicy == nil:
		return nil
	}
	policy, old := in.MixedInstancesPolicy, val(is.MixedInstancesPolicy)
	if policy.LaunchTemplate == nil {
		policy.LaunchTemplate = old.LaunchTemplate
	} else if err := r.completeTemplate(policy.LaunchTemplate); err != nil {
		return err
	}
	if policy.LaunchTemplate == nil {
		return invalid("A mixed instances policy needs a launch template.")
	}
	policy.InstancesDistribution = mergeDistribution(val(old.InstancesDistribution), val(policy.InstancesDistribution), policy.LaunchTemplate.Overrides)
	is.LaunchTemplate, is.MixedInstancesPolicy = nil, policy
	return cmp.Or(checkOverrides(policy.LaunchTemplate.Overrides), checkDistribution(policy))
}

// completeSpecification fills in the template's id or name, and the version, as reads return them.
func (r *request) completeSpecification(spec *types.LaunchTemplateSpecification) error {
	if spec == nil || (spec.LaunchTemplateId == nil) == (spec.LaunchTemplateName == nil) {
		return invalid("Valid requests must contain either launchTemplateId or LaunchTemplateName, but not both")
	}
	o := r.Templates[cmp.Or(val(spec.LaunchTemplateId), r.TemplateIDs[val(spec.LaunchTemplateName)])]
	if o == nil {
		return badTemplate(templates.unknown(*cmp.Or(spec.LaunchTemplateId, spec.LaunchTemplateName)))
	}
	spec.LaunchTemplateId, spec.LaunchTemplateName, spec.Version = &o.ID, &o.Is.Name, cmp.Or(spec.Version, new(defaultVersion))
	_, err := o.Is.version(*spec.Version)
	return badTemplate(err)
}

func (r *request) completeTemplate(t *types.LaunchTemplate) error {
	for _, o := range t.Overrides {
		if o.LaunchTemplateSpecification != nil {
			if err := r.completeSpecification(o.LaunchTemplateSpecification); err != nil {
				return err
			}
		}
	}
	return r.completeSpecification(t.LaunchTemplateSpecification)
}

// badTemplate passes on EC2's refusal of a launch as Auto Scaling does.
func badTemplate(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return invalid("You must use a valid fully-formed launch template. %s", refusal.ErrorMessage())
	}
	return err
}

func hasRequirements(o types.LaunchTemplateOverrides) bool { return o.InstanceRequirements != nil }
func isWeighted(o types.LaunchTemplateOverrides) bool      { return o.WeightedCapacity != nil }

// mergeDistribution keeps what a request leaves out, and fills in AWS's defaults.
func mergeDistribution(old, d types.InstancesDistribution, overrides []types.LaunchTemplateOverrides) *types.InstancesDistribution {
	onDemand := "prioritized"
	if slices.ContainsFunc(overrides, hasRequirements) {
		onDemand = lowestPrice
	}
	d.OnDemandAllocationStrategy = cmp.Or(d.OnDemandAllocationStrategy, old.OnDemandAllocationStrategy, &onDemand)
	d.OnDemandBaseCapacity = cmp.Or(d.OnDemandBaseCapacity, old.OnDemandBaseCapacity, new(int32(0)))
	d.OnDemandPercentageAboveBaseCapacity = cmp.Or(d.OnDemandPercentageAboveBaseCapacity, old.OnDemandPercentageAboveBaseCapacity, new(int32(100)))
	d.SpotAllocationStrategy = cmp.Or(d.SpotAllocationStrategy, old.SpotAllocationStrategy, new(lowestPrice))
	d.SpotMaxPrice = optional(val(cmp.Or(d.SpotMaxPrice, old.SpotMaxPrice)))
	if *d.SpotAllocationStrategy == lowestPrice {
		d.SpotInstancePools = cmp.Or(d.SpotInstancePools, old.SpotInstancePools, new(int32(2)))
	} else {
		d.SpotInstancePools = optional(val(d.SpotInstancePools))
	}
	return &d
}

func checkOverrides(overrides []types.LaunchTemplateOverrides) error {
	seen, requirements := map[string]bool{}, 0
	for _, o := range overrides {
		if hasRequirements(o) {
			requirements++
		}
		switch weight, _ := strconv.Atoi(val(o.WeightedCapacity)); {
		case hasRequirements(o) && o.InstanceType != nil:
			return invalid("You cannot specify both InstanceType and InstanceRequirements in one override.")
		case o.InstanceType != nil && seen[*o.InstanceType]:
			return invalid("Cannot add same instance type override more than once. Remove these duplicates from the request and try again: [%s]", *o.InstanceType)
		case isWeighted(o) != isWeighted(overrides[0]):
			return invalid("If you specify a weighted capacity for one instance type, you must specify it for all of them.")
		case isWeighted(o) && (weight < 1 || weight > 999):
			return invalid("WeightedCapacity must be in the range of 1 to 999.")
		case requirements > 4:
			return invalid("You can specify at most 4 sets of InstanceRequirements.")
		}
		seen[val(o.InstanceType)] = true
	}
	return atMost(40, "overrides", overrides)
}

func checkDistribution(policy *types.MixedInstancesPolicy) error {
	d := policy.InstancesDistribution
	onDemand, spot, share := *d.OnDemandAllocationStrategy, *d.SpotAllocationStrategy, *d.OnDemandPercentageAboveBaseCapacity
	switch {
	case onDemand != "prioritized" && onDemand != lowestPrice:
		return invalid("OnDemandAllocationStrategy %s is not valid.", onDemand)
	case !slices.Contains([]string{lowestPrice, "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"}, spot):
		return invalid("SpotAllocationStrategy %s is not valid.", spot)
	case share < 0 || share > 100 || *d.OnDemandBaseCapacity < 0:
		return invalid("OnDemandPercentageAboveBaseCapacity must be from 0 to 100, and OnDemandBaseCapacity at least 0.")
	case d.SpotInstancePools != nil && spot != lowestPrice:
		return invalid("SpotInstancePools option is only available with the lowest-price allocation strategy.")
	case d.SpotInstancePools != nil && (*d.SpotInstancePools < 1 || *d.SpotInstancePools > 20):
		return invalid("SpotInstancePools must be from 1 to 20.")
	case slices.ContainsFunc(policy.LaunchTemplate.Overrides, hasRequirements) && (onDemand == "prioritized" || spot == "capacity-optimized-prioritized"):
		return invalid("A prioritized allocation strategy cannot be used with InstanceRequirements.")
	}
	return nil
}

// A recipe is how a group launches its next instance.
type recipe struct {
	blueprint *blueprint
	places    []place
	tags      tags
	member    member
}

// firstChoice returns the template and override from which a group launches. It always takes its first override.
func firstChoice(is *types.AutoScalingGroup) (*types.LaunchTemplateSpecification, types.LaunchTemplateOverrides) {
	var first types.LaunchTemplateOverrides
	if is.MixedInstancesPolicy == nil {
		return is.LaunchTemplate, first
	}
	t := is.MixedInstancesPolicy.LaunchTemplate
	if len(t.Overrides) > 0 {
		first = t.Overrides[0]
	}
	return cmp.Or(first.LaunchTemplateSpecification, t.LaunchTemplateSpecification), first
}

func (r *request) versionOf(spec *types.LaunchTemplateSpecification) (*version, error) {
	o := r.Templates[*spec.LaunchTemplateId]
	if o == nil {
		return nil, templates.unknown(*spec.LaunchTemplateId)
	}
	return o.Is.version(*spec.Version)
}

// spotTemplate says whether the group's template itself asks for Spot.
func (r *request) spotTemplate(is *types.AutoScalingGroup) bool {
	spec, _ := firstChoice(is)
	v, err := r.versionOf(spec)
	return err == nil && v.Data.InstanceMarketOptions != nil
}

func (r *request) recipeFor(g *group) (*recipe, error) {
	places, err := r.placesOf(&g.Is)
	spec, first := firstChoice(&g.Is)
	v, versionErr := r.versionOf(spec)
	if err := cmp.Or(err, badTemplate(versionErr)); err != nil {
		return nil, err
	}
	data, policy := *v.Data, g.Is.MixedInstancesPolicy
	if policy != nil && data.InstanceMarketOptions != nil {
		return nil, refuse("InvalidQueryParameter", "Incompatible launch template: You cannot use a launch template that is set to request "+
			"Spot Instances (InstanceMarketOptions) when you configure an Auto Scaling group with a mixed instances policy.")
	}
	override(&data.ImageId, first.ImageId)
	b, err := r.draft(&data, places[0].VPC)
	if err != nil {
		return nil, badTemplate(err)
	}
	if b.instance.Type = cmp.Or(val(first.InstanceType), b.instance.Type); b.instance.Type == "" {
		if !hasRequirements(first) && data.InstanceRequirements == nil {
			return nil, badTemplate(missingParameter("InstanceType"))
		}
		b.instance.Type = "m5.large"
	}
	propagated := tags{}
	for key, value := range g.Tags {
		if g.Propagated[key] {
			propagated[key] = value
		}
	}
	allSpot := policy != nil && *policy.InstancesDistribution.OnDemandBaseCapacity+*policy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity == 0
	if err := b.checkTags(propagated, b.instance.Spot || allSpot); err != nil {
		return nil, badTemplate(err)
	}
	b.instance.Group, propagated[groupNameTag] = g.name(), g.name()
	weight, _ := strconv.Atoi(val(first.WeightedCapacity))
	return &recipe{blueprint: b, places: places, tags: propagated.with(provenance(*spec.LaunchTemplateId, v.Number)), member: member{
		Type: b.instance.Type, Weight: int32(weight), TemplateID: *spec.LaunchTemplateId, TemplateName: *spec.LaunchTemplateName, Version: v.Number,
	}}, nil
}
