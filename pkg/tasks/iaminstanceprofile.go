package tasks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	cfniam "github.com/awslabs/goformation/v7/cloudformation/iam"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// IAMInstanceProfile hands a role to machines.
type IAMInstanceProfile struct {
	Meta
	Role engine.Ref
}

var iamInstanceProfileKind = &Kind{
	Name: "IAMInstanceProfile", Terraform: "aws_iam_instance_profile", Service: tags.Profile,
	Writes:  actions("iam", "CreateInstanceProfile", "AddRoleToInstanceProfile", "RemoveRoleFromInstanceProfile", "PassRole"),
	Deletes: actions("iam", "RemoveRoleFromInstanceProfile", "DeleteInstanceProfile"),
}

func (IAMInstanceProfile) Kind() *Kind { return iamInstanceProfileKind }

func (p IAMInstanceProfile) Fields() engine.Fields { return engine.Fields{engine.Link("role", p.Role)} }

func (p IAMInstanceProfile) parent() engine.Ref { return p.Role }

func (p IAMInstanceProfile) ask(scope *cloud.Scope) { scope.Profiles = append(scope.Profiles, p.Name) }

func (IAMInstanceProfile) Find(live *Live) []Found[IAMInstanceProfile] {
	return lists.Map(live.Profiles, func(profile iamtypes.InstanceProfile) Found[IAMInstanceProfile] {
		actual := IAMInstanceProfile{Meta: Meta{Name: *profile.InstanceProfileName, Tags: cloud.IAMTags(profile.Tags)}}
		// A profile is looked for only where its role exists, so even an empty one must be deleted first.
		actual.After = []engine.Ref{RefTo[IAMRole](actual.Name)}
		if len(profile.Roles) > 0 {
			actual.Role = RefTo[IAMRole](*profile.Roles[0].RoleName)
		}
		return found(profile.InstanceProfileName, actual)
	})
}

func (IAMInstanceProfile) CheckChanges(Change[IAMInstanceProfile]) error { return nil }

func (p IAMInstanceProfile) RenderDirect(ctx context.Context, t *direct.Target, c Change[IAMInstanceProfile]) (engine.Attrs, error) {
	w := writes{c.Actual.removeRole(ctx, t)}
	w.when(!c.Exists, func() error {
		return cloud.Err(t.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &p.Name, Tags: direct.IAMTags(p.Tags)}))
	})
	w.when(true, func() error {
		return cloud.Err(t.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &p.Name, RoleName: t.ID(p.Role)}))
	})
	return withID(&p.Name), w.err
}

func (p IAMInstanceProfile) removeRole(ctx context.Context, t *direct.Target) error {
	if p.Role.IsZero() {
		return nil
	}
	return cloud.IgnoreGone(t.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &p.Name, RoleName: new(p.Role.String())}))
}

func (p IAMInstanceProfile) RenderTerraform(f *terraform.File) error {
	return resource(f, p, func(b terraform.Body) {
		b.String("name", p.Name)
		b.Ref("role", p.Role)
	})
}

// RenderCloudFormation leaves the tags to retag: CloudFormation has no property for them.
func (p IAMInstanceProfile) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfniam.InstanceProfile{InstanceProfileName: &p.Name, Roles: []string{t.Ref(p.Role)}})
}

func (p IAMInstanceProfile) Delete(ctx context.Context, t *direct.Target, _ string) error {
	if err := p.removeRole(ctx, t); err != nil {
		return err
	}
	return cloud.IgnoreGone(t.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &p.Name}))
}
