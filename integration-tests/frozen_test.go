package integration

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/state"
)

func frozenBase() draft {
	return public().set("additionalNetworkCIDRs: [10.20.0.0/16]").group("second", "{role: Master, subnets: [a]}")
}

func subnets(list ...string) string { return "subnets: [" + strings.Join(list, ", ") + "]" }

const (
	subnetA = "{name: a, zone: us-east-1a, type: Public, cidr: 10.10.0.0/20}"
	subnetB = "{name: b, zone: us-east-1b, type: Public, cidr: 10.10.16.0/20}"
)

func etcd(members string) string {
	return "etcdClusters: [{name: main, etcdMembers: [" + members + "]}]"
}

// eachJudge gives an edit to all four judges of frozen fields: validate --from, and the three targets.
func eachJudge(t *testing.T, edited draft, judged func(*world, func() (run.Result, error))) {
	sandboxed(t, func(w *world) {
		w.apply(frozenBase())
		judged(w, func() (run.Result, error) { return w.update(edited, yes) })
		judged(w, func() (run.Result, error) {
			return run.Result{}, cloud.Err(run.Validate(ok(load(edited)), ok(load(frozenBase()))))
		})
		for _, target := range fileTargets {
			options := run.RenderOptions{Target: target, Out: t.TempDir()}
			ok(w.render(frozenBase(), options))
			judged(w, func() (run.Result, error) {
				_, err := w.render(edited, options)
				if err != nil {
					equal(t, "files that a refusal changed", ok(w.render(frozenBase(), options)).Changed, nil)
				}
				return run.Result{}, err
			})
		}
	})
}

func TestFrozenFieldsAreRefusedEverywhere(t *testing.T) {
	base := frozenBase()
	for name, c := range map[string]struct {
		edited draft
		want   []string
	}{
		"region":            {base.set(strings.ReplaceAll(subnets(subnetA, subnetB), "us-east-1", "eu-west-1")), []string{"us-east-1 -> eu-west-1"}},
		"networkID":         {base.set("networkID: vpc-0123456789abcdef0"), []string{"spec.networkID", "vpc-0123456789abcdef0"}},
		"networkCIDR":       {base.set("networkCIDR: 10.10.0.0/17"), []string{"spec.networkCIDR cannot change (10.10.0.0/16 -> 10.10.0.0/17)"}},
		"an extra range":    {base.set("additionalNetworkCIDRs: null"), []string{"spec.additionalNetworkCIDRs"}},
		"nonMasqueradeCIDR": {base.set("nonMasqueradeCIDR: 192.168.0.0/16"), []string{"100.64.0.0/10 -> 192.168.0.0/16"}},
		"pod range":         {base.set("podCIDR: 100.96.0.0/12"), []string{"spec.podCIDR", "100.96.0.0/11 -> 100.96.0.0/12"}},
		"service range":     {base.set("serviceClusterIPRange: 100.64.0.0/14"), []string{"100.64.0.0/13 -> 100.64.0.0/14"}},
		"subnet zone and range, together": {base.set(subnets(subnetA, "{name: b, zone: us-east-1c, type: Public, cidr: 10.10.32.0/20}")),
			[]string{"us-east-1b -> us-east-1c", "10.10.16.0/20 -> 10.10.32.0/20"}},
		"etcd clusters":   {base.set("etcdClusters: [{name: other, etcdMembers: [{name: a, instanceGroup: control-plane}]}]"), []string{"spec.etcdClusters"}},
		"etcd members":    {base.set(etcd("{name: b, instanceGroup: control-plane}")), []string{"etcdMembers"}},
		"etcd group":      {base.set(etcd("{name: a, instanceGroup: second}")), []string{"control-plane -> second"}},
		"etcd encryption": {base.set(etcd("{name: a, instanceGroup: control-plane, encryptedVolume: true}")), []string{"false -> true"}},
		"etcd zone":       {base.group("control-plane", "subnets: [b]"), []string{"zone cannot change (us-east-1a -> us-east-1b)"}},
		"scheme":          {base.set("api: {loadBalancer: {type: Internal}}"), []string{"Public -> Internal"}},
		"role":            {base.group("nodes", "role: Bastion"), []string{"spec.role", "Node -> Bastion"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachJudge(t, c.edited, func(w *world, command func() (run.Result, error)) { w.refused(command, c.want...) })
		})
	}
}

func TestWhatIsNotFrozenMayChange(t *testing.T) {
	base := frozenBase()
	for name, edited := range map[string]draft{
		"tags":                   base.set("cloudLabels: {other: b}"),
		"access lists":           base.set("{sshAccess: [], kubernetesApiAccess: [198.51.100.0/24]}"),
		"the endpoint's name":    base.set("masterPublicName: new.example.com"),
		"a new subnet":           base.set(subnets(subnetB, subnetA, "{name: c, zone: us-east-1c, type: Public, cidr: 10.20.0.0/20}")).group("nodes", "subnets: [a, b]"),
		"a new range":            base.set("additionalNetworkCIDRs: [10.30.0.0/16, 10.20.0.0/16]"),
		"defaults written out":   base.set("{nonMasqueradeCIDR: 100.64.0.0/10, podCIDR: 100.96.0.0/11, serviceClusterIPRange: 100.64.0.0/13}"),
		"a larger etcd volume":   base.set(etcd("{name: a, instanceGroup: control-plane, volumeSize: 40}")),
		"another name of a role": base.group("second", "role: ControlPlane"),
	} {
		t.Run(name, func(t *testing.T) {
			eachJudge(t, edited, func(w *world, command func() (run.Result, error)) { w.must(command()) })
		})
	}
}

