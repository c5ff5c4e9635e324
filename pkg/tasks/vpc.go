package tasks

import (
	"cmp"
	"context"
	"slices"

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

// VPC is the cluster's own network.
type VPC struct {
	Meta
	CIDR string
	// IPv6 asks Amazon for a /56.
	IPv6                     bool
	DNSSupport, DNSHostnames bool
	DHCPOptions              engine.Ref
}

const noDHCPOptions = "default"

var vpcKind = &Kind{
	Name: "VPC", Terraform: "aws_vpc", Service: tags.EC2,
	Writes:  actions("ec2", "CreateVpc", "ModifyVpcAttribute", "AssociateDhcpOptions", "AssociateVpcCidrBlock"),
	Deletes: actions("ec2", "DeleteVpc", "DescribeVpcPeeringConnections"),
}

func (VPC) Kind() *Kind { return vpcKind }

func (v VPC) Fields() engine.Fields {
	return engine.Fields{
		engine.Text("cidr", v.CIDR).Frozen(),
		engine.Flag("ipv6", v.IPv6),
		engine.Flag("dnsSupport", v.DNSSupport),
		engine.Flag("dnsHostnames", v.DNSHostnames),
		engine.Link("dhcpOptions", v.DHCPOptions),
	}
}

func (VPC) Find(live *Live) []Found[VPC] {
	return collect(live.VPCs, func(vpc cloud.VPC) (Found[VPC], bool) {
		meta, ok := live.only(vpc.VpcId, vpc.Tags)
		options := lo.Ternary(lo.FromPtr(vpc.DhcpOptionsId) == noDHCPOptions, nil, vpc.DhcpOptionsId)
		f := found(vpc.VpcId, VPC{meta, *vpc.CidrBlock, ipv6Range(vpc.Vpc) != "", vpc.DNSSupport, vpc.DNSHostnames, live.ref(options)})
		f.Attrs = engine.Attrs{engine.IPv6Range: ipv6Range(vpc.Vpc)}
		return f, ok
	})
}

func ipv6Range(vpc ec2types.Vpc) string {
	for _, block := range vpc.Ipv6CidrBlockAssociationSet {
		if lo.FromPtr(block.Ipv6CidrBlockState).State == ec2types.VpcCidrBlockStateCodeAssociated {
			return lo.FromPtr(block.Ipv6CidrBlock)
		}
	}
	return ""
}

func (v VPC) CheckChanges(c Change[VPC]) error {
	if c.Actual.IPv6 && !v.IPv6 {
		return engine.Refuse("ipv6", "cannot be turned off while subnets may use the range: restore it")
	}
	return nil
}

func (v VPC) RenderDirect(ctx context.Context, t *direct.Target, c Change[VPC]) (engine.Attrs, error) {
	id, actual := &c.ID, c.Actual
	if !c.Exists {
		out, err := t.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{
			CidrBlock: &v.CIDR, AmazonProvidedIpv6CidrBlock: &v.IPv6, TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeVpc, v.Tags),
		})
		if err != nil {
			return nil, err
		}
		id, actual = out.Vpc.VpcId, VPC{IPv6: v.IPv6, DNSSupport: true}
	}
	var w writes
	w.when(v.DNSSupport != actual.DNSSupport, func() error {
		return cloud.Err(t.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: id, EnableDnsSupport: switchTo(v.DNSSupport)}))
	})
	w.when(v.DNSHostnames != actual.DNSHostnames, func() error {
		return cloud.Err(t.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: id, EnableDnsHostnames: switchTo(v.DNSHostnames)}))
	})
	w.when(c.Touches("dhcpOptions"), func() error {
		return cloud.Err(t.EC2.AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{VpcId: id, DhcpOptionsId: cmp.Or(t.ID(v.DHCPOptions), new(noDHCPOptions))}))
	})
	w.when(v.IPv6 && !actual.IPv6, func() error {
		return cloud.Err(t.EC2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: id, AmazonProvidedIpv6CidrBlock: new(true)}))
	})
	attrs := withID(id)
	w.when(v.IPv6 && !c.Actual.IPv6, func() error {
		return awaitVPC(ctx, t, *id, "its IPv6 range", func(vpc ec2types.Vpc) bool {
			attrs[engine.IPv6Range] = ipv6Range(vpc)
			return attrs[engine.IPv6Range] != ""
		})
	})
	return attrs, w.err
}

func switchTo(on bool) *ec2types.AttributeBooleanValue {
	return &ec2types.AttributeBooleanValue{Value: &on}
}

func awaitVPC(ctx context.Context, t *direct.Target, id, what string, ready func(ec2types.Vpc) bool) error {
	return await(ctx, what, func() (bool, error) {
		vpcs, err := t.ListVPCs(ctx, cloud.Filter("vpc-id", id))
		return slices.ContainsFunc(vpcs, ready), err
	})
}

func (v VPC) association() terraform.Address {
	return terraform.Address{"aws_vpc_dhcp_options_association", terraform.Name(v.Name)}
}

func (v VPC) RenderTerraform(f *terraform.File) error {
	if !v.DHCPOptions.IsZero() {
		f.Add(KeyOf(v), v.association(), func(b terraform.Body) {
			b.Ref("vpc_id", RefTo[VPC](v.Name))
			b.Ref("dhcp_options_id", v.DHCPOptions)
		})
	}
	return resource(f, v, func(b terraform.Body) {
		b.String("cidr_block", v.CIDR)
		b.Bool("assign_generated_ipv6_cidr_block", v.IPv6)
		b.Bool("enable_dns_support", v.DNSSupport)
		b.Bool("enable_dns_hostnames", v.DNSHostnames)
	})
}

func (v VPC) importParts(f *terraform.File, m *Match) { f.Import(v.association(), m.ID) }

func (v VPC) RenderCloudFormation(t *cloudformation.Template) error {
	var w writes
	w.err = t.Add(&cfnec2.VPC{CidrBlock: &v.CIDR, EnableDnsSupport: &v.DNSSupport, EnableDnsHostnames: &v.DNSHostnames, Tags: cloudformation.Tags(v.Tags)})
	w.when(v.IPv6, func() error {
		t.ExposeFirst(engine.IPv6Range, "Ipv6CidrBlocks")
		return t.AddPart("IPv6", &cfnec2.VPCCidrBlock{VpcId: t.Self(), AmazonProvidedIpv6CidrBlock: new(true)})
	})
	w.when(!v.DHCPOptions.IsZero(), func() error {
		return t.AddPart("DHCP", &cfnec2.VPCDHCPOptionsAssociation{VpcId: t.Self(), DhcpOptionsId: t.Ref(v.DHCPOptions)})
	})
	return w.err
}

func (VPC) Delete(ctx context.Context, t *direct.Target, id string) error {
	if err := vpcBlockers(ctx, t, id); err != nil {
		return err
	}
	return cloud.IgnoreGone(t.EC2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &id}))
}
