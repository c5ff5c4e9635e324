apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example.com
spec:
  cloudLabels:
    team: platform
    cost-centre: "1001"
  networkCIDR: 172.20.0.0/16
  subnets:
    - {name: us-east-1a, zone: us-east-1a, type: Public, cidr: 172.20.32.0/19}
    - {name: us-east-1b, zone: us-east-1b, type: Public, cidr: 172.20.64.0/19}
  kubernetesApiAccess: [192.0.2.0/24]
  sshAccess: [192.0.2.0/24]
  api:
    loadBalancer: {type: Public}
  topology:
    dns: {type: None}
  nodeTerminationHandler: {enabled: false}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-plane, encryptedVolume: true}
  bootstrap:
    userData: |
      #!/bin/sh
      echo "install Kubernetes here" >/etc/motd
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane
spec:
  role: ControlPlane
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m6i.large
  subnets: [us-east-1a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m6i.large
  minSize: 2
  maxSize: 4
  subnets: [us-east-1a, us-east-1b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: spot
spec:
  role: Node
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m6i.large
  minSize: 2
  maxSize: 10
  subnets: [us-east-1a, us-east-1b]
  cloudLabels:
    workload: batch
  mixedInstancesPolicy:
    instances: [m6i.large, m6a.large, m5.large]
    onDemandAboveBase: 0 # percent
    spotAllocationStrategy: price-capacity-optimized
