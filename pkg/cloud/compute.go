package cloud

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tags"
)

// fewTemplates is the most templates that are asked for one by one. Past it, the
// region's whole list is the quicker read; below it, other clusters' templates cost nothing.
const fewTemplates = 20

// Compute is the cluster's groups and what they launch from.
type Compute struct {
	KeyPairs  []types.KeyPairInfo
	Templates []types.LaunchTemplate
	// Versions holds each template's latest version, and any others that ReadVersions was asked for.
	Versions map[TemplateVersion]*types.LaunchTemplateVersion
	Groups   []asgtypes.AutoScalingGroup
	Hooks    []asgtypes.LifecycleHook
}

// A TemplateVersion names one version of a launch template.
type TemplateVersion struct {
	Template string
	Number   int64
}

func (r reading) readKeyPairs(ctx context.Context) error {
	return ownedAnd(ctx, r, &r.KeyPairs, r.keyPairs, "key-name", r.scope.KeyPairs, func(k types.KeyPairInfo) *string { return k.KeyName })()
}

func (r reading) readTemplates(ctx context.Context) error {
	var versions []types.LaunchTemplateVersion
	readAll := func() (err error) {
		versions, err = r.ListVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}})
		return err
	}
	reads := []func() error{func() error {
		if err := into(ctx, &r.Templates, r.templates, r.owned)(); err != nil {
			return err
		}
		return lister[types.LaunchTemplate](r.templates).complete(ctx, &r.Templates, "launch-template-name", r.scope.Templates,
			func(t types.LaunchTemplate) *string { return t.LaunchTemplateName })
	}}
	if len(r.scope.Templates) > fewTemplates {
		reads = append(reads, readAll)
	}
	if err := together(reads...); err != nil {
		return err
	}
	if len(reads) == 1 && len(r.Templates) > 2*fewTemplates {
		if err := readAll(); err != nil {
			return err
		}
	}
	r.Versions = map[TemplateVersion]*types.LaunchTemplateVersion{}
	r.keep(versions)
	// This also fetches a version that was made between the two listings.
	return r.ReadVersions(ctx, &r.Compute, lists.Map(r.Templates, func(t types.LaunchTemplate) TemplateVersion {
		return TemplateVersion{*t.LaunchTemplateId, aws.ToInt64(t.LatestVersionNumber)}
	}))
}

func (c *Compute) keep(versions []types.LaunchTemplateVersion) {
	for i, v := range versions {
		c.Versions[TemplateVersion{*v.LaunchTemplateId, *v.VersionNumber}] = &versions[i]
	}
}

// ListVersions reads every page of a request for template versions.
func (c *Clients) ListVersions(ctx context.Context, in *ec2.DescribeLaunchTemplateVersionsInput) ([]types.LaunchTemplateVersion, error) {
	in.MaxResults = aws.Int32(200)
	return all(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(c.EC2, in),
		func(page *ec2.DescribeLaunchTemplateVersionsOutput) []types.LaunchTemplateVersion {
			return page.LaunchTemplateVersions
		})
}

// ReadVersions adds the wanted versions to a snapshot, at one call for each template. Deleted ones stay absent.
func (c *Clients) ReadVersions(ctx context.Context, into *Compute, wanted []TemplateVersion) error {
	numbers := map[string][]string{}
	for _, v := range wanted {
		if into.Versions[v] == nil {
			numbers[v.Template] = append(numbers[v.Template], strconv.FormatInt(v.Number, 10))
		}
	}
	pages, err := each(slices.Collect(maps.Keys(numbers)), func(id string) ([]types.LaunchTemplateVersion, error) {
		versions, err := c.ListVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: lists.Distinct(numbers[id])})
		if IsGone(err) { // One deleted version fails the call for all.
			return c.ListVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id})
		}
		return versions, err
	})
	into.keep(slices.Concat(pages...))
	return err
}

// ListGroups reads every page of a request for groups.
func (c *Clients) ListGroups(ctx context.Context, in *autoscaling.DescribeAutoScalingGroupsInput) ([]asgtypes.AutoScalingGroup, error) {
	in.MaxRecords = aws.Int32(100)
	return all(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(c.AutoScaling, in),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []asgtypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}

// GroupsNamed returns those of the named groups that exist.
func (c *Clients) GroupsNamed(ctx context.Context, names ...string) ([]asgtypes.AutoScalingGroup, error) {
	return InBatches(names, 50, func(batch []string) ([]asgtypes.AutoScalingGroup, error) {
		return c.ListGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: batch})
	})
}

func (c *Clients) clusterGroups(ctx context.Context, cluster string) ([]asgtypes.AutoScalingGroup, error) {
	owned := asgtypes.Filter{Name: new("tag:" + tags.OwnershipKey(cluster)), Values: []string{tags.Owned}}
	return c.ListGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{Filters: []asgtypes.Filter{owned}})
}

func (r reading) readGroups(ctx context.Context) (err error) {
	if r.Groups, err = r.clusterGroups(ctx, r.scope.Cluster); err != nil {
		return err
	}
	namesakes, err := r.GroupsNamed(ctx, lists.Missing(r.scope.Groups, r.Groups, groupName)...)
	r.Groups = append(r.Groups, namesakes...)
	return err
}

func groupName(g asgtypes.AutoScalingGroup) *string { return g.AutoScalingGroupName }

func (r reading) readHooks(ctx context.Context) error {
	remembered, err := r.scope.Remembered()
	if err != nil {
		return err
	}
	live := lists.Index(r.Groups, groupName)
	names := slices.DeleteFunc(lists.Distinct(remembered.GroupsWithHooks), func(name string) bool { return live[name] == nil })
	pages, err := each(names, func(name string) ([]asgtypes.LifecycleHook, error) {
		out, err := r.AutoScaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &name})
		if err != nil {
			return nil, err
		}
		return out.LifecycleHooks, nil
	})
	r.Hooks = slices.Concat(pages...)
	return err
}

func (r reading) readGroupsAndMachines(ctx context.Context) error {
	if err := together(func() error { return r.readGroups(ctx) }, func() error { return r.listMachines(ctx, &r.Machines, r.owned) }); err != nil {
		return err
	}
	var members []string
	for _, group := range r.Groups {
		for _, member := range group.Instances {
			members = append(members, *member.InstanceId)
		}
	}
	return together(func() error { return r.readHooks(ctx) }, func() error { return r.completeMachines(ctx, &r.Machines, members) })
}
