package manifest

import "fmt"

// ebsLimits are those of CreateVolume. A type with no IOPS or throughput takes none.
var ebsLimits = map[string]struct {
	size, iops, throughput [2]int32
	iopsPerGiB             int64
}{
	"gp3":      {size: [2]int32{1, 65536}, iops: [2]int32{3000, 80000}, throughput: [2]int32{125, 2000}, iopsPerGiB: 500},
	"gp2":      {size: [2]int32{1, 16384}},
	"io1":      {size: [2]int32{4, 16384}, iops: [2]int32{100, 64000}, iopsPerGiB: 50},
	"io2":      {size: [2]int32{4, 65536}, iops: [2]int32{100, 256000}, iopsPerGiB: 1000},
	"st1":      {size: [2]int32{125, 16384}},
	"sc1":      {size: [2]int32{125, 16384}},
	"standard": {size: [2]int32{1, 1024}},
}

// A disk is a root, extra or etcd volume, each of which has its own field names.
type disk struct {
	kind             string
	size             int32
	iops, throughput *int32
	// raise lifts a rate below the type's least to that, as kops does for root and etcd volumes.
	raise                                            bool
	kindField, sizeField, iopsField, throughputField string
}

func (d *document) completeDisk(v disk) {
	if !d.sound(v.kindField) {
		return
	}
	limits := ebsLimits[v.kind]
	if v.size < limits.size[0] || v.size > limits.size[1] {
		d.fail(v.sizeField, "cannot be %d for %s: write %d to %d GiB", v.size, v.kind, limits.size[0], limits.size[1])
	}
	rate := func(field string, value *int32, bounds [2]int32) {
		switch {
		case *value == 0:
			*value = bounds[0]
		case bounds[1] == 0:
			d.ignore(field, v.kind+" takes none")
			*value = 0
		case *value < bounds[0] && v.raise:
			d.ignore(field, fmt.Sprintf("raised to %s's least, %d", v.kind, bounds[0]))
			*value = bounds[0]
		case *value < bounds[0] || *value > bounds[1]:
			d.fail(field, "cannot be %d for %s: write %d to %d", *value, v.kind, bounds[0], bounds[1])
		}
	}
	rate(v.iopsField, v.iops, limits.iops)
	rate(v.throughputField, v.throughput, limits.throughput)
	if most := max(int64(v.size)*limits.iopsPerGiB, int64(limits.iops[0])); int64(*v.iops) > most && d.sound(v.sizeField) {
		d.fail(v.iopsField, "cannot be %d for %d GiB of %s: write at most %d, or enlarge the volume", *v.iops, v.size, v.kind, most)
	}
	if most := *v.iops / 4; *v.throughput > most && d.sound(v.iopsField) {
		d.fail(v.throughputField, "cannot be %d with %d IOPS: write at most %d, or raise the IOPS", *v.throughput, *v.iops, most)
	}
}

func (g *groupDocument) completeVolumes() {
	s := g.spec
	if s.RootVolumeSize == 0 {
		switch s.Role {
		case RoleMaster:
			s.RootVolumeSize = 64
		case RoleBastion:
			s.RootVolumeSize = 32
		default:
			s.RootVolumeSize = 128
		}
	}
	g.completeDisk(disk{
		kind: s.RootVolumeType, size: s.RootVolumeSize, iops: &s.RootVolumeIOPS, throughput: &s.RootVolumeThroughput, raise: true,
		kindField: "spec.rootVolumeType", sizeField: "spec.rootVolumeSize",
		iopsField: "spec.rootVolumeIops", throughputField: "spec.rootVolumeThroughput",
	})
	if s.RootVolumeEncryptionKey != "" && !s.RootVolumeEncryption {
		g.ignore("spec.rootVolumeEncryptionKey", "encryption is off")
		s.RootVolumeEncryptionKey = ""
	}
	devices := map[string]bool{s.RootDeviceName: true}
	for i := range s.Volumes {
		v, path := &s.Volumes[i], item("spec.volumes", i)
		g.unique(devices, path+".device", v.Device)
		g.completeDisk(disk{
			kind: v.Type, size: v.Size, iops: &v.IOPS, throughput: &v.Throughput,
			kindField: path + ".type", sizeField: path + ".size", iopsField: path + ".iops", throughputField: path + ".throughput",
		})
		if v.Key != "" && !v.Encrypted {
			g.fail(path+".encrypted", "is false, and the volume has a key: write true, or remove the key")
		}
	}
}
