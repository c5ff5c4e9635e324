# Private machines behind a NAT gateway, with a bastion and an internal API.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: private.example.com}
spec:
  networkCIDR: 10.10.0.0/16
  additionalNetworkCIDRs: [10.20.0.0/16]
  subnets:
    - {name: a, zone: us-east-1a, type: Private, cidr: 10.20.0.0/20}
    - {name: utility-a, zone: us-east-1a, type: Utility, cidr: 10.10.0.0/24}
  nodeTerminationHandler: {enabled: false}
  cloudLabels: {team: platform}
  sshAccess: [192.0.2.0/24]
  kubernetesApiAccess: [10.0.0.0/8]
  api:
    loadBalancer: {type: Internal}
  iam: {allowContainerRegistry: true}
  externalPolicies:
    node: ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane}
spec:
  role: Master
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m5.large
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m5.large
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: bastion}
spec:
  role: Bastion
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: t3.micro
  subnets: [utility-a]
