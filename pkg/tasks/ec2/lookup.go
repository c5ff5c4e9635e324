package ec2

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// Lookup is a fact about a shared network that only the account knows. It is never
// written: the direct target reads it, Terraform gets a data source, and CloudFormation a parameter.
type Lookup struct {
	tasks.Meta
	What LookupType
	// Of is a VPC's id, or a public address.
	Of string
}

// A LookupType says what to look up.
type LookupType string

// The things that can be looked up.
const (
	SharedInternetGateway   LookupType = "internet gateway"
	SharedEgressOnlyGateway LookupType = "egress-only gateway"
	SharedIPv6Range         LookupType = "IPv6 range"
	SharedAddress           LookupType = "allocation id"
)

var lookupKind = tasks.Define(tasks.Kind{
	Name: "Lookup", Service: service, Reads: []tasks.Read{internetGateways, egressOnlyGateways, VPCs, addresses},
	TerraformAttrs: map[engine.Attr]string{engine.IPv6Range: "ipv6_cidr_block"},
}, tasks.Options[Lookup]{Address: Lookup.address})

// lookedUp lists what the lookups of some types are of.
func lookedUp(r *tasks.Reader, types ...LookupType) []string {
	return lo.FilterMap(tasks.Of[Lookup](r.Desired), func(l Lookup, _ int) (string, bool) { return l.Of, slices.Contains(types, l.What) })
}

// NewLookup returns the task that looks something up.
func NewLookup(what LookupType, of string) Lookup {
	return Lookup{tasks.Meta{Name: string(what) + " of " + of}, what, of}
}

func (Lookup) Kind() *tasks.Kind { return lookupKind }

func (l Lookup) Fields() engine.Fields {
	return engine.Fields{engine.Text("what", l.What), engine.Text("of", l.Of)}
}

func (Lookup) Find(live *tasks.Live) []tasks.Found[Lookup] {
	return tasks.Collect(tasks.Of[Lookup](live.Desired), func(l Lookup) (tasks.Found[Lookup], bool) {
		answer := l.answer(live)
		return tasks.Found[Lookup]{Actual: l, Facts: tasks.Facts{ID: answer, Attrs: engine.Attrs{engine.IPv6Range: answer}}}, answer != ""
	})
}

func (l Lookup) answer(live *tasks.Live) string {
	answers := map[string]string{}
	switch l.What {
	case SharedInternetGateway:
		for _, g := range internetGateways.In(live) {
			answers[attachedVPC(g.Attachments)] = *g.InternetGatewayId
		}
	case SharedEgressOnlyGateway:
		for _, g := range egressOnlyGateways.In(live) {
			answers[attachedVPC(g.Attachments)] = *g.EgressOnlyInternetGatewayId
		}
	case SharedIPv6Range:
		for _, vpc := range VPCs.In(live) {
			answers[*vpc.VpcId] = ipv6Range(vpc.Vpc)
		}
	case SharedAddress:
		for _, address := range addresses.In(live) {
			answers[lo.FromPtr(address.PublicIp)] = lo.FromPtr(address.AllocationId)
		}
	}
	return answers[l.Of]
}

// CheckChanges is called only when nothing was found.
func (l Lookup) CheckChanges(tasks.Change[Lookup]) error {
	return engine.Refuse("", "was not found, and upup makes nothing of that kind in a shared network: create it, or set the subnets' egress to External")
}

func (l Lookup) RenderDirect(_ context.Context, _ *direct.Target, c tasks.Change[Lookup]) (engine.Attrs, error) {
	return nil, l.CheckChanges(c)
}

func (l Lookup) address() terraform.Address {
	name := terraform.Name(l.Of)
	switch l.What {
	case SharedInternetGateway:
		return terraform.Address{"data", "aws_internet_gateway", name}
	case SharedIPv6Range:
		return terraform.Address{"data", "aws_vpc", name}
	case SharedAddress:
		return terraform.Address{"data", "aws_eip", name}
	}
	return terraform.Address{"var", "egress_only_gateway_id"} // The provider has no data source for one.
}

func (l Lookup) RenderTerraform(f *terraform.File) error {
	return tasks.Terraform(f, l, func(b terraform.Body) {
		switch l.What {
		case SharedInternetGateway:
			filter := b.Block("filter")
			filter.String("name", "attachment.vpc-id")
			filter.Strings("values", []string{l.Of})
		case SharedIPv6Range:
			b.String("id", l.Of)
		case SharedAddress:
			b.String("public_ip", l.Of)
		case SharedEgressOnlyGateway:
			b.String("description", "The egress-only gateway of "+l.Of)
		}
	})
}

func (l Lookup) RenderCloudFormation(t *cloudformation.Template) error {
	name := map[LookupType]string{
		SharedInternetGateway: "InternetGatewayId", SharedEgressOnlyGateway: "EgressOnlyGatewayId",
		SharedIPv6Range: "VpcIpv6Range", SharedAddress: "AllocationIdOf" + strings.ReplaceAll(l.Of, ".", "x"),
	}[l.What]
	t.Parameter(lo.Ternary(l.What == SharedIPv6Range, engine.IPv6Range, engine.ID), name, fmt.Sprintf("The %s of %s", l.What, l.Of))
	return nil
}

// Delete has nothing to do: what is looked up is never ours.
func (Lookup) Delete(context.Context, *direct.Target, string) error { return nil }
