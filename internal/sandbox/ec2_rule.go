package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(func(r *request, in *ec2.AuthorizeSecurityGroupIngressInput) (*ec2.AuthorizeSecurityGroupIngressOutput, error) {
		if in.CidrIp != nil {
			in.IpPermissions = append(in.IpPermissions, types.IpPermission{
				IpProtocol: in.IpProtocol, FromPort: in.FromPort, ToPort: in.ToPort, IpRanges: []types.IpRange{{CidrIp: in.CidrIp}},
			})
		}
		made, err := r.authorize(in.GroupId, false, in.IpPermissions, in.TagSpecifications)
		return &ec2.AuthorizeSecurityGroupIngressOutput{Return: new(true), SecurityGroupRules: made}, err
	})
	on(func(r *request, in *ec2.AuthorizeSecurityGroupEgressInput) (*ec2.AuthorizeSecurityGroupEgressOutput, error) {
		made, err := r.authorize(in.GroupId, true, in.IpPermissions, in.TagSpecifications)
		return &ec2.AuthorizeSecurityGroupEgressOutput{Return: new(true), SecurityGroupRules: made}, err
	})
	on(func(r *request, in *ec2.RevokeSecurityGroupIngressInput) (*ec2.RevokeSecurityGroupIngressOutput, error) {
		return &ec2.RevokeSecurityGroupIngressOutput{Return: new(true)}, r.revoke(in.GroupId, false, in.IpPermissions, in.SecurityGroupRuleIds)
	})
	on(func(r *request, in *ec2.RevokeSecurityGroupEgressInput) (*ec2.RevokeSecurityGroupEgressOutput, error) {
		return &ec2.RevokeSecurityGroupEgressOutput{Return: new(true)}, r.revoke(in.GroupId, true, in.IpPermissions, in.SecurityGroupRuleIds)
	})
	onEmpty[ec2.UpdateSecurityGroupRuleDescriptionsIngressOutput](describeRulesAnew)
	on(func(r *request, in *ec2.DescribeSecurityGroupRulesInput) (*ec2.DescribeSecurityGroupRulesOutput, error) {
		found, next, err := describe(r, rules, query{in.SecurityGroupRuleIds, in.Filters, in.MaxResults, in.NextToken}, ruleView)
		return &ec2.DescribeSecurityGroupRulesOutput{SecurityGroupRules: found, NextToken: next}, err
	})
}

var rules = &kind[types.SecurityGroupRule]{
	resource: types.ResourceTypeSecurityGroupRule, prefix: "sgr", notFound: "InvalidSecurityGroupRuleId.NotFound",
	idFilter: "security-group-rule-id", paging: ec2Paging(1000),
	table:   func(r *region) *table[types.SecurityGroupRule] { return &r.Rules },
	filters: fields[*types.SecurityGroupRule]{"group-id": func(rule *types.SecurityGroupRule) string { return *rule.GroupId }},
}

var protocolNames = map[string]string{"all": "-1", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}

func hasPorts(protocol string) bool {
	return protocol == "tcp" || protocol == "udp" || protocol == "icmp" || protocol == "icmpv6"
}

func ruleView(o *object[types.SecurityGroupRule]) types.SecurityGroupRule {
	view := o.Is
	view.SecurityGroupRuleId, view.Tags = &o.ID, o.tagList()
	return view
}

// newRule returns a rule with no peer yet, as EC2 reads it back: protocols by name, and ports of -1 where they mean nothing.
func newRule(egress bool, protocol string, from, to *int32) types.SecurityGroupRule {
	protocol = cmp.Or(protocolNames[protocol], strings.ToLower(protocol))
	if !hasPorts(protocol) {
		from, to = nil, nil
	}
	return types.SecurityGroupRule{
		IsEgress: &egress, IpProtocol: &protocol, FromPort: cmp.Or(from, new(int32(-1))), ToPort: cmp.Or(to, new(int32(-1))),
		GroupOwnerId: new(AccountID),
	}
}

func peerOf(rule types.SecurityGroupRule) string {
	return cmp.Or(val(rule.CidrIpv4), val(rule.CidrIpv6), val(rule.PrefixListId), val(val(rule.ReferencedGroupInfo).GroupId))
}

// ruleIdentity is what no two rules of a group share. The description is no part of it.
func ruleIdentity(rule types.SecurityGroupRule) string {
	return fmt.Sprintf("peer: %s, %s, from port: %d, to port: %d, egress: %t",
		peerOf(rule), *rule.IpProtocol, *rule.FromPort, *rule.ToPort, *rule.IsEgress)
}

