package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tags"
	asgtasks "github.com/upup/upup/pkg/tasks/autoscaling"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
	iamtasks "github.com/upup/upup/pkg/tasks/iam"
)

// An account is read back with plain SDK calls and none of the product's Find. It maps "kind name" to the
// resource as JSON, with each id replaced by such a name, so that two accounts can be compared.
type account map[string]map[string]any

// incidental lists what differs between two accounts that hold the same things.
var incidental = strings.Fields(`
	Arn AssociationId AttachmentId AutoScalingGroupARN AvailableIpAddressCount CanonicalHostedZoneId ClientToken CreateDate CreateTime
	CreatedAt CreatedBy CreatedTime DNSName DefaultVersion DefaultVersionNumber InstanceProfileId Instances KeyPairId LatestVersionNumber
	ModifiedAt NetworkInterfaceId PrivateIp PublicIp RoleId RoleLastUsed RouteTableAssociationId SecurityGroupRuleArn SecurityGroupRuleId
	SecurityGroupArn SubnetArn SuspensionReason Version VersionDescription VersionNumber AccessEntryArn PrivateIpAddress
	IpPermissions IpPermissionsEgress Order`)

func (w *world) read() account {
	type item struct {
		key   string
		value any
	}
	var items []item
	names := map[string]string{}
	add := func(kind string, id *string, name string, value any) {
		key := kind + " " + cmp.Or(name, aws.ToString(id))
		if id != nil && *id != name {
			names[*id] = key
		}
		items = append(items, item{key, value})
	}
	tagged := func(kind string, id *string, list []ec2types.Tag, value any) {
		add(kind, id, ec2tasks.TagSet(list)["Name"], value)
	}
	ctx, c := w.ctx, w.EC2

	for _, v := range ok(c.DescribeVpcs(ctx, nil)).Vpcs {
		attribute := func(name ec2types.VpcAttributeName) *ec2.DescribeVpcAttributeOutput {
			return ok(c.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: v.VpcId, Attribute: name}))
		}
		tagged("vpc", v.VpcId, v.Tags, struct {
			ec2types.Vpc
			DNS, Hostnames *ec2types.AttributeBooleanValue
		}{v, attribute("enableDnsSupport").EnableDnsSupport, attribute("enableDnsHostnames").EnableDnsHostnames})
	}
	for _, v := range ok(c.DescribeDhcpOptions(ctx, nil)).DhcpOptions {
		tagged("dhcp", v.DhcpOptionsId, v.Tags, v)
	}
	for _, v := range ok(c.DescribeInternetGateways(ctx, nil)).InternetGateways {
		tagged("gateway", v.InternetGatewayId, v.Tags, v)
	}
	for _, v := range ok(c.DescribeEgressOnlyInternetGateways(ctx, nil)).EgressOnlyInternetGateways {
		tagged("egress-only", v.EgressOnlyInternetGatewayId, v.Tags, v)
	}
	for _, v := range ok(c.DescribeSubnets(ctx, nil)).Subnets {
		tagged("subnet", v.SubnetId, v.Tags, v)
	}
	for _, v := range ok(c.DescribeRouteTables(ctx, nil)).RouteTables {
		add("table", v.RouteTableId, cmp.Or(ec2tasks.TagSet(v.Tags)["Name"], "main of "+names[*v.VpcId]), v)
	}
	for _, v := range ok(c.DescribeAddresses(ctx, nil)).Addresses {
		tagged("address", v.AllocationId, v.Tags, v)
	}
	for _, v := range ok(c.DescribeNatGateways(ctx, nil)).NatGateways {
		if v.State != ec2types.NatGatewayStateDeleted {
			tagged("nat", v.NatGatewayId, v.Tags, v)
		}
	}
	for _, v := range ok(c.DescribeSecurityGroups(ctx, nil)).SecurityGroups {
		add("security-group", v.GroupId, *v.GroupName+" in "+names[*v.VpcId], v)
	}
	for _, v := range ok(c.DescribeSecurityGroupRules(ctx, nil)).SecurityGroupRules {
		peer := cmp.Or(v.CidrIpv4, v.CidrIpv6, v.PrefixListId)
		if peer == nil {
			peer = new(names[*v.ReferencedGroupInfo.GroupId])
		}
		add("rule", nil, fmt.Sprintf("%s, egress %t, %s %d %d, %s", names[*v.GroupId], *v.IsEgress, *v.IpProtocol, aws.ToInt32(v.FromPort), aws.ToInt32(v.ToPort), *peer), v)
	}
	for _, v := range ok(c.DescribeKeyPairs(ctx, nil)).KeyPairs {
		add("key", nil, *v.KeyName, v)
	}
	for _, v := range ok(c.DescribeVolumes(ctx, nil)).Volumes {
		if set := ec2tasks.TagSet(v.Tags); len(v.Attachments) == 0 && set[tags.GroupKey] == "" {
			v.KmsKeyId = nil // Each account has its own default key.
			tagged("volume", v.VolumeId, v.Tags, v)
		}
	}
	for _, v := range ok(c.DescribeLaunchTemplates(ctx, nil)).LaunchTemplates {
		latest := ok(c.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: v.LaunchTemplateId, Versions: []string{"$Latest"}}))
		add("template", v.LaunchTemplateId, *v.LaunchTemplateName, struct {
			ec2types.LaunchTemplate
			Data *ec2types.ResponseLaunchTemplateData
		}{v, latest.LaunchTemplateVersions[0].LaunchTemplateData})
	}
	for _, v := range ok(asgtasks.ListGroups(ctx, w.Clients, &autoscaling.DescribeAutoScalingGroupsInput{})) {
		hooks := ok(w.AutoScaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: v.AutoScalingGroupName}))
		v.DesiredCapacity, v.WarmPoolSize = nil, nil // These are the autoscaler's.
		add("group", nil, *v.AutoScalingGroupName, struct {
			asgtypes.AutoScalingGroup
			VPCZoneIdentifier []string
			Hooks             []asgtypes.LifecycleHook
		}{v, strings.Split(aws.ToString(v.VPCZoneIdentifier), ","), hooks.LifecycleHooks})
	}
	w.readBalancing(add)
	w.readIdentity(add)

	var pairs []string
	for _, id := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, id, names[id])
	}
	ids, all := strings.NewReplacer(pairs...), account{}
	for _, i := range items {
		key := withinVPC(ids.Replace(i.key))
		for all[key] != nil {
			key += " (duplicate)"
		}
		var value any
		if err := json.Unmarshal([]byte(withinVPC(ids.Replace(string(ok(json.Marshal(i.value)))))), &value); err != nil {
			panic(err)
		}
		all[key] = tidy("", value).(map[string]any)
	}
	return all
}

