# Written by upup from the cluster's manifest. Edit the manifest, not this file.

terraform {
  required_version = ">= 1.5.0"
  required_providers {
    aws = {
      "source"  = "hashicorp/aws"
      "version" = ">= 5.33.0"
    }
  }
}

provider "aws" {
  region = "us-east-1"
}

locals {
  cluster_name                 = "plain.example.com"
  master_autoscaling_group_ids = [aws_autoscaling_group.control-plane-masters-plain-example-com.id]
  master_security_group_ids    = [aws_security_group.masters-plain-example-com.id]
  masters_role_arn             = aws_iam_role.masters-plain-example-com.arn
  masters_role_name            = aws_iam_role.masters-plain-example-com.id
  node_autoscaling_group_ids   = [aws_autoscaling_group.nodes-plain-example-com.id]
  node_security_group_ids      = [aws_security_group.nodes-plain-example-com.id]
  node_subnet_ids              = [aws_subnet.a-plain-example-com.id, aws_subnet.b-plain-example-com.id]
  nodes_role_arn               = aws_iam_role.nodes-plain-example-com.arn
  nodes_role_name              = aws_iam_role.nodes-plain-example-com.id
  region                       = "us-east-1"
  route_table_public_id        = aws_route_table.plain-example-com.id
  subnet_a_id                  = aws_subnet.a-plain-example-com.id
  subnet_b_id                  = aws_subnet.b-plain-example-com.id
  vpc_cidr_block               = aws_vpc.plain-example-com.cidr_block
  vpc_id                       = aws_vpc.plain-example-com.id
  vpc_ipv6_cidr_block          = aws_vpc.plain-example-com.ipv6_cidr_block
  vpc_ipv6_cidr_length         = "56"
}

output "cluster_name" {
  value = local.cluster_name
}

output "master_autoscaling_group_ids" {
  value = local.master_autoscaling_group_ids
}

output "master_security_group_ids" {
  value = local.master_security_group_ids
}

output "masters_role_arn" {
  value = local.masters_role_arn
}

output "masters_role_name" {
  value = local.masters_role_name
}

output "node_autoscaling_group_ids" {
  value = local.node_autoscaling_group_ids
}

output "node_security_group_ids" {
  value = local.node_security_group_ids
}

output "node_subnet_ids" {
  value = local.node_subnet_ids
}

output "nodes_role_arn" {
  value = local.nodes_role_arn
}

output "nodes_role_name" {
  value = local.nodes_role_name
}

output "region" {
  value = local.region
}

output "route_table_public_id" {
  value = local.route_table_public_id
}

output "subnet_a_id" {
  value = local.subnet_a_id
}

output "subnet_b_id" {
  value = local.subnet_b_id
}

output "vpc_cidr_block" {
  value = local.vpc_cidr_block
}

output "vpc_id" {
  value = local.vpc_id
}

output "vpc_ipv6_cidr_block" {
  value = local.vpc_ipv6_cidr_block
}

output "vpc_ipv6_cidr_length" {
  value = local.vpc_ipv6_cidr_length
}

