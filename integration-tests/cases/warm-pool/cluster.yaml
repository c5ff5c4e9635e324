# A warm pool beside an On-Demand mixed policy.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: warm-pool.example.com}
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
  warmPool: {minSize: 1, maxSize: 2}
  mixedInstancesPolicy:
    instances: [m5.large, m5a.large]