var ipv6Range = regexp.MustCompile(`[0-9a-f:]+::/(56|64)`)

// withinVPC leaves out the part of each IPv6 range that Amazon chose.
func withinVPC(text string) string {
	return ipv6Range.ReplaceAllStringFunc(text, func(cidr string) string {
		prefix := netip.MustParsePrefix(cidr)
		return fmt.Sprintf("/%d#%x", prefix.Bits(), prefix.Addr().As16()[7])
	})
}

type adder func(kind string, id *string, name string, value any)

func (w *world) readBalancing(add adder) {
	tagsOf := func(arn *string) []elbtypes.Tag {
		return ok(w.ELB.DescribeTags(w.ctx, &elb.DescribeTagsInput{ResourceArns: []string{*arn}})).TagDescriptions[0].Tags
	}
	for _, v := range ok(w.ELB.DescribeLoadBalancers(w.ctx, nil)).LoadBalancers {
		add("balancer", v.LoadBalancerArn, *v.LoadBalancerName, struct {
			elbtypes.LoadBalancer
			Tags       []elbtypes.Tag
			Attributes []elbtypes.LoadBalancerAttribute
		}{v, tagsOf(v.LoadBalancerArn), ok(w.ELB.DescribeLoadBalancerAttributes(w.ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: v.LoadBalancerArn})).Attributes})
		for _, l := range ok(w.ELB.DescribeListeners(w.ctx, &elb.DescribeListenersInput{LoadBalancerArn: v.LoadBalancerArn})).Listeners {
			add("listener", l.ListenerArn, fmt.Sprint(*v.LoadBalancerName, ":", *l.Port), struct {
				elbtypes.Listener
				Tags []elbtypes.Tag
			}{l, tagsOf(l.ListenerArn)})
		}
	}
	for _, v := range ok(w.ELB.DescribeTargetGroups(w.ctx, nil)).TargetGroups {
		add("target-group", v.TargetGroupArn, *v.TargetGroupName, struct {
			elbtypes.TargetGroup
			Tags       []elbtypes.Tag
			Attributes []elbtypes.TargetGroupAttribute
		}{v, tagsOf(v.TargetGroupArn), ok(w.ELB.DescribeTargetGroupAttributes(w.ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: v.TargetGroupArn})).Attributes})
	}
}

// readIdentity asks for every name that a test uses, which the sandbox and moto both answer.
func (w *world) readIdentity(add adder) {
	clusters := []string{clusterName, clusterName + ".au", "built.example.com"}
	for _, entry := range ok(os.ReadDir("cases")) {
		clusters = append(clusters, entry.Name()+".example.com")
	}
	document := func(encoded *string) json.RawMessage { return json.RawMessage(ok(url.PathUnescape(*encoded))) }
	for _, cluster := range clusters {
		for _, name := range model.RoleNames(cluster) {
			if p, err := w.IAM.GetInstanceProfile(w.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name}); !cloud.IsGone(err) {
				profile := ok(p, err).InstanceProfile
				add("profile", nil, name, struct {
					Tags  []iamtypes.Tag
					Roles []*string
				}{profile.Tags, lists.Map(profile.Roles, func(r iamtypes.Role) *string { return r.RoleName })})
			}
			out, err := w.IAM.GetRole(w.ctx, &iam.GetRoleInput{RoleName: &name})
			if cloud.IsGone(err) {
				continue
			}
			role := ok(out, err).Role
			add("role", nil, name, struct {
				*iamtypes.Role
				AssumeRolePolicyDocument json.RawMessage
				Attached                 []string
			}{role, document(role.AssumeRolePolicyDocument), ok(iamtasks.AttachedPolicies(w.ctx, w.Clients, name))})
			for _, policy := range ok(w.IAM.ListRolePolicies(w.ctx, &iam.ListRolePoliciesInput{RoleName: &name})).PolicyNames {
				add("policy", nil, name+" "+policy, document(ok(w.IAM.GetRolePolicy(w.ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: &policy})).PolicyDocument))
			}
			if entry, err := w.EKS.DescribeAccessEntry(w.ctx, &eks.DescribeAccessEntryInput{ClusterName: new("eks"), PrincipalArn: role.Arn}); !cloud.IsGone(err) {
				add("access-entry", nil, name, ok(entry, err).AccessEntry)
			}
		}
	}
}

