# An existing VPC, with one existing subnet and one new one that uses its internet gateway.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shared-vpc.example.com}
spec:
  networkID: vpc-0123456789abcdef0
  subnets:
    - {name: old, zone: us-east-1a, type: Public, id: subnet-0123456789abcdef0}
    - {name: new, zone: us-east-1b, type: Public, cidr: 10.0.128.0/20}
  cloudLabels: {team: platform}
  nodeTerminationHandler: {enabled: false}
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