func TestASubnetsIDIsFrozen(t *testing.T) {
	scenario(t, func(w *world) {
		vpc, first := w.seedVPC()
		second := ok(w.EC2.CreateSubnet(w.ctx, &ec2.CreateSubnetInput{VpcId: &vpc, CidrBlock: new("10.0.16.0/20"), AvailabilityZone: new("us-east-1a")})).Subnet.SubnetId
		in := func(id string) draft {
			return nodesOnly().set("{networkCIDR: null, networkID: " + vpc + ", " + subnets("{name: a, zone: us-east-1a, type: Public, id: "+id+"}") + "}")
		}
		w.refuses(in("subnet-00000000000000bad"), "subnet-00000000000000bad, which this account and region do not have")
		w.apply(in(first))
		w.refuses(in(*second), first+" -> "+*second)
	})
}

func TestAMistypedIDIsRefusedBeforeTheFirstWrite(t *testing.T) {
	scenario(t, func(w *world) {
		through := func(id string) draft {
			return nodesOnly().set(subnets("{name: a, zone: us-east-1a, type: Private, cidr: 10.10.0.0/20, egress: "+id+"}",
				"{name: utility, zone: us-east-1a, type: Utility, cidr: 10.10.16.0/20}"))
		}
		const targets = "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0000000000000bad"
		for id, d := range map[string]draft{
			"nat-00000000000000bad":      through("nat-00000000000000bad"),
			"eipalloc-00000000000000bad": through("eipalloc-00000000000000bad"),
			"sg-00000000000000bad":       nodesOnly().group("nodes", "additionalSecurityGroups: [sg-00000000000000bad]"),
			targets:                      nodesOnly().group("nodes", "externalLoadBalancers: [{targetGroupArn: '"+targets+"'}]"),
		} {
			w.refuses(d, id+", which this account and region do not have")
		}
		w.apply(through(*ok(w.EC2.AllocateAddress(w.ctx, &ec2.AllocateAddressInput{})).AllocationId))
	})
}

func TestAnExistingNATGatewayIsUsedAndLeftAlone(t *testing.T) {
	scenario(t, func(w *world) {
		vpc, subnet := w.seedVPC()
		address := ok(w.EC2.AllocateAddress(w.ctx, &ec2.AllocateAddressInput{})).AllocationId
		nat := *ok(w.EC2.CreateNatGateway(w.ctx, &ec2.CreateNatGatewayInput{SubnetId: &subnet, AllocationId: address})).NatGateway.NatGatewayId
		w.apply(nodesOnly().set("{networkCIDR: null, networkID: " + vpc + ", " + subnets("{name: a, zone: us-east-1a, type: Private, cidr: 10.0.16.0/20, egress: "+nat+"}") + "}"))
		gateways := ok(w.EC2.DescribeNatGateways(w.ctx, &ec2.DescribeNatGatewaysInput{Filter: []ec2types.Filter{}})).NatGateways
		equal(t, "gateways", len(gateways), 1)
		equal(t, "its tags", len(gateways[0].Tags), 0)
	})
}

func TestWhatWasNeverCreatedMayBeCorrected(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.account.Intercept(func(call sandbox.Call, next func() error) error {
			if in, isSubnet := call.Input.(*ec2.CreateSubnetInput); isSubnet && *in.AvailabilityZone == "us-east-1b" {
				return errDenied
			}
			return next()
		})
		_, err := w.update(nodesOnly(), yes)
		w.says(err, "incomplete")
		corrected := nodesOnly().set("nonMasqueradeCIDR: 192.168.0.0/16").set(subnets(subnetA, "{name: b, zone: us-east-1c, type: Public, cidr: 10.10.32.0/20}"))
		w.refuses(corrected.set("networkCIDR: 10.10.0.0/17"), "spec.networkCIDR")
		w.apply(corrected)
		w.refuses(corrected.set("nonMasqueradeCIDR: null"), "spec.nonMasqueradeCIDR")
	})
	sandboxed(t, func(w *world) {
		w.account.Intercept(func(call sandbox.Call, next func() error) error {
			if call.Write && strings.HasPrefix(call.Action, "ec2:") {
				return errDenied
			}
			return next()
		})
		_, err := w.update(nodesOnly(), yes)
		w.says(err, "incomplete")
		w.account.Intercept(nil)
		w.apply(text(nodesOnly().String()).edited("us-east-1", "eu-west-1"))
	})
}

func TestAnEditThatMatchesWhatIsLiveIsAllowed(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.apply(public())
		store := ok(state.Open(w.ctx, "", clusterName, region, func(string) *cloud.Clients { return w.Clients }))
		record := ok(store.Load(w.ctx))
		wrong := public().set("{networkCIDR: 10.10.0.0/17, api: {loadBalancer: {type: Internal}}}").
			set(subnets(subnetA, "{name: b, zone: us-east-1c, type: Public, cidr: 10.10.32.0/20}")).
			set(etcd("{name: a, instanceGroup: control-plane, encryptedVolume: true}")).group("nodes", "role: Bastion")
		record.Frozen = ok(loadCluster(wrong)).Facts().Values()
		if err := store.Save(w.ctx, record); err != nil {
			t.Fatal(err)
		}
		// The record has no quarrel with this one, but AWS has.
		w.refuses(wrong, "cidr cannot change in AWS (10.10.0.0/16 -> 10.10.0.0/17)", "scheme cannot change", "zone cannot change", "encrypted cannot change")
		equal(t, "changes", changed(w.apply(public())), nil)
	})
}

func TestAnEtcdVolumeCannotShrink(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.apply(public())
		w.refuses(public().set(etcd("{name: a, instanceGroup: control-plane, volumeSize: 10}")), "cannot shrink (20 -> 10)")
	})
}
