package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// ListVPCs lists those that match the filters.
func (c *Clients) ListVPCs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	pages := ec2.NewDescribeVpcsPaginator(c.EC2, &ec2.DescribeVpcsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeVpcsOutput) []types.Vpc { return page.Vpcs })
}

// ListSubnets lists those that match the filters.
func (c *Clients) ListSubnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	pages := ec2.NewDescribeSubnetsPaginator(c.EC2, &ec2.DescribeSubnetsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
}

func (c *Clients) dhcpOptions(ctx context.Context, filters ...types.Filter) ([]types.DhcpOptions, error) {
	pages := ec2.NewDescribeDhcpOptionsPaginator(c.EC2, &ec2.DescribeDhcpOptionsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeDhcpOptionsOutput) []types.DhcpOptions { return page.DhcpOptions })
}

func (c *Clients) internetGateways(ctx context.Context, filters ...types.Filter) ([]types.InternetGateway, error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(c.EC2, &ec2.DescribeInternetGatewaysInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeInternetGatewaysOutput) []types.InternetGateway { return page.InternetGateways })
}

func (c *Clients) egressOnlyGateways(ctx context.Context, filters ...types.Filter) ([]types.EgressOnlyInternetGateway, error) {
	pages := ec2.NewDescribeEgressOnlyInternetGatewaysPaginator(c.EC2, &ec2.DescribeEgressOnlyInternetGatewaysInput{Filters: filters, MaxResults: aws.Int32(255)})
	return all(ctx, pages, func(page *ec2.DescribeEgressOnlyInternetGatewaysOutput) []types.EgressOnlyInternetGateway {
		return page.EgressOnlyInternetGateways
	})
}

func (c *Clients) routeTables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	pages := ec2.NewDescribeRouteTablesPaginator(c.EC2, &ec2.DescribeRouteTablesInput{Filters: filters, MaxResults: aws.Int32(100)})
	return all(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
}

// ListNATGateways lists those that match the filters.
func (c *Clients) ListNATGateways(ctx context.Context, filters ...types.Filter) ([]types.NatGateway, error) {
	pages := ec2.NewDescribeNatGatewaysPaginator(c.EC2, &ec2.DescribeNatGatewaysInput{Filter: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return page.NatGateways })
}

// ListSecurityGroups lists those that match the filters.
func (c *Clients) ListSecurityGroups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.EC2, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
}

func (c *Clients) rules(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroupRule, error) {
	pages := ec2.NewDescribeSecurityGroupRulesPaginator(c.EC2, &ec2.DescribeSecurityGroupRulesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeSecurityGroupRulesOutput) []types.SecurityGroupRule {
		return page.SecurityGroupRules
	})
}

// ListInterfaces lists those that match the filters.
func (c *Clients) ListInterfaces(ctx context.Context, filters ...types.Filter) ([]types.NetworkInterface, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(c.EC2, &ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
		return page.NetworkInterfaces
	})
}

// ListPeerings lists those that match the filters.
func (c *Clients) ListPeerings(ctx context.Context, filters ...types.Filter) ([]types.VpcPeeringConnection, error) {
	pages := ec2.NewDescribeVpcPeeringConnectionsPaginator(c.EC2, &ec2.DescribeVpcPeeringConnectionsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeVpcPeeringConnectionsOutput) []types.VpcPeeringConnection {
		return page.VpcPeeringConnections
	})
}

func (c *Clients) volumes(ctx context.Context, filters ...types.Filter) ([]types.Volume, error) {
	pages := ec2.NewDescribeVolumesPaginator(c.EC2, &ec2.DescribeVolumesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeVolumesOutput) []types.Volume { return page.Volumes })
}

func (c *Clients) templates(ctx context.Context, filters ...types.Filter) ([]types.LaunchTemplate, error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(c.EC2, &ec2.DescribeLaunchTemplatesInput{Filters: filters, MaxResults: aws.Int32(200)})
	return all(ctx, pages, func(page *ec2.DescribeLaunchTemplatesOutput) []types.LaunchTemplate { return page.LaunchTemplates })
}

func (c *Clients) instanceTypes(ctx context.Context, filters ...types.Filter) ([]types.InstanceTypeInfo, error) {
	pages := ec2.NewDescribeInstanceTypesPaginator(c.EC2, &ec2.DescribeInstanceTypesInput{Filters: filters, MaxResults: aws.Int32(100)})
	return all(ctx, pages, func(page *ec2.DescribeInstanceTypesOutput) []types.InstanceTypeInfo { return page.InstanceTypes })
}

func (c *Clients) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	alive := Filter("instance-state-name", "pending", "running", "stopping", "stopped")
	pages := ec2.NewDescribeInstancesPaginator(c.EC2, &ec2.DescribeInstancesInput{Filters: append([]types.Filter{alive}, filters...), MaxResults: aws.Int32(pageSize)})
	return all(ctx, pages, func(page *ec2.DescribeInstancesOutput) (instances []types.Instance) {
		for _, reservation := range page.Reservations {
			instances = append(instances, reservation.Instances...)
		}
		return instances
	})
}

func (c *Clients) addresses(ctx context.Context, filters ...types.Filter) ([]types.Address, error) {
	out, err := c.EC2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return out.Addresses, nil
}

func (c *Clients) keyPairs(ctx context.Context, filters ...types.Filter) ([]types.KeyPairInfo, error) {
	out, err := c.EC2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return out.KeyPairs, nil
}
