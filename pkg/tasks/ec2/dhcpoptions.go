package ec2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// DHCPOptions gives machines their domain name, with Amazon's resolver.
type DHCPOptions struct {
	tasks.Meta
	DomainName string
}

const amazonResolver = "AmazonProvidedDNS"

var dhcpOptionsKind = tasks.Define(tasks.Kind{
	Name: "DHCPOptions", Service: service, Terraform: "aws_vpc_dhcp_options", Tagger: Tagger,
	Writes: service.Actions("CreateDhcpOptions"), Deletes: service.Actions("DeleteDhcpOptions"),
	Reads: []tasks.Read{dhcpOptions},
}, tasks.Options[DHCPOptions]{})

var listDHCPOptions lister[ec2types.DhcpOptions] = func(ctx context.Context, c cloud.Connected, filters ...ec2types.Filter) ([]ec2types.DhcpOptions, error) {
	pages := ec2.NewDescribeDhcpOptionsPaginator(Client(c), &ec2.DescribeDhcpOptionsInput{Filters: filters, MaxResults: pageSize})
	return cloud.All(ctx, pages, func(page *ec2.DescribeDhcpOptionsOutput) []ec2types.DhcpOptions { return page.DhcpOptions })
}

var dhcpOptions = &tasks.Source[[]ec2types.DhcpOptions]{
	Actions: service.Actions("DescribeDhcpOptions"),
	Read: func(ctx context.Context, r *tasks.Reader) ([]ec2types.DhcpOptions, error) {
		found, err := listDHCPOptions.owned(ctx, r)
		if err != nil {
			return nil, err
		}
		return listDHCPOptions.recovered(ctx, r, found, tasks.Names[DHCPOptions](r), func(x ec2types.DhcpOptions) (*string, []ec2types.Tag) { return x.DhcpOptionsId, x.Tags })
	},
}

func (DHCPOptions) Kind() *tasks.Kind { return dhcpOptionsKind }

func (d DHCPOptions) Fields() engine.Fields {
	return engine.Fields{engine.Text("domainName", d.DomainName).Frozen()}
}

func (DHCPOptions) Find(live *tasks.Live) []tasks.Found[DHCPOptions] {
	return tasks.Collect(dhcpOptions.In(live), func(options ec2types.DhcpOptions) (tasks.Found[DHCPOptions], bool) {
		meta, ok := only(live, options.DhcpOptionsId, options.Tags)
		actual := DHCPOptions{Meta: meta}
		for _, setting := range options.DhcpConfigurations {
			if lo.FromPtr(setting.Key) == "domain-name" && len(setting.Values) > 0 {
				actual.DomainName = lo.FromPtr(setting.Values[0].Value)
			}
		}
		return tasks.At(options.DhcpOptionsId, actual), ok
	})
}

func (DHCPOptions) CheckChanges(tasks.Change[DHCPOptions]) error { return nil }

func (d DHCPOptions) RenderDirect(ctx context.Context, t *direct.Target, _ tasks.Change[DHCPOptions]) (engine.Attrs, error) {
	out, err := Client(t).CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{
		DhcpConfigurations: []ec2types.NewDhcpConfiguration{
			{Key: new("domain-name"), Values: []string{d.DomainName}},
			{Key: new("domain-name-servers"), Values: []string{amazonResolver}},
		},
		TagSpecifications: TagAtCreation(ec2types.ResourceTypeDhcpOptions, d.Tags),
	})
	if err != nil {
		return nil, err
	}
	return tasks.WithID(out.DhcpOptions.DhcpOptionsId), nil
}

func (d DHCPOptions) RenderTerraform(f *terraform.File) error {
	return tasks.Terraform(f, d, func(b terraform.Body) {
		b.String("domain_name", d.DomainName)
		b.Strings("domain_name_servers", []string{amazonResolver})
	})
}

func (d DHCPOptions) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnec2.DHCPOptions{DomainName: &d.DomainName, DomainNameServers: []string{amazonResolver}, Tags: cloudformation.Tags(d.Tags)})
}

func (DHCPOptions) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(Client(t).DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &id}))
}
