package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/bootstrap"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// maxUserData is EC2's limit, before base64.
const maxUserData = 16 << 10

func (b *builder) launchTemplate(g Group) ec2.LaunchTemplate {
	spec := &g.Spec
	hasIPv6 := slices.ContainsFunc(spec.Subnets, func(name string) bool { return b.subnetSpecs[name].IPv6CIDR != "" })
	template := ec2.LaunchTemplate{
		Meta:       tasks.Meta{Name: cut(GroupName(b.name, g.Name, spec.Role), maxTemplateName), Group: g.Name, Tags: g.Tags},
		LaunchTags: g.Tags, InstanceType: spec.MachineType, EBSOptimized: spec.RootVolumeOptimization,
		Metadata: ec2.Metadata{
			Enabled: !spec.InstanceMetadata.Disabled, RequireTokens: spec.InstanceMetadata.HTTPTokens == "required",
			HopLimit: spec.InstanceMetadata.HTTPPutResponseHopLimit, IPv6: hasIPv6,
		},
		Monitoring: spec.DetailedInstanceMonitoring, CPUCredits: spec.CPUCredits, Tenancy: spec.Tenancy,
		PublicIP: spec.AssociatePublicIP, Profile: cmp.Or(engine.Outside(spec.IAM.Profile), b.profiles[spec.Role]), Key: b.key,
	}
	if !b.marked { // The cluster has no VPC, role or security group of its own.
		template.Meta = b.withHome(template.Meta)
	}
	if hasIPv6 {
		template.IPv6Addresses = 1
	}
	if g.Spot {
		template.Spot = &ec2.Spot{MaxPrice: spec.MaxPrice, Interruption: spec.InstanceInterruptionBehavior}
	}
	if g.TemplateKeyName != nil {
		template.Key = engine.Outside(*g.TemplateKeyName)
	}
	if policy := spec.MixedInstancesPolicy; policy != nil && b.Owner == tags.Terraform && spec.CPUCredits != "" && !ec2.IsBurstable(spec.MachineType) &&
		(policy.InstanceRequirements != nil || slices.ContainsFunc(policy.Overrides, func(o manifest.Override) bool { return ec2.IsBurstable(o.InstanceType) })) {
		b.refuse(g.Source, "spec.cpuCredits", "is dropped by Terraform's provider unless machineType is burstable: make that a T type, or remove this")
	}
	b.setImage(&template, g.InstanceGroup, "spec.image", spec.Image)
	if spec.MachineType != "" {
		b.checkInstanceType(g.InstanceGroup, "spec.machineType", spec.MachineType, spec.Image)
	}

	facts := b.eksFacts(g.InstanceGroup)
	extra := slices.Clone(spec.AdditionalSecurityGroups)
	if balancer := b.spec.API.LoadBalancer; balancer != nil && firewallRole(spec.Role) == manifest.RoleMaster {
		extra = append(extra, balancer.AdditionalSecurityGroups...)
	}
	own := b.securityGroupOf(g.InstanceGroup)
	extra = lo.Without(lists.Distinct(append(extra, facts.SecurityGroup)), own.ID)
	template.SecurityGroups = append([]engine.Ref{own}, lists.Map(extra, engine.Outside)...)

	if spec.Bootstrap == nil {
		template.KeepUserData = b.adopted[tasks.KeyOf(template)]
	} else {
		template.KeepUserData = spec.Bootstrap.Keep
	}
	if !template.KeepUserData {
		template.UserData = engine.Literal(b.userData(g.InstanceGroup, facts))
	}
	return template
}

func (b *builder) userData(g *manifest.InstanceGroup, facts manifest.EKS) []byte {
	field := "spec.bootstrap"
	if len(g.Spec.AdditionalUserData) > 0 {
		field = "spec.additionalUserData"
	}
	data, err := bootstrap.UserData(g, facts)
	if err != nil {
		b.refuse(g.Source, field, err.Error())
	}
	if len(data) > maxUserData {
		remedy := "set compressUserData, or fetch the bulk of it at boot"
		if g.Spec.CompressUserData {
			remedy = "fetch the bulk of it at boot"
		}
		b.refuse(g.Source, field, fmt.Sprintf("makes %d bytes of user data, and EC2 takes %d: %s", len(data), maxUserData, remedy))
	}
	return data
}

