package sandbox_test

import (
	"crypto/ed25519"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/crypto/ssh"

	"github.com/upup/upup/internal/sandbox"
)

func publicKey() []byte {
	return ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())))
}

// A taggable is a kind of EC2 resource. Its list returns a slice of one of the SDK's types.
type taggable struct {
	resource types.ResourceType
	idFilter string
	create   func([]types.TagSpecification) *string
	list     func([]types.Filter) any
}

func taggables(f *fixture) []taggable {
	type (
		specs   = []types.TagSpecification
		filters = []types.Filter
	)
	n, serial := f.network(), int32(100)
	name := func() *string { serial++; return new(fmt.Sprint("name-", serial)) }
	return []taggable{
		{"vpc", "vpc-id", func(s specs) *string {
			return must(f.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: s})).Vpc.VpcId
		}, func(w filters) any { return must(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: w})).Vpcs }},
		{"subnet", "subnet-id", func(s specs) *string {
			serial++
			return must(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", serial)), TagSpecifications: s})).Subnet.SubnetId
		}, func(w filters) any {
			return must(f.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: w})).Subnets
		}},
		{"dhcp-options", "dhcp-options-id", func(s specs) *string {
			domain := []types.NewDhcpConfiguration{{Key: new("domain-name"), Values: []string{"ec2.internal"}}}
			return must(f.ec2.CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{DhcpConfigurations: domain, TagSpecifications: s})).DhcpOptions.DhcpOptionsId
		}, func(w filters) any {
			return must(f.ec2.DescribeDhcpOptions(ctx, &ec2.DescribeDhcpOptionsInput{Filters: w})).DhcpOptions
		}},
		{"internet-gateway", "internet-gateway-id", func(s specs) *string {
			return must(f.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: s})).InternetGateway.InternetGatewayId
		}, func(w filters) any {
			return must(f.ec2.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{Filters: w})).InternetGateways
		}},
		{"egress-only-internet-gateway", "", func(s specs) *string {
			in := &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: f.network().vpc, TagSpecifications: s}
			return must(f.ec2.CreateEgressOnlyInternetGateway(ctx, in)).EgressOnlyInternetGateway.EgressOnlyInternetGatewayId
		}, func(w filters) any {
			return must(f.ec2.DescribeEgressOnlyInternetGateways(ctx, &ec2.DescribeEgressOnlyInternetGatewaysInput{Filters: w})).EgressOnlyInternetGateways
		}},
		{"route-table", "route-table-id", func(s specs) *string {
			return must(f.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc, TagSpecifications: s})).RouteTable.RouteTableId
		}, func(w filters) any {
			return must(f.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: w})).RouteTables
		}},
		{"elastic-ip", "allocation-id", func(s specs) *string {
			return must(f.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc", TagSpecifications: s})).AllocationId
		}, func(w filters) any {
			return must(f.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: w})).Addresses
		}},
		{"natgateway", "nat-gateway-id", func(s specs) *string {
			nat, _ := f.natGateway(n, s)
			return nat
		}, func(w filters) any {
			return must(f.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: w})).NatGateways
		}},
		{"security-group", "group-id", func(s specs) *string {
			return must(f.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: name(), Description: nodes, TagSpecifications: s})).GroupId
		}, func(w filters) any {
			return must(f.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: w})).SecurityGroups
		}},
		{"security-group-rule", "security-group-rule-id", func(s specs) *string {
			return must(f.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
				GroupId: f.securityGroup(n, *name()), TagSpecifications: s,
				IpPermissions: []types.IpPermission{{IpProtocol: new("-1"), IpRanges: []types.IpRange{{CidrIp: new("192.0.2.0/24")}}}},
			})).SecurityGroupRules[0].SecurityGroupRuleId
		}, func(w filters) any {
			return must(f.ec2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: w})).SecurityGroupRules
		}},
		{"key-pair", "key-pair-id", func(s specs) *string {
			return must(f.ec2.ImportKeyPair(ctx, &ec2.ImportKeyPairInput{KeyName: name(), PublicKeyMaterial: publicKey(), TagSpecifications: s})).KeyPairId
		}, func(w filters) any {
			return must(f.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{Filters: w})).KeyPairs
		}},
		{"launch-template", "", func(s specs) *string {
			in := &ec2.CreateLaunchTemplateInput{LaunchTemplateName: name(), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: new(image)}, TagSpecifications: s}
			return must(f.ec2.CreateLaunchTemplate(ctx, in)).LaunchTemplate.LaunchTemplateId
		}, func(w filters) any {
			return must(f.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{Filters: w})).LaunchTemplates
		}},
		{"volume", "volume-id", func(s specs) *string {
			return must(f.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new("us-east-1a"), Size: new(int32(20)), TagSpecifications: s})).VolumeId
		}, func(w filters) any {
			return must(f.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: w})).Volumes
		}},
		{"network-interface", "network-interface-id", func(s specs) *string {
			return must(f.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: &n.subnets[0], TagSpecifications: s})).NetworkInterface.NetworkInterfaceId
		}, func(w filters) any {
			return must(f.ec2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: w})).NetworkInterfaces
		}},
		{"instance", "instance-id", func(s specs) *string {
			in := &ec2.RunInstancesInput{ImageId: new(image), SubnetId: &n.subnets[0], MinCount: new(int32(1)), MaxCount: new(int32(1)), TagSpecifications: s}
			return must(f.ec2.RunInstances(ctx, in)).Instances[0].InstanceId
		}, func(w filters) any { return f.instances(w) }},
	}
}

