package manifest

import "time"

// An InstanceGroup is a kops InstanceGroup with its defaults filled in, and
// with the settings of its machine template and of its cluster merged in.
type InstanceGroup struct {
	Source
	Name string
	Spec GroupSpec
	// TemplateTags are the additionalTags of the group's AWSMachineTemplate.
	TemplateTags map[string]string
	// TemplateKeyName is that template's sshKeyName; nil leaves the choice to the cluster, and "" means no key.
	TemplateKeyName *string
	// Spot is set when the group's own launch template asks for Spot machines:
	// it has a maxPrice or a machine template's spotMarketOptions, and no mixed instances policy.
	Spot bool
}

// Role is what a group's machines do.
type Role string

// The roles. kops's ControlPlane is read as Master.
const (
	RoleMaster    Role = "Master"
	RoleAPIServer Role = "APIServer"
	RoleNode      Role = "Node"
	RoleBastion   Role = "Bastion"
)

// PolicyKey is the role's key in additionalPolicies and externalPolicies.
func (r Role) PolicyKey() string {
	return map[Role]string{RoleMaster: "master", RoleAPIServer: "apiserver", RoleNode: "node", RoleBastion: "bastion"}[r]
}

// ManagerKarpenter marks a group whose machines Karpenter launches.
const ManagerKarpenter = "Karpenter"

// GroupSpec holds the keys of an InstanceGroup's spec that upup acts on.
type GroupSpec struct {
	Role            Role     `key:"role"`
	Manager         string   `key:"manager"`
	MachineTemplate string   `key:"machineTemplate"`
	Image           string   `key:"image"` // ami-ID, OWNER/NAME, NAME or ssm:PATH
	RootDeviceName  string   `key:"rootDeviceName"`
	MachineType     string   `key:"machineType"` // one type; may be empty only under instanceRequirements
	MinSize         int32    `key:"minSize"`
	MaxSize         int32    `key:"maxSize"`
	Subnets         []string `key:"subnets"`

	RootVolumeSize                int32    `key:"rootVolumeSize"`
	RootVolumeType                string   `key:"rootVolumeType"`
	RootVolumeIOPS                int32    `key:"rootVolumeIops"`       // 0 where the type takes none
	RootVolumeThroughput          int32    `key:"rootVolumeThroughput"` // 0 where the type takes none
	RootVolumeEncryption          bool     `key:"rootVolumeEncryption"`
	RootVolumeEncryptionKey       string   `key:"rootVolumeEncryptionKey"`
	RootVolumeDeleteOnTermination bool     `key:"rootVolumeDeleteOnTermination"`
	RootVolumeOptimization        bool     `key:"rootVolumeOptimization"`
	Volumes                       []Volume `key:"volumes"`

	InstanceMetadata             InstanceMetadata `key:"instanceMetadata"`
	DetailedInstanceMonitoring   bool             `key:"detailedInstanceMonitoring"`
	CPUCredits                   string           `key:"cpuCredits"`
	Tenancy                      string           `key:"tenancy"`
	MaxPrice                     string           `key:"maxPrice"`
	SpotDurationInMinutes        int32            `key:"spotDurationInMinutes"`
	InstanceInterruptionBehavior string           `key:"instanceInterruptionBehavior"`
	AssociatePublicIP            bool             `key:"associatePublicIp"` // never true in a private subnet
	AdditionalSecurityGroups     []string         `key:"additionalSecurityGroups"`
	SecurityGroupOverride        string           `key:"securityGroupOverride"`
	IAM                          struct {
		Profile string `key:"profile"` // after Load, the profile's name and not its ARN
	} `key:"iam"`

	Bootstrap          *Bootstrap     `key:"bootstrap"` // the cluster's, for a Node group without its own
	AdditionalUserData []UserDataPart `key:"additionalUserData"`
	CompressUserData   bool           `key:"compressUserData"`

	CloudLabels map[string]string `key:"cloudLabels"`
	NodeLabels  map[string]string `key:"nodeLabels"`
	Taints      []Taint           `key:"taints"`
	Containerd  Containerd        `key:"containerd"` // enabled here if it is on the cluster

	MixedInstancesPolicy  *MixedInstancesPolicy  `key:"mixedInstancesPolicy"`
	CapacityRebalance     bool                   `key:"capacityRebalance"`
	InstanceProtection    bool                   `key:"instanceProtection"`
	MaxInstanceLifetime   time.Duration          `key:"maxInstanceLifetime"`
	SuspendProcesses      []string               `key:"suspendProcesses"`
	ExternalLoadBalancers []ExternalLoadBalancer `key:"externalLoadBalancers"`
	WarmPool              *WarmPool              `key:"warmPool"`       // merged with the cluster's; nil if the group has none
	LifecycleHooks        []LifecycleHook        `key:"lifecycleHooks"` // with the hooks that kops implies
	RollingUpdate         RollingUpdate          `key:"rollingUpdate"`  // merged with the cluster's
}