// setImage also sets the volumes, since the root's device name is the image's.
func (b *builder) setImage(template *ec2.LaunchTemplate, g *manifest.InstanceGroup, field, name string) {
	spec := &g.Spec
	image, found := b.Images[name]
	switch {
	case !found && b.Images != nil && (b.AllImages || !isSelfContained(g, name)):
		b.refuse(g.Source, field, fmt.Sprintf("names the image %q, which was not found in %s: correct it, or share it with this account", name, b.Manifest.Region))
	case found && spec.RootDeviceName != "" && spec.RootDeviceName != image.RootDevice:
		b.refuse(g.Source, "spec.rootDeviceName", fmt.Sprintf("is %s, but the root of %s is %s: correct it", spec.RootDeviceName, name, image.RootDevice))
	case spec.RootVolumeSize < image.RootSize:
		b.refuse(g.Source, "spec.rootVolumeSize", fmt.Sprintf("is %d GiB, but %s needs %d: raise it", spec.RootVolumeSize, name, image.RootSize))
	}
	template.Image = cmp.Or(image.ID, name)
	root := cmp.Or(image.RootDevice, spec.RootDeviceName, "root")
	template.Volumes = []ec2.BlockDevice{{
		Device: root, DeleteOnTermination: spec.RootVolumeDeleteOnTermination,
		Disk: ec2.Disk{
			Type: spec.RootVolumeType, Size: spec.RootVolumeSize, IOPS: spec.RootVolumeIOPS, Throughput: spec.RootVolumeThroughput,
			Encrypted: spec.RootVolumeEncryption, KMSKey: spec.RootVolumeEncryptionKey,
		},
	}}
	for i, v := range spec.Volumes {
		if v.Device == root {
			b.refuse(g.Source, fmt.Sprintf("spec.volumes[%d].device", i), "is the image's root device: use the rootVolume fields, or another device")
		}
		template.Volumes = append(template.Volumes, ec2.BlockDevice{
			Device: v.Device, DeleteOnTermination: v.DeleteOnTermination,
			Disk: ec2.Disk{Type: v.Type, Size: v.Size, IOPS: v.IOPS, Throughput: v.Throughput, Encrypted: v.Encrypted, KMSKey: v.Key},
		})
	}
}

// checkInstanceType goes by AWS's list where it was read, and otherwise by the type's name.
func (b *builder) checkInstanceType(g *manifest.InstanceGroup, field, instanceType, imageName string) {
	runs, known := b.Architectures[instanceType]
	if b.Architectures == nil {
		runs, known = []string{manifest.Architecture(instanceType)}, true
	}
	image, found := b.Images[imageName]
	switch {
	case !known:
		b.refuse(g.Source, field, fmt.Sprintf("names the instance type %q, which %s does not have: correct it", instanceType, b.Manifest.Region))
	case found && !slices.Contains(runs, image.Architecture):
		b.refuse(g.Source, field, fmt.Sprintf("names %s, which is %s, but the image %s is %s: change one, or give the type its own image in mixedInstancesPolicy.overrides",
			instanceType, strings.Join(runs, " or "), imageName, image.Architecture))
	}
}

func eksOf(g *manifest.InstanceGroup) *manifest.EKS {
	if g.Spec.Bootstrap == nil {
		return nil
	}
	return cmp.Or(g.Spec.Bootstrap.EKS, g.Spec.Bootstrap.Bottlerocket)
}

// eksFacts fills in what the manifest leaves out of a group's EKS block.
func (b *builder) eksFacts(g *manifest.InstanceGroup) (facts manifest.EKS) {
	if eksOf(g) == nil {
		return facts
	}
	facts = *eksOf(g)
	if isComplete(facts) {
		return facts
	}
	live, found := b.EKS[facts.ClusterName]
	if b.EKS == nil {
		// These have the usual sizes, so that the limit on user data can be checked offline.
		live = manifest.EKS{Endpoint: "https://" + strings.Repeat("x", 64), CertificateAuthority: strings.Repeat("A", 1480), ServiceCIDR: "10.100.0.0/16"}
	} else if !found {
		b.refuse(g.Source, "spec.bootstrap", fmt.Sprintf("names the EKS cluster %q, which is not running in %s: correct clusterName, or wait for it", facts.ClusterName, b.Manifest.Region))
	}
	facts.Endpoint, facts.CertificateAuthority = cmp.Or(facts.Endpoint, live.Endpoint), cmp.Or(facts.CertificateAuthority, live.CertificateAuthority)
	facts.ServiceCIDR, facts.SecurityGroup = cmp.Or(facts.ServiceCIDR, live.ServiceCIDR), cmp.Or(facts.SecurityGroup, live.SecurityGroup)
	return facts
}
