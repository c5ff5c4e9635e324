package tasks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// DHCPOptions gives machines their domain name, with Amazon's resolver.
type DHCPOptions struct {
	Meta
	DomainName string
}

const amazonResolver = "AmazonProvidedDNS"

var dhcpOptionsKind = &Kind{
	Name: "DHCPOptions", Terraform: "aws_vpc_dhcp_options", Service: tags.EC2,
	Writes: actions("ec2", "CreateDhcpOptions"), Deletes: actions("ec2", "DeleteDhcpOptions"),
}

func (DHCPOptions) Kind() *Kind { return dhcpOptionsKind }

func (d DHCPOptions) Fields() engine.Fields {
	return engine.Fields{engine.Text("domainName", d.DomainName).Frozen()}
}

func (DHCPOptions) Find(live *Live) []Found[DHCPOptions] {
	return collect(live.DHCPOptions, func(options ec2types.DhcpOptions) (Found[DHCPOptions], bool) {
		meta, ok := live.only(options.DhcpOptionsId, options.Tags)
		actual := DHCPOptions{Meta: meta}
		for _, setting := range options.DhcpConfigurations {
			if lo.FromPtr(setting.Key) == "domain-name" && len(setting.Values) > 0 {
				actual.DomainName = lo.FromPtr(setting.Values[0].Value)
			}
		}
		return found(options.DhcpOptionsId, actual), ok
	})
}

func (DHCPOptions) CheckChanges(Change[DHCPOptions]) error { return nil }

func (d DHCPOptions) RenderDirect(ctx context.Context, t *direct.Target, _ Change[DHCPOptions]) (engine.Attrs, error) {
	out, err := t.EC2.CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{
		DhcpConfigurations: []ec2types.NewDhcpConfiguration{
			{Key: new("domain-name"), Values: []string{d.DomainName}},
			{Key: new("domain-name-servers"), Values: []string{amazonResolver}},
		},
		TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeDhcpOptions, d.Tags),
	})
	if err != nil {
		return nil, err
	}
	return withID(out.DhcpOptions.DhcpOptionsId), nil
}

func (d DHCPOptions) RenderTerraform(f *terraform.File) error {
	return resource(f, d, func(b terraform.Body) {
		b.String("domain_name", d.DomainName)
		b.Strings("domain_name_servers", []string{amazonResolver})
	})
}

func (d DHCPOptions) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.DHCPOptions{DomainName: &d.DomainName, DomainNameServers: []string{amazonResolver}, Tags: cloudformation.Tags(d.Tags)})
}

func (DHCPOptions) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(t.EC2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &id}))
}
