package integration

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// A packet is one sort of traffic. For ICMP, the port is the type.
type packet struct {
	protocol string
	port     int32
}

func (p packet) String() string { return fmt.Sprint(p.protocol, "/", p.port) }

var (
	sshPacket   = packet{"tcp", 22}
	httpsPacket = packet{"tcp", 443}
	// peerPackets has a packet from each stretch of ports that a manifest can open or close by itself.
	peerPackets = []packet{
		sshPacket, httpsPacket, {"tcp", 2379}, {"tcp", 2380}, {"tcp", 2382}, {"tcp", 2383}, {"tcp", 3988}, {"tcp", 4001},
		{"tcp", 10250}, {"udp", 8472}, {"icmp", 3}, {"4", 0},
	}
	nodePortPackets = []packet{{"tcp", 30000}, {"udp", 30000}}
)

// A party is one end of a connection: a member of security groups, or a range or prefix list outside the VPC.
type party struct {
	firewalls []string
	outside   string
}

const wholeInternet = "0.0.0.0/0"

// outsideOf returns a rule's range or prefix list, or "" if its other end is a security group.
func outsideOf(rule ec2types.SecurityGroupRule) string {
	return aws.ToString(cmp.Or(rule.CidrIpv4, rule.CidrIpv6, rule.PrefixListId))
}

func carries(rule ec2types.SecurityGroupRule, p packet) bool {
	switch from, to := aws.ToInt32(rule.FromPort), aws.ToInt32(rule.ToPort); {
	case *rule.IpProtocol != p.protocol:
		return *rule.IpProtocol == "-1"
	case p.protocol == "tcp" || p.protocol == "udp":
		return from <= p.port && p.port <= to
	case p.protocol == "icmp":
		return from == -1 || from == p.port
	}
	return true
}

func rangeCovers(outer, inner string) bool {
	a, errOuter := netip.ParsePrefix(outer)
	b, errInner := netip.ParsePrefix(inner)
	return outer == inner || errOuter == nil && errInner == nil && a.Bits() <= b.Bits() && a.Contains(b.Addr())
}

// allows reports whether one of the security groups lets a packet out to the other party, or in from it. An access
// list that happens to cover the VPC does not count as letting a peer in, since the user may withdraw it at any time.
func (c census) allows(firewalls []string, egress bool, other party, p packet) bool {
	return slices.ContainsFunc(firewalls, func(id string) bool {
		return slices.ContainsFunc(c.rules[id], func(rule ec2types.SecurityGroupRule) bool {
			switch {
			case *rule.IsEgress != egress || !carries(rule, p):
				return false
			case rule.ReferencedGroupInfo != nil:
				return slices.Contains(other.firewalls, *rule.ReferencedGroupInfo.GroupId)
			case other.outside != "":
				return rangeCovers(outsideOf(rule), other.outside)
			}
			return egress && outsideOf(rule) == wholeInternet
		})
	})
}

func (c census) passes(from party, to []string, p packet) bool {
	leaves := from.outside != "" || c.allows(from.firewalls, true, party{firewalls: to}, p)
	return leaves && c.allows(to, false, from, p)
}

