package manifest

import (
	"strings"
	"testing"
)

func TestFrozenFields(t *testing.T) {
	const member = "spec.etcdClusters[main].etcdMembers[a]"
	masters := master("m", "") + master("n", "")
	withEtcd := func(keys string) string { return cluster(etcd(keys)) + masters }
	shared := func(subnet string) string {
		return cluster("networkID: vpc-1, networkCIDR: null, subnets: [{name: a, zone: us-east-1a, " + subnet + "}]")
	}
	changedB := func(keys string) string { return subnets(publicA, "{<<: "+publicB+", "+keys+"}") }
	unused := func(machine string) string { return cluster("") + template("t", machine) }

	// forth and back are the paths refused on the way from a to b, and from b to a.
	type edit struct{ a, b, forth, back string }
	allowed := func(a, b string) edit { return edit{a, b, "", ""} }
	frozen := func(a, b, paths string) edit { return edit{a, b, paths, paths} }
	refusedRules := map[*rule]bool{}
	for name, e := range map[string]edit{
		"region":             frozen(subnets(publicA), subnets("{<<: "+publicA+", zone: eu-west-1a}"), "region spec.subnets[a].zone"),
		"networkID":          frozen(cluster(""), cluster("networkID: vpc-1"), "spec.networkID"),
		"networkCIDR":        frozen(cluster(""), cluster("networkCIDR: 10.0.0.0/17"), "spec.networkCIDR"),
		"extra range":        {cluster(""), cluster("additionalNetworkCIDRs: [10.1.0.0/16]"), "", "spec.additionalNetworkCIDRs[10.1.0.0/16]"},
		"nonMasqueradeCIDR":  frozen(cluster(""), cluster("nonMasqueradeCIDR: 172.16.0.0/12"), "spec.nonMasqueradeCIDR spec.podCIDR spec.serviceClusterIPRange"),
		"pod range":          frozen(cluster(""), cluster("podCIDR: 100.112.0.0/12"), "spec.podCIDR"),
		"service range":      frozen(cluster(""), cluster("serviceClusterIPRange: 100.64.0.0/16"), "spec.serviceClusterIPRange"),
		"defaults spelt out": allowed(cluster(""), cluster("nonMasqueradeCIDR: 100.64.0.0/10, podCIDR: 100.96.0.0/11, serviceClusterIPRange: 100.64.0.0/13")),
		"tags and access":    allowed(cluster(""), cluster("cloudLabels: {a: b}, sshAccess: [pl-1], masterPublicName: api.c")),

		"subnet zone":        frozen(cluster(""), changedB("zone: us-east-1c"), "spec.subnets[b].zone"),
		"subnet range":       frozen(cluster(""), changedB("cidr: 10.0.9.0/24"), "spec.subnets[b].cidr"),
		"subnet IPv6":        frozen(changedB("ipv6CIDR: '/64#1'"), changedB("ipv6CIDR: '/64#2'"), "spec.subnets[b].ipv6CIDR"),
		"IPv6 spelling":      allowed(changedB("ipv6CIDR: '/64#a'"), changedB("ipv6CIDR: '/64#0A'")),
		"subnet id":          frozen(shared("id: subnet-1"), shared("id: subnet-2"), "spec.subnets[a].id"),
		"shared range noted": allowed(shared("id: subnet-1"), shared("id: subnet-1, cidr: 10.0.1.0/24")),
		"subnet added":       allowed(subnets(publicA), subnets(publicB, publicA)),

		"first etcd":      {cluster("") + masters, withEtcd(""), "", "spec.etcdClusters"},
		"etcd cluster":    frozen(withEtcd(""), strings.Replace(withEtcd(""), "etcdClusters: [", "etcdClusters: [{name: e, etcdMembers: [{name: a, instanceGroup: m}]}, ", 1), "spec.etcdClusters"),
		"etcd member":     frozen(withEtcd(""), withEtcd("}, {name: b, instanceGroup: n"), "spec.etcdClusters[main].etcdMembers"),
		"etcd group":      frozen(withEtcd(""), withEtcd("instanceGroup: n"), member+".instanceGroup"),
		"etcd encryption": frozen(withEtcd(""), withEtcd("encryptedVolume: true"), member+".encryptedVolume"),
		"etcd key":        frozen(withEtcd("encryptedVolume: true"), withEtcd("encryptedVolume: true, kmsKeyId: k"), member+".kmsKeyId"),
		"etcd zone":       frozen(withEtcd(""), cluster(etcd(""))+namedGroup("m", "role: Master, subnets: [b]")+master("n", ""), "zone"),
		"no etcd, moved":  allowed(withEtcd(""), cluster(etcd(""))+master("m", "")+namedGroup("n", "role: Master, subnets: [b]")),
		"etcd size":       allowed(withEtcd(""), withEtcd("volumeSize: 40, encryptedVolume: false")),

		"balancer scheme": frozen(cluster("api: {loadBalancer: {}}"), cluster("api: {loadBalancer: {type: Internal}}"), "spec.api.loadBalancer.type"),
		"balancer added":  allowed(cluster(""), cluster("api: {loadBalancer: {}}")),
		"role":            frozen(withGroup(""), withGroup("role: Bastion"), "spec.role"),
		"role's spelling": allowed(withGroup("role: Master, subnets: [a]"), withGroup("role: ControlPlane, subnets: [b], image: ami-2")),
		"group added":     allowed(cluster(""), withGroup("")),

		"template value":   frozen(withTemplate("", "instanceType: m5.large"), withTemplate("", "instanceType: m6i.large"), machinePath+".instanceType"),
		"template field":   frozen(withTemplate("", ""), withTemplate("", "rootVolume: {size: 9}"), machinePath+".rootVolume.size"),
		"template to Spot": frozen(withTemplate("", ""), withTemplate("", "spotMarketOptions: {}"), machinePath+".spotMarketOptions"),
		"template key":     frozen(withTemplate("", ""), withTemplate("", "sshKeyName: ''"), machinePath+".sshKeyName"),
		"template tags":    allowed(withTemplate("", ""), withTemplate("", "additionalTags: {a: b}")),
		"new template":     allowed(withTemplate("", "tenancy: host"), withGroup("machineTemplate: u")+template("u", "tenancy: dedicated")),
		"unused template":  frozen(unused("subnet: {id: a}"), unused("subnet: {id: b}"), machinePath+".subnet.id"),

		"Azure location": frozen(azure(""), azure("location: eastus"), "spec.location"),
		"Azure network":  frozen(azure(""), azure("networkSpec: {subnets: [{name: a}]}"), "spec.networkSpec.subnets[0].name"),
		"Azure mutable": allowed(azure("networkSpec: {}"),
			azure("additionalTags: {a: b}, controlPlaneEndpoint: {host: h}, networkSpec: {apiServerLB: {type: Internal}}")),
	} {
		t.Run(name, func(t *testing.T) {
			for _, way := range [][3]string{{e.a, e.b, e.forth}, {e.b, e.a, e.back}} {
				old, now := mustLoad(t, way[0]), mustLoad(t, way[1])
				var compared, recorded []string
				for _, p := range Compare(old, now) {
					compared = append(compared, p.Field)
				}
				same(t, way[2], strings.Join(compared, " "))

				before, after := old.capiFacts(), now.capiFacts()
				if len(old.Clusters) > 0 && name != "unused template" {
					before, after = old.Clusters[0].Facts(), now.Clusters[0].Facts()
				}
				for _, v := range after.Violations(before.Values()) {
					recorded, refusedRules[v.rule] = append(recorded, v.Path), true
				}
				same(t, way[2], strings.Join(recorded, " "))
			}
		})
	}
	for _, r := range rules {
		if !refusedRules[r] {
			t.Errorf("no case is refused by the rule for %s %s", r.kind, r.path)
		}
	}
}

