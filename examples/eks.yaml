# Self-managed Spot and ARM node groups for an EKS cluster that already exists.
# Put in your own VPC, subnets and cluster name, and your cluster's version in the image paths.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: example
spec:
  cloudLabels:
    team: platform
  networkID: vpc-0123456789abcdef0
  subnets:
    - {name: us-east-1a, zone: us-east-1a, type: Private, id: subnet-0123456789abcdef0}
    - {name: us-east-1b, zone: us-east-1b, type: Private, id: subnet-0123456789abcdef1}
  # The endpoint, certificate authority and service range are looked up.
  bootstrap:
    eks:
      clusterName: example
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: spot
spec:
  role: Node
  image: ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id
  machineType: m6i.large
  minSize: 2
  maxSize: 20
  capacityRebalance: true
  mixedInstancesPolicy:
    instances: [m6i.large, m6a.large, m5.large]
    onDemandAboveBase: 0 # percent
    spotAllocationStrategy: price-capacity-optimized
  nodeLabels:
    example.com/capacity: spot
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: arm
spec:
  role: Node
  image: ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended/image_id
  machineType: m7g.large
  minSize: 1
  maxSize: 10
  taints:
    - example.com/arch=arm64:NoSchedule
