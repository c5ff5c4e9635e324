package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

// checkTags holds the merged tags of every task against its service's rules.
func (b *builder) checkTags() {
	b.checkSystemKeys(b.Manifest.Source, "spec.cloudLabels", b.spec.CloudLabels, identityTags(b.Manifest, ""))
	groups := map[string]*manifest.InstanceGroup{}
	for _, g := range b.Groups {
		groups[g.Name] = g.InstanceGroup
		system := systemTags(b.Manifest, g.InstanceGroup)
		b.checkSystemKeys(g.Source, "spec.cloudLabels", g.Spec.CloudLabels, system)
		b.checkSystemKeys(g.Source, "spec.machineTemplate", g.TemplateTags, system)
		b.checkCount(g)
	}
	var fullest tasks.Resource
	for _, task := range b.All() {
		meta, rules := task.Common(), lo.FromPtr(task.Kind().Tagger).Rules
		for key, value := range meta.Tags {
			if fault := rules.Fault(key, value); fault != "" && key != tags.LedgerKey {
				b.refuseTag(groups[meta.Group], key, fault)
			}
		}
		for _, pair := range rules.Clashes(meta.Tags) {
			if _, ok := b.spec.CloudLabels[pair[1]]; !ok {
				pair[0], pair[1] = pair[1], pair[0]
			}
			b.refuseTag(nil, pair[1], fmt.Sprintf("differs from the tag %q only in letter case, and IAM takes them for one: rename it", pair[0]))
		}
		if meta.Group == "" && (fullest == nil || len(meta.Tags) > len(fullest.Common().Tags)) {
			fullest = task
		}
	}
	if fullest != nil && len(fullest.Common().Tags) > tags.MaxCount {
		count, labels := len(fullest.Common().Tags), len(b.spec.CloudLabels)
		b.refuse(b.Manifest.Source, "spec.cloudLabels", fmt.Sprintf("gives %s %d tags (%d from the cluster's cloudLabels, %d system tags), and the limit is %d: remove %d",
			tasks.KeyOf(fullest), count, labels, count-labels, tags.MaxCount, count-tags.MaxCount))
	}
}

// checkSystemKeys lets a user's tag repeat a system tag, or tie the resource to another cluster, and nothing more.
func (b *builder) checkSystemKeys(source manifest.Source, field string, given, system tags.Set) {
	for key, value := range given {
		otherCluster := strings.HasPrefix(key, tags.OwnershipKey("")) && key != tags.OwnershipKey(b.name)
		if tags.IsSystem(key) && !tags.IsReserved(key) && !otherCluster && (value == "" || system[key] != value) {
			b.refuse(source, field+"."+key, "is a system tag, by which resources are found: use another key")
		}
	}
}

func (b *builder) checkCount(g Group) {
	if len(g.Tags) <= tags.MaxCount {
		return
	}
	seen := map[string]bool{}
	counts := []string{"1 for the ledger"}
	for _, source := range slices.Backward(tagSources(b.Manifest, g.InstanceGroup)) {
		before := len(seen)
		for key := range source.tags {
			seen[key] = true
		}
		if len(seen) > before {
			counts = append(counts, fmt.Sprintf("%d from %s", len(seen)-before, source.name))
		}
	}
	slices.Reverse(counts)
	b.refuse(g.Source, "spec.cloudLabels", fmt.Sprintf("gives group %s %d tags (%s), and the limit is %d: remove %d",
		g.Name, len(g.Tags), strings.Join(counts, ", "), tags.MaxCount, len(g.Tags)-tags.MaxCount))
}

// refuseTag places a fault where the tag was written.
func (b *builder) refuseTag(group *manifest.InstanceGroup, key, fault string) {
	has := func(set map[string]string) bool {
		_, ok := set[key]
		return ok
	}
	label, isLabel := strings.CutPrefix(key, labelPrefix)
	switch {
	case group != nil && has(group.Spec.CloudLabels):
		b.refuse(group.Source, "spec.cloudLabels."+key, fault)
	case group != nil && has(group.TemplateTags):
		b.refuse(group.Source, "spec.machineTemplate", fmt.Sprintf("has the tag %q, which %s", key, fault))
	case has(b.spec.CloudLabels):
		b.refuse(b.Manifest.Source, "spec.cloudLabels."+key, fault)
	case group != nil && isLabel:
		b.refuse(group.Source, "spec.nodeLabels."+label, fault)
	case group != nil && strings.HasPrefix(key, taintPrefix):
		b.refuse(group.Source, "spec.taints", fault)
	default:
		b.refuse(b.Manifest.Source, "metadata.name", fmt.Sprintf("leads to the tag %q, which %s", key, fault))
	}
}

// CheckCAPITags holds a Cluster API cluster's tags against EC2's rules.
func CheckCAPITags(cluster *manifest.CAPICluster) (problems manifest.Problems) {
	check := func(source manifest.Source, field string, set tags.Set, inherited int) {
		for key, value := range set {
			fault := ec2.Tagger.Rules.Fault(key, value)
			if fault == "" && tags.IsSystem(key) && !strings.HasPrefix(key, tags.OwnershipKey("")) {
				fault = "is a system tag, by which resources are found: use another key"
			}
			if fault != "" {
				problems = append(problems, source.Problem(field+"."+key, fault))
			}
		}
		// The provider's five tags, and the ledger.
		if count := len(set) + inherited + 6; count > tags.MaxCount {
			problems = append(problems, source.Problem(field, fmt.Sprintf("gives a machine %d tags (%d from here, %d more from the AWSCluster, 6 system tags), and the limit is %d: remove %d",
				count, len(set), inherited, tags.MaxCount, count-tags.MaxCount)))
		}
	}
	check(cluster.Source, "spec.additionalTags", cluster.Tags, 0)
	for _, pool := range cluster.Pools {
		check(pool.Source, "spec.template.spec.additionalTags", pool.Tags, len(tags.Merge(cluster.Tags, pool.Tags))-len(pool.Tags))
	}
	return problems
}
