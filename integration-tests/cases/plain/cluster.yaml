# A public cluster: a control plane behind a balancer, and one On-Demand group.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: plain.example.com}
spec:
  networkCIDR: 10.10.0.0/16
  subnets:
    - {name: a, zone: us-east-1a, type: Public, cidr: 10.10.0.0/20}
    - {name: b, zone: us-east-1b, type: Public, cidr: 10.10.16.0/20}
  nodeTerminationHandler: {enabled: false}
  cloudLabels: {team: platform}
  sshAccess: [192.0.2.0/24]
  kubernetesApiAccess: [198.51.100.0/24]
  api:
    loadBalancer: {type: Public}
  etcdClusters:
    - name: main
      etcdMembers: [{name: a, instanceGroup: control-plane, encryptedVolume: true}]
  bootstrap:
    userData: "#!/bin/sh\necho hello\n"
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
  machineType: t3.large
  minSize: 1
  maxSize: 3
  cpuCredits: unlimited
  detailedInstanceMonitoring: true
  instanceProtection: true
  maxInstanceLifetime: 168h
  volumes:
    - {device: /dev/xvdd, size: 20, type: gp2, encrypted: true}
  lifecycleHooks:
    - {name: drain, transition: Terminating, defaultResult: CONTINUE, heartbeatTimeout: 120}
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata: {name: admin}
spec:
  publicKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQDHkAeaxS34x9mHu3aOYHNN8U83eleJaouCIIwBPFf8rLXcRW48prueYAlS1d+FvdEjandGgs5IJY8ycEfYrRi+ADEQgP4km8wmyA6i5vnQH1Plt8bJxPejB8smvZLP1ZWQWRKSj069/QKIMPz1Oz4q7QYr2MPdMTQYWj0hFyBpOWwku/1jTUHW4EOUnN+7dh6VC4HZm9nqbBxNrNr9Wpi4lBqeFqSSxyqDYLjEoTiTJaxKb41Z7RIE4YQDdOTkJIyRw6+7Msmss9pYk6m5b+CNgka7f2/x73vOGg1u4ATGUhXGdS6WRVhGxDX5hqzJ/soUr5PZbYKsmE3CDu8AB9Ix test
