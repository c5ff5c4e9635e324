package cloud

import (
	"context"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/upup/upup/internal/lists"
)

// Identity is the cluster's IAM. It is read by name, so the account's other roles cost nothing.
type Identity struct {
	Roles         []Role
	Profiles      []types.InstanceProfile
	AccessEntries []ekstypes.AccessEntry
}

// A Role has its policies, with their documents decoded.
type Role struct {
	types.Role
	Trust    string
	Inline   []InlinePolicy
	Attached []string
}

// An InlinePolicy is a policy inside a role.
type InlinePolicy struct{ Name, Document string }

func (r reading) readIdentity(ctx context.Context) error {
	roles, err := each(lists.Distinct(r.scope.Roles), func(name string) (Role, error) {
		out, err := r.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		if err != nil {
			return Role{}, err
		}
		trust, err := url.PathUnescape(aws.ToString(out.Role.AssumeRolePolicyDocument))
		return Role{Role: *out.Role, Trust: trust}, err
	})
	if err != nil {
		return err
	}
	r.Roles = roles
	// A profile has its role's name, is made after it and is deleted before it.
	profiles := slices.Concat(r.scope.Profiles, lists.Map(roles, func(role Role) string { return *role.RoleName }))
	reads := []func() error{
		func() error { return r.readProfiles(ctx, lists.Distinct(profiles)) },
		func() error { return r.readAccessEntries(ctx) },
	}
	for i := range roles {
		role := &roles[i]
		reads = append(reads, func() error { return r.readInlinePolicies(ctx, role) }, func() (err error) {
			role.Attached, err = r.AttachedPolicies(ctx, *role.RoleName)
			return err
		})
	}
	return together(reads...)
}

// AttachedPolicies lists the ARNs of a role's managed policies.
func (c *Clients) AttachedPolicies(ctx context.Context, role string) ([]string, error) {
	return all(ctx, iam.NewListAttachedRolePoliciesPaginator(c.IAM, &iam.ListAttachedRolePoliciesInput{RoleName: &role}),
		func(page *iam.ListAttachedRolePoliciesOutput) []string {
			return lists.Map(page.AttachedPolicies, func(p types.AttachedPolicy) string { return *p.PolicyArn })
		})
}

func (r reading) readInlinePolicies(ctx context.Context, role *Role) error {
	names, err := all(ctx, iam.NewListRolePoliciesPaginator(r.IAM, &iam.ListRolePoliciesInput{RoleName: role.RoleName}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	if err != nil {
		return err
	}
	role.Inline, err = each(names, func(name string) (InlinePolicy, error) {
		out, err := r.IAM.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: role.RoleName, PolicyName: &name})
		if err != nil {
			return InlinePolicy{}, err
		}
		document, err := url.PathUnescape(*out.PolicyDocument)
		return InlinePolicy{name, document}, err
	})
	return err
}

func (r reading) readProfiles(ctx context.Context, names []string) (err error) {
	r.Profiles, err = each(names, func(name string) (types.InstanceProfile, error) {
		out, err := r.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err != nil {
			return types.InstanceProfile{}, err
		}
		return *out.InstanceProfile, nil
	})
	return err
}

func (r reading) readAccessEntries(ctx context.Context) error {
	remembered, err := r.scope.Remembered()
	if err != nil {
		return err
	}
	var requests []*eks.DescribeAccessEntryInput
	for _, cluster := range lists.Distinct(remembered.EKSClusters) {
		for i := range r.Roles {
			requests = append(requests, &eks.DescribeAccessEntryInput{ClusterName: &cluster, PrincipalArn: r.Roles[i].Arn})
		}
	}
	r.AccessEntries, err = each(requests, func(in *eks.DescribeAccessEntryInput) (ekstypes.AccessEntry, error) {
		out, err := r.EKS.DescribeAccessEntry(ctx, in)
		if err != nil {
			return ekstypes.AccessEntry{}, err
		}
		return *out.AccessEntry, nil
	})
	return err
}
