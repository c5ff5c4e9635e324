# The parts of a Cluster API cluster's own manifests that `upup retag` and `upup validate` read.
# Edit additionalTags, then bring the running machines up to date:
#   upup retag -f examples/cluster-api.yaml --yes
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: demo, namespace: default}
spec:
  infrastructureRef: {kind: AWSCluster, name: demo}
  controlPlaneRef: {kind: KubeadmControlPlane, name: demo-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: demo, namespace: default}
spec:
  region: us-east-1
  additionalTags:
    cost-centre: "1001"
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: demo-control-plane, namespace: default}
spec:
  machineTemplate:
    infrastructureRef: {kind: AWSMachineTemplate, name: demo-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: demo-control-plane, namespace: default}
spec:
  template:
    spec:
      instanceType: m6i.large
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: demo-md, namespace: default}
spec:
  clusterName: demo
  template:
    spec:
      infrastructureRef: {kind: AWSMachineTemplate, name: demo-general}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: demo-general, namespace: default}
spec:
  template:
    spec:
      instanceType: m6i.large
      nonRootVolumes:
        - {deviceName: /dev/sdb, size: 20}
      additionalTags:
        pool: general
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: demo-md-gpu, namespace: default}
spec:
  clusterName: demo
  template:
    spec:
      infrastructureRef: {kind: AWSMachineTemplate, name: demo-gpu}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: demo-gpu, namespace: default}
spec:
  template:
    spec:
      instanceType: g5.xlarge
      additionalTags:
        pool: gpu
