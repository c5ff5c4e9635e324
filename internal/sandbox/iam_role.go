package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
)

func init() {
	on(createRole)
	on(func(r *request, in *iam.GetRoleInput) (*iam.GetRoleOutput, error) {
		found, err := r.getRole(in.RoleName)
		if err != nil {
			return nil, err
		}
		return &iam.GetRoleOutput{Role: found.view()}, nil
	})
	onRole[iam.DeleteRoleOutput](func(in *iam.DeleteRoleInput) *string { return in.RoleName }, deleteRole)
	onRole[iam.UpdateAssumeRolePolicyOutput](func(in *iam.UpdateAssumeRolePolicyInput) *string { return in.RoleName }, updateTrust)
	onRole[iam.PutRolePermissionsBoundaryOutput](func(in *iam.PutRolePermissionsBoundaryInput) *string { return in.RoleName },
		func(_ *request, o *role, in *iam.PutRolePermissionsBoundaryInput) error {
			return o.setBoundary(in.PermissionsBoundary)
		})
	onRole[iam.DeleteRolePermissionsBoundaryOutput](func(in *iam.DeleteRolePermissionsBoundaryInput) *string { return in.RoleName },
		func(_ *request, o *role, _ *iam.DeleteRolePermissionsBoundaryInput) error { return o.setBoundary(nil) })
	onRole[iam.TagRoleOutput](func(in *iam.TagRoleInput) *string { return in.RoleName },
		func(_ *request, o *role, in *iam.TagRoleInput) error { return o.tag(in.Tags) })
	onRole[iam.UntagRoleOutput](func(in *iam.UntagRoleInput) *string { return in.RoleName },
		func(_ *request, o *role, in *iam.UntagRoleInput) error {
			o.Tags = withoutFolded(o.Tags, in.TagKeys)
			return nil
		})
}

// onRole registers a handler that changes the role which its input names.
func onRole[Out, In any](name func(*In) *string, change func(*request, *role, *In) error) {
	onEmpty[Out](func(r *request, in *In) error {
		o, err := r.getRole(name(in))
		if err != nil {
			return err
		}
		return change(r, o, in)
	})
}

type role struct {
	Is       types.Role // without its tags
	Tags     tags
	Inline   map[string]string // documents by name
	Attached []string
}

var (
	iamName = regexp.MustCompile(`^[\w+=,.@-]+$`)
	iamPath = regexp.MustCompile(`^/([!-~]+/)?$`)
)

func iamARN(resource, path, name string) string {
	return "arn:aws:iam::" + AccountID + ":" + resource + path + name
}

func nameInARN(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

func noSuchEntity(noun, name string) error {
	return &types.NoSuchEntityException{Message: message("The %s with name %s cannot be found.", noun, name)}
}

func checkIAMName(field, name string, most int) error {
	if len(name) > most || !iamName.MatchString(name) {
		return invalid("The specified value for %s is invalid. It must be at most %d alphanumeric characters and/or the following: +=,.@_-", field, most)
	}
	return nil
}

func checkIAMPath(path string) error {
	if !iamPath.MatchString(path) {
		return invalid("The specified value for path is invalid. It must begin and end with /")
	}
	return nil
}

func readIAMTags(list []types.Tag) (tags, error) {
	return readTags(iamTagRules, list, func(t types.Tag) (key, value *string) { return t.Key, t.Value })
}

func iamTagList(t tags) []types.Tag {
	return listTags(t, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

// withoutFolded returns new tags that lack the keys in any letter case.
func withoutFolded(t tags, keys []string) tags {
	rest := t.with(nil)
	for _, key := range keys {
		maps.DeleteFunc(rest, func(other, _ string) bool { return strings.EqualFold(key, other) })
	}
	return rest
}

// tag treats keys that differ only in case as one, as IAM does for roles.
func (o *role) tag(list []types.Tag) error {
	added, err := readIAMTags(list)
	if err != nil {
		return err
	}
	keys := sortedKeys(added)
	if len(union(mapped(keys, strings.ToLower), nil)) < len(keys) {
		return &types.InvalidInputException{Message: new("Duplicate tag keys found. Please note that Tag keys are case insensitive.")}
	}
	kept := withoutFolded(o.Tags, keys)
	if err := iamTagRules.checkCount(kept, added); err != nil {
		return err
	}
	o.Tags = kept.with(added)
	return nil
}

func (o *role) setBoundary(arn *string) error {
	if arn == nil {
		o.Is.PermissionsBoundary = nil
		return nil
	}
	if err := checkPolicyARN(*arn); err != nil {
		return err
	}
	o.Is.PermissionsBoundary = &types.AttachedPermissionsBoundary{PermissionsBoundaryArn: arn, PermissionsBoundaryType: "Policy"}
	return nil
}

func (o *role) view() *types.Role {
	view := o.Is
	view.Tags = iamTagList(o.Tags)
	return &view
}

func (r *request) getRole(name *string) (*role, error) {
	if o := r.Roles[strings.ToLower(*name)]; o != nil {
		return o, nil
	}
	return nil, noSuchEntity("role", *name)
}

func createRole(r *request, in *iam.CreateRoleInput) (*iam.CreateRoleOutput, error) {
	name, path := *in.RoleName, cmp.Or(val(in.Path), "/")
	o := &role{Inline: map[string]string{}, Is: types.Role{
		RoleName: &name, Path: &path, Arn: new(iamARN("role", path, name)), CreateDate: &r.Time, Description: in.Description,
		MaxSessionDuration: cmp.Or(in.MaxSessionDuration, new(int32(3600))), AssumeRolePolicyDocument: encodePolicy(*in.AssumeRolePolicyDocument),
	}}
	if err := cmp.Or(checkIAMName("roleName", name, 64), checkIAMPath(path), checkPolicy(*in.AssumeRolePolicyDocument),
		o.setBoundary(in.PermissionsBoundary), o.tag(in.Tags)); err != nil {
		return nil, err
	}
	if r.Roles[strings.ToLower(name)] != nil {
		return nil, &types.EntityAlreadyExistsException{Message: message("Role with name %s already exists.", name)}
	}
	o.Is.RoleId = new(fmt.Sprintf("AROA%017X", r.nextNumber()))
	r.Roles[strings.ToLower(name)] = o
	return &iam.CreateRoleOutput{Role: o.view()}, nil
}

func updateTrust(_ *request, o *role, in *iam.UpdateAssumeRolePolicyInput) error {
	if err := checkPolicy(*in.PolicyDocument); err != nil {
		return err
	}
	o.Is.AssumeRolePolicyDocument = encodePolicy(*in.PolicyDocument)
	return nil
}

func deleteConflict(remedy string) error {
	return &types.DeleteConflictException{Message: message("Cannot delete entity, must %s first.", remedy)}
}

func deleteRole(r *request, o *role, in *iam.DeleteRoleInput) error {
	key := strings.ToLower(*in.RoleName)
	for _, p := range r.Profiles {
		if p.Role == key {
			return deleteConflict("remove roles from instance profile")
		}
	}
	switch {
	case len(o.Attached) > 0:
		return deleteConflict("detach all policies")
	case len(o.Inline) > 0:
		return deleteConflict("delete policies")
	}
	delete(r.Roles, key)
	return nil
}
