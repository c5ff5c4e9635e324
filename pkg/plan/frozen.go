package plan

import (
	"path"
	"slices"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/tasks"
)

// Excused reports whether an edit to a frozen field is harmless: what holds the value was never
// created, or already has the new one. The region is not judged here, since its holder lies elsewhere.
func Excused(v manifest.Violation, m *model.Model, survey *tasks.Survey) bool {
	switch v.Holder {
	case manifest.HeldByNetworkID:
		vpcs := liveVPCs(survey)
		return slices.Equal(vpcs, []string{v.Value}) || vpcs == nil && live[tasks.AutoscalingGroup](survey) == nil
	case manifest.HeldByNetworkCIDR, manifest.HeldByExtraCIDR:
		return excusedRange(v, m, survey)
	case manifest.HeldByMachines:
		return excusedMachines(v, m, survey)
	case manifest.HeldBySubnetZone, manifest.HeldBySubnetCIDR, manifest.HeldBySubnetIPv6, manifest.HeldBySubnetID:
		return excusedSubnet(v, m, survey)
	case manifest.HeldByEtcd, manifest.HeldByEtcdEncryption:
		return excusedEtcd(v, survey)
	case manifest.HeldByBalancer:
		balancer, exists := actual[tasks.LoadBalancer](survey, "api."+m.Cluster)
		return !exists || v.Value != "" && balancer.Internal == (v.Value == "Internal")
	case manifest.HeldByGroup:
		_, exists := actual[tasks.AutoscalingGroup](survey, model.GroupName(m.Cluster, v.HolderName, manifest.Role(v.Old)))
		group, _ := actual[tasks.AutoscalingGroup](survey, model.GroupName(m.Cluster, v.HolderName, manifest.Role(v.Value)))
		// A node group and a bastion group have one name, so the live role tag tells them apart.
		return !exists || group.Tags["k8s.io/role/"+manifest.Role(v.Value).PolicyKey()] != ""
	}
	return false
}

// actual returns the cluster's live resource of a kind and name.
func actual[T tasks.Resource](survey *tasks.Survey, name string) (resource T, exists bool) {
	if m := survey.Match(tasks.RefTo[T](name).Key); m != nil && m.Belongs {
		resource, exists = m.Actual.(T)
	}
	return resource, exists
}

// live returns the matches for the cluster's live resources of a kind.
func live[T tasks.Resource](survey *tasks.Survey) (matches []*tasks.Match) {
	for _, m := range survey.Matches {
		if _, ok := m.Actual.(T); ok && m.Belongs {
			matches = append(matches, m)
		}
	}
	return matches
}

// liveVPCs returns the networkID that what is live goes with: "" for the cluster's own VPC.
func liveVPCs(survey *tasks.Survey) (ids []string) {
	if live[tasks.VPC](survey) != nil {
		return []string{""}
	}
	for _, m := range slices.Concat(live[tasks.SecurityGroup](survey), live[tasks.Subnet](survey), live[tasks.RouteTable](survey), live[tasks.TargetGroup](survey)) {
		if id := m.Actual.Fields()[0].Refs[0].ID; m.Ours && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func excusedRange(v manifest.Violation, m *model.Model, survey *tasks.Survey) bool {
	i := slices.IndexFunc(survey.VPCs, func(vpc cloud.VPC) bool {
		return *vpc.VpcId == m.Manifest.Spec.NetworkID || survey.Belongs(cloud.EC2Tags(vpc.Tags))
	})
	switch {
	case i < 0:
		return true
	case v.Holder == manifest.HeldByNetworkCIDR:
		return *survey.VPCs[i].CidrBlock == v.Value
	}
	return !slices.ContainsFunc(survey.VPCs[i].CidrBlockAssociationSet, func(block ec2types.VpcCidrBlockAssociation) bool {
		return *block.CidrBlock == v.HolderName && strings.HasPrefix(string(block.CidrBlockState.State), "associat")
	})
}

func excusedMachines(v manifest.Violation, m *model.Model, survey *tasks.Survey) bool {
	if v.HolderName == "" {
		return live[tasks.AutoscalingGroup](survey) == nil
	}
	return !slices.ContainsFunc(m.Groups, func(g model.Group) bool {
		template := survey.Match(g.Templates[0].Key)
		return path.Base(g.Spec.MachineTemplate) == path.Base(v.HolderName) && template.Actual != nil &&
			slices.ContainsFunc(template.Fields, func(f engine.FieldChange) bool { return f.Rolls })
	})
}

func excusedSubnet(v manifest.Violation, m *model.Model, survey *tasks.Survey) bool {
	if own, exists := actual[tasks.Subnet](survey, v.HolderName+"."+m.Cluster); exists {
		values := map[manifest.Holder]string{manifest.HeldBySubnetZone: own.Zone, manifest.HeldBySubnetCIDR: own.CIDR, manifest.HeldBySubnetIPv6: own.IPv6CIDR}
		return v.Value == values[v.Holder]
	}
	if v.Holder == manifest.HeldBySubnetID {
		return v.Old == "" || !slices.ContainsFunc(survey.Matches, func(user *tasks.Match) bool {
			return user.Ours && slices.Contains(user.Actual.Fields().Refs(), engine.Outside(v.Old))
		})
	}
	// Its own subnet was never made, and a shared one's zone is checked against the account.
	return true
}

func excusedEtcd(v manifest.Violation, survey *tasks.Survey) bool {
	if strings.Contains(v.HolderName, ".") {
		volume, exists := actual[tasks.EBSVolume](survey, v.HolderName+"."+survey.Cluster)
		return !exists || v.Holder == manifest.HeldByEtcdEncryption && strconv.FormatBool(volume.Encrypted) == v.Value || v.Value != "" && (v.Value == volume.KMSKey || v.Value == volume.Zone)
	}
	infix := ".etcd-"
	if v.HolderName != "" {
		infix = "." + v.HolderName + "."
	}
	anyLive, allMatched := false, true
	for _, m := range survey.Matches {
		if m.Kind == (tasks.EBSVolume{}).Kind() && strings.Contains(m.Key.Name, infix) {
			anyLive, allMatched = anyLive || m.Actual != nil, allMatched && m.Actual != nil && m.Desired != nil
		}
	}
	return !anyLive || allMatched
}
