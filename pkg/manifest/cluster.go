package manifest

// A Cluster is a kops Cluster with the documents that belong to it. Load fills
// in every default, so a zero value means zero, never "unset".
type Cluster struct {
	Source
	Name   string
	Spec   ClusterSpec
	Region string
	// Groups is sorted by name, and includes those that Karpenter manages.
	Groups []*InstanceGroup
	// SSHPublicKey is the SSHCredential's key in authorized_keys form, if there is one.
	SSHPublicKey string
	// NotActedOn is the one notice that lists ignored kops fields and documents; empty if none.
	NotActedOn string
}

// ClusterSpec holds the keys of a Cluster's spec that upup acts on.
type ClusterSpec struct {
	CloudProvider          string                 `key:"cloudProvider"`
	CloudLabels            map[string]string      `key:"cloudLabels"`
	NetworkID              string                 `key:"networkID"`
	NetworkCIDR            string                 `key:"networkCIDR"`
	AdditionalNetworkCIDRs []string               `key:"additionalNetworkCIDRs"`
	NonMasqueradeCIDR      string                 `key:"nonMasqueradeCIDR"`
	PodCIDR                string                 `key:"podCIDR"`
	ServiceClusterIPRange  string                 `key:"serviceClusterIPRange"`
	Subnets                []Subnet               `key:"subnets"`
	DisableSubnetTags      bool                   `key:"DisableSubnetTags"`
	Topology               Topology               `key:"topology"`
	Networking             Networking             `key:"networking"`
	API                    API                    `key:"api"`
	KubernetesAPIAccess    []string               `key:"kubernetesApiAccess"`
	SSHAccess              []string               `key:"sshAccess"`
	NodePortAccess         []string               `key:"nodePortAccess"`
	SSHKeyName             string                 `key:"sshKeyName"`
	KubeAPIServer          KubeAPIServer          `key:"kubeAPIServer"`
	EtcdClusters           []EtcdCluster          `key:"etcdClusters"`
	IAM                    ClusterIAM             `key:"iam"`
	AdditionalPolicies     map[string]string      `key:"additionalPolicies"` // by Role.PolicyKey: a JSON list of statements
	ExternalPolicies       map[string][]string    `key:"externalPolicies"`   // by Role.PolicyKey: policy ARNs
	Containerd             Containerd             `key:"containerd"`
	Karpenter              Karpenter              `key:"karpenter"`
	NodeTerminationHandler NodeTerminationHandler `key:"nodeTerminationHandler"`
	WarmPool               *WarmPool              `key:"warmPool"`
	RollingUpdate          RollingUpdate          `key:"rollingUpdate"`
	Target                 Target                 `key:"target"`
	Bootstrap              *Bootstrap             `key:"bootstrap"`
}

// IPv6Only reports whether pods get IPv6 addresses alone.
func (s *ClusterSpec) IPv6Only() bool { return s.NonMasqueradeCIDR == "::/0" }

// SubnetType says how a subnet reaches the internet.
type SubnetType string

// The subnet types.
const (
	SubnetPublic    SubnetType = "Public"
	SubnetUtility   SubnetType = "Utility"
	SubnetPrivate   SubnetType = "Private"
	SubnetDualStack SubnetType = "DualStack"
)

// IsPublic reports whether the subnet routes through the internet gateway.
func (t SubnetType) IsPublic() bool { return t == SubnetPublic || t == SubnetUtility }

// EgressExternal leaves a subnet's routing to someone else.
const EgressExternal = "External"

// A Subnet is made by upup, or already exists if it has an ID.
type Subnet struct {
	Name             string     `key:"name"`
	Zone             string     `key:"zone"`
	Type             SubnetType `key:"type"`
	ID               string     `key:"id"`
	CIDR             string     `key:"cidr"`
	IPv6CIDR         string     `key:"ipv6CIDR"` // a range, or /64#N with N in hexadecimal
	Egress           string     `key:"egress"`   // nat-, eipalloc-, tgw-, i- or External
	PublicIP         string     `key:"publicIP"`
	AdditionalRoutes []Route    `key:"additionalRoutes"`
}

// A Route sends a range to a pcx-, i-, nat-, tgw-, igw-, eigw- or vgw- target.
type Route struct {
	CIDR   string `key:"cidr"`
	Target string `key:"target"`
}

