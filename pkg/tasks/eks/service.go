// Package eks holds what joins machines to an EKS cluster.
package eks

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/direct"
)

var service = &cloud.Service{
	Name:       "eks",
	Gone:       []cloud.Answer{{Codes: "ResourceNotFoundException NotFoundException"}},
	Late:       []cloud.Answer{{Calls: "CreateAccessEntry", Codes: "InvalidParameterException", Says: []string{"invalid principal", "Invalid principal"}}},
	Repeatable: "Delete* TagResource UntagResource",
}

// Client returns a connection's EKS client.
var Client = cloud.NewClient(service, eks.NewFromConfig)

var tagger = &direct.Tagger{
	Name: "eks", Rules: tags.Rules{PlainText: true}, Actions: service.Actions("TagResource UntagResource"),
	Remove: func(ctx context.Context, c *cloud.Clients, one []engine.TagEdit) error {
		return cloud.Err(Client(c).UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &one[0].ID, TagKeys: one[0].Remove}))
	},
	Put: func(ctx context.Context, c *cloud.Clients, one []engine.TagEdit) error {
		return cloud.Err(Client(c).TagResource(ctx, &eks.TagResourceInput{ResourceArn: &one[0].ID, Tags: one[0].Put}))
	},
}

// Clusters returns those of the named clusters that exist.
func Clusters(ctx context.Context, c cloud.Connected, names []string) ([]ekstypes.Cluster, error) {
	return cloud.Each(lists.Distinct(names), func(name string) (ekstypes.Cluster, error) {
		out, err := Client(c).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if err != nil {
			return ekstypes.Cluster{}, fmt.Errorf("looking up EKS cluster %s: %w", name, err)
		}
		return *out.Cluster, nil
	})
}
