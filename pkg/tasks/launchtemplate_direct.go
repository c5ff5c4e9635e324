package tasks

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

// Launch decodes a version of a template, if the snapshot holds it.
func (l *Live) Launch(version cloud.TemplateVersion) (LaunchTemplate, bool) {
	if l.Versions[version] == nil {
		return LaunchTemplate{}, false
	}
	data := lo.FromPtr(l.Versions[version].LaunchTemplateData)
	metadata, profile := lo.FromPtr(data.MetadataOptions), lo.FromPtr(data.IamInstanceProfile)
	actual := LaunchTemplate{
		Image: lo.FromPtr(data.ImageId), InstanceType: string(data.InstanceType), EBSOptimized: lo.FromPtr(data.EbsOptimized),
		Metadata: Metadata{
			Enabled: metadata.HttpEndpoint != "disabled", RequireTokens: metadata.HttpTokens == "required", IPv6: metadata.HttpProtocolIpv6 == "enabled",
			Tags: metadata.InstanceMetadataTags == "enabled", HopLimit: max(1, lo.FromPtr(metadata.HttpPutResponseHopLimit)),
		},
		Monitoring: lo.FromPtr(lo.FromPtr(data.Monitoring).Enabled), CPUCredits: lo.FromPtr(lo.FromPtr(data.CreditSpecification).CpuCredits),
		Tenancy: string(lo.FromPtr(data.Placement).Tenancy), SecurityGroups: l.refs(data.SecurityGroupIds),
	}
	if name := lo.FromPtr(cmp.Or(profile.Name, profile.Arn)); name != "" {
		actual.Profile = RefTo[IAMInstanceProfile](path.Base(name))
	}
	if name := lo.FromPtr(data.KeyName); name != "" {
		actual.Key = RefTo[SSHKey](name)
	}
	// AWS takes only valid base64.
	actual.UserData, _ = base64.StdEncoding.DecodeString(lo.FromPtr(data.UserData))
	if market := lo.FromPtr(data.InstanceMarketOptions); market.MarketType == ec2types.MarketTypeSpot {
		spot := lo.FromPtr(market.SpotOptions)
		actual.Spot = &Spot{lo.FromPtr(spot.MaxPrice), string(spot.InstanceInterruptionBehavior)}
	}
	for _, mapping := range data.BlockDeviceMappings {
		if ebs := mapping.Ebs; ebs != nil {
			disk := Disk{string(ebs.VolumeType), lo.FromPtr(ebs.VolumeSize), lo.FromPtr(ebs.Iops), lo.FromPtr(ebs.Throughput), lo.FromPtr(ebs.Encrypted), lo.FromPtr(ebs.KmsKeyId)}
			actual.Volumes = append(actual.Volumes, BlockDevice{lo.FromPtr(mapping.DeviceName), disk, lo.FromPtr(ebs.DeleteOnTermination)})
		}
	}
	for _, nic := range data.NetworkInterfaces {
		if lo.FromPtr(nic.DeviceIndex) == 0 && lo.FromPtr(nic.NetworkCardIndex) == 0 {
			actual.SecurityGroups, actual.PublicIP, actual.IPv6Addresses = l.refs(nic.Groups), lo.FromPtr(nic.AssociatePublicIpAddress), lo.FromPtr(nic.Ipv6AddressCount)
		}
	}
	launchTags := map[string]tags.Set{}
	for _, specification := range data.TagSpecifications {
		launchTags[string(specification.ResourceType)] = cloud.EC2Tags(specification.Tags)
	}
	actual.LaunchTags = launchTags["instance"]
	actual.otherTags = slices.DeleteFunc(slices.Clone(taggedAtLaunch), func(kind string) bool { return maps.Equal(launchTags[kind], actual.LaunchTags) })
	return actual, true
}

func (l LaunchTemplate) RenderDirect(ctx context.Context, t *direct.Target, c Change[LaunchTemplate]) (engine.Attrs, error) {
	data := &ec2types.RequestLaunchTemplateData{}
	description := new(l.describeVersion(c))
	if !c.Exists {
		l.fill(data, t)
		out, err := t.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
			LaunchTemplateName: &l.Name, LaunchTemplateData: data, VersionDescription: description,
			TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeLaunchTemplate, l.Tags),
		})
		if err != nil {
			return nil, err
		}
		return engine.Attrs{engine.ID: *out.LaunchTemplate.LaunchTemplateId, engine.Version: "1"}, nil
	}

	// SourceVersion could not clear a setting, so the whole of the data is sent. The SDK's
	// types for reading and writing it differ, but their fields have the same names.
	encoded, err := json.Marshal(c.Live.Versions[c.Live.Latest(c.ID)].LaunchTemplateData)
	if err := errors.Join(err, json.Unmarshal(encoded, data)); err != nil {
		return nil, fmt.Errorf("copying the latest version: %w", err)
	}
	l.fill(data, t)
	out, err := t.EC2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateId: &c.ID, LaunchTemplateData: data, VersionDescription: description})
	if err != nil {
		return nil, err
	}
	return engine.Attrs{engine.Version: strconv.FormatInt(*out.LaunchTemplateVersion.VersionNumber, 10)}, nil
}