// Topology describes bastions and how machines find the API.
type Topology struct {
	Bastion struct {
		LoadBalancer struct {
			Type                     string   `key:"type"` // Public (the default) or Internal
			AdditionalSecurityGroups []string `key:"additionalSecurityGroups"`
		} `key:"loadBalancer"`
	} `key:"bastion"`
	DNS struct {
		Type string `key:"type"` // Public (the default), Private or None
	} `key:"dns"`
}

// Networking holds what a CNI needs from IAM and from security groups.
type Networking struct {
	AmazonVPC  *struct{} `key:"amazonvpc"`
	Calico     *struct{} `key:"calico"`
	KubeRouter *struct{} `key:"kuberouter"`
	Cilium     *Cilium   `key:"cilium"`
}

// Cilium holds the Cilium settings that reach AWS.
type Cilium struct {
	IPAM        string `key:"ipam"`
	EtcdManaged bool   `key:"etcdManaged"`
}

// API says how the Kubernetes API is reached.
type API struct {
	LoadBalancer *LoadBalancer `key:"loadBalancer"`
}

// LoadBalancer is the API's network load balancer.
type LoadBalancer struct {
	Class                    string               `key:"class"`
	Type                     string               `key:"type"` // Public or Internal
	AdditionalSecurityGroups []string             `key:"additionalSecurityGroups"`
	SecurityGroupOverride    string               `key:"securityGroupOverride"`
	CrossZoneLoadBalancing   bool                 `key:"crossZoneLoadBalancing"`
	SSLCertificate           string               `key:"sslCertificate"`
	SSLPolicy                string               `key:"sslPolicy"`
	Subnets                  []LoadBalancerSubnet `key:"subnets"`
	AccessLog                struct {
		Bucket       string `key:"bucket"`
		BucketPrefix string `key:"bucketPrefix"`
	} `key:"accessLog"`
}

// A LoadBalancerSubnet places the balancer in a subnet, at a fixed address if one is given.
type LoadBalancerSubnet struct {
	Name               string `key:"name"`
	AllocationID       string `key:"allocationId"`
	PrivateIPv4Address string `key:"privateIPv4Address"`
}

// KubeAPIServer holds the API server settings that reach AWS.
type KubeAPIServer struct {
	ServiceNodePortRange PortRange `key:"serviceNodePortRange"`
}

// A PortRange is written FROM-TO.
type PortRange struct{ From, To int32 }

// An EtcdCluster has one volume for each member.
type EtcdCluster struct {
	Name    string       `key:"name"`
	Members []EtcdMember `key:"etcdMembers"`
}

// An EtcdMember's volume lies in the zone of its group.
type EtcdMember struct {
	Name             string `key:"name"`
	InstanceGroup    string `key:"instanceGroup"`
	EncryptedVolume  bool   `key:"encryptedVolume"`
	KMSKeyID         string `key:"kmsKeyId"`
	VolumeType       string `key:"volumeType"`
	VolumeSize       int32  `key:"volumeSize"`
	VolumeIOPS       int32  `key:"volumeIops"`       // 0 where the type takes none
	VolumeThroughput int32  `key:"volumeThroughput"` // 0 where the type takes none
}

// ClusterIAM shapes the roles that upup makes.
type ClusterIAM struct {
	AllowContainerRegistry bool   `key:"allowContainerRegistry"`
	PermissionsBoundary    string `key:"permissionsBoundary"`
}

// Containerd holds the runtime settings that reach AWS, as autoscaler tags.
type Containerd struct {
	NvidiaGPU struct {
		Enabled bool `key:"enabled"`
	} `key:"nvidiaGPU"`
}

// Karpenter says whether the cluster runs Karpenter.
type Karpenter struct {
	Enabled bool `key:"enabled"`
}

// NodeTerminationHandler decides on the handler's group tag and lifecycle hook.
type NodeTerminationHandler struct {
	Enabled                      bool   `key:"enabled"`                      // by default, true unless Karpenter is on
	EnableSQSTerminationDraining bool   `key:"enableSQSTerminationDraining"` // true by default
	ManagedASGTag                string `key:"managedASGTag"`
}

// Target holds settings for one output.
type Target struct {
	Terraform struct {
		ProviderExtraConfig map[string]string `key:"providerExtraConfig"`
		IgnoreTags          []string          `key:"ignoreTags"`
	} `key:"terraform"`
}
