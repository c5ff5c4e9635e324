package sandbox

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createSecurityGroup)
	on(describeSecurityGroups)
	onEmpty[ec2.DeleteSecurityGroupOutput](deleteSecurityGroup)
}

const defaultGroupName = "default"

type securityGroup struct {
	Name, Description, VPC string
	Rules                  []string
}

var securityGroups = &kind[securityGroup]{
	resource: types.ResourceTypeSecurityGroup, prefix: "sg", notFound: "InvalidGroup.NotFound", idFilter: "group-id", paging: ec2Paging(1000),
	table: func(r *region) *table[securityGroup] { return &r.SecurityGroups },
	filters: fields[*securityGroup]{
		"group-name": func(g *securityGroup) string { return g.Name },
		"vpc-id":     func(g *securityGroup) string { return g.VPC },
	},
}

// groupText is what the name or description of a group or rule may be.
var groupText = regexp.MustCompile(`^[a-zA-Z0-9. _\-:/()#,@\[\]+=&;{}!$*]{0,255}$`)

func checkGroupText(what, text string) error {
	if !groupText.MatchString(text) {
		return refuse("InvalidParameterValue", "Invalid %s. Valid ones are strings less than 256 characters "+
			"from the following set: a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*", what)
	}
	return nil
}

func createSecurityGroup(r *request, in *ec2.CreateSecurityGroupInput) (*ec2.CreateSecurityGroupOutput, error) {
	network, err := vpcs.get(r, in.VpcId)
	if err != nil {
		return nil, err
	}
	name := *in.GroupName
	if err := cmp.Or(checkGroupText("security group name", name), checkGroupText("security group description", *in.Description)); err != nil {
		return nil, err
	}
	switch {
	case name == "" || name == defaultGroupName || strings.HasPrefix(name, "sg-"):
		return nil, refuse("InvalidParameterValue", "Value (%s) for parameter GroupName is invalid.", name)
	case *in.Description == "":
		return nil, missingParameter("GroupDescription")
	case r.SecurityGroups.has(func(g *securityGroup) bool { return g.VPC == network.ID && strings.EqualFold(g.Name, name) }):
		return nil, refuse("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", name, network.ID)
	}
	o, err := securityGroups.create(r, in.TagSpecifications, securityGroup{Name: name, Description: *in.Description, VPC: network.ID})
	if err != nil {
		return nil, err
	}
	r.allowAllEgress(o)
	return &ec2.CreateSecurityGroupOutput{GroupId: &o.ID, Tags: o.tagList()}, nil
}

func (r *request) addDefaultSecurityGroup(network *object[vpc]) {
	r.addClosedGroup(nil, securityGroup{Name: defaultGroupName, Description: "default VPC security group", VPC: network.ID})
}

// addClosedGroup adds a group such as AWS makes for itself: open to its own members, and to any egress.
func (r *request) addClosedGroup(t tags, g securityGroup) *object[securityGroup] {
	o := securityGroups.add(r, t, g)
	r.allowAllEgress(o)
	rule := newRule(false, "-1", nil, nil)
	rule.ReferencedGroupInfo = &types.ReferencedSecurityGroup{GroupId: &o.ID, UserId: new(AccountID)}
	r.addRule(o, nil, rule)
	return o
}

func (r *request) allowAllEgress(o *object[securityGroup]) {
	ipv4, ipv6 := newRule(true, "-1", nil, nil), newRule(true, "-1", nil, nil)
	ipv4.CidrIpv4, ipv6.CidrIpv6 = new("0.0.0.0/0"), new("::/0")
	r.addRule(o, nil, ipv4)
	if r.VPCs[o.Is.VPC].Is.hasIPv6() {
		r.addRule(o, nil, ipv6)
	}
}

