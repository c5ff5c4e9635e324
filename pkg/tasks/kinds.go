package tasks

// kinds lists every kind, each after those that it can refer to.
var kinds = []registered{
	register[Lookup](),
	register[DHCPOptions](),
	register[VPC](),
	register[VPCCIDRBlock](),
	register[InternetGateway](),
	register[EgressOnlyGateway](),
	register[Subnet](),
	register[RouteTable](),
	register[RouteTableAssociation](),
	register[ElasticIP](),
	register[NATGateway](),
	register[Route](),
	register[SecurityGroup](),
	register[SecurityGroupRule](),
	register[IAMRole](),
	register[IAMRolePolicy](),
	register[IAMInstanceProfile](),
	register[AccessEntry](),
	register[SSHKey](),
	register[EBSVolume](),
	register[TargetGroup](),
	register[LoadBalancer](),
	register[Listener](),
	register[LaunchTemplate](),
	register[AutoscalingGroup](),
}

type registered struct {
	*Kind
	survey func(*Survey)
}

func register[T Task[T]]() registered {
	var zero T
	return registered{zero.Kind(), surveyKind[T]}
}

// Kinds returns every kind, each after those that it can refer to.
func Kinds() []*Kind {
	list := make([]*Kind, len(kinds))
	for i, k := range kinds {
		list[i] = k.Kind
	}
	return list
}
