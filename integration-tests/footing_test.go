package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/run"
)

// deny refuses every call of the actions, until the next Intercept.
func (w *world) deny(actions ...string) {
	w.account.Intercept(func(call sandbox.Call, next func() error) error {
		if slices.Contains(actions, call.Action) {
			return errDenied
		}
		return next()
	})
}

// named lists what an account has under keys that begin with any of the prefixes.
func (a account) named(prefixes ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(key string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

func (w *world) attachedPolicies(role string) []string {
	attached := ok(w.IAM.ListAttachedRolePolicies(w.ctx, &iam.ListAttachedRolePoliciesInput{RoleName: new(role + "." + clusterName)})).AttachedPolicies
	return lists.Map(attached, func(p iamtypes.AttachedPolicy) string { return *p.PolicyArn })
}

func private() draft {
	return nodesOnly().set(`
subnets:
  - {name: a, zone: us-east-1a, type: Private, cidr: 10.10.0.0/20}
  - {name: utility, zone: us-east-1a, type: Utility, cidr: 10.10.16.0/24}`).group("nodes", "subnets: [a]")
}

func TestEKSNodesKeepTheirAccessUntilTheyHaveGone(t *testing.T) {
	scenario(t, func(w *world) {
		d := w.seedEKS(nodesOnly())
		w.apply(d)
		entries := func() []string { return w.read().named("access-entry ") }
		had, d := entries(), d.group("nodes", "bootstrap: {userData: hello}")
		contains(w.t, planText(w.applyWith(d, reckless)), "Stays:", "AccessEntry", "running machines use it", "(nodes.test.example.com)")
		equal(w.t, "access entries", entries(), had)
		equal(w.t, "node policies", len(w.attachedPolicies("nodes")), 3)

		w.replaceMachines(d)
		w.apply(d)
		equal(w.t, "access entries after a roll", len(entries()), len(had)-1)
		equal(w.t, "node policies after a roll", w.attachedPolicies("nodes"), nil)
	})
}

func TestRulesOnAnOverrideStayUntilItsMachinesHaveGone(t *testing.T) {
	sandboxed(t, func(w *world) {
		vpc, subnet := w.seedVPC()
		d := inSharedVPC(public(), vpc, subnet)
		w.apply(d.group("nodes", "securityGroupOverride: "+w.seedSecurityGroup(vpc, "theirs")))
		theirs := func() []string {
			return lo.Filter(w.read().named("rule "), func(key string, _ int) bool { return strings.Contains(key, "theirs in") })
		}
		had := theirs()
		w.applyWith(d, reckless)
		equal(t, "rules that are lost", lo.Without(had, theirs()...), nil)

		w.replaceMachines(d)
		w.apply(d)
		equal(t, "rules after a roll: the group's own egress", len(theirs()), 1)
	})
}

func inSharedVPC(d draft, vpc, subnet string) draft {
	return d.set(fmt.Sprintf("{networkID: %s, networkCIDR: 10.0.0.0/16, subnets: [{name: a, zone: us-east-1a, type: Public, id: %s}]}", vpc, subnet))
}

func TestTakingASubnetOffItsNATGatewayNeedsConsent(t *testing.T) {
	scenario(t, func(w *world) {
		w.apply(private())
		edited := text(private().String()).edited("type: Private", "type: Public")
		i := slices.IndexFunc(w.plan(edited).Changes, func(c engine.Change) bool { return c.Effect == engine.Disrupts })
		equal(w.t, "what disrupts", w.plan(edited).Changes[i].Kind, "RouteTableAssociation")
		w.refuses(edited, "cuts running machines off (2 of RouteTableAssociation/", "--allow-disrupt")
		w.applyWith(edited, run.UpdateOptions{Yes: true, AllowDisrupt: true})
	})
}

func TestAGrantGoesOnlyAfterItsReplacement(t *testing.T) {
	const inline = `additionalPolicies: {node: '[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]'}`
	const managed = "externalPolicies: {node: ['arn:aws:iam::aws:policy/X']}"
	for _, c := range []struct{ before, after, denied string }{
		{inline, managed, "iam:AttachRolePolicy"},
		{managed, inline, "iam:PutRolePolicy"},
		{"kubernetesApiAccess: [192.0.2.0/24]", "kubernetesApiAccess: [192.0.2.0/25]", "ec2:AuthorizeSecurityGroupIngress"},
	} {
		sandboxed(t, func(w *world) {
			w.apply(public().set(c.before))
			before := w.read()
			w.deny(c.denied)
			_, err := w.update(public().set(c.after), yes)
			w.says(err, "incomplete")
			equal(t, "the account without "+c.denied, w.read(), before)
		})
	}
}

func TestAGroupThatCannotLoseATagKeepsItsVersion(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.apply(nodesOnly())
		w.deny("autoscaling:DeleteTags")
		_, err := w.update(nodesOnly().set("cloudLabels: {team: a}"), yes)
		w.says(err, "incomplete")
		equal(t, "the group's version", *w.group("nodes").LaunchTemplate.Version, "1")
	})
}

