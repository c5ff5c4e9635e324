package direct

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/upup/upup/pkg/tags"
)

// EC2Tags converts tags for an EC2 call.
func EC2Tags(set tags.Set) []ec2types.Tag {
	return tags.Convert(set, func(key, value string) ec2types.Tag { return ec2types.Tag{Key: &key, Value: &value} })
}

// TagAtCreation converts tags for the EC2 call that makes the resource.
func TagAtCreation(resource ec2types.ResourceType, set tags.Set) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: resource, Tags: EC2Tags(set)}}
}

// IAMTags converts tags for an IAM call.
func IAMTags(set tags.Set) []iamtypes.Tag {
	return tags.Convert(set, func(key, value string) iamtypes.Tag { return iamtypes.Tag{Key: &key, Value: &value} })
}

// ELBTags converts tags for a load balancing call.
func ELBTags(set tags.Set) []elbtypes.Tag {
	return tags.Convert(set, func(key, value string) elbtypes.Tag { return elbtypes.Tag{Key: &key, Value: &value} })
}

// GroupTags converts tags for an Auto Scaling call. The ledger and the other system tags come
// first, so that a list which takes two calls leaves the group findable and its ledger whole.
func GroupTags(group string, set tags.Set) []asgtypes.Tag {
	var system, rest []asgtypes.Tag
	for _, key := range set.Keys() {
		tag := groupTag(group, key)
		tag.Value, tag.PropagateAtLaunch = aws.String(set[key]), aws.Bool(true)
		if tags.IsSystem(key) {
			system = append(system, tag)
		} else {
			rest = append(rest, tag)
		}
	}
	return append(system, rest...)
}

func groupTag(group, key string) asgtypes.Tag {
	return asgtypes.Tag{ResourceId: &group, ResourceType: aws.String("auto-scaling-group"), Key: &key}
}