// A Volume is an EBS volume beside the root.
type Volume struct {
	Device              string `key:"device"`
	Size                int32  `key:"size"`
	Type                string `key:"type"`
	IOPS                int32  `key:"iops"`
	Throughput          int32  `key:"throughput"`
	Encrypted           bool   `key:"encrypted"`
	Key                 string `key:"key"`
	DeleteOnTermination bool   `key:"deleteOnTermination"`
}

// InstanceMetadata configures the metadata service.
type InstanceMetadata struct {
	HTTPPutResponseHopLimit int32  `key:"httpPutResponseHopLimit"`
	HTTPTokens              string `key:"httpTokens"`
	// Disabled comes from a machine template's httpEndpoint.
	Disabled bool
}

// A UserDataPart is one MIME part of the user data.
type UserDataPart struct {
	Name    string `key:"name"`
	Type    string `key:"type"`
	Content string `key:"content"`
}

// A Taint is written KEY[=VALUE]:EFFECT.
type Taint struct{ Key, Value, Effect string }

// An ExternalLoadBalancer names a classic balancer or a target group.
type ExternalLoadBalancer struct {
	LoadBalancerName string `key:"loadBalancerName"`
	TargetGroupARN   string `key:"targetGroupArn"`
}

// MixedInstancesPolicy spreads a group over instance types and purchase options.
type MixedInstancesPolicy struct {
	Instances []string `key:"instances"`
	// Overrides holds, after Load, every instance type in order, those of Instances included.
	Overrides                  []Override            `key:"overrides"`
	InstanceRequirements       *InstanceRequirements `key:"instanceRequirements"`
	OnDemandAllocationStrategy string                `key:"onDemandAllocationStrategy"`
	OnDemandBase               int32                 `key:"onDemandBase"`
	OnDemandAboveBase          int32                 `key:"onDemandAboveBase"`
	SpotAllocationStrategy     string                `key:"spotAllocationStrategy"`
	SpotInstancePools          int32                 `key:"spotInstancePools"` // 0 except under lowest-price
}

// An Override is one instance type, with its weight and with an image of its own architecture.
type Override struct {
	InstanceType string `key:"instanceType"`
	Weight       int32  `key:"weight"`
	Image        string `key:"image"`
}

// InstanceRequirements picks instance types by their attributes. A maximum of 0 is no maximum.
type InstanceRequirements struct {
	CPU struct {
		Min Cores `key:"min"`
		Max Cores `key:"max"`
	} `key:"cpu"`
	Memory struct {
		Min MiB `key:"min"`
		Max MiB `key:"max"`
	} `key:"memory"`
	ExcludedInstanceTypes []string `key:"excludedInstanceTypes"`
}

// Cores is a count of vCPUs, written as a Kubernetes quantity.
type Cores int32

// MiB is an amount of memory, written as a Kubernetes quantity.
type MiB int32

// A WarmPool keeps stopped machines ready.
type WarmPool struct {
	MinSize              int32 `key:"minSize"`
	MaxSize              int32 `key:"maxSize"` // -1, the default, follows the group's maximum
	EnableLifecycleHook  bool  `key:"enableLifecycleHook"`
	LifecycleHookTimeout int32 `key:"lifecycleHookTimeout"`
}

// A LifecycleHook holds a machine as it launches or terminates.
type LifecycleHook struct {
	Name                  string `key:"name"`
	Transition            string `key:"transition"` // after Load, AWS's autoscaling:EC2_INSTANCE_… form
	DefaultResult         string `key:"defaultResult"`
	HeartbeatTimeout      int32  `key:"heartbeatTimeout"` // seconds
	NotificationTargetARN string `key:"notificationTargetARN"`
	RoleARN               string `key:"roleARN"`
	NotificationMetadata  string `key:"notificationMetadata"`
}

// RollingUpdate bounds a roll. The amounts are a number or a percentage.
type RollingUpdate struct {
	DrainAndTerminate bool   `key:"drainAndTerminate"`
	MaxSurge          string `key:"maxSurge"`
	MaxUnavailable    string `key:"maxUnavailable"`
}

// Bootstrap says how machines join the cluster. Exactly one of its fields is set.
type Bootstrap struct {
	EKS          *EKS      `key:"eks"`
	Bottlerocket *EKS      `key:"bottlerocket"`
	Kubeadm      *Kubeadm  `key:"kubeadm"`
	UserData     *UserData `key:"userData"`
	Keep         bool      `key:"keep"`
}

// EKS names an EKS cluster. It is looked up unless Endpoint, CertificateAuthority and ServiceCIDR are all given.
type EKS struct {
	ClusterName          string `key:"clusterName"`
	Endpoint             string `key:"endpoint"`
	CertificateAuthority string `key:"certificateAuthority"` // base64
	ServiceCIDR          string `key:"serviceCIDR"`
	SecurityGroup        string `key:"securityGroup"` // the EKS cluster's own, which lets nodes reach it
}

// Kubeadm joins a kubeadm cluster with a token kept in SSM.
type Kubeadm struct {
	APIServerEndpoint string   `key:"apiServerEndpoint"`
	TokenParameter    string   `key:"tokenParameter"`
	CACertHashes      []string `key:"caCertHashes"`
}

// UserData is the user's own. Load reads File into Text.
type UserData struct {
	Text string `key:"text"`
	File string `key:"file"`
}