func TestASecondRoundWritesOnlyWhatWasShown(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.apply(nodesOnly())
		var once sync.Once
		w.account.Intercept(func(call sandbox.Call, next func() error) (err error) {
			if err = next(); call.Action == "ec2:CreateSubnet" {
				once.Do(func() {
					ok(w.AutoScaling.UpdateAutoScalingGroup(w.ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: new("nodes." + clusterName), MaxSize: new(int32(99))}))
					err = sandbox.ErrLostReply
				})
			}
			return err
		})
		_, err := w.update(withSubnetC(nodesOnly().group("nodes", "subnets: [a, b]")), yes)
		w.says(err, "has changed since the plan was made", "maxSize 99 -> 10")
		equal(t, "maxSize", *w.group("nodes").MaxSize, 99)
	})
}

func withSubnetC(d draft) draft {
	return d.set(`
subnets:
  - {name: a, zone: us-east-1a, type: Public, cidr: 10.10.0.0/20}
  - {name: b, zone: us-east-1b, type: Public, cidr: 10.10.16.0/20}
  - {name: c, zone: us-east-1c, type: Public, cidr: 10.10.32.0/20}`)
}

func TestALimitedRunMakesOnlyWhatItsGroupNeeds(t *testing.T) {
	sandboxed(t, func(w *world) {
		w.apply(nodesOnly())
		d := withSubnetC(nodesOnly()).set("sshAccess: [0.0.0.0/0]").group("gpu", "subnets: [c]").group("other", "{}")
		p := w.applyWith(d, run.UpdateOptions{Yes: true, UpdateOptions: plan.UpdateOptions{Groups: []string{"gpu"}}})
		equal(t, "changes", changed(p), []string{
			"create Subnet/c." + clusterName, "create RouteTableAssociation/c." + clusterName,
			"create LaunchTemplate/gpu." + clusterName, "create AutoscalingGroup/gpu." + clusterName,
		})
	})
}

func TestOnlyOurOwnBoundaryIsRemoved(t *testing.T) {
	scenario(t, func(w *world) {
		const arn = "arn:aws:iam::123456789012:policy/b"
		role := new("nodes." + clusterName)
		hasBoundary := func() bool {
			return ok(w.IAM.GetRole(w.ctx, &iam.GetRoleInput{RoleName: role})).Role.PermissionsBoundary != nil
		}
		w.apply(nodesOnly().set("iam: {permissionsBoundary: '" + arn + "'}"))
		w.apply(nodesOnly())
		equal(w.t, "ours stays", hasBoundary(), false)
		ok(w.IAM.PutRolePermissionsBoundary(w.ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: role, PermissionsBoundary: new(arn)}))
		w.apply(nodesOnly().set("externalPolicies: {node: ['arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess']}"))
		equal(w.t, "theirs stays", hasBoundary(), true)
	})
}

func TestAClusterThatAnotherRunsInIsNotDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.apply(private())
		subnet := *w.group("nodes").VPCZoneIdentifier
		vpc := *ok(w.EC2.DescribeSubnets(w.ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{subnet}})).Subnets[0].VpcId
		lodger := nodesOnly().named("b.example.com").set(fmt.Sprintf("{networkID: %s, subnets: [{name: a, zone: us-east-1a, type: Private, id: %s}]}", vpc, subnet))
		w.apply(lodger)

		preview, _ := w.env().Delete(w.ctx, clusterName, region, run.DeleteOptions{})
		contains(w.t, planText(preview.Plan), "In the way:", "nodes.b.example.com")
		contains(w.t, fmt.Sprint(preview.Blockers), "NATGateway/", "ElasticIP/", "Route/")
		w.refused(func() (run.Result, error) { return w.delete(clusterName, true) }, "is in use by", "nodes.b.example.com")
		w.must(w.delete("b.example.com", true))
		w.must(w.delete(clusterName, true))
	})
}

func TestARuleThatTwoClustersDeclareStaysForTheLast(t *testing.T) {
	for _, order := range [][]string{{"a.example.com", "b.example.com"}, {"b.example.com", "a.example.com"}} {
		scenario(t, func(w *world) {
			vpc, subnet := w.seedVPC()
			d := inSharedVPC(nodesOnly(), vpc, subnet).set("sshAccess: [192.0.2.0/24]").group("nodes", "securityGroupOverride: "+w.seedSecurityGroup(vpc, "theirs"))
			before := w.read()
			w.apply(d.named("a.example.com"))
			w.apply(d.named("b.example.com"))
			rules := w.read().named("rule ")

			w.must(w.delete(order[0], true))
			equal(w.t, "rules", w.read().named("rule "), rules)
			equal(w.t, "the other's plan", changed(w.plan(d.named(order[1]))), nil)
			w.must(w.delete(order[1], true))
			equal(w.t, "the account", w.read(), before)
		})
	}
}
