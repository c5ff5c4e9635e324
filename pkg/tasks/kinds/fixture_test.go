package kinds

import (
	"slices"
	"strings"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/autoscaling"
	"github.com/upup/upup/pkg/tasks/ec2"
	"github.com/upup/upup/pkg/tasks/eks"
	"github.com/upup/upup/pkg/tasks/elb"
	"github.com/upup/upup/pkg/tasks/iam"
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

func own(name string) tasks.Meta {
	return tasks.Meta{Name: name, Tags: tags.Set{tags.NameKey: name, tags.OwnershipKey(cluster): tags.Owned}.WithLedger(tags.Direct)}
}

var (
	vpc                        = tasks.RefTo[ec2.VPC](cluster)
	subnetA, subnetB           = tasks.RefTo[ec2.Subnet]("a"), tasks.RefTo[ec2.Subnet]("b")
	table, otherTable          = tasks.RefTo[ec2.RouteTable]("table"), tasks.RefTo[ec2.RouteTable]("other")
	firewall, otherFirewall    = tasks.RefTo[ec2.SecurityGroup]("firewall"), tasks.RefTo[ec2.SecurityGroup]("other")
	role, otherRole            = tasks.RefTo[iam.Role]("role"), tasks.RefTo[iam.Role]("other")
	targetGroup, otherTargets  = tasks.RefTo[elb.TargetGroup]("targets"), tasks.RefTo[elb.TargetGroup]("other")
	template, otherTemplate    = tasks.RefTo[ec2.LaunchTemplate]("template"), tasks.RefTo[ec2.LaunchTemplate]("other")
	gateway, balancer, profile = tasks.RefTo[ec2.InternetGateway](cluster), tasks.RefTo[elb.LoadBalancer]("balancer"), tasks.RefTo[iam.InstanceProfile]("role")
)

// fixture has every kind. The first task of each is the one that is edited; the others are there to be referred to.
func fixture() []tasks.Resource {
	machine := func(name string) ec2.LaunchTemplate {
		return ec2.LaunchTemplate{
			Meta: own(name), Image: image, InstanceType: "t3.large", Metadata: ec2.Metadata{Enabled: true, RequireTokens: true, HopLimit: 1},
			Volumes:        []ec2.BlockDevice{{Device: "/dev/xvda", Disk: ec2.Disk{Type: "gp3", Size: 20, IOPS: 3000, Throughput: 125}, DeleteOnTermination: true}},
			SecurityGroups: []engine.Ref{firewall}, LaunchTags: tags.Set{"team": "a"},
		}
	}
	internal := func(name string) elb.LoadBalancer {
		return elb.LoadBalancer{Meta: own(name), AWSName: name, Internal: true, Placements: []elb.Placement{{Subnet: subnetA}}, SecurityGroups: []engine.Ref{firewall}}
	}
	return []tasks.Resource{
		ec2.NewLookup(ec2.SharedInternetGateway, theirVPC),
		ec2.DHCPOptions{Meta: own(cluster), DomainName: "ec2.internal"},
		ec2.VPC{Meta: own(cluster), CIDR: "10.1.0.0/17", IPv6: true, DNSSupport: true, DNSHostnames: true, DHCPOptions: tasks.RefTo[ec2.DHCPOptions](cluster)},
		ec2.VPCCIDRBlock{Meta: tasks.Meta{Name: "block"}, VPC: vpc, CIDR: "10.2.0.0/16"},
		ec2.InternetGateway{Meta: own(cluster), VPC: vpc},
		ec2.EgressOnlyGateway{Meta: own(cluster), VPC: vpc},
		ec2.Subnet{Meta: own("spare"), VPC: vpc, Zone: "us-east-1c", CIDR: "10.1.9.0/24"},
		ec2.Subnet{Meta: own("a"), VPC: vpc, Zone: "us-east-1a", CIDR: "10.1.1.0/24", IPv6CIDR: "/64#1", IPv6From: vpc},
		ec2.Subnet{Meta: own("b"), VPC: vpc, Zone: "us-east-1b", CIDR: "10.1.2.0/24", IPv6CIDR: "/64#2", IPv6From: vpc},
		ec2.RouteTable{Meta: own("spare"), VPC: vpc}, ec2.RouteTable{Meta: own("table"), VPC: vpc}, ec2.RouteTable{Meta: own("other"), VPC: vpc},
		ec2.RouteTableAssociation{Meta: tasks.Meta{Name: "association"}, Subnet: subnetA, Table: table},
		ec2.ElasticIP{Meta: own("address")}, ec2.ElasticIP{Meta: own("other")},
		ec2.NATGateway{Meta: own("nat"), Subnet: subnetA, Address: tasks.RefTo[ec2.ElasticIP]("address")},
		ec2.Route{Meta: tasks.Meta{Name: "route"}, Table: table, Destination: "0.0.0.0/0", Via: "igw", Target: gateway},
		ec2.SecurityGroup{Meta: own("spare"), VPC: vpc, Description: "spare"}, ec2.SecurityGroup{Meta: own("firewall"), VPC: vpc, Description: "firewall"}, ec2.SecurityGroup{Meta: own("other"), VPC: vpc, Description: "other"},
		ec2.SecurityGroupRule{Meta: tasks.Meta{Name: "rule"}, SecurityGroup: firewall, Protocol: "tcp", FromPort: 22, ToPort: 22, Range: "192.0.2.0/24"},
		iam.Role{Meta: own("role"), Trust: trust}, iam.Role{Meta: own("other"), Trust: trust},
		iam.RolePolicy{Meta: tasks.Meta{Name: "policy"}, Role: role, Document: `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`},
		iam.InstanceProfile{Meta: own("role"), Role: role},
		eks.AccessEntry{Meta: own("entry"), EKSCluster: "example", Role: role},
		ec2.SSHKey{Meta: own("key"), PublicKey: keyOne},
		ec2.EBSVolume{Meta: own("volume"), Zone: "us-east-1a", Disk: ec2.Disk{Type: "gp3", Size: 20, IOPS: 3000, Throughput: 125}},
		elb.TargetGroup{Meta: own("spare"), VPC: vpc, Protocol: "TCP", Port: 443, DrainSeconds: 300},
		elb.TargetGroup{Meta: own("targets"), VPC: vpc, Protocol: "TCP", Port: 443}, elb.TargetGroup{Meta: own("other"), VPC: vpc, Protocol: "TCP", Port: 443},
		internal("spare"), internal("balancer"),
		elb.Listener{Meta: own("balancer-443"), Balancer: balancer, Port: 443, TargetGroup: targetGroup},
		machine("template"), machine("other"),
		autoscaling.AutoscalingGroup{Meta: own("group"), Template: template, MaxSize: 2, Subnets: []engine.Ref{subnetA}},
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
	edit func(tasks.Resource) tasks.Resource
}

func edit[T tasks.Resource](f fate, change func(*T)) step {
	return step{f, func(r tasks.Resource) tasks.Resource {
		task := clone(r.(T))
		change(&task)
		return task
	}}
}

// steps must between them change every exported field of every kind.
var steps = map[*tasks.Kind][]step{
	tasks.KindOf[ec2.Lookup]():      {edit(filesOnly, func(l *ec2.Lookup) { l.What, l.Of = ec2.SharedIPv6Range, "vpc-1" })},
	tasks.KindOf[ec2.DHCPOptions](): {edit(refused, func(d *ec2.DHCPOptions) { d.DomainName = "example.com" })},
	tasks.KindOf[ec2.VPC](): {
		edit(refused, func(v *ec2.VPC) { v.CIDR = "10.1.0.0/16" }),
		edit(filesOnly, func(v *ec2.VPC) { v.IPv6 = false }),
		edit(converges, func(v *ec2.VPC) { v.DNSHostnames = false }),
		edit(converges, func(v *ec2.VPC) { v.DNSSupport = false }),
		edit(converges, func(v *ec2.VPC) { v.DHCPOptions = engine.Ref{} }),
	},
	tasks.KindOf[ec2.VPCCIDRBlock](): {
		edit(converges, func(v *ec2.VPCCIDRBlock) { v.CIDR = "10.3.0.0/16" }),
		edit(filesOnly, func(v *ec2.VPCCIDRBlock) { v.VPC = engine.Outside(theirVPC) }),
	},
	tasks.KindOf[ec2.InternetGateway]():   {edit(filesOnly, func(g *ec2.InternetGateway) { g.VPC = engine.Outside(theirVPC) })},
	tasks.KindOf[ec2.EgressOnlyGateway](): {edit(refused, func(g *ec2.EgressOnlyGateway) { g.VPC = engine.Outside(theirVPC) })},
	tasks.KindOf[ec2.Subnet](): {
		edit(refused, func(s *ec2.Subnet) { s.Zone = "us-east-1d" }),
		edit(refused, func(s *ec2.Subnet) { s.CIDR = "10.1.8.0/24" }),
		edit(refused, func(s *ec2.Subnet) { s.VPC, s.CIDR = engine.Outside(theirVPC), "10.0.200.0/24" }),
		edit(oneWay, func(s *ec2.Subnet) { s.IPv6CIDR, s.IPv6From = "/64#a", vpc }),
		edit(refused, func(s *ec2.Subnet) { s.IPv6CIDR = "/64#b" }),
		edit(converges, func(s *ec2.Subnet) { s.AssignIPv6 = true }),
		edit(converges, func(s *ec2.Subnet) { s.DNS64 = true }),
		edit(converges, func(s *ec2.Subnet) { s.ResourceNames = true }),
		edit(converges, func(s *ec2.Subnet) { s.RecordA = true }),
		edit(converges, func(s *ec2.Subnet) { s.RecordAAAA = true }),
	},
	tasks.KindOf[ec2.RouteTable](): {edit(refused, func(r *ec2.RouteTable) { r.VPC = engine.Outside(theirVPC) })},
	tasks.KindOf[ec2.RouteTableAssociation](): {
		edit(converges, func(a *ec2.RouteTableAssociation) { a.Table = otherTable }),
		edit(converges, func(a *ec2.RouteTableAssociation) { a.Subnet = subnetB }),
	},
	tasks.KindOf[ec2.NATGateway](): {
		edit(refused, func(n *ec2.NATGateway) { n.Subnet = subnetB }),
		edit(refused, func(n *ec2.NATGateway) { n.Address = tasks.RefTo[ec2.ElasticIP]("other") }),
	},
	tasks.KindOf[ec2.Route](): {
		edit(converges, func(r *ec2.Route) { r.Via, r.Target = "nat", tasks.RefTo[ec2.NATGateway]("nat") }),
		edit(converges, func(r *ec2.Route) { r.Via, r.Target = "tgw", engine.Outside("tgw-1") }),
		edit(converges, func(r *ec2.Route) { r.Destination = "::/0" }),
		edit(converges, func(r *ec2.Route) { r.Via, r.Target = "eigw", tasks.RefTo[ec2.EgressOnlyGateway](cluster) }),
		edit(converges, func(r *ec2.Route) { r.Table = otherTable }),
	},
	tasks.KindOf[ec2.SecurityGroup](): {
		edit(refused, func(g *ec2.SecurityGroup) { g.VPC = engine.Outside(theirVPC) }),
		edit(inert, func(g *ec2.SecurityGroup) { g.Description = "another" }),
	},
	tasks.KindOf[ec2.SecurityGroupRule](): {
		edit(inert, func(r *ec2.SecurityGroupRule) { r.Description = "another" }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.FromPort = 20 }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.ToPort = 25 }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.Protocol = "udp" }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.Range = "2001:db8::/32" }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.Range = "pl-12345678" }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.Range, r.Peer = "", otherFirewall }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.Egress = true }),
		edit(converges, func(r *ec2.SecurityGroupRule) { r.SecurityGroup = otherFirewall }),
	},
	tasks.KindOf[iam.Role](): {
		edit(converges, func(r *iam.Role) { r.Trust = strings.Replace(trust, "ec2.", "ssm.", 1) }),
		edit(converges, func(r *iam.Role) { r.Boundary = "arn:aws:iam::123456789012:policy/one" }),
		edit(converges, func(r *iam.Role) { r.Boundary = "arn:aws:iam::123456789012:policy/two" }),
		edit(converges, func(r *iam.Role) { r.ManagedPolicies = []string{"arn:aws:iam::aws:policy/One"} }),
		edit(converges, func(r *iam.Role) { r.ManagedPolicies[0] = "arn:aws:iam::aws:policy/Two" }),
	},
	tasks.KindOf[iam.RolePolicy](): {
		edit(converges, func(p *iam.RolePolicy) { p.Document = strings.Replace(p.Document, "Get", "Put", 1) }),
		edit(converges, func(p *iam.RolePolicy) { p.Role = otherRole }),
	},
	tasks.KindOf[iam.InstanceProfile](): {edit(converges, func(p *iam.InstanceProfile) { p.Role = otherRole })},
	tasks.KindOf[eks.AccessEntry](): {
		edit(converges, func(a *eks.AccessEntry) { a.Role = otherRole }),
		edit(filesOnly, func(a *eks.AccessEntry) { a.EKSCluster = "another" }),
	},
	tasks.KindOf[ec2.SSHKey](): {edit(inert, func(k *ec2.SSHKey) { k.PublicKey = keyTwo })},
	tasks.KindOf[ec2.EBSVolume](): {
		edit(refused, func(v *ec2.EBSVolume) { v.Zone = "us-east-1b" }),
		edit(refused, func(v *ec2.EBSVolume) { v.Encrypted, v.KMSKey = true, kmsKey }),
		edit(oneWay, func(v *ec2.EBSVolume) { v.Size = 30 }),
		edit(converges, func(v *ec2.EBSVolume) { v.IOPS = 4000 }),
		edit(converges, func(v *ec2.EBSVolume) { v.Throughput = 200 }),
		edit(converges, func(v *ec2.EBSVolume) { v.Disk = ec2.Disk{Type: "gp2", Size: v.Size} }),
	},
	tasks.KindOf[elb.TargetGroup](): {
		edit(refused, func(g *elb.TargetGroup) { g.VPC = engine.Outside(theirVPC) }),
		edit(refused, func(g *elb.TargetGroup) { g.Protocol = "TLS" }),
		edit(refused, func(g *elb.TargetGroup) { g.Port = 80 }),
		edit(converges, func(g *elb.TargetGroup) { g.HealthPath = "/one" }),
		edit(converges, func(g *elb.TargetGroup) { g.HealthPath = "/two" }),
		edit(converges, func(g *elb.TargetGroup) { g.DrainSeconds = 30 }),
		edit(converges, func(g *elb.TargetGroup) { g.CloseDrained = true }),
	},
	tasks.KindOf[elb.LoadBalancer](): {
		edit(converges, func(l *elb.LoadBalancer) { l.AWSName = "another" }),
		edit(refused, func(l *elb.LoadBalancer) { l.Internal = false }),
		edit(refused, func(l *elb.LoadBalancer) { l.Placements[0].PrivateIP = "10.1.1.10" }),
		edit(filesOnly, func(l *elb.LoadBalancer) { l.Placements[0].AllocationID = "eipalloc-1" }),
		edit(converges, func(l *elb.LoadBalancer) { l.Placements = append(l.Placements, elb.Placement{Subnet: subnetB}) }),
		edit(converges, func(l *elb.LoadBalancer) { l.DualStack = true }),
		edit(converges, func(l *elb.LoadBalancer) { l.SecurityGroups[0] = otherFirewall }),
		edit(converges, func(l *elb.LoadBalancer) { l.CrossZone = true }),
		edit(converges, func(l *elb.LoadBalancer) { l.LogBucket = "logs" }),
		edit(converges, func(l *elb.LoadBalancer) { l.LogPrefix = "api" }),
		edit(filesOnly, func(l *elb.LoadBalancer) { l.Placements[0].Subnet = tasks.RefTo[ec2.Subnet]("spare") }),
	},
	tasks.KindOf[elb.Listener](): {
		edit(converges, func(l *elb.Listener) { l.TargetGroup = otherTargets }),
		edit(converges, func(l *elb.Listener) {
			l.Certificate, l.TLSPolicy = "arn:aws:acm:us-east-1:123456789012:certificate/1", "ELBSecurityPolicy-2016-08"
		}),
		edit(converges, func(l *elb.Listener) { l.TLSPolicy = "ELBSecurityPolicy-TLS13-1-2-2021-06" }),
		edit(converges, func(l *elb.Listener) { l.Name, l.Port = "balancer-8443", 8443 }),
		edit(filesOnly, func(l *elb.Listener) { l.Balancer = tasks.RefTo[elb.LoadBalancer]("spare") }),
	},
	tasks.KindOf[ec2.LaunchTemplate](): {
		edit(converges, func(l *ec2.LaunchTemplate) { l.Image = "ami-04752fceda1274920" }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.InstanceType = "t3.xlarge" }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.EBSOptimized = true }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Monitoring = true }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.CPUCredits = "standard" }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Tenancy = "dedicated" }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Metadata = ec2.Metadata{IPv6: true, HopLimit: 3} }),
		edit(filesOnly, func(l *ec2.LaunchTemplate) { l.Metadata.Tags = true }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Spot = &ec2.Spot{} }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Spot.MaxPrice = "0.10" }),
		edit(filesOnly, func(l *ec2.LaunchTemplate) { l.Spot.Interruption = "stop" }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.SecurityGroups = append(l.SecurityGroups, otherFirewall) }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.PublicIP = true }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.IPv6Addresses = 1 }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Profile = profile }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.Key = tasks.RefTo[ec2.SSHKey]("key") }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.UserData = engine.Literal("\x00\xff one") }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.UserData = engine.Literal("two") }),
		edit(inert, func(l *ec2.LaunchTemplate) { l.KeepUserData, l.UserData = true, nil }),
		edit(converges, func(l *ec2.LaunchTemplate) { l.LaunchTags = tags.Set{"other": ""} }),
		edit(converges, func(l *ec2.LaunchTemplate) {
			l.Volumes = append(l.Volumes, ec2.BlockDevice{Device: "/dev/xvdd", Disk: ec2.Disk{Type: "gp2", Size: 5}})
		}),
		edit(converges, func(l *ec2.LaunchTemplate) {
			l.Volumes[1] = ec2.BlockDevice{Device: "/dev/xvde", Disk: ec2.Disk{Type: "gp3", Size: 10, IOPS: 4000, Throughput: 200, Encrypted: true, KMSKey: kmsKey}, DeleteOnTermination: true}
		}),
	},
	tasks.KindOf[autoscaling.AutoscalingGroup](): {
		// CloudFormation refuses these, which must not excuse the fields after them.
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.SuspendProcesses = []string{"AZRebalance"} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.SuspendProcesses[0] = "AlarmNotification" }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Template = otherTemplate }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.MinSize = 1 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.MaxSize = 5 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Subnets = append(g.Subnets, subnetB) }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Metrics = []string{"GroupMinSize", "GroupMaxSize"} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Metrics[0] = "GroupTotalInstances" }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Protected = true }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.CapacityRebalance = true }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.MaxLifetime = 86400 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.LoadBalancers = []string{"classic"} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.TargetGroups = []engine.Ref{targetGroup} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.TargetGroups[0] = otherTargets }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.Hooks = []autoscaling.LifecycleHook{{Name: "one", Transition: "autoscaling:EC2_INSTANCE_LAUNCHING", DefaultResult: "ABANDON", Timeout: 60}}
		}),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.Hooks[0] = autoscaling.LifecycleHook{Name: "one", Transition: "autoscaling:EC2_INSTANCE_TERMINATING", DefaultResult: "CONTINUE", Timeout: 90, TargetARN: "arn:aws:sqs:us-east-1:123456789012:q", RoleARN: "arn:aws:iam::123456789012:role/role", Metadata: "note"}
		}),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Hooks[0].Name = "two" }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.WarmPool = &autoscaling.WarmPool{MaxSize: -1} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.WarmPool = &autoscaling.WarmPool{MinSize: 1, MaxSize: 3} }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.WarmPool, g.Mixed = nil, &autoscaling.MixedInstancePolicy{
				Overrides: []autoscaling.Override{{InstanceType: "m5.large"}, {InstanceType: "c5.large"}}, OnDemandStrategy: "prioritized", SpotStrategy: "lowest-price", SpotPools: 2,
			}
		}),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { slices.Reverse(g.Mixed.Overrides) }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.Overrides[0].Weight, g.Mixed.Overrides[1].Weight = 1, 2 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.Overrides[0].Template = template }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.OnDemandStrategy = "lowest-price" }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.OnDemandBase = 1 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.OnDemandAboveBase = 50 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.SpotMaxPrice = "0.5" }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) { g.Mixed.SpotPools = 4 }),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.Mixed.SpotStrategy, g.Mixed.SpotPools = "capacity-optimized", 0
		}),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.Mixed.Overrides, g.Mixed.Requirements = nil, &autoscaling.Requirements{MinCPU: 1, MinMemoryMiB: 1}
		}),
		edit(converges, func(g *autoscaling.AutoscalingGroup) {
			g.Mixed.Requirements = &autoscaling.Requirements{MinCPU: 2, MaxCPU: 4, MinMemoryMiB: 1024, MaxMemoryMiB: 8192, Excluded: []string{"t2.*"}}
		}),
	},
}
