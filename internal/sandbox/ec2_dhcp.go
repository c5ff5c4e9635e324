package sandbox

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	on(createDHCPOptions)
	on(describeDHCPOptions)
	onEmpty[ec2.AssociateDhcpOptionsOutput](associateDHCPOptions)
	onEmpty[ec2.DeleteDhcpOptionsOutput](deleteDHCPOptions)
}

var dhcpOptions = &kind[[]types.DhcpConfiguration]{
	resource: types.ResourceTypeDhcpOptions, prefix: "dopt", notFound: "InvalidDhcpOptionsID.NotFound",
	idFilter: "dhcp-options-id", paging: ec2Paging(1000),
	table: func(r *region) *table[[]types.DhcpConfiguration] { return &r.DHCPOptions },
}

func dhcpView(o *object[[]types.DhcpConfiguration]) types.DhcpOptions {
	return types.DhcpOptions{DhcpOptionsId: &o.ID, Tags: o.tagList(), OwnerId: new(AccountID), DhcpConfigurations: o.Is}
}

func createDHCPOptions(r *request, in *ec2.CreateDhcpOptionsInput) (*ec2.CreateDhcpOptionsOutput, error) {
	o, err := dhcpOptions.create(r, in.TagSpecifications, mapped(in.DhcpConfigurations, func(c types.NewDhcpConfiguration) types.DhcpConfiguration {
		return types.DhcpConfiguration{Key: c.Key, Values: mapped(c.Values, func(v string) types.AttributeValue { return types.AttributeValue{Value: &v} })}
	}))
	if err != nil {
		return nil, err
	}
	return &ec2.CreateDhcpOptionsOutput{DhcpOptions: new(dhcpView(o))}, nil
}

func describeDHCPOptions(r *request, in *ec2.DescribeDhcpOptionsInput) (*ec2.DescribeDhcpOptionsOutput, error) {
	found, next, err := describe(r, dhcpOptions, query{in.DhcpOptionsIds, in.Filters, in.MaxResults, in.NextToken}, dhcpView)
	return &ec2.DescribeDhcpOptionsOutput{DhcpOptions: found, NextToken: next}, err
}

func associateDHCPOptions(r *request, in *ec2.AssociateDhcpOptionsInput) error {
	network, err := vpcs.get(r, in.VpcId)
	if err == nil && *in.DhcpOptionsId != "default" {
		_, err = dhcpOptions.get(r, in.DhcpOptionsId)
	}
	if err != nil {
		return err
	}
	network.Is.DHCPOptions = *in.DhcpOptionsId
	return nil
}

func deleteDHCPOptions(r *request, in *ec2.DeleteDhcpOptionsInput) error {
	o, err := dhcpOptions.get(r, in.DhcpOptionsId)
	if err != nil {
		return err
	}
	if r.VPCs.has(func(v *vpc) bool { return v.DHCPOptions == o.ID }) {
		return hasDependents("dhcpOptions", o.ID)
	}
	delete(r.DHCPOptions, o.ID)
	return nil
}