# Fails any plan in which a volume that holds data has left this file.
resource "terraform_data" "protected" {
  for_each = toset(["aws_ebs_volume.a-etcd-main-plain-example-com"])
  lifecycle {
    prevent_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "admitted" {
  input = "325 bytes, sha256 bae8ad96eb44bd18"
  depends_on = [
    aws_security_group_rule.from-192-0-2-0--24-ingress-tcp-22to22-masters-plain-example-com,
    aws_security_group_rule.from-192-0-2-0--24-ingress-tcp-22to22-nodes-plain-example-com,
    aws_security_group_rule.from-198-51-100-0--24-ingress-tcp-443to443-api-elb-plain-example-com,
    aws_security_group_rule.icmp-pmtu-api-elb-198-51-100-0--24,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "attached" {
  input = "0 bytes, sha256 e3b0c44298fc1c14"
  depends_on = [
  ]
  lifecycle {
    create_before_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "granted" {
  input = "45 bytes, sha256 200721f618fd8b79"
  depends_on = [
    aws_iam_role_policy.masters-plain-example-com,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_attachment" "control-plane-masters-plain-example-com--tcp-plain-example-com-0oe0v7" {
  autoscaling_group_name = aws_autoscaling_group.control-plane-masters-plain-example-com.id
  lb_target_group_arn    = aws_lb_target_group.tcp-plain-example-com-0oe0v7.id
}

resource "aws_autoscaling_group" "control-plane-masters-plain-example-com" {
  name                      = "control-plane.masters.plain.example.com"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.a-plain-example-com.id]
  enabled_metrics           = ["GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = false
  capacity_rebalance        = false
  max_instance_lifetime     = 0
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = [aws_lb_target_group.tcp-plain-example-com-0oe0v7.id]
  launch_template {
    id      = aws_launch_template.control-plane-masters-plain-example-com.id
    version = aws_launch_template.control-plane-masters-plain-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "plain.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "control-plane.masters.plain.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/role/control-plane"
    value               = "1"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/role/master"
    value               = "1"
    propagate_at_launch = true
  }
  tag {
    key                 = "kops.k8s.io/instancegroup"
    value               = "control-plane"
    propagate_at_launch = true
  }
  tag {
    key                 = "kubernetes.io/cluster/plain.example.com"
    value               = "owned"
    propagate_at_launch = true
  }
  tag {
    key                 = "team"
    value               = "platform"
    propagate_at_launch = true
  }
  tag {
    key                 = "upup/managed"
    value               = "terraform:MdQKwRCRsNRLFwPXWvdcadg82jXTOgnGJgSs8NiDw1TnYzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_iam_role_policy.masters-plain-example-com, aws_route_table_association.a-plain-example-com, aws_route.route-0-0-0-0--0, aws_route.route-__--0]
}

resource "aws_autoscaling_group" "nodes-plain-example-com" {
  name                      = "nodes.plain.example.com"
  min_size                  = 1
  max_size                  = 3
  vpc_zone_identifier       = [aws_subnet.a-plain-example-com.id, aws_subnet.b-plain-example-com.id]
  enabled_metrics           = ["GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = true
  capacity_rebalance        = false
  max_instance_lifetime     = 604800
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = []
  launch_template {
    id      = aws_launch_template.nodes-plain-example-com.id
    version = aws_launch_template.nodes-plain-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "plain.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "nodes.plain.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/role/node"
    value               = "1"
    propagate_at_launch = true
  }
  tag {
    key                 = "kops.k8s.io/instancegroup"
    value               = "nodes"
    propagate_at_launch = true
  }
  tag {
    key                 = "kubernetes.io/cluster/plain.example.com"
    value               = "owned"
    propagate_at_launch = true
  }
  tag {
    key                 = "team"
    value               = "platform"
    propagate_at_launch = true
  }
  tag {
    key                 = "upup/managed"
    value               = "terraform:94UMHRCRsNRLFwPadg82eUpMPnGJgSzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_route_table_association.a-plain-example-com, aws_route.route-0-0-0-0--0, aws_route.route-__--0, aws_route_table_association.b-plain-example-com]
}

resource "aws_autoscaling_lifecycle_hook" "drain-nodes" {
  autoscaling_group_name = aws_autoscaling_group.nodes-plain-example-com.id
  name                   = "drain"
  lifecycle_transition   = "autoscaling:EC2_INSTANCE_TERMINATING"
  default_result         = "CONTINUE"
  heartbeat_timeout      = 120
}

resource "aws_ebs_volume" "a-etcd-main-plain-example-com" {
  availability_zone = "us-east-1a"
  type              = "gp3"
  size              = 20
  iops              = 3000
  throughput        = 125
  encrypted         = true
  lifecycle {
    prevent_destroy = true
    ignore_changes  = [encrypted, kms_key_id]
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "a.etcd-main.plain.example.com"
    "k8s.io/etcd/main"                        = "a/a"
    "k8s.io/role/control-plane"               = "1"
    "k8s.io/role/master"                      = "1"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNXWvdcadg82nGJgSw1TnYwQbMhzSL6i"
  }
}

resource "aws_iam_instance_profile" "masters-plain-example-com" {
  name = "masters.plain.example.com"
  role = aws_iam_role.masters-plain-example-com.id
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "masters.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_iam_instance_profile" "nodes-plain-example-com" {
  name = "nodes.plain.example.com"
  role = aws_iam_role.nodes-plain-example-com.id
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "nodes.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_iam_role" "masters-plain-example-com" {
  name               = "masters.plain.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_masters.plain.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "masters.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_iam_role" "nodes-plain-example-com" {
  name               = "nodes.plain.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_nodes.plain.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "nodes.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_iam_role_policy" "masters-plain-example-com" {
  name       = "masters.plain.example.com"
  role       = aws_iam_role.masters-plain-example-com.id
  policy     = file("${path.module}/data/aws_iam_role_policy_masters.plain.example.com_policy")
  depends_on = [terraform_data.attached]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_internet_gateway" "plain-example-com" {
  vpc_id = aws_vpc.plain-example-com.id
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_key_pair" "kubernetes-plain-example-com-50a2e726deeb3949bd83d3cad30e13cc" {
  key_name   = "kubernetes.plain.example.com-50:a2:e7:26:de:eb:39:49:bd:83:d3:ca:d3:0e:13:cc"
  public_key = file("${path.module}/data/aws_key_pair_kubernetes.plain.example.com-50a2e726deeb3949bd83d3cad30e13cc_public_key")
  lifecycle {
    ignore_changes = [public_key]
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "kubernetes.plain.example.com-50:a2:e7:26:de:eb:39:49:bd:83:d3:ca:d3:0e:13:cc"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_launch_template" "control-plane-masters-plain-example-com" {
  name          = "control-plane.masters.plain.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "m5.large"
  key_name      = aws_key_pair.kubernetes-plain-example-com-50a2e726deeb3949bd83d3cad30e13cc.id
  user_data     = filebase64("${path.module}/data/aws_launch_template_control-plane.masters.plain.example.com_user_data")
  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_type           = "gp3"
      volume_size           = 64
      iops                  = 3000
      throughput            = 125
      encrypted             = true
      delete_on_termination = true
    }
  }
  iam_instance_profile {
    name = aws_iam_instance_profile.masters-plain-example-com.id
  }
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
    http_protocol_ipv6          = "disabled"
    instance_metadata_tags      = "disabled"
  }
  monitoring {
    enabled = false
  }
  network_interfaces {
    associate_public_ip_address = true
    delete_on_termination       = true
    ipv6_address_count          = 0
    security_groups             = [aws_security_group.masters-plain-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                                                     = "plain.example.com"
      "Name"                                                                                                  = "control-plane.masters.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/plain.example.com"                                                               = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPXWvdcadg82jXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                                                     = "plain.example.com"
      "Name"                                                                                                  = "control-plane.masters.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/plain.example.com"                                                               = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPXWvdcadg82jXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                                                     = "plain.example.com"
      "Name"                                                                                                  = "control-plane.masters.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/plain.example.com"                                                               = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPXWvdcadg82jXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                                                                                     = "plain.example.com"
    "Name"                                                                                                  = "control-plane.masters.plain.example.com"
    "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
    "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
    "k8s.io/role/control-plane"                                                                             = "1"
    "k8s.io/role/master"                                                                                    = "1"
    "kops.k8s.io/instancegroup"                                                                             = "control-plane"
    "kubernetes.io/cluster/plain.example.com"                                                               = "owned"
    "team"                                                                                                  = "platform"
    "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPXWvdcadg82jXTOgnGJgSs8NiDw1TnYzSL6i"
  }
}

resource "aws_launch_template" "nodes-plain-example-com" {
  name          = "nodes.plain.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "t3.large"
  key_name      = aws_key_pair.kubernetes-plain-example-com-50a2e726deeb3949bd83d3cad30e13cc.id
  user_data     = filebase64("${path.module}/data/aws_launch_template_nodes.plain.example.com_user_data")
  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_type           = "gp3"
      volume_size           = 128
      iops                  = 3000
      throughput            = 125
      encrypted             = true
      delete_on_termination = true
    }
  }
  block_device_mappings {
    device_name = "/dev/xvdd"
    ebs {
      volume_type           = "gp2"
      volume_size           = 20
      iops                  = 0
      encrypted             = true
      delete_on_termination = true
    }
  }
  iam_instance_profile {
    name = aws_iam_instance_profile.nodes-plain-example-com.id
  }
  credit_specification {
    cpu_credits = "unlimited"
  }
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
    http_protocol_ipv6          = "disabled"
    instance_metadata_tags      = "disabled"
  }
  monitoring {
    enabled = true
  }
  network_interfaces {
    associate_public_ip_address = true
    delete_on_termination       = true
    ipv6_address_count          = 0
    security_groups             = [aws_security_group.nodes-plain-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                          = "plain.example.com"
      "Name"                                                                       = "nodes.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/plain.example.com"                                    = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPadg82eUpMPnGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                          = "plain.example.com"
      "Name"                                                                       = "nodes.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/plain.example.com"                                    = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPadg82eUpMPnGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                          = "plain.example.com"
      "Name"                                                                       = "nodes.plain.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/plain.example.com"                                    = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPadg82eUpMPnGJgSzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                                                          = "plain.example.com"
    "Name"                                                                       = "nodes.plain.example.com"
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
    "k8s.io/role/node"                                                           = "1"
    "kops.k8s.io/instancegroup"                                                  = "nodes"
    "kubernetes.io/cluster/plain.example.com"                                    = "owned"
    "team"                                                                       = "platform"
    "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPadg82eUpMPnGJgSzSL6i"
  }
}

resource "aws_lb" "api-plain-example-com" {
  name                             = "api-plain-example-com-e6m8ci"
  load_balancer_type               = "network"
  internal                         = false
  ip_address_type                  = "ipv4"
  security_groups                  = [aws_security_group.api-elb-plain-example-com.id]
  enable_cross_zone_load_balancing = false
  subnet_mapping {
    subnet_id = aws_subnet.a-plain-example-com.id
  }
  subnet_mapping {
    subnet_id = aws_subnet.b-plain-example-com.id
  }
  access_logs {
    enabled = false
    bucket  = ""
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "api.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
  depends_on = [aws_internet_gateway.plain-example-com]
}

resource "aws_lb_listener" "api-plain-example-com-443" {
  load_balancer_arn = aws_lb.api-plain-example-com.id
  port              = 443
  protocol          = "TCP"
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.tcp-plain-example-com-0oe0v7.id
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "api.plain.example.com-443"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_lb_target_group" "tcp-plain-example-com-0oe0v7" {
  name                   = "tcp-plain-example-com-0oe0v7"
  vpc_id                 = aws_vpc.plain-example-com.id
  protocol               = "TCP"
  port                   = 443
  deregistration_delay   = 30
  connection_termination = true
  health_check {
    protocol            = "TCP"
    interval            = 10
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "tcp-plain-example-com-0oe0v7"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_route" "route-0-0-0-0--0" {
  route_table_id         = aws_route_table.plain-example-com.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.plain-example-com.id
}

resource "aws_route" "route-__--0" {
  route_table_id              = aws_route_table.plain-example-com.id
  destination_ipv6_cidr_block = "::/0"
  gateway_id                  = aws_internet_gateway.plain-example-com.id
}

resource "aws_route_table" "plain-example-com" {
  vpc_id = aws_vpc.plain-example-com.id
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "kubernetes.io/kops/role"                 = "public"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82jZP7bnGJgSzSL6i"
  }
}

resource "aws_route_table_association" "a-plain-example-com" {
  subnet_id      = aws_subnet.a-plain-example-com.id
  route_table_id = aws_route_table.plain-example-com.id
}

resource "aws_route_table_association" "b-plain-example-com" {
  subnet_id      = aws_subnet.b-plain-example-com.id
  route_table_id = aws_route_table.plain-example-com.id
}

resource "aws_security_group" "api-elb-plain-example-com" {
  name        = "api-elb.plain.example.com"
  description = "Security group for api ELB"
  vpc_id      = aws_vpc.plain-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "api-elb.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_security_group" "masters-plain-example-com" {
  name        = "masters.plain.example.com"
  description = "Security group for masters"
  vpc_id      = aws_vpc.plain-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "masters.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_security_group" "nodes-plain-example-com" {
  name        = "nodes.plain.example.com"
  description = "Security group for nodes"
  vpc_id      = aws_vpc.plain-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "nodes.plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_security_group_rule" "from-192-0-2-0--24-ingress-tcp-22to22-masters-plain-example-com" {
  security_group_id = aws_security_group.masters-plain-example-com.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["192.0.2.0/24"]
  description       = "upup plain.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "from-192-0-2-0--24-ingress-tcp-22to22-nodes-plain-example-com" {
  security_group_id = aws_security_group.nodes-plain-example-com.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["192.0.2.0/24"]
  description       = "upup plain.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "from-198-51-100-0--24-ingress-tcp-443to443-api-elb-plain-example-com" {
  security_group_id = aws_security_group.api-elb-plain-example-com.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["198.51.100.0/24"]
  description       = "upup plain.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "from-api-elb-plain-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.api-elb-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-api-elb-plain-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.api-elb-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-masters-plain-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.masters-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-masters-plain-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.masters-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-masters-plain-example-com-ingress-all-0to0-masters-plain-example-com" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.masters-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-masters-plain-example-com-ingress-all-0to0-nodes-plain-example-com" {
  security_group_id        = aws_security_group.nodes-plain-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.masters-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.nodes-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.nodes-plain-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-ingress-all-0to0-nodes-plain-example-com" {
  security_group_id        = aws_security_group.nodes-plain-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.nodes-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-ingress-tcp-1to2379-masters-plain-example-com" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 1
  to_port                  = 2379
  source_security_group_id = aws_security_group.nodes-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-ingress-tcp-2382to4000-masters-plain-example-com" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 2382
  to_port                  = 4000
  source_security_group_id = aws_security_group.nodes-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-ingress-tcp-4003to65535-masters-plain-example-com" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 4003
  to_port                  = 65535
  source_security_group_id = aws_security_group.nodes-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "from-nodes-plain-example-com-ingress-udp-1to65535-masters-plain-example-com" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "udp"
  from_port                = 1
  to_port                  = 65535
  source_security_group_id = aws_security_group.nodes-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "https-elb-to-master" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 443
  to_port                  = 443
  source_security_group_id = aws_security_group.api-elb-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "icmp-pmtu-api-elb-198-51-100-0--24" {
  security_group_id = aws_security_group.api-elb-plain-example-com.id
  type              = "ingress"
  protocol          = "icmp"
  from_port         = 3
  to_port           = 4
  cidr_blocks       = ["198.51.100.0/24"]
  description       = "upup plain.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "icmp-pmtu-cp-to-elb" {
  security_group_id        = aws_security_group.api-elb-plain-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.masters-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_security_group_rule" "icmp-pmtu-elb-to-cp" {
  security_group_id        = aws_security_group.masters-plain-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.api-elb-plain-example-com.id
  description              = "upup plain.example.com"
}

resource "aws_subnet" "a-plain-example-com" {
  vpc_id                                         = aws_vpc.plain-example-com.id
  availability_zone                              = "us-east-1a"
  cidr_block                                     = "10.10.0.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "a.plain.example.com"
    "SubnetType"                              = "Public"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "kubernetes.io/role/elb"                  = "1"
    "kubernetes.io/role/internal-elb"         = "1"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:4S1NHAzgjIRCRsNadg82nGJgSqdf4UzSL6i"
  }
}

resource "aws_subnet" "b-plain-example-com" {
  vpc_id                                         = aws_vpc.plain-example-com.id
  availability_zone                              = "us-east-1b"
  cidr_block                                     = "10.10.16.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "b.plain.example.com"
    "SubnetType"                              = "Public"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "kubernetes.io/role/elb"                  = "1"
    "kubernetes.io/role/internal-elb"         = "1"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:4S1NHAzgjIRCRsNadg82nGJgSqdf4UzSL6i"
  }
}

resource "aws_vpc" "plain-example-com" {
  cidr_block                       = "10.10.0.0/16"
  assign_generated_ipv6_cidr_block = true
  enable_dns_support               = true
  enable_dns_hostnames             = true
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_vpc_dhcp_options" "plain-example-com" {
  domain_name         = "ec2.internal"
  domain_name_servers = ["AmazonProvidedDNS"]
  tags = {
    "KubernetesCluster"                       = "plain.example.com"
    "Name"                                    = "plain.example.com"
    "kubernetes.io/cluster/plain.example.com" = "owned"
    "team"                                    = "platform"
    "upup/managed"                            = "terraform:RCRsNadg82nGJgSzSL6i"
  }
}

resource "aws_vpc_dhcp_options_association" "plain-example-com" {
  vpc_id          = aws_vpc.plain-example-com.id
  dhcp_options_id = aws_vpc_dhcp_options.plain-example-com.id
}