func TestViolationNamesItsLineAndHolder(t *testing.T) {
	old := mustCluster(t, strings.Replace(plain, "  subnets:", "  additionalNetworkCIDRs: [10.1.0.0/16]\n  subnets:", 1))
	now := mustCluster(t, strings.Replace(plain, "10.0.1.0/24", "10.0.2.0/24", 1))
	type summary struct {
		BackingResource BackingResource
		Name, Problem   string
	}
	var got []summary
	for _, v := range now.Facts().Violations(old.Facts().Values()) {
		got = append(got, summary{v.Backing, v.BackingName, v.Problem().Error()})
	}
	same(t, []summary{
		{BackedByExtraCIDR, "10.1.0.0/16", "<stdin>:5: spec.additionalNetworkCIDRs[10.1.0.0/16] cannot change (10.1.0.0/16 -> unset): restore it; ranges can only be added"},
		{BackedBySubnetCIDR, "a", "<stdin>:12: spec.subnets[a].cidr cannot change (10.0.1.0/24 -> 10.0.2.0/24): " + newSubnet},
	}, got)
	same(t, 0, len(now.Facts().Violations(nil)))
}

func TestFactsHoldNoSecrets(t *testing.T) {
	c := mustCluster(t, withTemplate("bootstrap: {userData: hunter2}", "ignition: {proxy: {httpProxy: 'http://u:hunter2@example.com'}}"))
	for key, value := range c.Facts().Values() {
		if strings.Contains(key+value, "hunter2") {
			t.Errorf("%s = %s", key, value)
		}
	}
}
