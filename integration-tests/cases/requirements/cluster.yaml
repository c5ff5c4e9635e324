# Types chosen by their attributes.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: requirements.example.com}
spec:
  networkCIDR: 10.10.0.0/16
  subnets:
    - {name: a, zone: us-east-1a, type: Public, cidr: 10.10.0.0/20}
    - {name: b, zone: us-east-1b, type: Public, cidr: 10.10.16.0/20}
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
  maxSize: 3
  mixedInstancesPolicy:
    instanceRequirements:
      cpu: {min: 2, max: 16}
      memory: {min: 4Gi, max: 64Gi}
      excludedInstanceTypes: ["t2.*"]
    onDemandAboveBase: 0
    spotAllocationStrategy: price-capacity-optimized