// splitPermissions returns one rule for each peer of each permission.
func splitPermissions(egress bool, permissions []types.IpPermission) ([]types.SecurityGroupRule, error) {
	var split []types.SecurityGroupRule
	for _, p := range permissions {
		base := newRule(egress, val(p.IpProtocol), p.FromPort, p.ToPort)
		switch protocol, from, to := *base.IpProtocol, *base.FromPort, *base.ToPort; {
		case protocol == "":
			return nil, missingParameter("ipProtocol")
		case (protocol == "tcp" || protocol == "udp") && (from < 0 || from > to || to > 65535):
			return nil, refuse("InvalidParameterValue", "Invalid TCP/UDP port range (%d:%d)", from, to)
		}
		add := func(description *string) *types.SecurityGroupRule {
			split = append(split, base)
			split[len(split)-1].Description = optional(val(description))
			return &split[len(split)-1]
		}
		for _, peer := range p.IpRanges {
			cidr, err := parseRange(peer.CidrIp, false)
			if err != nil {
				return nil, err
			}
			add(peer.Description).CidrIpv4 = new(cidr.String())
		}
		for _, peer := range p.Ipv6Ranges {
			cidr, err := parseRange(peer.CidrIpv6, true)
			if err != nil {
				return nil, err
			}
			add(peer.Description).CidrIpv6 = new(cidr.String())
		}
		for _, peer := range p.PrefixListIds {
			add(peer.Description).PrefixListId = new(val(peer.PrefixListId))
		}
		for _, peer := range p.UserIdGroupPairs {
			add(peer.Description).ReferencedGroupInfo = &types.ReferencedSecurityGroup{GroupId: peer.GroupId, UserId: new(AccountID)}
		}
	}
	return split, nil
}

func (r *request) addRule(group *object[securityGroup], t tags, rule types.SecurityGroupRule) types.SecurityGroupRule {
	rule.GroupId = &group.ID
	o := rules.add(r, t, rule)
	group.Is.Rules = append(group.Is.Rules, o.ID)
	return ruleView(o)
}

// ruleIDs gives the ids of a group's rules by their identities.
func (r *request) ruleIDs(group *object[securityGroup]) map[string]string {
	ids := map[string]string{}
	for _, id := range group.Is.Rules {
		ids[ruleIdentity(r.Rules[id].Is)] = id
	}
	return ids
}

func (r *request) authorize(groupID *string, egress bool, permissions []types.IpPermission, specs []types.TagSpecification) ([]types.SecurityGroupRule, error) {
	group, err := securityGroups.get(r, groupID)
	wanted, splitErr := splitPermissions(egress, permissions)
	specified, tagErr := specifiedTags(specs, rules.resource)
	if err := cmp.Or(err, splitErr, tagErr); err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		return nil, missingParameter("ipPermissions")
	}
	existing, seen := r.ruleIDs(group), map[string]bool{}
	for _, rule := range wanted {
		identity := ruleIdentity(rule)
		switch {
		case existing[identity] != "":
			err = refuse("InvalidPermission.Duplicate", "the specified rule %q already exists", identity)
		case seen[identity]:
			err = refuse("InvalidParameterValue", "The same permission must not appear multiple times")
		case rule.ReferencedGroupInfo != nil:
			_, err = securityGroups.get(r, rule.ReferencedGroupInfo.GroupId)
		}
		if err := cmp.Or(err, checkGroupText("rule description", val(rule.Description))); err != nil {
			return nil, err
		}
		seen[identity] = true
	}
	return mapped(wanted, func(rule types.SecurityGroupRule) types.SecurityGroupRule {
		return r.addRule(group, specified[rules.resource], rule)
	}), nil
}

func (r *request) revoke(groupID *string, egress bool, permissions []types.IpPermission, ids []string) error {
	group, err := securityGroups.get(r, groupID)
	unwanted, splitErr := splitPermissions(egress, permissions)
	named, idErr := rules.getAll(r, ids)
	if err := cmp.Or(err, splitErr, idErr); err != nil {
		return err
	}
	if (len(ids) == 0) == (len(unwanted) == 0) {
		return refuse("InvalidParameterCombination", "Either 'ipPermissions' or 'securityGroupRuleIds' should be provided.")
	}
	if i := slices.IndexFunc(named, func(o *object[types.SecurityGroupRule]) bool {
		return *o.Is.GroupId != group.ID || *o.Is.IsEgress != egress
	}); i >= 0 {
		return rules.unknown(ids[i])
	}
	existing := r.ruleIDs(group)
	for _, rule := range unwanted {
		id := existing[ruleIdentity(rule)]
		if id == "" {
			return refuse("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		delete(r.Rules, id)
	}
	group.Is.Rules = without(group.Is.Rules, ids...)
	return nil
}

func describeRulesAnew(r *request, in *ec2.UpdateSecurityGroupRuleDescriptionsIngressInput) error {
	if len(in.SecurityGroupRuleDescriptions) != 1 {
		return unsupported("describing other than one rule, by its id")
	}
	edit := in.SecurityGroupRuleDescriptions[0]
	rule, err := rules.get(r, edit.SecurityGroupRuleId)
	if err := cmp.Or(err, checkGroupText("rule description", val(edit.Description))); err != nil {
		return err
	}
	if *rule.Is.GroupId != val(in.GroupId) || *rule.Is.IsEgress {
		return rules.unknown(rule.ID)
	}
	rule.Is.Description = optional(val(edit.Description))
	return nil
}
