package manifest

import (
	"cmp"
	"slices"
	"strconv"
)

const mixedPath = "spec.mixedInstancesPolicy"

// A placedOverride remembers the field that gave it.
type placedOverride struct {
	Override
	field string
}

// allOverrides lists instances and then overrides. An override of a type in instances takes its place there.
func (p *MixedInstancesPolicy) allOverrides() []placedOverride {
	var all []placedOverride
	listed := map[string]int{}
	for i, name := range p.Instances {
		listed[name] = i
		all = append(all, placedOverride{Override{InstanceType: name}, item(mixedPath+".instances", i)})
	}
	for i, o := range p.Overrides {
		placed := placedOverride{o, item(mixedPath+".overrides", i)}
		if at, found := listed[o.InstanceType]; found {
			all[at] = placed
			delete(listed, o.InstanceType)
		} else {
			all = append(all, placed)
		}
	}
	return all
}

func (p *MixedInstancesPolicy) weighted() bool {
	return slices.ContainsFunc(p.Overrides, func(o Override) bool { return o.Weight > 0 })
}

func (g *groupDocument) completeMixedPolicy() {
	p := g.spec.MixedInstancesPolicy
	if p == nil {
		return
	}
	all := p.allOverrides()
	p.Overrides = nil
	for _, o := range all {
		p.Overrides = append(p.Overrides, o.Override)
	}
	if p.OnDemandAllocationStrategy == "" {
		p.OnDemandAllocationStrategy = "prioritized"
		if p.InstanceRequirements != nil {
			p.OnDemandAllocationStrategy = "lowest-price"
		}
	}
	switch lowest := p.SpotAllocationStrategy == "lowest-price"; {
	case lowest && p.SpotInstancePools == 0:
		p.SpotInstancePools = 2
	case !lowest && p.SpotInstancePools != 0:
		g.fail(mixedPath+".spotInstancePools", "works only with lowest-price, not %s: remove it", p.SpotAllocationStrategy)
	}
	if g.underKarpenter() {
		return
	}
	g.checkOverrides(all)
	g.checkImages(all)
	if p.InstanceRequirements != nil {
		g.checkRequirements(p)
	}
}

func (g *groupDocument) checkOverrides(all []placedOverride) {
	const most = 40
	if len(all) > most {
		g.fail(mixedPath, "has %d instance types: keep at most %d", len(all), most)
	}
	weighted := g.spec.MixedInstancesPolicy.weighted()
	seen := map[string]bool{}
	for _, o := range all {
		g.unique(seen, o.field, o.InstanceType)
		if weighted && o.Weight == 0 && g.sound(o.field) {
			g.fail(o.field, "(%s) has no weight, and other types do: give every type a weight in overrides, or none", o.InstanceType)
		}
	}
}

// checkImages allows one image for each architecture, since a group has one launch template for each.
func (g *groupDocument) checkImages(all []placedOverride) {
	s := g.spec
	if !g.sound("spec.machineType", "spec.image", "spec.machineTemplate") || s.MachineType == "" {
		return
	}
	own := Architecture(s.MachineType)
	images := map[string]string{}
	for _, o := range all {
		if !g.sound(o.field) {
			continue
		}
		arch := Architecture(o.InstanceType)
		image := cmp.Or(o.Image, s.Image)
		switch other := images[arch]; {
		case arch != own && o.Image == "":
			g.fail(o.field, "(%s) is %s, and the group's machineType (%s) is %s: give it an %s image in overrides, or move it to another group",
				o.InstanceType, arch, s.MachineType, own, arch)
		case other != "" && other != image:
			g.fail(o.field, "(%s) has another image than the %s types before it: use one image for each architecture", o.InstanceType, arch)
		default:
			images[arch] = image
		}
	}
}

func (g *groupDocument) checkRequirements(p *MixedInstancesPolicy) {
	const path = mixedPath + ".instanceRequirements"
	if len(p.Overrides) > 0 {
		g.fail(path, "cannot go with instances or overrides: keep one way of picking types")
	}
	if p.OnDemandAllocationStrategy == "prioritized" {
		g.fail(mixedPath+".onDemandAllocationStrategy", "cannot be prioritized with instanceRequirements: write lowest-price")
	}
	if p.SpotAllocationStrategy == "capacity-optimized-prioritized" {
		g.fail(mixedPath+".spotAllocationStrategy", "cannot be capacity-optimized-prioritized with instanceRequirements: write price-capacity-optimized")
	}
	r := p.InstanceRequirements
	check := func(field string, least, most int, unit string) {
		if most != 0 && least > most {
			g.fail(field+".min", "(%s) is above max (%s): lower it, or raise max", strconv.Itoa(least)+unit, strconv.Itoa(most)+unit)
		}
	}
	check(path+".cpu", int(r.CPU.Min), int(r.CPU.Max), "")
	check(path+".memory", int(r.Memory.Min), int(r.Memory.Max), "Mi")
}
