package tasks

import (
	"context"
	"path"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	cfneks "github.com/awslabs/goformation/v7/cloudformation/eks"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// AccessEntry lets the machines of a role join an EKS cluster as nodes.
type AccessEntry struct {
	Meta
	EKSCluster string
	Role       engine.Ref
}

const (
	accessClaim = "access-entry"
	linuxNodes  = "EC2_LINUX"
)

var accessEntryKind = &Kind{
	Name: "AccessEntry", Terraform: "aws_eks_access_entry", Service: tags.EKS, Leaving: Revoked,
	Writes: actions("eks", "CreateAccessEntry"), Deletes: actions("eks", "DeleteAccessEntry"),
}

func (AccessEntry) Kind() *Kind { return accessEntryKind }

func (a AccessEntry) Fields() engine.Fields {
	return engine.Fields{engine.Text("eksCluster", a.EKSCluster).Frozen(), engine.Link("role", a.Role).Frozen()}
}

func (a AccessEntry) identities() []string { return a.claims() }
func (a AccessEntry) claims() []string {
	return []string{claim(accessClaim, a.EKSCluster, a.Role.String())}
}

func (AccessEntry) Find(live *Live) []Found[AccessEntry] {
	return lists.Map(live.AccessEntries, func(entry ekstypes.AccessEntry) Found[AccessEntry] {
		role := path.Base(*entry.PrincipalArn)
		actual := AccessEntry{Meta{Name: role + "-in-" + *entry.ClusterName, Tags: entry.Tags}, *entry.ClusterName, RefTo[IAMRole](role)}
		return Found[AccessEntry]{actual, Facts{ID: *entry.AccessEntryArn, ImportID: *entry.ClusterName + ":" + *entry.PrincipalArn}}
	})
}

func (AccessEntry) CheckChanges(Change[AccessEntry]) error { return nil }

func (a AccessEntry) RenderDirect(ctx context.Context, t *direct.Target, _ Change[AccessEntry]) (engine.Attrs, error) {
	return nil, cloud.Err(t.EKS.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{
		ClusterName: &a.EKSCluster, PrincipalArn: new(t.Attr(a.Role, engine.ARN)), Type: new(linuxNodes), Tags: a.Tags,
	}))
}

func (a AccessEntry) RenderTerraform(f *terraform.File) error {
	return resource(f, a, func(b terraform.Body) {
		b.String("cluster_name", a.EKSCluster)
		b.Attr("principal_arn", a.Role, engine.ARN)
		b.String("type", linuxNodes)
	})
}

func (a AccessEntry) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfneks.AccessEntry{ClusterName: a.EKSCluster, PrincipalArn: t.Attr(a.Role, engine.ARN), Type: new(linuxNodes), Tags: cloudformation.Tags(a.Tags)})
}

func (a AccessEntry) Delete(ctx context.Context, t *direct.Target, _ string) error {
	return cloud.IgnoreGone(t.EKS.DeleteAccessEntry(ctx, &eks.DeleteAccessEntryInput{ClusterName: &a.EKSCluster, PrincipalArn: new(t.Attr(a.Role, engine.ARN))}))
}
