package model

import (
	"path"
	"slices"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
	"github.com/upup/upup/pkg/tasks/elb"
)

// FrozenEditAllowed reports whether an edit to a frozen field is harmless: what holds the value was never
// created, or already has the new one. The region is not judged here, since what backs it lies elsewhere.
func FrozenEditAllowed(v manifest.Violation, m *Model, survey *tasks.Survey) bool {
	switch v.Backing {
	case manifest.BackedByNetworkID:
		vpcs := liveVPCs(survey)
		return slices.Equal(vpcs, []string{v.Value}) || len(vpcs) == 0 && live[autoscaling.AutoscalingGroup](survey) == nil
	case manifest.BackedByNetworkCIDR, manifest.BackedByExtraCIDR:
		return allowedRange(v, m, survey)
	case manifest.BackedByMachines:
		return allowedMachines(v, m, survey)
	case manifest.BackedBySubnetZone, manifest.BackedBySubnetCIDR, manifest.BackedBySubnetIPv6, manifest.BackedBySubnetID:
		return allowedSubnet(v, m, survey)
	case manifest.BackedByEtcd, manifest.BackedByEtcdEncryption:
		return allowedEtcd(v, survey)
	case manifest.BackedByBalancer:
		balancer, exists := actual[elb.LoadBalancer](survey, "api."+m.Cluster)
		return !exists || v.Value != "" && balancer.Internal == (v.Value == "Internal")
	case manifest.BackedByGroup:
		_, exists := actual[autoscaling.AutoscalingGroup](survey, GroupName(m.Cluster, v.BackingName, manifest.Role(v.Old)))
		group, _ := actual[autoscaling.AutoscalingGroup](survey, GroupName(m.Cluster, v.BackingName, manifest.Role(v.Value)))
		// A node group and a bastion group have one name, so the live role tag tells them apart.
		return !exists || HasRole(group.Tags, manifest.Role(v.Value))
	}
	return false
}

// actual returns the cluster's live resource of a kind and name.
func actual[T tasks.Resource](survey *tasks.Survey, name string) (resource T, exists bool) {
	if m := survey.Match(tasks.RefTo[T](name).Key); m != nil && m.InCluster() {
		resource, exists = m.Actual.(T)
	}
	return resource, exists
}

// live returns the cluster's live resources of a kind.
func live[T tasks.Resource](survey *tasks.Survey) (resources []T) {
	for _, m := range tasks.MatchesOf[T](survey.Live) {
		if m.InCluster() {
			resources = append(resources, m.Actual.(T))
		}
	}
	return resources
}

// liveVPCs returns the networkID that what is live goes with: "" for the cluster's own VPC.
func liveVPCs(survey *tasks.Survey) (ids []string) {
	if live[ec2.VPC](survey) != nil {
		return []string{""}
	}
	for _, m := range survey.Matches {
		if m.IsOwned() {
			ids = append(ids, lo.Filter(slices.Concat(lists.Map(m.Actual.Fields(), engine.Field.OutsideIDs)...), func(id string, _ int) bool {
				return tasks.KindOf[ec2.VPC]().Outside.IDs.MatchString(id)
			})...)
		}
	}
	return lists.Distinct(ids)
}

func allowedRange(v manifest.Violation, m *Model, survey *tasks.Survey) bool {
	vpcs := ec2.VPCs.In(survey)
	i := slices.IndexFunc(vpcs, func(vpc ec2.LiveVPC) bool {
		return *vpc.VpcId == m.Manifest.Spec.NetworkID || survey.InCluster(ec2.TagSet(vpc.Tags))
	})
	switch {
	case i < 0:
		return true
	case v.Backing == manifest.BackedByNetworkCIDR:
		return *vpcs[i].CidrBlock == v.Value
	}
	return !slices.ContainsFunc(vpcs[i].CidrBlockAssociationSet, func(block ec2types.VpcCidrBlockAssociation) bool {
		return *block.CidrBlock == v.BackingName && strings.HasPrefix(string(block.CidrBlockState.State), "associat")
	})
}

func allowedMachines(v manifest.Violation, m *Model, survey *tasks.Survey) bool {
	if v.BackingName == "" {
		return live[autoscaling.AutoscalingGroup](survey) == nil
	}
	return !slices.ContainsFunc(m.Groups, func(g Group) bool {
		template := survey.Match(g.Templates[0].Key)
		return path.Base(g.Spec.MachineTemplate) == path.Base(v.BackingName) && template.Actual != nil && engine.Rolls(template.Fields)
	})
}

func allowedSubnet(v manifest.Violation, m *Model, survey *tasks.Survey) bool {
	if own, exists := actual[ec2.Subnet](survey, v.BackingName+"."+m.Cluster); exists {
		values := map[manifest.BackingResource]string{manifest.BackedBySubnetZone: own.Zone, manifest.BackedBySubnetCIDR: own.CIDR, manifest.BackedBySubnetIPv6: own.IPv6CIDR}
		return v.Value == values[v.Backing]
	}
	if v.Backing == manifest.BackedBySubnetID {
		return v.Old == "" || !slices.ContainsFunc(survey.Matches, func(user *tasks.Match) bool {
			return user.IsOwned() && slices.Contains(user.Actual.Fields().Refs(), engine.Outside(v.Old))
		})
	}
	// Its own subnet was never made, and a shared one's zone is checked against the account.
	return true
}

func allowedEtcd(v manifest.Violation, survey *tasks.Survey) bool {
	if strings.Contains(v.BackingName, ".") {
		volume, exists := actual[ec2.EBSVolume](survey, v.BackingName+"."+survey.Cluster)
		return !exists || v.Backing == manifest.BackedByEtcdEncryption && strconv.FormatBool(volume.Encrypted) == v.Value || v.Value != "" && (v.Value == volume.KMSKey || v.Value == volume.Zone)
	}
	infix := ".etcd-"
	if v.BackingName != "" {
		infix = "." + v.BackingName + "."
	}
	anyLive, allMatched := false, true
	for _, m := range tasks.MatchesOf[ec2.EBSVolume](survey.Live) {
		if strings.Contains(m.Key.Name, infix) {
			anyLive, allMatched = anyLive || m.Actual != nil, allMatched && m.Actual != nil && m.Desired != nil
		}
	}
	return !anyLive || allMatched
}
