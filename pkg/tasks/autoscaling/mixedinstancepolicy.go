package autoscaling

import (
	"fmt"
	"slices"
	"strconv"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnasg "github.com/awslabs/goformation/v7/cloudformation/autoscaling"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// MixedInstancePolicy spreads a group over instance types and purchase options. AWS gives it no
// identity and all three targets nest it, so its group calls these methods. A nil policy is none.
type MixedInstancePolicy struct {
	// A policy has Overrides, in order of priority, or Requirements.
	Overrides    []Override
	Requirements *Requirements

	OnDemandStrategy                string
	OnDemandBase, OnDemandAboveBase int32
	SpotStrategy                    string
	// SpotPools is zero except under the lowest-price strategy.
	SpotPools    int32
	SpotMaxPrice string
}

// An Override is one instance type. It has a Template if the group's own is for another architecture.
type Override struct {
	InstanceType string
	Weight       int32
	Template     engine.Ref
}

// Requirements picks instance types by their attributes, burstable ones included. A maximum of 0 is none.
type Requirements struct {
	MinCPU, MaxCPU, MinMemoryMiB, MaxMemoryMiB int32
	Excluded                                   []string
}

const (
	mixedPath   = "mixedInstancesPolicy"
	lowestPrice = "lowest-price"
	burstable   = "included"
)

// Fields lists the policy's settings among its group's.
func (p *MixedInstancePolicy) Fields() engine.Fields {
	if p == nil {
		return nil
	}
	fields := engine.Fields{
		engine.List("instances", lists.Map(p.Overrides, func(o Override) string { return o.InstanceType })),
		engine.Text("onDemandAllocationStrategy", p.OnDemandStrategy),
		engine.Number("onDemandBase", p.OnDemandBase),
		engine.Number("onDemandAboveBase", p.OnDemandAboveBase),
		engine.Text("spotAllocationStrategy", p.SpotStrategy),
		engine.Number("spotInstancePools", p.SpotPools),
		engine.Text("maxPrice", ec2.Price(p.SpotMaxPrice)),
	}
	for _, o := range p.Overrides {
		prefix := "overrides[" + o.InstanceType + "]."
		fields = append(fields, engine.Text(prefix+"weight", o.weight()), engine.Link(prefix+"launchTemplate", o.Template))
	}
	if r := p.Requirements; r != nil {
		fields = append(fields,
			engine.Number("instanceRequirements.cpu.min", r.MinCPU), engine.Number("instanceRequirements.cpu.max", r.MaxCPU),
			engine.Number("instanceRequirements.memoryMiB.min", r.MinMemoryMiB), engine.Number("instanceRequirements.memoryMiB.max", r.MaxMemoryMiB),
			engine.Set("instanceRequirements.excludedInstanceTypes", r.Excluded))
	}
	for i := range fields {
		fields[i].Path = mixedPath + "." + fields[i].Path
	}
	return fields
}

func (o Override) weight() string { return lo.Ternary(o.Weight > 0, fmt.Sprint(o.Weight), "") }

// Find reads a live group's policy.
func (*MixedInstancePolicy) Find(live *tasks.Live, policy *asgtypes.MixedInstancesPolicy) *MixedInstancePolicy {
	if policy == nil {
		return nil
	}
	spread := lo.FromPtr(policy.InstancesDistribution)
	actual := &MixedInstancePolicy{
		OnDemandStrategy: lo.FromPtr(spread.OnDemandAllocationStrategy), OnDemandBase: lo.FromPtr(spread.OnDemandBaseCapacity),
		OnDemandAboveBase: lo.FromPtr(spread.OnDemandPercentageAboveBaseCapacity),
		SpotStrategy:      lo.FromPtr(spread.SpotAllocationStrategy), SpotMaxPrice: lo.FromPtr(spread.SpotMaxPrice),
	}
	if actual.SpotStrategy == lowestPrice {
		actual.SpotPools = lo.FromPtr(spread.SpotInstancePools)
	}
	for _, o := range lo.FromPtr(policy.LaunchTemplate).Overrides {
		if r := o.InstanceRequirements; r != nil {
			cpu, memory := lo.FromPtr(r.VCpuCount), lo.FromPtr(r.MemoryMiB)
			actual.Requirements = &Requirements{lo.FromPtr(cpu.Min), lo.FromPtr(cpu.Max), lo.FromPtr(memory.Min), lo.FromPtr(memory.Max), r.ExcludedInstanceTypes}
			continue
		}
		weight, _ := strconv.ParseInt(lo.FromPtr(o.WeightedCapacity), 10, 32)
		actual.Overrides = append(actual.Overrides, Override{lo.FromPtr(o.InstanceType), int32(weight), tasks.Ref[ec2.LaunchTemplate](live, lo.FromPtr(o.LaunchTemplateSpecification).LaunchTemplateId)})
	}
	return actual
}

// CheckChanges refuses the combinations that AWS forbids.
func (p *MixedInstancePolicy) CheckChanges(hasWarmPool bool) error {
	switch {
	case p == nil:
		return nil
	case p.SpotPools > 0 && p.SpotStrategy != lowestPrice:
		return engine.Refuse(mixedPath+".spotInstancePools", "needs the lowest-price strategy: remove it")
	case p.Requirements != nil && len(p.Overrides) > 0:
		return engine.Refuse(mixedPath+".instanceRequirements", "cannot stand beside instance types: keep one of the two")
	case hasWarmPool && (p.OnDemandAboveBase < 100 || slices.ContainsFunc(p.Overrides, func(o Override) bool { return o.Weight > 0 })):
		return engine.Refuse("warmPool", "needs a policy that is all On-Demand and has no weights: remove the pool, or change the policy")
	}
	return nil
}

// rebalanced counts the running machines that Auto Scaling replaces to reach this policy's split.
func (p *MixedInstancePolicy) rebalanced(before *MixedInstancePolicy, running []asgtypes.Instance, live *tasks.Live) int {
	if p == nil || before != nil && before.OnDemandBase == p.OnDemandBase && before.OnDemandAboveBase == p.OnDemandAboveBase {
		return 0
	}
	total := int32(len(running))
	had := total
	if before != nil {
		had = before.onDemandOf(total)
	} else {
		for _, member := range running {
			if lo.FromPtr(Machines.In(live).ByID[*member.InstanceId]).InstanceLifecycle == ec2types.InstanceLifecycleTypeSpot {
				had--
			}
		}
	}
	wanted := p.onDemandOf(total)
	return int(max(had-wanted, wanted-had))
}

// onDemandOf rounds up, as Auto Scaling does.
func (p *MixedInstancePolicy) onDemandOf(total int32) int32 {
	base := min(total, p.OnDemandBase)
	return base + ((total-base)*p.OnDemandAboveBase+99)/100
}

// RenderDirect returns the whole policy. In an update it has the empty price that clears an old one.
func (p *MixedInstancePolicy) RenderDirect(t *direct.Target, template engine.Ref, isUpdate bool) *asgtypes.MixedInstancesPolicy {
	if p == nil {
		return nil
	}
	overrides := lists.Map(p.Overrides, func(o Override) asgtypes.LaunchTemplateOverrides {
		return asgtypes.LaunchTemplateOverrides{
			InstanceType: &o.InstanceType, WeightedCapacity: lo.EmptyableToPtr(o.weight()),
			LaunchTemplateSpecification: lo.Ternary(o.Template.IsZero(), nil, pinned(t, o.Template)),
		}
	})
	if r := p.Requirements; r != nil {
		overrides = append(overrides, asgtypes.LaunchTemplateOverrides{InstanceRequirements: &asgtypes.InstanceRequirements{
			VCpuCount:             &asgtypes.VCpuCountRequest{Min: &r.MinCPU, Max: lo.EmptyableToPtr(r.MaxCPU)},
			MemoryMiB:             &asgtypes.MemoryMiBRequest{Min: &r.MinMemoryMiB, Max: lo.EmptyableToPtr(r.MaxMemoryMiB)},
			ExcludedInstanceTypes: r.Excluded, BurstablePerformance: burstable,
		}})
	}
	return &asgtypes.MixedInstancesPolicy{
		LaunchTemplate: &asgtypes.LaunchTemplate{LaunchTemplateSpecification: pinned(t, template), Overrides: overrides},
		InstancesDistribution: &asgtypes.InstancesDistribution{
			OnDemandAllocationStrategy: &p.OnDemandStrategy, OnDemandBaseCapacity: &p.OnDemandBase, OnDemandPercentageAboveBaseCapacity: &p.OnDemandAboveBase,
			SpotAllocationStrategy: &p.SpotStrategy, SpotInstancePools: lo.EmptyableToPtr(p.SpotPools), SpotMaxPrice: lo.Ternary(isUpdate, &p.SpotMaxPrice, lo.EmptyableToPtr(p.SpotMaxPrice)),
		},
	}
}

// RenderTerraform fills the group's mixed_instances_policy block.
func (p *MixedInstancePolicy) RenderTerraform(b terraform.Body, template engine.Ref) {
	spread := b.Block("instances_distribution")
	spread.String("on_demand_allocation_strategy", p.OnDemandStrategy)
	spread.Int("on_demand_base_capacity", p.OnDemandBase)
	spread.Int("on_demand_percentage_above_base_capacity", p.OnDemandAboveBase)
	spread.String("spot_allocation_strategy", p.SpotStrategy)
	spread.Int("spot_instance_pools", p.SpotPools) // Without the zero, leaving lowest-price fails.
	spread.String("spot_max_price", p.SpotMaxPrice)

	specify := func(in terraform.Body, template engine.Ref) {
		specification := in.Block("launch_template_specification")
		specification.Ref("launch_template_id", template)
		specification.Attr("version", template, engine.Version)
	}
	launch := b.Block("launch_template")
	specify(launch, template)
	for _, o := range p.Overrides {
		override := launch.Block("override")
		override.String("instance_type", o.InstanceType)
		override.Optional("weighted_capacity", o.weight())
		if !o.Template.IsZero() {
			specify(override, o.Template)
		}
	}
	if r := p.Requirements; r != nil {
		requirements := launch.Block("override").Block("instance_requirements")
		requirements.String("burstable_performance", burstable)
		if len(r.Excluded) > 0 {
			requirements.Strings("excluded_instance_types", r.Excluded)
		}
		cpu, memory := requirements.Block("vcpu_count"), requirements.Block("memory_mib")
		cpu.Positive("min", r.MinCPU)
		cpu.Positive("max", r.MaxCPU)
		memory.Positive("min", r.MinMemoryMiB)
		memory.Positive("max", r.MaxMemoryMiB)
	}
}

// RenderCloudFormation returns the group's MixedInstancesPolicy property.
func (p *MixedInstancePolicy) RenderCloudFormation(t *cloudformation.Template, template engine.Ref) *cfnasg.AutoScalingGroup_MixedInstancesPolicy {
	overrides := lists.Map(p.Overrides, func(o Override) cfnasg.AutoScalingGroup_LaunchTemplateOverrides {
		return cfnasg.AutoScalingGroup_LaunchTemplateOverrides{
			InstanceType: &o.InstanceType, WeightedCapacity: lo.EmptyableToPtr(o.weight()),
			LaunchTemplateSpecification: lo.Ternary(o.Template.IsZero(), nil, latestOf(t, o.Template)),
		}
	})
	if r := p.Requirements; r != nil {
		overrides = append(overrides, cfnasg.AutoScalingGroup_LaunchTemplateOverrides{InstanceRequirements: &cfnasg.AutoScalingGroup_InstanceRequirements{
			VCpuCount:             &cfnasg.AutoScalingGroup_VCpuCountRequest{Min: cloudformation.Int(r.MinCPU), Max: lo.EmptyableToPtr(int(r.MaxCPU))},
			MemoryMiB:             &cfnasg.AutoScalingGroup_MemoryMiBRequest{Min: cloudformation.Int(r.MinMemoryMiB), Max: lo.EmptyableToPtr(int(r.MaxMemoryMiB))},
			ExcludedInstanceTypes: r.Excluded, BurstablePerformance: new(burstable),
		}})
	}
	return &cfnasg.AutoScalingGroup_MixedInstancesPolicy{
		LaunchTemplate: &cfnasg.AutoScalingGroup_LaunchTemplate{LaunchTemplateSpecification: latestOf(t, template), Overrides: overrides},
		InstancesDistribution: &cfnasg.AutoScalingGroup_InstancesDistribution{
			OnDemandAllocationStrategy: &p.OnDemandStrategy, OnDemandBaseCapacity: cloudformation.Int(p.OnDemandBase), OnDemandPercentageAboveBaseCapacity: cloudformation.Int(p.OnDemandAboveBase),
			SpotAllocationStrategy: &p.SpotStrategy, SpotInstancePools: lo.EmptyableToPtr(int(p.SpotPools)), SpotMaxPrice: lo.EmptyableToPtr(p.SpotMaxPrice),
		},
	}
}