// routes returns the routes of a subnet's table, or else of its VPC's main one, that lead somewhere.
func (c census) routes(vpc, subnet string) (routes []ec2types.Route) {
	for _, table := range c.tables {
		for _, association := range table.Associations {
			if aws.ToString(association.SubnetId) == subnet || routes == nil && *association.Main && *table.VpcId == vpc {
				routes = table.Routes
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(routes), func(r ec2types.Route) bool { return r.State != ec2types.RouteStateActive })
}

func (c census) defaultRoute(vpc, subnet string) (found ec2types.Route) {
	for _, route := range c.routes(vpc, subnet) {
		if aws.ToString(route.DestinationCidrBlock) == wholeInternet {
			found = route
		}
	}
	return found
}

func (c census) facesInternet(vpc, subnet string) bool {
	return c.gateways[aws.ToString(c.defaultRoute(vpc, subnet).GatewayId)] == vpc
}

func (c census) reachesInternet(h host) bool {
	home, behindNAT := c.natHomes[aws.ToString(c.defaultRoute(h.vpc, h.subnet).NatGatewayId)]
	routed := behindNAT && c.facesInternet(h.vpc, home) || h.public && c.facesInternet(h.vpc, h.subnet)
	return routed && c.allows(h.firewalls, true, party{outside: wholeInternet}, httpsPacket)
}

// balances reports whether some balancer takes a party's connection to a TCP port of a machine.
func (c census) balances(from party, to host, p packet) bool {
	return p.protocol == "tcp" && slices.ContainsFunc(c.fronts, func(f front) bool {
		inZone := slices.ContainsFunc(f.AvailabilityZones, func(z elbtypes.AvailabilityZone) bool {
			internal := f.Scheme == elbtypes.LoadBalancerSchemeEnumInternal
			return *z.ZoneName == to.zone && (internal || c.facesInternet(*f.VpcId, *z.SubnetId))
		})
		return inZone && slices.ContainsFunc(f.forwards, func(l forward) bool {
			return l.targetPort == p.port && slices.Contains(to.targetGroups, l.targetGroup) &&
				c.passes(from, f.SecurityGroups, packet{"tcp", l.port}) &&
				c.passes(party{firewalls: f.SecurityGroups}, to.firewalls, p)
		})
	})
}

func (c census) arrives(from party, to host, p packet) bool {
	return c.passes(from, to.firewalls, p) || c.balances(from, to, p)
}

// An ability is one thing that a machine can do, or that can be done to it.
type ability struct {
	verb   string
	object string
	// peer is the id of the machine that the object names, if it names one.
	peer string
}

const (
	reachInternet = "reach the internet"
	reachPeer     = "reach"
	reachBalanced = "reach through a balancer"
	reachRange    = "route to"
	joinEKS       = "join EKS"
	callAction    = "call"
	holdPolicy    = "use the policy"
	serveSSH      = "serve SSH to"
	serveAPI      = "serve the API to"
	serveNodePort = "serve node ports to"
)

// abilities works out what a machine can do. An outside range is served whether it comes directly, through a balancer
// or through a bastion, so one way in may replace another. Peers are the machines of its own cluster.
func (c census) abilities(h host, outsiders []string) (all []ability) {
	can := func(holds bool, verb, object, peer string) {
		if holds {
			all = append(all, ability{verb, object, peer})
		}
	}
	can(c.reachesInternet(h), reachInternet, "", "")
	for _, route := range c.routes(h.vpc, h.subnet) {
		destination := aws.ToString(route.DestinationCidrBlock)
		local := aws.ToString(route.GatewayId) == "local"
		can(destination != "" && destination != wholeInternet && !local, reachRange, destination, "")
	}

	self := party{firewalls: h.firewalls}
	peers := slices.DeleteFunc(slices.Clone(c.hosts), func(o host) bool { return o.cluster != h.cluster || o.id == h.id })
	for _, peer := range peers {
		for _, p := range peerPackets {
			object := peer.group + " on " + p.String()
			can(c.passes(self, peer.firewalls, p), reachPeer, object, peer.id)
			can(c.balances(self, peer, p), reachBalanced, object, peer.id)
		}
	}

	for _, source := range outsiders {
		from := party{outside: source}
		relays := func(peer host) bool {
			return roleOfGroup(peer.group) == bastionRole && c.arrives(from, peer, sshPacket) &&
				c.passes(party{firewalls: peer.firewalls}, h.firewalls, sshPacket)
		}
		closed := func(p packet) bool { return !c.arrives(from, h, p) }
		can(c.arrives(from, h, sshPacket) || slices.ContainsFunc(peers, relays), serveSSH, source, "")
		can(c.arrives(from, h, httpsPacket), serveAPI, source, "")
		can(!slices.ContainsFunc(nodePortPackets, closed), serveNodePort, source, "")
	}

	can(h.joinsEKS, joinEKS, "", "")
	for _, p := range h.permissions {
		can(true, callAction, p.String(), "")
	}
	for _, arn := range h.managed {
		action, isUsers := strings.CutPrefix(arn, userPolicyPrefix)
		can(isUsers, callAction, strings.Replace(action, "-", ":", 1), "")
		can(!isUsers, holdPolicy, path.Base(arn), "")
	}
	return all
}

// userPolicyPrefix starts the ARN of a managed policy that allows the one action that it is named after.
const userPolicyPrefix = "arn:aws:iam::123456789012:policy/allow-"

// String is the bare action if the permission has no limits.
func (p permission) String() string {
	if p.resource == "*" && p.condition == "" {
		return p.action
	}
	return strings.TrimSpace(p.action + " on " + p.resource + " " + p.condition)
}

// An opening is a rule that admits an outside range.
type opening struct {
	firewall, source, protocol string
	from, to                   int32
}

func (o opening) String() string {
	return fmt.Sprintf("%s admits %s on %s %d..%d", o.firewall, o.source, o.protocol, o.from, o.to)
}

func (c census) opening(rule ec2types.SecurityGroupRule) (o opening, opens bool) {
	from, to := aws.ToInt32(rule.FromPort), aws.ToInt32(rule.ToPort)
	o = opening{c.firewalls[*rule.GroupId], outsideOf(rule), *rule.IpProtocol, from, to}
	return o, o.source != "" && !*rule.IsEgress
}

func (c census) openings() (all []opening) {
	for _, id := range slices.Sorted(maps.Keys(c.rules)) {
		for _, rule := range c.rules[id] {
			if o, opens := c.opening(rule); opens {
				all = append(all, o)
			}
		}
	}
	return all
}
