package sandbox

import (
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func init() {
	onEmpty[autoscaling.CreateOrUpdateTagsOutput](tagGroups)
	onEmpty[autoscaling.DeleteTagsOutput](untagGroups)
}

const groupResource = "auto-scaling-group"

func (g *group) checkTags(list []types.Tag) error {
	added, err := readTags(groupTagRules, list, func(t types.Tag) (key, value *string) { return t.Key, t.Value })
	if err != nil {
		return err
	}
	return groupTagRules.checkCount(g.Tags, added)
}

func (g *group) putTags(list []types.Tag) {
	for _, t := range list {
		g.Tags[*t.Key], g.Propagated[*t.Key] = val(t.Value), t.PropagateAtLaunch == nil || *t.PropagateAtLaunch
	}
}

// tagsByGroup splits the tags of one call, which may be for several groups.
func (r *request) tagsByGroup(list []types.Tag) (map[string][]types.Tag, error) {
	byGroup := map[string][]types.Tag{}
	for _, t := range list {
		if val(t.ResourceType) != groupResource {
			return nil, invalid("Incomplete tags information for these tags: %s: the resource type must be %s", *t.Key, groupResource)
		}
		if _, err := r.getGroup(t.ResourceId); err != nil {
			return nil, err
		}
		byGroup[*t.ResourceId] = append(byGroup[*t.ResourceId], t)
	}
	return byGroup, atMost(25, "tags", list)
}

func tagGroups(r *request, in *autoscaling.CreateOrUpdateTagsInput) error {
	byGroup, err := r.tagsByGroup(in.Tags)
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(byGroup) {
		if err := r.Groups[name].checkTags(byGroup[name]); err != nil {
			return err
		}
		for _, t := range byGroup[name] {
			if t.PropagateAtLaunch == nil {
				return invalid("Incomplete tags information for these tags: %s: PropagateAtLaunch is required", *t.Key)
			}
		}
	}
	for name, list := range byGroup {
		r.Groups[name].putTags(list)
	}
	return nil
}

func untagGroups(r *request, in *autoscaling.DeleteTagsInput) error {
	if _, err := r.tagsByGroup(in.Tags); err != nil {
		return err
	}
	for _, t := range in.Tags {
		if g := r.Groups[*t.ResourceId]; t.Value == nil || *t.Value == g.Tags[*t.Key] {
			delete(g.Tags, *t.Key)
			delete(g.Propagated, *t.Key)
		}
	}
	return nil
}
