package tasks

import (
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// Lookup is a fact about a shared network that only the account knows. It is never
// written: the direct target reads it, Terraform gets a data source, and CloudFormation a parameter.
type Lookup struct {
	Meta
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

var lookupKind = &Kind{Name: "Lookup"}

// NewLookup returns the task that looks something up.
func NewLookup(what LookupType, of string) Lookup {
	return Lookup{Meta{Name: string(what) + " of " + of}, what, of}
}

func (Lookup) Kind() *Kind { return lookupKind }

func (l Lookup) Fields() engine.Fields {
	return engine.Fields{engine.Text("what", l.What), engine.Text("of", l.Of)}
}

func (l Lookup) ask(scope *cloud.Scope) {
	if l.What == SharedAddress {
		scope.PublicIPs = append(scope.PublicIPs, l.Of)
	} else {
		scope.VPCs = append(scope.VPCs, l.Of)
	}
}

func (Lookup) Find(live *Live) []Found[Lookup] {
	return collect(Of[Lookup](live.desired), func(l Lookup) (Found[Lookup], bool) {
		answer := l.answer(live)
		return Found[Lookup]{l, Facts{ID: answer, Attrs: engine.Attrs{engine.IPv6Range: answer}}}, answer != ""
	})
}

func (l Lookup) answer(live *Live) string {
	answers := map[string]string{}
	switch l.What {
	case SharedInternetGateway:
		for _, g := range live.InternetGateways {
			answers[attachedVPC(g.Attachments)] = *g.InternetGatewayId
		}
	case SharedEgressOnlyGateway:
		for _, g := range live.EgressOnlyGateways {
			answers[attachedVPC(g.Attachments)] = *g.EgressOnlyInternetGatewayId
		}
	case SharedIPv6Range:
		for _, vpc := range live.VPCs {
			answers[*vpc.VpcId] = ipv6Range(vpc.Vpc)
		}
	case SharedAddress:
		for _, address := range live.Addresses {
			answers[lo.FromPtr(address.PublicIp)] = lo.FromPtr(address.AllocationId)
		}
	}
	return answers[l.Of]
}

// CheckChanges is called only when nothing was found.
func (l Lookup) CheckChanges(Change[Lookup]) error {
	return engine.Refuse("", "was not found, and upup makes nothing of that kind in a shared network: create it, or set the subnets' egress to External")
}

func (l Lookup) RenderDirect(_ context.Context, _ *direct.Target, c Change[Lookup]) (engine.Attrs, error) {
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
	return resource(f, l, func(b terraform.Body) {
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
