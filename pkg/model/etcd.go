package model

import (
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks/ec2"
)

func (b *builder) addEtcdVolumes() {
	if len(b.Manifest.Groups) == 0 { // A Cluster given by itself has no groups to place its members in.
		return
	}
	for _, cluster := range b.spec.EtcdClusters {
		members := strings.Join(lists.Distinct(lists.Map(cluster.Members, func(m manifest.EtcdMember) string { return m.Name })), ",")
		for _, m := range cluster.Members {
			group := b.Manifest.Groups[slices.IndexFunc(b.Manifest.Groups, func(g *manifest.InstanceGroup) bool { return g.Name == m.InstanceGroup })]
			b.Add(ec2.EBSVolume{
				Meta: b.Own(b.qualified(m.Name+".etcd-"+cluster.Name), roleTags(manifest.RoleMaster), tags.Set{"k8s.io/etcd/" + cluster.Name: m.Name + "/" + members}),
				Zone: b.Manifest.FirstZone(group),
				Disk: ec2.Disk{Type: m.VolumeType, Size: m.VolumeSize, IOPS: m.VolumeIOPS, Throughput: m.VolumeThroughput, Encrypted: m.EncryptedVolume, KMSKey: m.KMSKeyID},
			})
		}
	}
}
