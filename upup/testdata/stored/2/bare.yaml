apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: stored.example.com}
spec:
  networkCIDR: 10.10.0.0/16
  additionalNetworkCIDRs: [10.20.0.0/16]
  nonMasqueradeCIDR: "::/0"
  subnets:
    - {name: renamed, zone: us-east-1a, type: DualStack, cidr: 10.20.0.0/20, ipv6CIDR: "/64#1", publicIP: 192.0.2.1}
    - {name: utility, zone: us-east-1a, type: Utility, cidr: 10.10.0.0/24, ipv6CIDR: "/64#2"}
  etcdClusters: [{name: main, etcdMembers: [{name: a, instanceGroup: control-plane}]}]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane}
spec: {role: Master, image: ami-0f3caa1cf4417e51b, rootDeviceName: /dev/xvda, machineType: m5.large, subnets: [renamed]}
