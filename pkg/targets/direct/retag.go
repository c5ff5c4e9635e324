package direct

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/tags"
)

const (
	ec2Batch = 1000
	// GroupTagBatch is the most tags that one Auto Scaling call takes.
	GroupTagBatch = 25
)

// A TagEdit changes the tags of one resource.
type TagEdit struct {
	Service tags.Service
	ID      string
	tags.Diff

	index int
}

// Retag carries out the edits, in as few calls as each service allows, and returns
// each one's error. A resource that has vanished is no failure.
func (t *Target) Retag(ctx context.Context, edits []TagEdit) []error {
	failed := make([]error, len(edits))
	for _, pass := range []tagPass{removal{t}, putting{t}} {
		var todo []TagEdit
		for i, edit := range edits {
			if edit.index = i; pass.size(edit) > 0 && failed[i] == nil {
				todo = append(todo, edit)
			}
		}
		var calls sync.WaitGroup
		for _, batch := range batches(pass, todo) {
			calls.Go(func() { send(ctx, pass, batch, failed) })
		}
		calls.Wait()
	}
	return failed
}

// A tagPass is one half of every edit.
type tagPass interface {
	size(TagEdit) int
	// signature is equal for edits that one EC2 call can serve.
	signature(TagEdit) string
	call(context.Context, []TagEdit) error
}

func batches(pass tagPass, edits []TagEdit) [][]TagEdit {
	var all [][]TagEdit
	alike := map[string][]TagEdit{}
	var groups []TagEdit
	groupTags := 0
	for _, edit := range edits {
		switch edit.Service {
		case tags.EC2:
			signature := pass.signature(edit)
			alike[signature] = append(alike[signature], edit)
		case tags.AutoScaling:
			if groupTags += pass.size(edit); groupTags > GroupTagBatch && groups != nil {
				all, groups, groupTags = append(all, groups), nil, pass.size(edit)
			}
			groups = append(groups, edit)
		default:
			all = append(all, []TagEdit{edit})
		}
	}
	for _, same := range alike {
		all = slices.AppendSeq(all, slices.Chunk(same, ec2Batch))
	}
	if groups != nil {
		all = append(all, groups)
	}
	return all
}

var ec2ID = regexp.MustCompile(`[a-z]+-[0-9a-f]{8,}`)

// send makes a batch's call. One bad resource fails the call for all, so it goes on without that one.
func send(ctx context.Context, pass tagPass, batch []TagEdit, failed []error) {
	if len(batch) == 0 {
		return
	}
	err := pass.call(ctx, batch)
	if err == nil || cloud.IsGone(err) && len(batch) == 1 {
		return
	}
	if cloud.IsGone(err) {
		named := ec2ID.FindAllString(err.Error(), -1)
		rest := slices.DeleteFunc(slices.Clone(batch), func(edit TagEdit) bool { return slices.Contains(named, edit.ID) })
		if len(rest) < len(batch) {
			send(ctx, pass, rest, failed)
			return
		}
	}
	if len(batch) > 1 && (cloud.IsGone(err) || cloud.IsCode(err, "TagLimitExceeded", "LimitExceeded", "InvalidID", "InvalidParameterValue", "ValidationError", "ResourceInUse")) {
		send(ctx, pass, batch[:len(batch)/2], failed)
		send(ctx, pass, batch[len(batch)/2:], failed)
		return
	}
	for _, edit := range batch {
		failed[edit.index] = err
	}
}

func ids(batch []TagEdit) []string { return lists.Map(batch, func(e TagEdit) string { return e.ID }) }

type removal struct{ *Target }

func (removal) size(edit TagEdit) int         { return len(edit.Remove) }
func (removal) signature(edit TagEdit) string { return fmt.Sprintf("%q", edit.Remove) }

// call is never given an empty list of keys, which to EC2 means every tag.
func (t removal) call(ctx context.Context, batch []TagEdit) error {
	edit := batch[0]
	switch edit.Service {
	case tags.EC2:
		keys := lists.Map(edit.Remove, func(key string) ec2types.Tag { return ec2types.Tag{Key: &key} })
		return cloud.Err(t.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids(batch), Tags: keys}))
	case tags.AutoScaling:
		return inGroupCalls(batch, func(e TagEdit) []asgtypes.Tag {
			return lists.Map(e.Remove, func(key string) asgtypes.Tag { return groupTag(e.ID, key) })
		}, func(list []asgtypes.Tag) error {
			return cloud.Err(t.AutoScaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: list}))
		})
	case tags.Role:
		return cloud.Err(t.IAM.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &edit.ID, TagKeys: edit.Remove}))
	case tags.Profile:
		return cloud.Err(t.IAM.UntagInstanceProfile(ctx, &iam.UntagInstanceProfileInput{InstanceProfileName: &edit.ID, TagKeys: edit.Remove}))
	case tags.ELB:
		return cloud.Err(t.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: ids(batch), TagKeys: edit.Remove}))
	default:
		return cloud.Err(t.EKS.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &edit.ID, TagKeys: edit.Remove}))
	}
}

type putting struct{ *Target }

func (putting) size(edit TagEdit) int         { return len(edit.Put) }
func (putting) signature(edit TagEdit) string { return fmt.Sprintf("%q", edit.Put) }

func (t putting) call(ctx context.Context, batch []TagEdit) error {
	edit := batch[0]
	switch edit.Service {
	case tags.EC2:
		return cloud.Err(t.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids(batch), Tags: EC2Tags(edit.Put)}))
	case tags.AutoScaling:
		return inGroupCalls(batch, func(e TagEdit) []asgtypes.Tag { return GroupTags(e.ID, e.Put) }, func(list []asgtypes.Tag) error {
			return cloud.Err(t.AutoScaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: list}))
		})
	case tags.Role:
		return cloud.Err(t.IAM.TagRole(ctx, &iam.TagRoleInput{RoleName: &edit.ID, Tags: IAMTags(edit.Put)}))
	case tags.Profile:
		return cloud.Err(t.IAM.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &edit.ID, Tags: IAMTags(edit.Put)}))
	case tags.ELB:
		return cloud.Err(t.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: ids(batch), Tags: ELBTags(edit.Put)}))
	default:
		return cloud.Err(t.EKS.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &edit.ID, Tags: edit.Put}))
	}
}

func inGroupCalls(batch []TagEdit, list func(TagEdit) []asgtypes.Tag, call func([]asgtypes.Tag) error) error {
	for chunk := range slices.Chunk(slices.Concat(lists.Map(batch, list)...), GroupTagBatch) {
		if err := call(chunk); err != nil {
			return err
		}
	}
	return nil
}
