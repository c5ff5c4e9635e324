package tasks

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	cfniam "github.com/awslabs/goformation/v7/cloudformation/iam"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// IAMRolePolicy is an inline policy. Those that others put in a role are left alone.
type IAMRolePolicy struct {
	Meta
	Role     engine.Ref
	Document string
}

var iamRolePolicyKind = &Kind{
	Name: "IAMRolePolicy", Terraform: "aws_iam_role_policy", Leaving: Revoked,
	Writes: actions("iam", "PutRolePolicy"), Deletes: actions("iam", "DeleteRolePolicy"),
}

func (IAMRolePolicy) Kind() *Kind { return iamRolePolicyKind }

func (p IAMRolePolicy) Fields() engine.Fields {
	return engine.Fields{engine.Link("role", p.Role).Frozen(), engine.Text("document", canonicalPolicy(p.Document))}
}

func (p IAMRolePolicy) identities() []string { return p.claims() }
func (p IAMRolePolicy) parent() engine.Ref   { return p.Role }
func (p IAMRolePolicy) claims() []string     { return []string{claim("policy", p.Role.String(), p.Name)} }

func (IAMRolePolicy) Find(live *Live) (list []Found[IAMRolePolicy]) {
	for _, role := range live.Roles {
		for _, policy := range role.Inline {
			list = append(list, found(new(*role.RoleName+":"+policy.Name), IAMRolePolicy{Meta{Name: policy.Name}, RefTo[IAMRole](*role.RoleName), policy.Document}))
		}
	}
	return list
}

func (IAMRolePolicy) CheckChanges(Change[IAMRolePolicy]) error { return nil }

func (p IAMRolePolicy) RenderDirect(ctx context.Context, t *direct.Target, _ Change[IAMRolePolicy]) (engine.Attrs, error) {
	return nil, cloud.Err(t.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: t.ID(p.Role), PolicyName: &p.Name, PolicyDocument: &p.Document}))
}

func (p IAMRolePolicy) RenderTerraform(f *terraform.File) error {
	return resource(f, p, func(b terraform.Body) {
		b.String("name", p.Name)
		b.Ref("role", p.Role)
		b.FromFile("policy", "file", "aws_iam_role_policy_"+p.Name+"_policy", indented(p.Document))
	})
}

func (p IAMRolePolicy) RenderCloudFormation(t *cloudformation.Template) error {
	document, err := cloudformation.Document("document", p.Document)
	return errors.Join(err, t.Add(&cfniam.RolePolicy{RoleName: t.Ref(p.Role), PolicyName: p.Name, PolicyDocument: document}))
}

func (p IAMRolePolicy) Delete(ctx context.Context, t *direct.Target, _ string) error {
	return cloud.IgnoreGone(t.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: t.ID(p.Role), PolicyName: &p.Name}))
}