// tidy drops what is incidental or empty, turns lists of keys and values into maps, and sorts every list whose order means nothing.
func tidy(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for k, item := range v {
			if item = tidy(k, item); key != "Tags" && (slices.Contains(incidental, k) || isBlank(item)) {
				delete(v, k)
			} else {
				v[k] = item
			}
		}
	case []any:
		if key == "Tags" || key == "Attributes" {
			pairs := map[string]any{}
			for _, item := range v {
				pair := item.(map[string]any)
				pairs[pair["Key"].(string)] = cmp.Or(pair["Value"], any(""))
				if pair["PropagateAtLaunch"] == false {
					pairs[pair["Key"].(string)] = "not propagated"
				}
			}
			return pairs
		}
		for i, item := range v {
			v[i] = tidy("", item)
		}
		if key != "Overrides" {
			slices.SortFunc(v, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return value
}

func isBlank(value any) bool {
	return slices.Contains([]string{"<nil>", "", "0", "false", "[]", "map[]"}, fmt.Sprint(value))
}

// lines has one line for each setting, which makes for a short diff.
func (a account) lines() (lines []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			lines = append(lines, path+" {}")
			for _, key := range slices.Sorted(maps.Keys(v)) {
				walk(path+"."+key, v[key])
			}
		case []any:
			for i, item := range v {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			lines = append(lines, fmt.Sprintf("%s = %v", path, v))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a)) {
		walk(key+": ", a[key])
	}
	return lines
}

// tags returns a resource's own tags.
func (a account) tags(key string) map[string]any {
	set, _ := a[key]["Tags"].(map[string]any)
	return set
}

// since leaves out the resources that an earlier reading had.
func (a account) since(earlier account) account {
	rest := maps.Clone(a)
	maps.DeleteFunc(rest, func(key string, _ map[string]any) bool { return earlier[key] != nil })
	return rest
}

// machineTags returns the tags of every live instance of a cluster, and of each volume and interface attached to one, by id.
func (w *world) machineTags() map[string]tags.Set {
	all := map[string]tags.Set{}
	alive := []ec2types.Filter{ec2tasks.Filter("instance-state-name", "pending", "running", "stopped")}
	for pages := ec2.NewDescribeInstancesPaginator(w.EC2, &ec2.DescribeInstancesInput{Filters: alive}); pages.HasMorePages(); {
		for _, reservation := range ok(pages.NextPage(w.ctx)).Reservations {
			for _, instance := range reservation.Instances {
				all[*instance.InstanceId] = ec2tasks.TagSet(instance.Tags)
			}
		}
	}
	for pages := ec2.NewDescribeVolumesPaginator(w.EC2, nil); pages.HasMorePages(); {
		for _, v := range ok(pages.NextPage(w.ctx)).Volumes {
			if len(v.Attachments) > 0 && all[*v.Attachments[0].InstanceId] != nil {
				all[*v.VolumeId] = ec2tasks.TagSet(v.Tags)
			}
		}
	}
	for pages := ec2.NewDescribeNetworkInterfacesPaginator(w.EC2, nil); pages.HasMorePages(); {
		for _, nic := range ok(pages.NextPage(w.ctx)).NetworkInterfaces {
			if nic.Attachment != nil && all[aws.ToString(nic.Attachment.InstanceId)] != nil {
				all[*nic.NetworkInterfaceId] = ec2tasks.TagSet(nic.TagSet)
			}
		}
	}
	return all
}

// absent is the value of a tag that must not be there.
const absent = "(absent)"

// machinesHave checks the tags of every part of every machine but the excepted, and that there are as many parts as expected.
func (w *world) machinesHave(parts int, want tags.Set, except ...string) {
	w.t.Helper()
	all := w.machineTags()
	maps.DeleteFunc(all, func(id string, _ tags.Set) bool { return slices.Contains(except, id) })
	equal(w.t, "instances, volumes and interfaces", len(all), parts)
	for id, set := range all {
		for key, value := range want {
			if got, has := set[key]; has != (value != absent) || has && got != value {
				w.t.Errorf("%s has %s=%q (%t), want %s", id, key, got, has, value)
			}
		}
	}
}
