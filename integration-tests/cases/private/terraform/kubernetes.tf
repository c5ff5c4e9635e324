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
  bastion_autoscaling_group_ids     = [aws_autoscaling_group.bastion-private-example-com.id]
  bastion_security_group_ids        = [aws_security_group.bastion-private-example-com.id]
  bastions_role_arn                 = aws_iam_role.bastions-private-example-com.arn
  bastions_role_name                = aws_iam_role.bastions-private-example-com.id
  cluster_name                      = "private.example.com"
  master_autoscaling_group_ids      = [aws_autoscaling_group.control-plane-masters-private-example-com.id]
  master_security_group_ids         = [aws_security_group.masters-private-example-com.id]
  masters_role_arn                  = aws_iam_role.masters-private-example-com.arn
  masters_role_name                 = aws_iam_role.masters-private-example-com.id
  node_autoscaling_group_ids        = [aws_autoscaling_group.nodes-private-example-com.id]
  node_security_group_ids           = [aws_security_group.nodes-private-example-com.id]
  node_subnet_ids                   = [aws_subnet.a-private-example-com.id]
  nodes_role_arn                    = aws_iam_role.nodes-private-example-com.arn
  nodes_role_name                   = aws_iam_role.nodes-private-example-com.id
  region                            = "us-east-1"
  route_table_private-us-east-1a_id = aws_route_table.private-us-east-1a-private-example-com.id
  route_table_public_id             = aws_route_table.private-example-com.id
  subnet_a_id                       = aws_subnet.a-private-example-com.id
  subnet_utility-a_id               = aws_subnet.utility-a-private-example-com.id
  vpc_cidr_block                    = aws_vpc.private-example-com.cidr_block
  vpc_id                            = aws_vpc.private-example-com.id
  vpc_ipv6_cidr_block               = aws_vpc.private-example-com.ipv6_cidr_block
  vpc_ipv6_cidr_length              = "56"
}

output "bastion_autoscaling_group_ids" {
  value = local.bastion_autoscaling_group_ids
}

output "bastion_security_group_ids" {
  value = local.bastion_security_group_ids
}

output "bastions_role_arn" {
  value = local.bastions_role_arn
}

