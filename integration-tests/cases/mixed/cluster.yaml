# Several types with weights and a Spot share: the price is in the policy.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: mixed.example.com}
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
  minSize: 2
  maxSize: 2
  maxPrice: "0.25"
  mixedInstancesPolicy:
    overrides:
      - {instanceType: m5.large, weight: 1}
      - {instanceType: m5.xlarge, weight: 2}
    onDemandBase: 1
    onDemandAboveBase: 25
    spotInstancePools: 3
