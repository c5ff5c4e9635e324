package tasks

import (
	"slices"
	"strings"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

const (
	cluster = "c.example.com"
	image   = "ami-0f3caa1cf4417e51b"
	trust   = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
	keyOne  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	keyTwo  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	kmsKey  = "arn:aws:kms:us-east-1:123456789012:key/1"
	// A new sandbox folder has this network, with an internet gateway, and the EKS cluster "example".
	theirVPC = "vpc-0123456789abcdef0"
)

func own(name string) Meta {
	return Meta{Name: name, Tags: tags.Set{tags.NameKey: name, tags.OwnershipKey(cluster): tags.Owned}.WithLedger(tags.Direct)}
}

var (
	vpc                        = RefTo[VPC](cluster)
	subnetA, subnetB           = RefTo[Subnet]("a"), RefTo[Subnet]("b")
	table, otherTable          = RefTo[RouteTable]("table"), RefTo[RouteTable]("other")
	firewall, otherFirewall    = RefTo[SecurityGroup]("firewall"), RefTo[SecurityGroup]("other")
	role, otherRole            = RefTo[IAMRole]("role"), RefTo[IAMRole]("other")
	targetGroup, otherTargets  = RefTo[TargetGroup]("targets"), RefTo[TargetGroup]("other")
	template, otherTemplate    = RefTo[LaunchTemplate]("template"), RefTo[LaunchTemplate]("other")
	gateway, balancer, profile = RefTo[InternetGateway](cluster), RefTo[LoadBalancer]("balancer"), RefTo[IAMInstanceProfile]("role")
)

// fixture has every kind. The first task of each is the one that is edited; the others are there to be referred to.
func fixture() []Resource {
	machine := func(name string) LaunchTemplate {
		return LaunchTemplate{
			Meta: own(name), Image: image, InstanceType: "t3.large", Metadata: Metadata{Enabled: true, RequireTokens: true, HopLimit: 1},
			Volumes:        []BlockDevice{{"/dev/xvda", Disk{Type: "gp3", Size: 20, IOPS: 3000, Throughput: 125}, true}},
			SecurityGroups: []engine.Ref{firewall}, LaunchTags: tags.Set{"team": "a"},
		}
	}
	internal := func(name string) LoadBalancer {
		return LoadBalancer{Meta: own(name), AWSName: name, Internal: true, Placements: []Placement{{Subnet: subnetA}}, SecurityGroups: []engine.Ref{firewall}}
	}
	return []Resource{
		NewLookup(SharedInternetGateway, theirVPC),
		DHCPOptions{own(cluster), "ec2.internal"},
		VPC{own(cluster), "10.1.0.0/17", true, true, true, RefTo[DHCPOptions](cluster)},
		VPCCIDRBlock{Meta{Name: "block"}, vpc, "10.2.0.0/16"},
		InternetGateway{own(cluster), vpc},
		EgressOnlyGateway{own(cluster), vpc},
		Subnet{Meta: own("spare"), VPC: vpc, Zone: "us-east-1c", CIDR: "10.1.9.0/24"},
		Subnet{Meta: own("a"), VPC: vpc, Zone: "us-east-1a", CIDR: "10.1.1.0/24", IPv6CIDR: "/64#1", IPv6From: vpc},
		Subnet{Meta: own("b"), VPC: vpc, Zone: "us-east-1b", CIDR: "10.1.2.0/24", IPv6CIDR: "/64#2", IPv6From: vpc},
		RouteTable{own("spare"), vpc}, RouteTable{own("table"), vpc}, RouteTable{own("other"), vpc},
		RouteTableAssociation{Meta{Name: "association"}, subnetA, table},
		ElasticIP{own("address")}, ElasticIP{own("other")},
		NATGateway{own("nat"), subnetA, RefTo[ElasticIP]("address")},
		Route{Meta{Name: "route"}, table, "0.0.0.0/0", "igw", gateway},
		SecurityGroup{own("spare"), vpc, "spare"}, SecurityGroup{own("firewall"), vpc, "firewall"}, SecurityGroup{own("other"), vpc, "other"},
		SecurityGroupRule{Meta: Meta{Name: "rule"}, SecurityGroup: firewall, Protocol: "tcp", FromPort: 22, ToPort: 22, Range: "192.0.2.0/24"},
		IAMRole{Meta: own("role"), Trust: trust}, IAMRole{Meta: own("other"), Trust: trust},
		IAMRolePolicy{Meta{Name: "policy"}, role, `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`},
		IAMInstanceProfile{own("role"), role},
		AccessEntry{own("entry"), "example", role},
		SSHKey{own("key"), keyOne},
		EBSVolume{own("volume"), "us-east-1a", Disk{Type: "gp3", Size: 20, IOPS: 3000, Throughput: 125}},
		TargetGroup{Meta: own("spare"), VPC: vpc, Protocol: "TCP", Port: 443, DrainSeconds: 300},
		TargetGroup{Meta: own("targets"), VPC: vpc, Protocol: "TCP", Port: 443}, TargetGroup{Meta: own("other"), VPC: vpc, Protocol: "TCP", Port: 443},
		internal("spare"), internal("balancer"),
		Listener{Meta: own("balancer-443"), Balancer: balancer, Port: 443, TargetGroup: targetGroup},
		machine("template"), machine("other"),
		AutoscalingGroup{Meta: own("group"), Template: template, MaxSize: 2, Subnets: []engine.Ref{subnetA}},
	}
}

// A fate is what the direct target does with an edit to a live resource.
type fate int

const (
	// converges in place, and back.
	converges fate = iota
	// oneWay converges in place, and the way back is refused.
	oneWay
	// refused is refused on a live resource, and can be created.
	refused
	// inert leaves a live resource as it is, by the kind's stated contract.
	inert
	// filesOnly cannot be built in this fixture's account.
	filesOnly
)

// A step edits a kind's first task, as the steps before it have left it unless they were refused.
type step struct {
	fate fate
	edit func(Resource) Resource
}

func edit[T Resource](f fate, change func(*T)) step {
	return step{f, func(r Resource) Resource {
		task := clone(r.(T))
		change(&task)
		return task
	}}
}

// steps must between them change every exported field of every kind.
var steps = map[*Kind][]step{
	lookupKind:      {edit(filesOnly, func(l *Lookup) { l.What, l.Of = SharedIPv6Range, "vpc-1" })},
	dhcpOptionsKind: {edit(refused, func(d *DHCPOptions) { d.DomainName = "example.com" })},
	vpcKind: {
		edit(refused, func(v *VPC) { v.CIDR = "10.1.0.0/16" }),
		edit(filesOnly, func(v *VPC) { v.IPv6 = false }),
		edit(converges, func(v *VPC) { v.DNSHostnames = false }),
		edit(converges, func(v *VPC) { v.DNSSupport = false }),
		edit(converges, func(v *VPC) { v.DHCPOptions = engine.Ref{} }),
	},
	vpcCIDRBlockKind: {
		edit(converges, func(v *VPCCIDRBlock) { v.CIDR = "10.3.0.0/16" }),
		edit(filesOnly, func(v *VPCCIDRBlock) { v.VPC = engine.Outside(theirVPC) }),
	},
	internetGatewayKind:   {edit(filesOnly, func(g *InternetGateway) { g.VPC = engine.Outside(theirVPC) })},
	egressOnlyGatewayKind: {edit(refused, func(g *EgressOnlyGateway) { g.VPC = engine.Outside(theirVPC) })},
	subnetKind: {
		edit(refused, func(s *Subnet) { s.Zone = "us-east-1d" }),
		edit(refused, func(s *Subnet) { s.CIDR = "10.1.8.0/24" }),
		edit(refused, func(s *Subnet) { s.VPC, s.CIDR = engine.Outside(theirVPC), "10.0.200.0/24" }),
		edit(oneWay, func(s *Subnet) { s.IPv6CIDR, s.IPv6From = "/64#a", vpc }),
		edit(refused, func(s *Subnet) { s.IPv6CIDR = "/64#b" }),
		edit(converges, func(s *Subnet) { s.AssignIPv6 = true }),
		edit(converges, func(s *Subnet) { s.DNS64 = true }),
		edit(converges, func(s *Subnet) { s.ResourceNames = true }),
		edit(converges, func(s *Subnet) { s.RecordA = true }),
		edit(converges, func(s *Subnet) { s.RecordAAAA = true }),
	},
	routeTableKind: {edit(refused, func(r *RouteTable) { r.VPC = engine.Outside(theirVPC) })},
	routeTableAssociationKind: {
		edit(converges, func(a *RouteTableAssociation) { a.Table = otherTable }),
		edit(converges, func(a *RouteTableAssociation) { a.Subnet = subnetB }),
	},
	natGatewayKind: {
		edit(refused, func(n *NATGateway) { n.Subnet = subnetB }),
		edit(refused, func(n *NATGateway) { n.Address = RefTo[ElasticIP]("other") }),
	},
	routeKind: {
		edit(converges, func(r *Route) { r.Via, r.Target = "nat", RefTo[NATGateway]("nat") }),
		edit(converges, func(r *Route) { r.Via, r.Target = "tgw", engine.Outside("tgw-1") }),
		edit(converges, func(r *Route) { r.Destination = "::/0" }),
		edit(converges, func(r *Route) { r.Via, r.Target = "eigw", RefTo[EgressOnlyGateway](cluster) }),
		edit(converges, func(r *Route) { r.Table = otherTable }),
	},
	securityGroupKind: {
		edit(refused, func(g *SecurityGroup) { g.VPC = engine.Outside(theirVPC) }),
		edit(inert, func(g *SecurityGroup) { g.Description = "another" }),
	},
	securityGroupRuleKind: {
		edit(inert, func(r *SecurityGroupRule) { r.Description = "another" }),
		edit(converges, func(r *SecurityGroupRule) { r.FromPort = 20 }),
		edit(converges, func(r *SecurityGroupRule) { r.ToPort = 25 }),
		edit(converges, func(r *SecurityGroupRule) { r.Protocol = "udp" }),
		edit(converges, func(r *SecurityGroupRule) { r.Range = "2001:db8::/32" }),
		edit(converges, func(r *SecurityGroupRule) { r.Range = "pl-12345678" }),
		edit(converges, func(r *SecurityGroupRule) { r.Range, r.Peer = "", otherFirewall }),
		edit(converges, func(r *SecurityGroupRule) { r.Egress = true }),
		edit(converges, func(r *SecurityGroupRule) { r.SecurityGroup = otherFirewall }),
	},
	iamRoleKind: {
		edit(converges, func(r *IAMRole) { r.Trust = strings.Replace(trust, "ec2.", "ssm.", 1) }),
		edit(converges, func(r *IAMRole) { r.Boundary = "arn:aws:iam::123456789012:policy/one" }),
		edit(converges, func(r *IAMRole) { r.Boundary = "arn:aws:iam::123456789012:policy/two" }),
		edit(converges, func(r *IAMRole) { r.ManagedPolicies = []string{"arn:aws:iam::aws:policy/One"} }),
		edit(converges, func(r *IAMRole) { r.ManagedPolicies[0] = "arn:aws:iam::aws:policy/Two" }),
	},
	iamRolePolicyKind: {
		edit(converges, func(p *IAMRolePolicy) { p.Document = strings.Replace(p.Document, "Get", "Put", 1) }),
		edit(converges, func(p *IAMRolePolicy) { p.Role = otherRole }),
	},
	iamInstanceProfileKind: {edit(converges, func(p *IAMInstanceProfile) { p.Role = otherRole })},
	accessEntryKind: {
		edit(converges, func(a *AccessEntry) { a.Role = otherRole }),
		edit(filesOnly, func(a *AccessEntry) { a.EKSCluster = "another" }),
	},
	sshKeyKind: {edit(inert, func(k *SSHKey) { k.PublicKey = keyTwo })},
	ebsVolumeKind: {
		edit(refused, func(v *EBSVolume) { v.Zone = "us-east-1b" }),
		edit(refused, func(v *EBSVolume) { v.Encrypted, v.KMSKey = true, kmsKey }),
		edit(oneWay, func(v *EBSVolume) { v.Size = 30 }),
		edit(converges, func(v *EBSVolume) { v.IOPS = 4000 }),
		edit(converges, func(v *EBSVolume) { v.Throughput = 200 }),
		edit(converges, func(v *EBSVolume) { v.Disk = Disk{Type: "gp2", Size: v.Size} }),
	},
	targetGroupKind: {
		edit(refused, func(g *TargetGroup) { g.VPC = engine.Outside(theirVPC) }),
		edit(refused, func(g *TargetGroup) { g.Protocol = "TLS" }),
		edit(refused, func(g *TargetGroup) { g.Port = 80 }),
		edit(converges, func(g *TargetGroup) { g.HealthPath = "/one" }),
		edit(converges, func(g *TargetGroup) { g.HealthPath = "/two" }),
		edit(converges, func(g *TargetGroup) { g.DrainSeconds = 30 }),
		edit(converges, func(g *TargetGroup) { g.CloseDrained = true }),
	},
	loadBalancerKind: {
		edit(converges, func(l *LoadBalancer) { l.AWSName = "another" }),
		edit(refused, func(l *LoadBalancer) { l.Internal = false }),
		edit(refused, func(l *LoadBalancer) { l.Placements[0].PrivateIP = "10.1.1.10" }),
		edit(filesOnly, func(l *LoadBalancer) { l.Placements[0].AllocationID = "eipalloc-1" }),
		edit(converges, func(l *LoadBalancer) { l.Placements = append(l.Placements, Placement{Subnet: subnetB}) }),
		edit(converges, func(l *LoadBalancer) { l.DualStack = true }),
		edit(converges, func(l *LoadBalancer) { l.SecurityGroups[0] = otherFirewall }),
		edit(converges, func(l *LoadBalancer) { l.CrossZone = true }),
		edit(converges, func(l *LoadBalancer) { l.LogBucket = "logs" }),
		edit(converges, func(l *LoadBalancer) { l.LogPrefix = "api" }),
		edit(filesOnly, func(l *LoadBalancer) { l.Placements[0].Subnet = RefTo[Subnet]("spare") }),
	},
	listenerKind: {
		edit(converges, func(l *Listener) { l.TargetGroup = otherTargets }),
		edit(converges, func(l *Listener) {
			l.Certificate, l.TLSPolicy = "arn:aws:acm:us-east-1:123456789012:certificate/1", "ELBSecurityPolicy-2016-08"
		}),
		edit(converges, func(l *Listener) { l.TLSPolicy = "ELBSecurityPolicy-TLS13-1-2-2021-06" }),
		edit(converges, func(l *Listener) { l.Name, l.Port = "balancer-8443", 8443 }),
		edit(filesOnly, func(l *Listener) { l.Balancer = RefTo[LoadBalancer]("spare") }),
	},
	launchTemplateKind: {
		edit(converges, func(l *LaunchTemplate) { l.Image = "ami-04752fceda1274920" }),
		edit(converges, func(l *LaunchTemplate) { l.InstanceType = "t3.xlarge" }),
		edit(converges, func(l *LaunchTemplate) { l.EBSOptimized = true }),
		edit(converges, func(l *LaunchTemplate) { l.Monitoring = true }),
		edit(converges, func(l *LaunchTemplate) { l.CPUCredits = "standard" }),
		edit(converges, func(l *LaunchTemplate) { l.Tenancy = "dedicated" }),
		edit(converges, func(l *LaunchTemplate) { l.Metadata = Metadata{IPv6: true, HopLimit: 3} }),
		edit(filesOnly, func(l *LaunchTemplate) { l.Metadata.Tags = true }),
		edit(converges, func(l *LaunchTemplate) { l.Spot = &Spot{} }),
		edit(converges, func(l *LaunchTemplate) { l.Spot.MaxPrice = "0.10" }),
		edit(filesOnly, func(l *LaunchTemplate) { l.Spot.Interruption = "stop" }),
		edit(converges, func(l *LaunchTemplate) { l.SecurityGroups = append(l.SecurityGroups, otherFirewall) }),
		edit(converges, func(l *LaunchTemplate) { l.PublicIP = true }),
		edit(converges, func(l *LaunchTemplate) { l.IPv6Addresses = 1 }),
		edit(converges, func(l *LaunchTemplate) { l.Profile = profile }),
		edit(converges, func(l *LaunchTemplate) { l.Key = RefTo[SSHKey]("key") }),
		edit(converges, func(l *LaunchTemplate) { l.UserData = []byte("\x00\xff one") }),
		edit(converges, func(l *LaunchTemplate) { l.UserData = []byte("two") }),
		edit(inert, func(l *LaunchTemplate) { l.KeepUserData, l.UserData = true, nil }),
		edit(converges, func(l *LaunchTemplate) { l.LaunchTags = tags.Set{"other": ""} }),
		edit(converges, func(l *LaunchTemplate) {
			l.Volumes = append(l.Volumes, BlockDevice{Device: "/dev/xvdd", Disk: Disk{Type: "gp2", Size: 5}})
		}),
		edit(converges, func(l *LaunchTemplate) {
			l.Volumes[1] = BlockDevice{"/dev/xvde", Disk{"gp3", 10, 4000, 200, true, kmsKey}, true}
		}),
	},
	autoscalingGroupKind: {
		edit(converges, func(g *AutoscalingGroup) { g.Template = otherTemplate }),
		edit(converges, func(g *AutoscalingGroup) { g.MinSize = 1 }),
		edit(converges, func(g *AutoscalingGroup) { g.MaxSize = 5 }),
		edit(converges, func(g *AutoscalingGroup) { g.Subnets = append(g.Subnets, subnetB) }),
		edit(converges, func(g *AutoscalingGroup) { g.Metrics = []string{"GroupMinSize", "GroupMaxSize"} }),
		edit(converges, func(g *AutoscalingGroup) { g.Metrics[0] = "GroupTotalInstances" }),
		edit(converges, func(g *AutoscalingGroup) { g.Protected = true }),
		edit(converges, func(g *AutoscalingGroup) { g.CapacityRebalance = true }),
		edit(converges, func(g *AutoscalingGroup) { g.MaxLifetime = 86400 }),
		edit(converges, func(g *AutoscalingGroup) { g.LoadBalancers = []string{"classic"} }),
		edit(converges, func(g *AutoscalingGroup) { g.TargetGroups = []engine.Ref{targetGroup} }),
		edit(converges, func(g *AutoscalingGroup) { g.TargetGroups[0] = otherTargets }),
		edit(converges, func(g *AutoscalingGroup) {
			g.Hooks = []LifecycleHook{{Name: "one", Transition: "autoscaling:EC2_INSTANCE_LAUNCHING", DefaultResult: "ABANDON", Timeout: 60}}
		}),
		edit(converges, func(g *AutoscalingGroup) {
			g.Hooks[0] = LifecycleHook{"one", "autoscaling:EC2_INSTANCE_TERMINATING", "CONTINUE", 90, "arn:aws:sqs:us-east-1:123456789012:q", "arn:aws:iam::123456789012:role/role", "note"}
		}),
		edit(converges, func(g *AutoscalingGroup) { g.Hooks[0].Name = "two" }),
		edit(converges, func(g *AutoscalingGroup) { g.WarmPool = &WarmPool{MaxSize: -1} }),
		edit(converges, func(g *AutoscalingGroup) { g.WarmPool = &WarmPool{MinSize: 1, MaxSize: 3} }),
		edit(converges, func(g *AutoscalingGroup) {
			g.WarmPool, g.Mixed = nil, &MixedInstancePolicy{
				Overrides: []Override{{InstanceType: "m5.large"}, {InstanceType: "c5.large"}}, OnDemandStrategy: "prioritized", SpotStrategy: lowestPrice, SpotPools: 2,
			}
		}),
		edit(converges, func(g *AutoscalingGroup) { slices.Reverse(g.Mixed.Overrides) }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.Overrides[0].Weight, g.Mixed.Overrides[1].Weight = 1, 2 }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.Overrides[0].Template = template }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.OnDemandStrategy = lowestPrice }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.OnDemandBase = 1 }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.OnDemandAboveBase = 50 }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.SpotMaxPrice = "0.5" }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.SpotPools = 4 }),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.SpotStrategy, g.Mixed.SpotPools = "capacity-optimized", 0 }),
		edit(converges, func(g *AutoscalingGroup) {
			g.Mixed.Overrides, g.Mixed.Requirements = nil, &Requirements{MinCPU: 1, MinMemoryMiB: 1}
		}),
		edit(converges, func(g *AutoscalingGroup) { g.Mixed.Requirements = &Requirements{2, 4, 1024, 8192, []string{"t2.*"}} }),
		edit(converges, func(g *AutoscalingGroup) { g.SuspendProcesses = []string{"AZRebalance"} }),
		edit(converges, func(g *AutoscalingGroup) { g.SuspendProcesses[0] = "AlarmNotification" }),
	},
}