output "bastions_role_name" {
  value = local.bastions_role_name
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

output "route_table_private-us-east-1a_id" {
  value = local.route_table_private-us-east-1a_id
}

output "route_table_public_id" {
  value = local.route_table_public_id
}

output "subnet_a_id" {
  value = local.subnet_a_id
}

output "subnet_utility-a_id" {
  value = local.subnet_utility-a_id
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
  for_each = toset([])
  lifecycle {
    prevent_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "admitted" {
  input = "293 bytes, sha256 3ae80b95da33ad10"
  depends_on = [
    aws_security_group_rule.from-10-0-0-0--8-ingress-tcp-443to443-api-elb-private-example-com,
    aws_security_group_rule.from-192-0-2-0--24-ingress-tcp-22to22-bastion-elb-private-example-com,
    aws_security_group_rule.icmp-pmtu-api-elb-10-0-0-0--8,
    aws_security_group_rule.icmp-pmtu-ssh-nlb-192-0-2-0--24,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "attached" {
  input = "61 bytes, sha256 460255cc7c34a0ca"
  depends_on = [
    aws_iam_role_policy_attachment.node-policyoverride-1121876390,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

# Keeps what leaves this list until the rest of it is in place.
resource "terraform_data" "granted" {
  input = "155 bytes, sha256 74e4051daa7c430d"
  depends_on = [
    aws_iam_role_policy.masters-private-example-com,
    aws_iam_role_policy.nodes-private-example-com,
    aws_iam_role_policy_attachment.node-policyoverride-1121876390,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_attachment" "bastion-private-example-com--bastion-private-example-c-nc71l4" {
  autoscaling_group_name = aws_autoscaling_group.bastion-private-example-com.id
  lb_target_group_arn    = aws_lb_target_group.bastion-private-example-c-nc71l4.id
}

resource "aws_autoscaling_attachment" "control-plane-masters-private-example-com--tcp-private-example-com-ba4olc" {
  autoscaling_group_name = aws_autoscaling_group.control-plane-masters-private-example-com.id
  lb_target_group_arn    = aws_lb_target_group.tcp-private-example-com-ba4olc.id
}

resource "aws_autoscaling_group" "bastion-private-example-com" {
  name                      = "bastion.private.example.com"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.utility-a-private-example-com.id]
  enabled_metrics           = ["GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = false
  capacity_rebalance        = false
  max_instance_lifetime     = 0
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = [aws_lb_target_group.bastion-private-example-c-nc71l4.id]
  launch_template {
    id      = aws_launch_template.bastion-private-example-com.id
    version = aws_launch_template.bastion-private-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "private.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "bastion.private.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/role/bastion"
    value               = "1"
    propagate_at_launch = true
  }
  tag {
    key                 = "kops.k8s.io/instancegroup"
    value               = "bastion"
    propagate_at_launch = true
  }
  tag {
    key                 = "kubernetes.io/cluster/private.example.com"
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
    value               = "terraform:RCRsNRLFwPVd0gGmnHBanGJgSzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_route_table_association.utility-a-private-example-com, aws_route.route-0-0-0-0--0, aws_route.route-__--0]
}

resource "aws_autoscaling_group" "control-plane-masters-private-example-com" {
  name                      = "control-plane.masters.private.example.com"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.a-private-example-com.id]
  enabled_metrics           = ["GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = false
  capacity_rebalance        = false
  max_instance_lifetime     = 0
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = [aws_lb_target_group.tcp-private-example-com-ba4olc.id]
  launch_template {
    id      = aws_launch_template.control-plane-masters-private-example-com.id
    version = aws_launch_template.control-plane-masters-private-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "private.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "control-plane.masters.private.example.com"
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
    key                 = "kubernetes.io/cluster/private.example.com"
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
    value               = "terraform:MdQKwRCRsNRLFwPVd0gGXWvdcjXTOgnGJgSs8NiDw1TnYzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_iam_role_policy.masters-private-example-com, aws_route_table_association.private-a-private-example-com, aws_route.route-private-us-east-1a-0-0-0-0--0]
}

resource "aws_autoscaling_group" "nodes-private-example-com" {
  name                      = "nodes.private.example.com"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.a-private-example-com.id]
  enabled_metrics           = ["GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = false
  capacity_rebalance        = false
  max_instance_lifetime     = 0
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = []
  launch_template {
    id      = aws_launch_template.nodes-private-example-com.id
    version = aws_launch_template.nodes-private-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "private.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "nodes.private.example.com"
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
    key                 = "kubernetes.io/cluster/private.example.com"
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
    value               = "terraform:94UMHRCRsNRLFwPVd0gGeUpMPnGJgSzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_iam_role_policy.nodes-private-example-com, aws_route_table_association.private-a-private-example-com, aws_route.route-private-us-east-1a-0-0-0-0--0]
}

resource "aws_eip" "us-east-1a-private-example-com" {
  domain = "vpc"
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "us-east-1a.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_instance_profile" "bastions-private-example-com" {
  name = "bastions.private.example.com"
  role = aws_iam_role.bastions-private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastions.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_instance_profile" "masters-private-example-com" {
  name = "masters.private.example.com"
  role = aws_iam_role.masters-private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "masters.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_instance_profile" "nodes-private-example-com" {
  name = "nodes.private.example.com"
  role = aws_iam_role.nodes-private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "nodes.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_role" "bastions-private-example-com" {
  name               = "bastions.private.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_bastions.private.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastions.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_role" "masters-private-example-com" {
  name               = "masters.private.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_masters.private.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "masters.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_role" "nodes-private-example-com" {
  name               = "nodes.private.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_nodes.private.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "nodes.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_iam_role_policy" "masters-private-example-com" {
  name       = "masters.private.example.com"
  role       = aws_iam_role.masters-private-example-com.id
  policy     = file("${path.module}/data/aws_iam_role_policy_masters.private.example.com_policy")
  depends_on = [terraform_data.attached]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role_policy" "nodes-private-example-com" {
  name       = "nodes.private.example.com"
  role       = aws_iam_role.nodes-private-example-com.id
  policy     = file("${path.module}/data/aws_iam_role_policy_nodes.private.example.com_policy")
  depends_on = [terraform_data.attached]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_iam_role_policy_attachment" "node-policyoverride-1121876390" {
  role       = aws_iam_role.nodes-private-example-com.id
  policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_internet_gateway" "private-example-com" {
  vpc_id = aws_vpc.private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_launch_template" "bastion-private-example-com" {
  name          = "bastion.private.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "t3.micro"
  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_type           = "gp3"
      volume_size           = 32
      iops                  = 3000
      throughput            = 125
      encrypted             = true
      delete_on_termination = true
    }
  }
  iam_instance_profile {
    name = aws_iam_instance_profile.bastions-private-example-com.id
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
    security_groups             = [aws_security_group.bastion-private-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                         = "private.example.com"
      "Name"                                      = "bastion.private.example.com"
      "k8s.io/role/bastion"                       = "1"
      "kops.k8s.io/instancegroup"                 = "bastion"
      "kubernetes.io/cluster/private.example.com" = "owned"
      "team"                                      = "platform"
      "upup/managed"                              = "terraform:RCRsNRLFwPVd0gGmnHBanGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                         = "private.example.com"
      "Name"                                      = "bastion.private.example.com"
      "k8s.io/role/bastion"                       = "1"
      "kops.k8s.io/instancegroup"                 = "bastion"
      "kubernetes.io/cluster/private.example.com" = "owned"
      "team"                                      = "platform"
      "upup/managed"                              = "terraform:RCRsNRLFwPVd0gGmnHBanGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                         = "private.example.com"
      "Name"                                      = "bastion.private.example.com"
      "k8s.io/role/bastion"                       = "1"
      "kops.k8s.io/instancegroup"                 = "bastion"
      "kubernetes.io/cluster/private.example.com" = "owned"
      "team"                                      = "platform"
      "upup/managed"                              = "terraform:RCRsNRLFwPVd0gGmnHBanGJgSzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion.private.example.com"
    "k8s.io/role/bastion"                       = "1"
    "kops.k8s.io/instancegroup"                 = "bastion"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNRLFwPVd0gGmnHBanGJgSzSL6i"
  }
}

resource "aws_launch_template" "control-plane-masters-private-example-com" {
  name          = "control-plane.masters.private.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "m5.large"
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
    name = aws_iam_instance_profile.masters-private-example-com.id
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
    associate_public_ip_address = false
    delete_on_termination       = true
    ipv6_address_count          = 0
    security_groups             = [aws_security_group.masters-private-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                                                     = "private.example.com"
      "Name"                                                                                                  = "control-plane.masters.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/private.example.com"                                                             = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPVd0gGXWvdcjXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                                                     = "private.example.com"
      "Name"                                                                                                  = "control-plane.masters.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/private.example.com"                                                             = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPVd0gGXWvdcjXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                                                     = "private.example.com"
      "Name"                                                                                                  = "control-plane.masters.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
      "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
      "k8s.io/role/control-plane"                                                                             = "1"
      "k8s.io/role/master"                                                                                    = "1"
      "kops.k8s.io/instancegroup"                                                                             = "control-plane"
      "kubernetes.io/cluster/private.example.com"                                                             = "owned"
      "team"                                                                                                  = "platform"
      "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPVd0gGXWvdcjXTOgnGJgSs8NiDw1TnYzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                                                                                     = "private.example.com"
    "Name"                                                                                                  = "control-plane.masters.private.example.com"
    "k8s.io/cluster-autoscaler/node-template/label/kops.k8s.io/kops-controller-pki"                         = ""
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/control-plane"                   = ""
    "k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/exclude-from-external-load-balancers" = ""
    "k8s.io/role/control-plane"                                                                             = "1"
    "k8s.io/role/master"                                                                                    = "1"
    "kops.k8s.io/instancegroup"                                                                             = "control-plane"
    "kubernetes.io/cluster/private.example.com"                                                             = "owned"
    "team"                                                                                                  = "platform"
    "upup/managed"                                                                                          = "terraform:MdQKwRCRsNRLFwPVd0gGXWvdcjXTOgnGJgSs8NiDw1TnYzSL6i"
  }
}

resource "aws_launch_template" "nodes-private-example-com" {
  name          = "nodes.private.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "m5.large"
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
  iam_instance_profile {
    name = aws_iam_instance_profile.nodes-private-example-com.id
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
    associate_public_ip_address = false
    delete_on_termination       = true
    ipv6_address_count          = 0
    security_groups             = [aws_security_group.nodes-private-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                          = "private.example.com"
      "Name"                                                                       = "nodes.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/private.example.com"                                  = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPVd0gGeUpMPnGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                          = "private.example.com"
      "Name"                                                                       = "nodes.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/private.example.com"                                  = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPVd0gGeUpMPnGJgSzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                          = "private.example.com"
      "Name"                                                                       = "nodes.private.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/private.example.com"                                  = "owned"
      "team"                                                                       = "platform"
      "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPVd0gGeUpMPnGJgSzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                                                          = "private.example.com"
    "Name"                                                                       = "nodes.private.example.com"
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
    "k8s.io/role/node"                                                           = "1"
    "kops.k8s.io/instancegroup"                                                  = "nodes"
    "kubernetes.io/cluster/private.example.com"                                  = "owned"
    "team"                                                                       = "platform"
    "upup/managed"                                                               = "terraform:94UMHRCRsNRLFwPVd0gGeUpMPnGJgSzSL6i"
  }
}

resource "aws_lb" "api-private-example-com" {
  name                             = "api-private-example-com-jsr826"
  load_balancer_type               = "network"
  internal                         = true
  ip_address_type                  = "ipv4"
  security_groups                  = [aws_security_group.api-elb-private-example-com.id]
  enable_cross_zone_load_balancing = false
  subnet_mapping {
    subnet_id = aws_subnet.a-private-example-com.id
  }
  access_logs {
    enabled = false
    bucket  = ""
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "api.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_lb" "bastion-private-example-com" {
  name                             = "bastion-private-example-c-nc71l4"
  load_balancer_type               = "network"
  internal                         = false
  ip_address_type                  = "ipv4"
  security_groups                  = [aws_security_group.bastion-elb-private-example-com.id]
  enable_cross_zone_load_balancing = false
  subnet_mapping {
    subnet_id = aws_subnet.utility-a-private-example-com.id
  }
  access_logs {
    enabled = false
    bucket  = ""
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
  depends_on = [aws_internet_gateway.private-example-com]
}

resource "aws_lb_listener" "api-private-example-com-443" {
  load_balancer_arn = aws_lb.api-private-example-com.id
  port              = 443
  protocol          = "TCP"
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.tcp-private-example-com-ba4olc.id
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "api.private.example.com-443"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_lb_listener" "bastion-private-example-com-22" {
  load_balancer_arn = aws_lb.bastion-private-example-com.id
  port              = 22
  protocol          = "TCP"
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.bastion-private-example-c-nc71l4.id
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion.private.example.com-22"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_lb_target_group" "bastion-private-example-c-nc71l4" {
  name                   = "bastion-private-example-c-nc71l4"
  vpc_id                 = aws_vpc.private-example-com.id
  protocol               = "TCP"
  port                   = 22
  deregistration_delay   = 30
  connection_termination = true
  health_check {
    protocol            = "TCP"
    interval            = 10
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion-private-example-c-nc71l4"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_lb_target_group" "tcp-private-example-com-ba4olc" {
  name                   = "tcp-private-example-com-ba4olc"
  vpc_id                 = aws_vpc.private-example-com.id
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
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "tcp-private-example-com-ba4olc"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_nat_gateway" "us-east-1a-private-example-com" {
  subnet_id     = aws_subnet.utility-a-private-example-com.id
  allocation_id = aws_eip.us-east-1a-private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "us-east-1a.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
  depends_on = [aws_internet_gateway.private-example-com]
}

resource "aws_route" "route-0-0-0-0--0" {
  route_table_id         = aws_route_table.private-example-com.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.private-example-com.id
}

resource "aws_route" "route-__--0" {
  route_table_id              = aws_route_table.private-example-com.id
  destination_ipv6_cidr_block = "::/0"
  gateway_id                  = aws_internet_gateway.private-example-com.id
}

resource "aws_route" "route-private-us-east-1a-0-0-0-0--0" {
  route_table_id         = aws_route_table.private-us-east-1a-private-example-com.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.us-east-1a-private-example-com.id
}

resource "aws_route_table" "private-example-com" {
  vpc_id = aws_vpc.private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "kubernetes.io/kops/role"                   = "public"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGjZP7bnGJgSzSL6i"
  }
}

resource "aws_route_table" "private-us-east-1a-private-example-com" {
  vpc_id = aws_vpc.private-example-com.id
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "private-us-east-1a.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "kubernetes.io/kops/role"                   = "private-us-east-1a"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGjZP7bnGJgSzSL6i"
  }
}

resource "aws_route_table_association" "private-a-private-example-com" {
  subnet_id      = aws_subnet.a-private-example-com.id
  route_table_id = aws_route_table.private-us-east-1a-private-example-com.id
}

resource "aws_route_table_association" "utility-a-private-example-com" {
  subnet_id      = aws_subnet.utility-a-private-example-com.id
  route_table_id = aws_route_table.private-example-com.id
}

resource "aws_security_group" "api-elb-private-example-com" {
  name        = "api-elb.private.example.com"
  description = "Security group for api ELB"
  vpc_id      = aws_vpc.private-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "api-elb.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_security_group" "bastion-elb-private-example-com" {
  name        = "bastion-elb.private.example.com"
  description = "Security group for bastion ELB"
  vpc_id      = aws_vpc.private-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion-elb.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_security_group" "bastion-private-example-com" {
  name        = "bastion.private.example.com"
  description = "Security group for bastion"
  vpc_id      = aws_vpc.private-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "bastion.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_security_group" "masters-private-example-com" {
  name        = "masters.private.example.com"
  description = "Security group for masters"
  vpc_id      = aws_vpc.private-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "masters.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_security_group" "nodes-private-example-com" {
  name        = "nodes.private.example.com"
  description = "Security group for nodes"
  vpc_id      = aws_vpc.private-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "nodes.private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_security_group_rule" "from-10-0-0-0--8-ingress-tcp-443to443-api-elb-private-example-com" {
  security_group_id = aws_security_group.api-elb-private-example-com.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.0.0.0/8"]
  description       = "upup private.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "from-192-0-2-0--24-ingress-tcp-22to22-bastion-elb-private-example-com" {
  security_group_id = aws_security_group.bastion-elb-private-example-com.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["192.0.2.0/24"]
  description       = "upup private.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "from-api-elb-private-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.api-elb-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-api-elb-private-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.api-elb-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-bastion-elb-private-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.bastion-elb-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-bastion-elb-private-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.bastion-elb-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-bastion-elb-private-example-com-ingress-icmp-3to4-bastion-private-example-com" {
  security_group_id        = aws_security_group.bastion-private-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.bastion-elb-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-bastion-elb-private-example-com-ingress-tcp-22to22-bastion-private-example-com" {
  security_group_id        = aws_security_group.bastion-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 22
  to_port                  = 22
  source_security_group_id = aws_security_group.bastion-elb-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-bastion-private-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.bastion-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-bastion-private-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.bastion-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-bastion-private-example-com-ingress-icmp-3to4-bastion-elb-private-example-com" {
  security_group_id        = aws_security_group.bastion-elb-private-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.bastion-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-bastion-private-example-com-ingress-tcp-22to22-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 22
  to_port                  = 22
  source_security_group_id = aws_security_group.bastion-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-bastion-private-example-com-ingress-tcp-22to22-nodes-private-example-com" {
  security_group_id        = aws_security_group.nodes-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 22
  to_port                  = 22
  source_security_group_id = aws_security_group.bastion-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-masters-private-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.masters-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-masters-private-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.masters-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-masters-private-example-com-ingress-all-0to0-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.masters-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-masters-private-example-com-ingress-all-0to0-nodes-private-example-com" {
  security_group_id        = aws_security_group.nodes-private-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.masters-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-nodes-private-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.nodes-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-nodes-private-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.nodes-private-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-nodes-private-example-com-ingress-all-0to0-nodes-private-example-com" {
  security_group_id        = aws_security_group.nodes-private-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.nodes-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-nodes-private-example-com-ingress-tcp-1to2379-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 1
  to_port                  = 2379
  source_security_group_id = aws_security_group.nodes-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-nodes-private-example-com-ingress-tcp-2382to4000-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 2382
  to_port                  = 4000
  source_security_group_id = aws_security_group.nodes-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-nodes-private-example-com-ingress-tcp-4003to65535-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 4003
  to_port                  = 65535
  source_security_group_id = aws_security_group.nodes-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "from-nodes-private-example-com-ingress-udp-1to65535-masters-private-example-com" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "udp"
  from_port                = 1
  to_port                  = 65535
  source_security_group_id = aws_security_group.nodes-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "https-elb-to-master" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 443
  to_port                  = 443
  source_security_group_id = aws_security_group.api-elb-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "icmp-pmtu-api-elb-10-0-0-0--8" {
  security_group_id = aws_security_group.api-elb-private-example-com.id
  type              = "ingress"
  protocol          = "icmp"
  from_port         = 3
  to_port           = 4
  cidr_blocks       = ["10.0.0.0/8"]
  description       = "upup private.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "icmp-pmtu-cp-to-elb" {
  security_group_id        = aws_security_group.api-elb-private-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.masters-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "icmp-pmtu-elb-to-cp" {
  security_group_id        = aws_security_group.masters-private-example-com.id
  type                     = "ingress"
  protocol                 = "icmp"
  from_port                = 3
  to_port                  = 4
  source_security_group_id = aws_security_group.api-elb-private-example-com.id
  description              = "upup private.example.com"
}

resource "aws_security_group_rule" "icmp-pmtu-ssh-nlb-192-0-2-0--24" {
  security_group_id = aws_security_group.bastion-elb-private-example-com.id
  type              = "ingress"
  protocol          = "icmp"
  from_port         = 3
  to_port           = 4
  cidr_blocks       = ["192.0.2.0/24"]
  description       = "upup private.example.com"
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_subnet" "a-private-example-com" {
  vpc_id                                         = aws_vpc.private-example-com.id
  availability_zone                              = "us-east-1a"
  cidr_block                                     = "10.20.0.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "a.private.example.com"
    "SubnetType"                                = "Private"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "kubernetes.io/role/internal-elb"           = "1"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:4S1NHAzgjIRCRsNVd0gGnGJgSzSL6i"
  }
  depends_on = [aws_vpc_ipv4_cidr_block_association.cidr-10-20-0-0--16]
}

resource "aws_subnet" "utility-a-private-example-com" {
  vpc_id                                         = aws_vpc.private-example-com.id
  availability_zone                              = "us-east-1a"
  cidr_block                                     = "10.10.0.0/24"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "utility-a.private.example.com"
    "SubnetType"                                = "Utility"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "kubernetes.io/role/elb"                    = "1"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:4S1NHRCRsNVd0gGnGJgSqdf4UzSL6i"
  }
}

resource "aws_vpc" "private-example-com" {
  cidr_block                       = "10.10.0.0/16"
  assign_generated_ipv6_cidr_block = true
  enable_dns_support               = true
  enable_dns_hostnames             = true
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_vpc_dhcp_options" "private-example-com" {
  domain_name         = "ec2.internal"
  domain_name_servers = ["AmazonProvidedDNS"]
  tags = {
    "KubernetesCluster"                         = "private.example.com"
    "Name"                                      = "private.example.com"
    "kubernetes.io/cluster/private.example.com" = "owned"
    "team"                                      = "platform"
    "upup/managed"                              = "terraform:RCRsNVd0gGnGJgSzSL6i"
  }
}

resource "aws_vpc_dhcp_options_association" "private-example-com" {
  vpc_id          = aws_vpc.private-example-com.id
  dhcp_options_id = aws_vpc_dhcp_options.private-example-com.id
}

resource "aws_vpc_ipv4_cidr_block_association" "cidr-10-20-0-0--16" {
  vpc_id     = aws_vpc.private-example-com.id
  cidr_block = "10.20.0.0/16"
}
