package tasks

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	cfniam "github.com/awslabs/goformation/v7/cloudformation/iam"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// IAMRole is the role of one kind of machine. Managed policies that others attached are left alone.
type IAMRole struct {
	Meta
	Trust           string
	Boundary        string
	ManagedPolicies []string
}

var iamRoleKind = &Kind{
	Name: "IAMRole", Terraform: "aws_iam_role", Service: tags.Role,
	Writes: actions("iam", "CreateRole", "UpdateAssumeRolePolicy", "PutRolePermissionsBoundary", "DeleteRolePermissionsBoundary",
		"AttachRolePolicy", "DetachRolePolicy"),
	Deletes: actions("iam", "DetachRolePolicy", "DeleteRole"),
}

func (IAMRole) Kind() *Kind { return iamRoleKind }

func (r IAMRole) Fields() engine.Fields {
	return engine.Fields{
		engine.Text("trust", canonicalPolicy(r.Trust)),
		engine.Text("permissionsBoundary", r.Boundary),
		engine.Set("managedPolicies", r.ManagedPolicies),
	}
}

func (r IAMRole) claim(arn string) string { return claim("managed-policy", r.Name, arn) }
func (r IAMRole) claims() []string        { return lists.Map(r.ManagedPolicies, r.claim) }

func (r IAMRole) ask(scope *cloud.Scope) { scope.Roles = append(scope.Roles, r.Name) }

func (IAMRole) Find(live *Live) []Found[IAMRole] {
	return lists.Map(live.Roles, func(role cloud.Role) Found[IAMRole] {
		actual := IAMRole{Meta: Meta{Name: *role.RoleName, Tags: cloud.IAMTags(role.Tags)}, Trust: role.Trust}
		actual.Boundary = lo.FromPtr(lo.FromPtr(role.PermissionsBoundary).PermissionsBoundaryArn)
		actual.ManagedPolicies = ours(live, role.Attached, actual.claim)
		return Found[IAMRole]{actual, Facts{ID: actual.Name, Attrs: engine.Attrs{engine.ARN: *role.Arn}}}
	})
}

func (IAMRole) CheckChanges(Change[IAMRole]) error { return nil }

func (r IAMRole) RenderDirect(ctx context.Context, t *direct.Target, c Change[IAMRole]) (engine.Attrs, error) {
	attrs := withID(&r.Name)
	if !c.Exists {
		out, err := t.IAM.CreateRole(ctx, &iam.CreateRoleInput{
			RoleName: &r.Name, AssumeRolePolicyDocument: &r.Trust, PermissionsBoundary: lo.EmptyableToPtr(r.Boundary), Tags: direct.IAMTags(r.Tags),
		})
		if err != nil {
			return nil, err
		}
		attrs[engine.ARN] = *out.Role.Arn
	}
	var w writes
	w.when(c.Exists && c.Touches("trust"), func() error {
		return cloud.Err(t.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &r.Name, PolicyDocument: &r.Trust}))
	})
	w.when(c.Exists && c.Touches("permissionsBoundary"), func() error {
		if r.Boundary == "" {
			return cloud.IgnoreGone(t.IAM.DeleteRolePermissionsBoundary(ctx, &iam.DeleteRolePermissionsBoundaryInput{RoleName: &r.Name}))
		}
		return cloud.Err(t.IAM.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &r.Name, PermissionsBoundary: &r.Boundary}))
	})
	inBatches(&w, lo.Without(r.ManagedPolicies, c.Actual.ManagedPolicies...), 1, func(arn []string) error {
		return cloud.Err(t.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &r.Name, PolicyArn: &arn[0]}))
	})
	r.detach(ctx, t, &w, lo.Without(c.Actual.ManagedPolicies, r.ManagedPolicies...))
	return attrs, w.err
}

func (r IAMRole) detach(ctx context.Context, t *direct.Target, w *writes, arns []string) {
	inBatches(w, arns, 1, func(arn []string) error {
		return cloud.IgnoreGone(t.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &r.Name, PolicyArn: &arn[0]}))
	})
}

// attachment is kops's address: the kind of machine, and a hash of the policy.
func (r IAMRole) attachment(arn string) terraform.Address {
	machines, _, _ := strings.Cut(r.Name, ".")
	sum := fnv.New32a()
	sum.Write([]byte(arn))
	return terraform.Address{"aws_iam_role_policy_attachment", terraform.Name(fmt.Sprintf("%s-policyoverride-%d", strings.TrimSuffix(machines, "s"), sum.Sum32()))}
}

func (r IAMRole) RenderTerraform(f *terraform.File) error {
	for _, arn := range r.ManagedPolicies {
		f.Add(KeyOf(r), r.attachment(arn), func(b terraform.Body) {
			b.Ref("role", RefTo[IAMRole](r.Name))
			b.String("policy_arn", arn)
		})
	}
	return resource(f, r, func(b terraform.Body) {
		b.String("name", r.Name)
		b.FromFile("assume_role_policy", "file", "aws_iam_role_"+r.Name+"_policy", indented(r.Trust))
		b.Optional("permissions_boundary", r.Boundary)
	})
}

func (r IAMRole) importParts(f *terraform.File, m *Match) {
	for _, arn := range r.ManagedPolicies {
		if slices.Contains(m.Actual.(IAMRole).ManagedPolicies, arn) {
			f.Import(r.attachment(arn), r.Name+"/"+arn)
		}
	}
}

func (r IAMRole) RenderCloudFormation(t *cloudformation.Template) error {
	trust, err := cloudformation.Document("trust", r.Trust)
	return errors.Join(err, t.Add(&cfniam.Role{
		RoleName: &r.Name, AssumeRolePolicyDocument: trust, PermissionsBoundary: lo.EmptyableToPtr(r.Boundary),
		ManagedPolicyArns: r.ManagedPolicies, Tags: cloudformation.Tags(r.Tags),
	}))
}

func (r IAMRole) Delete(ctx context.Context, t *direct.Target, _ string) error {
	attached, err := t.AttachedPolicies(ctx, r.Name)
	w := writes{cloud.IgnoreGone(attached, err)}
	r.detach(ctx, t, &w, attached)
	w.when(true, func() error { return cloud.IgnoreGone(t.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &r.Name})) })
	return w.err
}
