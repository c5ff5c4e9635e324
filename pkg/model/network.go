package model

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

const (
	publicBalancerTag   = "kubernetes.io/role/elb"
	internalBalancerTag = "kubernetes.io/role/internal-elb"
)

func (b *builder) sharedVPC() bool { return b.spec.NetworkID != "" }

// addNetwork adds the VPC and the subnets. Shared ones are referred to by id, and never written to.
func (b *builder) addNetwork() {
	b.vpc = engine.Outside(b.spec.NetworkID)
	ranges := map[netip.Prefix]engine.Ref{}
	if !b.sharedVPC() {
		domain := b.Manifest.Region + ".compute.internal"
		if b.Manifest.Region == "us-east-1" {
			domain = "ec2.internal"
		}
		b.vpc = b.Add(ec2.VPC{
			Meta: b.withHome(b.Own(b.name)), CIDR: b.spec.NetworkCIDR, IPv6: true, DNSSupport: true, DNSHostnames: true,
			DHCPOptions: b.Add(ec2.DHCPOptions{Meta: b.Own(b.name), DomainName: domain}),
		})
		for _, cidr := range b.spec.AdditionalNetworkCIDRs {
			ranges[netip.MustParsePrefix(cidr)] = b.Add(ec2.VPCCIDRBlock{Meta: tasks.Meta{Name: "cidr-" + cidr}, VPC: b.vpc, CIDR: cidr})
		}
		b.output("vpc_cidr_block", b.vpc, engine.IPv4Range)
		b.output("vpc_ipv6_cidr_block", b.vpc, engine.IPv6Range)
		b.outputText("vpc_ipv6_cidr_length", "56")
	}
	b.output("vpc_id", b.vpc, engine.ID)

	var shared []engine.Ref
	for _, spec := range b.spec.Subnets {
		ref := engine.Outside(spec.ID)
		if spec.ID == "" {
			ref = b.addSubnet(spec, ranges)
		} else {
			shared = append(shared, ref)
		}
		b.subnets[spec.Name], b.subnetSpecs[spec.Name] = ref, spec
		b.output("subnet_"+spec.Name+"_id", ref, engine.ID)
	}
	b.outputList("subnet_ids", shared)
}

func (b *builder) addSubnet(spec manifest.Subnet, ranges map[netip.Prefix]engine.Ref) engine.Ref {
	hasIPv4, hasIPv6 := spec.CIDR != "", spec.IPv6CIDR != ""
	subnet := ec2.Subnet{
		Meta: b.Own(b.qualified(spec.Name), SubnetTags(b.Manifest, spec)), VPC: b.vpc, Zone: spec.Zone, CIDR: spec.CIDR, IPv6CIDR: spec.IPv6CIDR,
		AssignIPv6: hasIPv6, DNS64: !hasIPv4, ResourceNames: true, RecordA: hasIPv4, RecordAAAA: hasIPv6,
	}
	if strings.HasPrefix(spec.IPv6CIDR, "/") {
		subnet.IPv6From = b.ownOrShared(ec2.SharedIPv6Range, func() engine.Ref { return b.vpc })
	}
	for within, block := range ranges {
		if hasIPv4 && within.Overlaps(netip.MustParsePrefix(spec.CIDR)) {
			subnet.After = append(subnet.After, block)
		}
	}
	return b.Add(subnet)
}

// ownOrShared looks a thing up in a shared VPC, and otherwise makes it.
func (b *builder) ownOrShared(what ec2.LookupType, own func() engine.Ref) engine.Ref {
	if b.sharedVPC() {
		return b.Add(ec2.NewLookup(what, b.spec.NetworkID))
	}
	return own()
}

// SubnetTags returns the tags by which Kubernetes places load balancers in a subnet, and Karpenter machines.
func SubnetTags(cluster *manifest.Cluster, subnet manifest.Subnet) tags.Set {
	if cluster.Spec.DisableSubnetTags {
		return nil
	}
	has := func(match func(manifest.Subnet) bool) bool { return slices.ContainsFunc(cluster.Spec.Subnets, match) }
	set := tags.Set{"SubnetType": string(subnet.Type)}
	internal := true
	switch {
	case subnet.Type.IsPublic():
		set[publicBalancerTag] = "1"
		internal = !has(func(s manifest.Subnet) bool { return !s.Type.IsPublic() })
	case subnet.Type == manifest.SubnetPrivate:
		internal = !has(func(s manifest.Subnet) bool { return s.Type == manifest.SubnetDualStack && s.Zone == subnet.Zone })
	}
	if internal {
		set[internalBalancerTag] = "1"
	}
	for _, group := range cluster.Groups {
		if group.Spec.Manager == manifest.ManagerKarpenter && slices.Contains(group.Spec.Subnets, subnet.Name) {
			set["kops.k8s.io/instance-group/"+group.Name] = "true"
		}
	}
	return set
}
