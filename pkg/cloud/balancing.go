package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tags"
)

// Balancing is the cluster's load balancers.
type Balancing struct {
	Balancers    []Balancer
	TargetGroups []TargetGroup
	// NamedTargetGroups holds those of the scope's ARNs that exist.
	NamedTargetGroups []string
	// BalancingTags holds the tags of balancers, listeners and target groups, by ARN.
	BalancingTags map[string]tags.Set
}

// A Balancer has its attributes and listeners.
type Balancer struct {
	types.LoadBalancer
	Attributes map[string]string
	Listeners  []types.Listener
}

// A TargetGroup has its attributes.
type TargetGroup struct {
	types.TargetGroup
	Attributes map[string]string
}

func (r reading) readBalancing(ctx context.Context) error {
	if err := together(func() error { return r.readBalancers(ctx) }, func() error { return r.readTargetGroups(ctx) }); err != nil {
		return err
	}
	arns := lists.Map(r.TargetGroups, func(g TargetGroup) string { return *g.TargetGroupArn })
	for _, balancer := range r.Balancers {
		arns = append(arns, *balancer.LoadBalancerArn)
		arns = append(arns, lists.Map(balancer.Listeners, func(l types.Listener) string { return *l.ListenerArn })...)
	}
	descriptions, err := InBatches(arns, 20, func(batch []string) ([]types.TagDescription, error) {
		out, err := r.ELB.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		if err != nil {
			return nil, err
		}
		return out.TagDescriptions, nil
	})
	r.BalancingTags = map[string]tags.Set{}
	for _, d := range descriptions {
		r.BalancingTags[*d.ResourceArn] = TagSet(d.Tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
	}
	return err
}

// readBalancers lists them all: asking by name fails the call if one name is absent.
func (r reading) readBalancers(ctx context.Context) error {
	listed, err := all(ctx, elb.NewDescribeLoadBalancersPaginator(r.ELB, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(400)}),
		func(page *elb.DescribeLoadBalancersOutput) []types.LoadBalancer { return page.LoadBalancers })
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(b types.LoadBalancer) bool { return !slices.Contains(r.scope.Balancers, *b.LoadBalancerName) })
	r.Balancers, err = each(listed, func(found types.LoadBalancer) (Balancer, error) {
		balancer := Balancer{LoadBalancer: found}
		err := together(func() (err error) {
			balancer.Listeners, err = all(ctx, elb.NewDescribeListenersPaginator(r.ELB, &elb.DescribeListenersInput{LoadBalancerArn: found.LoadBalancerArn}),
				func(page *elb.DescribeListenersOutput) []types.Listener { return page.Listeners })
			return err
		}, func() error {
			out, err := r.ELB.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: found.LoadBalancerArn})
			if err == nil {
				balancer.Attributes = TagSet(out.Attributes, func(a types.LoadBalancerAttribute) (_, _ *string) { return a.Key, a.Value })
			}
			return err
		})
		return balancer, err
	})
	return err
}

func (r reading) readTargetGroups(ctx context.Context) error {
	listed, err := all(ctx, elb.NewDescribeTargetGroupsPaginator(r.ELB, &elb.DescribeTargetGroupsInput{PageSize: aws.Int32(400)}),
		func(page *elb.DescribeTargetGroupsOutput) []types.TargetGroup { return page.TargetGroups })
	if err != nil {
		return err
	}
	exists := lists.Index(listed, func(g types.TargetGroup) *string { return g.TargetGroupArn })
	r.NamedTargetGroups = slices.DeleteFunc(lists.Distinct(r.scope.TargetGroupARNs), func(arn string) bool { return exists[arn] == nil })
	listed = slices.DeleteFunc(listed, func(g types.TargetGroup) bool { return !slices.Contains(r.scope.TargetGroups, *g.TargetGroupName) })
	r.TargetGroups, err = each(listed, func(found types.TargetGroup) (TargetGroup, error) {
		out, err := r.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: found.TargetGroupArn})
		if err != nil {
			return TargetGroup{}, err
		}
		return TargetGroup{found, TagSet(out.Attributes, func(a types.TargetGroupAttribute) (_, _ *string) { return a.Key, a.Value })}, nil
	})
	return err
}
