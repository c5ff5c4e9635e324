# More tags than one Auto Scaling call takes, and text that each target could mistake for code.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: heavy-tags.example.com}
spec:
  networkCIDR: 10.10.0.0/16
  subnets:
    - {name: a, zone: us-east-1a, type: Public, cidr: 10.10.0.0/20}
    - {name: b, zone: us-east-1b, type: Public, cidr: 10.10.16.0/20}
  nodeTerminationHandler: {enabled: false}
  cloudLabels:
    cost-centre: 1001
    approved: yes
    empty: ""
    équipe: données
    looks-like-a-ref: eyJSZWYiOiJ4In0=
  additionalPolicies:
    node: '[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::home/${aws:username}/%{x}/*"}]'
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
  bootstrap:
    userData: "#!/bin/sh\necho \"${HOME} %{x} {{resolve:ssm:x}} é\"\n"
  nodeLabels: {pool: batch}
  taints: ["dedicated=batch:NoSchedule"]
  cloudLabels:
    for: keyword
    interpolation: "${var.x} $${y} %{if z}"
    quotes: "say \"hi\" \\ <b>&</b>"
    lines: "one\ntwo"
    t01: v01
    t02: v02
    t03: v03
    t04: v04
    t05: v05
    t06: v06
    t07: v07
    t08: v08
    t09: v09
    t10: v10
    t11: v11
    t12: v12