// fill sets, or clears, every setting that the task models.
func (l LaunchTemplate) fill(data *ec2types.RequestLaunchTemplateData, t *direct.Target) {
	data.ImageId, data.InstanceType, data.KeyName = &l.Image, ec2types.InstanceType(l.InstanceType), t.ID(l.Key)
	data.EbsOptimized = lo.EmptyableToPtr(l.EBSOptimized)
	data.UserData = lo.EmptyableToPtr(base64.StdEncoding.EncodeToString(l.UserData))
	data.Monitoring = &ec2types.LaunchTemplatesMonitoringRequest{Enabled: &l.Monitoring}
	data.IamInstanceProfile = lo.Ternary(!l.Profile.IsZero(), &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: t.ID(l.Profile)}, nil)
	data.CreditSpecification = lo.Ternary(l.CPUCredits != "", &ec2types.CreditSpecificationRequest{CpuCredits: &l.CPUCredits}, nil)
	placement := lo.FromPtr(data.Placement)
	placement.Tenancy = ec2types.Tenancy(l.Tenancy)
	data.Placement = lo.EmptyableToPtr(placement)
	data.MetadataOptions = &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
		HttpEndpoint:            ec2types.LaunchTemplateInstanceMetadataEndpointState(enabled(l.Metadata.Enabled)),
		HttpTokens:              ec2types.LaunchTemplateHttpTokensState(l.Metadata.tokens()),
		HttpPutResponseHopLimit: &l.Metadata.HopLimit,
		HttpProtocolIpv6:        ec2types.LaunchTemplateInstanceMetadataProtocolIpv6(enabled(l.Metadata.IPv6)),
		InstanceMetadataTags:    ec2types.LaunchTemplateInstanceMetadataTagsState(enabled(l.Metadata.Tags)),
	}
	data.InstanceMarketOptions = nil
	if spot := l.Spot; spot != nil {
		data.InstanceMarketOptions = &ec2types.LaunchTemplateInstanceMarketOptionsRequest{
			MarketType: ec2types.MarketTypeSpot,
			SpotOptions: lo.EmptyableToPtr(ec2types.LaunchTemplateSpotMarketOptionsRequest{
				MaxPrice:                     lo.EmptyableToPtr(spot.MaxPrice),
				InstanceInterruptionBehavior: ec2types.InstanceInterruptionBehavior(spot.Interruption),
			}),
		}
	}

	data.BlockDeviceMappings = slices.DeleteFunc(data.BlockDeviceMappings, func(m ec2types.LaunchTemplateBlockDeviceMappingRequest) bool {
		return m.Ebs != nil || slices.ContainsFunc(l.Volumes, func(v BlockDevice) bool { return v.Device == lo.FromPtr(m.DeviceName) })
	})
	for _, v := range l.Volumes {
		data.BlockDeviceMappings = append(data.BlockDeviceMappings, ec2types.LaunchTemplateBlockDeviceMappingRequest{
			DeviceName: &v.Device,
			Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{
				VolumeType: ec2types.VolumeType(v.Type), VolumeSize: &v.Size, Iops: lo.EmptyableToPtr(v.IOPS), Throughput: lo.EmptyableToPtr(v.Throughput),
				Encrypted: &v.Encrypted, KmsKeyId: lo.EmptyableToPtr(v.KMSKey), DeleteOnTermination: &v.DeleteOnTermination,
			},
		})
	}

	primary := slices.IndexFunc(data.NetworkInterfaces, func(nic ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest) bool {
		return lo.FromPtr(nic.DeviceIndex) == 0 && lo.FromPtr(nic.NetworkCardIndex) == 0
	})
	if primary < 0 {
		primary = len(data.NetworkInterfaces)
		data.NetworkInterfaces = append(data.NetworkInterfaces, ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{})
	}
	nic := &data.NetworkInterfaces[primary]
	nic.DeviceIndex, nic.DeleteOnTermination = new(int32(0)), new(true)
	nic.Groups, nic.AssociatePublicIpAddress, nic.Ipv6AddressCount = t.IDs(l.SecurityGroups), &l.PublicIP, lo.EmptyableToPtr(l.IPv6Addresses)
	data.SecurityGroupIds, data.SecurityGroups = nil, nil

	data.TagSpecifications = lists.Map(taggedAtLaunch, func(kind string) ec2types.LaunchTemplateTagSpecificationRequest {
		return ec2types.LaunchTemplateTagSpecificationRequest{ResourceType: ec2types.ResourceType(kind), Tags: direct.EC2Tags(l.LaunchTags)}
	})
}
