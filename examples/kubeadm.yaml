# Worker nodes for a kubeadm cluster that already exists. Put in your own VPC, subnets and endpoint.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: kubeadm.example.com
spec:
  cloudLabels:
    team: platform
  networkID: vpc-0123456789abcdef0
  subnets:
    - {name: us-east-1a, zone: us-east-1a, type: Private, id: subnet-0123456789abcdef0}
    - {name: us-east-1b, zone: us-east-1b, type: Private, id: subnet-0123456789abcdef1}
  # "kubeadm token create --print-join-command" gives the endpoint, the token and the hash.
  # Keep the token in a SecureString parameter: each machine reads it as it boots.
  bootstrap:
    kubeadm:
      apiServerEndpoint: api.kubeadm.example.com:6443
      tokenParameter: /kubeadm/example/join-token
      caCertHashes:
        - sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: workers
spec:
  role: Node
  # Put in your own image, with kubeadm, the kubelet, a container runtime and the AWS CLI.
  image: ami-0f3caa1cf4417e51b
  rootDeviceName: /dev/xvda
  machineType: m6i.large
  minSize: 2
  maxSize: 10
  # Add the security group that lets nodes reach the control plane and each other:
  # additionalSecurityGroups: [sg-0123456789abcdef0]
  nodeLabels:
    example.com/pool: workers