// tagsIn gives each listed resource's tags as one text.
func tagsIn(list any) (texts []string) {
	for _, item := range reflect.ValueOf(list).Seq2() {
		field := item.FieldByNameFunc(func(name string) bool { return name == "Tags" || name == "TagSet" })
		texts = append(texts, strings.Join(slices.Sorted(slices.Values(pairs(field.Interface().([]types.Tag)))), " "))
	}
	return texts
}

func TestEveryKindIsTaggedAndFiltered(t *testing.T) {
	contract(t, func(f *fixture) {
		const key = "kubernetes.io/cluster/a.example.com"
		for _, k := range taggables(f) {
			expect := func(filters []types.Filter, want ...string) {
				f.Helper()
				sameSet(f, fmt.Sprint(k.resource, " by ", *filters[0].Name, filters[0].Values), tagsIn(k.list(filters)), want...)
			}
			id := *k.create(tagged(k.resource, key, "owned", "old", "1"))
			k.create(tagged(k.resource, key, "shared"))
			k.create(tagged(k.resource, key+".au", "owned"))
			expect(where("tag:"+key, "owned"), key+"=owned old=1")
			expect(where("tag-key", key), key+"=owned old=1", key+"=shared")

			must(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList("new", "a*[b]", "empty", "")}))
			must(f.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("old")}}}))
			changed := "empty= " + key + "=owned new=a*[b]"
			expect(where("tag:new", `a\*[b]`), changed)
			expect(where("tag:new", `a\*`))
			expect(where("tag:new", "other", "a*"), changed)
			if k.idFilter != "" {
				expect(where(k.idFilter, id, id[:len(id)-4]+"ffff"), changed)
			}
		}
	})
}

func numbered(count int) (pairs []string) {
	for i := range count {
		pairs = append(pairs, fmt.Sprint("key-", i), "value")
	}
	return pairs
}

func TestTagBatches(t *testing.T) {
	contract(t, func(f *fixture) {
		f.plainGroup(1)
		machine := f.instances(nil)[0]
		ids := []string{*machine.InstanceId, *machine.BlockDeviceMappings[0].Ebs.VolumeId, *machine.NetworkInterfaces[0].NetworkInterfaceId}
		for gone, code := range map[string]string{
			"i-0fffffffffffffff0": "InvalidInstanceID.NotFound", "vol-0fffffffffffffff0": "InvalidVolume.NotFound",
			"eni-0fffffffffffffff0": "InvalidNetworkInterfaceID.NotFound",
		} {
			text := f.refused(code)(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: append(ids, gone), Tags: tagList("a", "1")}))
			equal(f, "the message names "+gone, strings.Contains(text, gone), true)
			f.refused(code)(f.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: append(ids, gone), Tags: tagList("a", "1")}))
		}
		equal(f, "tagged by a failed batch", len(f.instances(where("tag-key", "a"))), 0)

		f.refused("InvalidParameterValue")(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tagList("aws:mine", "1")}))
		must(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tagList(numbered(50)...)}))
		must(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tagList("key-0", "changed")}))
		f.refused("TagLimitExceeded")(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tagList("one", "more")}))

		must(f.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: tagList("key-0", "value", "key-1", "value")}))
		equal(f, "tags, with AWS's three", len(f.instances(nil)[0].Tags), 52)
		must(f.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids}))
		equal(f, "tags after deleting all", len(f.instances(nil)[0].Tags), 3)
	})
}

func TestReadAndBatchLimits(t *testing.T) {
	f := on(t, sandbox.New())
	id := *f.network().vpc
	must(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: where("vpc-id", slices.Repeat([]string{id}, 200)...)}))
	f.refused("FilterLimitExceeded")(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: where("vpc-id", slices.Repeat([]string{id}, 201)...)}))
	f.refused("FilterLimitExceeded")(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: slices.Repeat(where("vpc-id", id), 51)}))
	f.refused("FilterLimitExceeded")(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: where("vpc-id", strings.Repeat("v", 256))}))
	f.refused("InvalidParameterValue")(f.ec2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: where("vpc-id", id)}))
	f.refused("InvalidParameterValue")(f.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{MaxResults: new(int32(101))}))
	f.refused("InvalidParameterValue")(f.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{MaxResults: new(int32(201))}))
	f.refused("InvalidParameterCombination")(f.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{id}, MaxResults: new(int32(5))}))
	f.refused("InvalidParameterValue")(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: slices.Repeat([]string{id}, 1001), Tags: tagList("a", "1")}))
	f.refused("InvalidParameterValue")(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList("a", strings.Repeat("v", 257))}))
	f.refused("InvalidTagSpecification.Malformed")(f.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{TagSpecifications: tagged("elastic-ip")}))
	f.refused("InvalidParameterValue")(f.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{TagSpecifications: tagged("vpc", "a", "1")}))
	f.refused("UnsupportedOperation")(f.ec2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{}))
}