func (r *request) securityGroupView(o *object[securityGroup]) types.SecurityGroup {
	view := types.SecurityGroup{
		GroupId: &o.ID, Tags: o.tagList(), OwnerId: new(AccountID), GroupName: &o.Is.Name, Description: &o.Is.Description, VpcId: &o.Is.VPC,
	}
	for _, id := range o.Is.Rules {
		if rule := r.Rules[id].Is; *rule.IsEgress {
			view.IpPermissionsEgress = withRule(view.IpPermissionsEgress, rule)
		} else {
			view.IpPermissions = withRule(view.IpPermissions, rule)
		}
	}
	return view
}

// withRule adds a rule to the older view, which has one permission for each protocol and port range.
func withRule(permissions []types.IpPermission, rule types.SecurityGroupRule) []types.IpPermission {
	if !hasPorts(*rule.IpProtocol) {
		rule.FromPort, rule.ToPort = nil, nil
	}
	i := slices.IndexFunc(permissions, func(p types.IpPermission) bool {
		return *p.IpProtocol == *rule.IpProtocol && val(p.FromPort) == val(rule.FromPort) && val(p.ToPort) == val(rule.ToPort)
	})
	if i < 0 {
		i = len(permissions)
		permissions = append(permissions, types.IpPermission{IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort})
	}
	switch p := &permissions[i]; {
	case rule.CidrIpv4 != nil:
		p.IpRanges = append(p.IpRanges, types.IpRange{CidrIp: rule.CidrIpv4, Description: rule.Description})
	case rule.CidrIpv6 != nil:
		p.Ipv6Ranges = append(p.Ipv6Ranges, types.Ipv6Range{CidrIpv6: rule.CidrIpv6, Description: rule.Description})
	case rule.PrefixListId != nil:
		p.PrefixListIds = append(p.PrefixListIds, types.PrefixListId{PrefixListId: rule.PrefixListId, Description: rule.Description})
	default:
		p.UserIdGroupPairs = append(p.UserIdGroupPairs, types.UserIdGroupPair{
			GroupId: rule.ReferencedGroupInfo.GroupId, UserId: rule.ReferencedGroupInfo.UserId, Description: rule.Description,
		})
	}
	return permissions
}

func describeSecurityGroups(r *request, in *ec2.DescribeSecurityGroupsInput) (*ec2.DescribeSecurityGroupsOutput, error) {
	if len(in.GroupNames) > 0 {
		return nil, refuse("VPCIdNotSpecified", "No default VPC for this user")
	}
	found, next, err := describe(r, securityGroups, query{in.GroupIds, in.Filters, in.MaxResults, in.NextToken}, r.securityGroupView)
	return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: found, NextToken: next}, err
}

func deleteSecurityGroup(r *request, in *ec2.DeleteSecurityGroupInput) error {
	o, err := securityGroups.get(r, in.GroupId)
	switch {
	case err != nil:
		return err
	case o.Is.Name == defaultGroupName:
		return refuse("CannotDelete", "the specified group: %q name: %q cannot be deleted by a user", o.ID, o.Is.Name)
	case r.Interfaces.has(func(n *networkInterface) bool { return slices.Contains(n.Groups, o.ID) }),
		r.Rules.has(func(rule *types.SecurityGroupRule) bool { return *rule.GroupId != o.ID && peerOf(*rule) == o.ID }):
		return refuse("DependencyViolation", "resource %s has a dependent object", o.ID)
	}
	r.removeSecurityGroup(o)
	return nil
}

func (r *request) removeSecurityGroup(o *object[securityGroup]) {
	for _, id := range o.Is.Rules {
		delete(r.Rules, id)
	}
	delete(r.SecurityGroups, o.ID)
}

// strayGroup returns the first id that is not a security group of the VPC, or "". Other services know new groups at once.
func (r *request) strayGroup(vpcID string, ids []string) string {
	for _, id := range ids {
		if o := r.SecurityGroups[id]; o == nil || vpcID != "" && o.Is.VPC != vpcID {
			return id
		}
	}
	return ""
}
