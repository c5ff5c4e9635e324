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
  cluster_name               = "heavy-tags.example.com"
  node_autoscaling_group_ids = [aws_autoscaling_group.nodes-heavy-tags-example-com.id]
  node_security_group_ids    = [aws_security_group.nodes-heavy-tags-example-com.id]
  node_subnet_ids            = [aws_subnet.a-heavy-tags-example-com.id, aws_subnet.b-heavy-tags-example-com.id]
  nodes_role_arn             = aws_iam_role.nodes-heavy-tags-example-com.arn
  nodes_role_name            = aws_iam_role.nodes-heavy-tags-example-com.id
  region                     = "us-east-1"
  route_table_public_id      = aws_route_table.heavy-tags-example-com.id
  subnet_a_id                = aws_subnet.a-heavy-tags-example-com.id
  subnet_b_id                = aws_subnet.b-heavy-tags-example-com.id
  vpc_cidr_block             = aws_vpc.heavy-tags-example-com.cidr_block
  vpc_id                     = aws_vpc.heavy-tags-example-com.id
  vpc_ipv6_cidr_block        = aws_vpc.heavy-tags-example-com.ipv6_cidr_block
  vpc_ipv6_cidr_length       = "56"
}

output "cluster_name" {
  value = local.cluster_name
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
  for_each = toset([])
  lifecycle {
    prevent_destroy = true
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
  input = "59 bytes, sha256 5bc4d46f173cab4b"
  depends_on = [
    aws_iam_role_policy.additional-nodes-heavy-tags-example-com,
  ]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_group" "nodes-heavy-tags-example-com" {
  name                      = "nodes.heavy-tags.example.com"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.a-heavy-tags-example-com.id, aws_subnet.b-heavy-tags-example-com.id]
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
    id      = aws_launch_template.nodes-heavy-tags-example-com.id
    version = aws_launch_template.nodes-heavy-tags-example-com.latest_version
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "heavy-tags.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "nodes.heavy-tags.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "approved"
    value               = "yes"
    propagate_at_launch = true
  }
  tag {
    key                 = "cost-centre"
    value               = "1001"
    propagate_at_launch = true
  }
  tag {
    key                 = "empty"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "for"
    value               = "keyword"
    propagate_at_launch = true
  }
  tag {
    key                 = "interpolation"
    value               = "$${var.x} $$${y} %%{if z}"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node"
    value               = ""
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/label/pool"
    value               = "batch"
    propagate_at_launch = true
  }
  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/taint/dedicated"
    value               = "batch:NoSchedule"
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
    key                 = "kubernetes.io/cluster/heavy-tags.example.com"
    value               = "owned"
    propagate_at_launch = true
  }
  tag {
    key                 = "lines"
    value               = "one\ntwo"
    propagate_at_launch = true
  }
  tag {
    key                 = "looks-like-a-ref"
    value               = "eyJSZWYiOiJ4In0="
    propagate_at_launch = true
  }
  tag {
    key                 = "quotes"
    value               = "say \"hi\" \\ <b>&</b>"
    propagate_at_launch = true
  }
  tag {
    key                 = "t01"
    value               = "v01"
    propagate_at_launch = true
  }
  tag {
    key                 = "t02"
    value               = "v02"
    propagate_at_launch = true
  }
  tag {
    key                 = "t03"
    value               = "v03"
    propagate_at_launch = true
  }
  tag {
    key                 = "t04"
    value               = "v04"
    propagate_at_launch = true
  }
  tag {
    key                 = "t05"
    value               = "v05"
    propagate_at_launch = true
  }
  tag {
    key                 = "t06"
    value               = "v06"
    propagate_at_launch = true
  }
  tag {
    key                 = "t07"
    value               = "v07"
    propagate_at_launch = true
  }
  tag {
    key                 = "t08"
    value               = "v08"
    propagate_at_launch = true
  }
  tag {
    key                 = "t09"
    value               = "v09"
    propagate_at_launch = true
  }
  tag {
    key                 = "t10"
    value               = "v10"
    propagate_at_launch = true
  }
  tag {
    key                 = "t11"
    value               = "v11"
    propagate_at_launch = true
  }
  tag {
    key                 = "t12"
    value               = "v12"
    propagate_at_launch = true
  }
  tag {
    key                 = "upup/managed"
    value               = "terraform:2wyXg5ePQB6Fg6O94UMH9NKbEABLV0DLENWECjSIHHC33Hk6R8NJCrLOTBxlQbnV9RCRsNRLFwPUI18qXp2ona6xm6drAEheUpMPk8RewlE5QBlnPmEqA36Rr54fJrWG7essi1bxW9dQzSL6i"
    propagate_at_launch = true
  }
  tag {
    key                 = "équipe"
    value               = "données"
    propagate_at_launch = true
  }
  depends_on = [aws_iam_role_policy.additional-nodes-heavy-tags-example-com, aws_route_table_association.a-heavy-tags-example-com, aws_route.route-0-0-0-0--0, aws_route.route-__--0, aws_route_table_association.b-heavy-tags-example-com]
}

resource "aws_iam_instance_profile" "nodes-heavy-tags-example-com" {
  name = "nodes.heavy-tags.example.com"
  role = aws_iam_role.nodes-heavy-tags-example-com.id
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "nodes.heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_iam_role" "nodes-heavy-tags-example-com" {
  name               = "nodes.heavy-tags.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_nodes.heavy-tags.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "nodes.heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_iam_role_policy" "additional-nodes-heavy-tags-example-com" {
  name       = "additional.nodes.heavy-tags.example.com"
  role       = aws_iam_role.nodes-heavy-tags-example-com.id
  policy     = file("${path.module}/data/aws_iam_role_policy_additional.nodes.heavy-tags.example.com_policy")
  depends_on = [terraform_data.attached]
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_internet_gateway" "heavy-tags-example-com" {
  vpc_id = aws_vpc.heavy-tags-example-com.id
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_launch_template" "nodes-heavy-tags-example-com" {
  name          = "nodes.heavy-tags.example.com"
  image_id      = "ami-0f3caa1cf4417e51b"
  instance_type = "m5.large"
  user_data     = filebase64("${path.module}/data/aws_launch_template_nodes.heavy-tags.example.com_user_data")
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
    name = aws_iam_instance_profile.nodes-heavy-tags-example-com.id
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
    security_groups             = [aws_security_group.nodes-heavy-tags-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                          = "heavy-tags.example.com"
      "Name"                                                                       = "nodes.heavy-tags.example.com"
      "approved"                                                                   = "yes"
      "cost-centre"                                                                = "1001"
      "empty"                                                                      = ""
      "for"                                                                        = "keyword"
      "interpolation"                                                              = "$${var.x} $$${y} %%{if z}"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/cluster-autoscaler/node-template/label/pool"                         = "batch"
      "k8s.io/cluster-autoscaler/node-template/taint/dedicated"                    = "batch:NoSchedule"
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/heavy-tags.example.com"                               = "owned"
      "lines"                                                                      = "one\ntwo"
      "looks-like-a-ref"                                                           = "eyJSZWYiOiJ4In0="
      "quotes"                                                                     = "say \"hi\" \\ <b>&</b>"
      "t01"                                                                        = "v01"
      "t02"                                                                        = "v02"
      "t03"                                                                        = "v03"
      "t04"                                                                        = "v04"
      "t05"                                                                        = "v05"
      "t06"                                                                        = "v06"
      "t07"                                                                        = "v07"
      "t08"                                                                        = "v08"
      "t09"                                                                        = "v09"
      "t10"                                                                        = "v10"
      "t11"                                                                        = "v11"
      "t12"                                                                        = "v12"
      "upup/managed"                                                               = "terraform:2wyXg5ePQB6Fg6O94UMH9NKbEABLV0DLENWECjSIHHC33Hk6R8NJCrLOTBxlQbnV9RCRsNRLFwPUI18qXp2ona6xm6drAEheUpMPk8RewlE5QBlnPmEqA36Rr54fJrWG7essi1bxW9dQzSL6i"
      "équipe"                                                                     = "données"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                          = "heavy-tags.example.com"
      "Name"                                                                       = "nodes.heavy-tags.example.com"
      "approved"                                                                   = "yes"
      "cost-centre"                                                                = "1001"
      "empty"                                                                      = ""
      "for"                                                                        = "keyword"
      "interpolation"                                                              = "$${var.x} $$${y} %%{if z}"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/cluster-autoscaler/node-template/label/pool"                         = "batch"
      "k8s.io/cluster-autoscaler/node-template/taint/dedicated"                    = "batch:NoSchedule"
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/heavy-tags.example.com"                               = "owned"
      "lines"                                                                      = "one\ntwo"
      "looks-like-a-ref"                                                           = "eyJSZWYiOiJ4In0="
      "quotes"                                                                     = "say \"hi\" \\ <b>&</b>"
      "t01"                                                                        = "v01"
      "t02"                                                                        = "v02"
      "t03"                                                                        = "v03"
      "t04"                                                                        = "v04"
      "t05"                                                                        = "v05"
      "t06"                                                                        = "v06"
      "t07"                                                                        = "v07"
      "t08"                                                                        = "v08"
      "t09"                                                                        = "v09"
      "t10"                                                                        = "v10"
      "t11"                                                                        = "v11"
      "t12"                                                                        = "v12"
      "upup/managed"                                                               = "terraform:2wyXg5ePQB6Fg6O94UMH9NKbEABLV0DLENWECjSIHHC33Hk6R8NJCrLOTBxlQbnV9RCRsNRLFwPUI18qXp2ona6xm6drAEheUpMPk8RewlE5QBlnPmEqA36Rr54fJrWG7essi1bxW9dQzSL6i"
      "équipe"                                                                     = "données"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                          = "heavy-tags.example.com"
      "Name"                                                                       = "nodes.heavy-tags.example.com"
      "approved"                                                                   = "yes"
      "cost-centre"                                                                = "1001"
      "empty"                                                                      = ""
      "for"                                                                        = "keyword"
      "interpolation"                                                              = "$${var.x} $$${y} %%{if z}"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/cluster-autoscaler/node-template/label/pool"                         = "batch"
      "k8s.io/cluster-autoscaler/node-template/taint/dedicated"                    = "batch:NoSchedule"
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/heavy-tags.example.com"                               = "owned"
      "lines"                                                                      = "one\ntwo"
      "looks-like-a-ref"                                                           = "eyJSZWYiOiJ4In0="
      "quotes"                                                                     = "say \"hi\" \\ <b>&</b>"
      "t01"                                                                        = "v01"
      "t02"                                                                        = "v02"
      "t03"                                                                        = "v03"
      "t04"                                                                        = "v04"
      "t05"                                                                        = "v05"
      "t06"                                                                        = "v06"
      "t07"                                                                        = "v07"
      "t08"                                                                        = "v08"
      "t09"                                                                        = "v09"
      "t10"                                                                        = "v10"
      "t11"                                                                        = "v11"
      "t12"                                                                        = "v12"
      "upup/managed"                                                               = "terraform:2wyXg5ePQB6Fg6O94UMH9NKbEABLV0DLENWECjSIHHC33Hk6R8NJCrLOTBxlQbnV9RCRsNRLFwPUI18qXp2ona6xm6drAEheUpMPk8RewlE5QBlnPmEqA36Rr54fJrWG7essi1bxW9dQzSL6i"
      "équipe"                                                                     = "données"
    }
  }
  tags = {
    "KubernetesCluster"                                                          = "heavy-tags.example.com"
    "Name"                                                                       = "nodes.heavy-tags.example.com"
    "approved"                                                                   = "yes"
    "cost-centre"                                                                = "1001"
    "empty"                                                                      = ""
    "for"                                                                        = "keyword"
    "interpolation"                                                              = "$${var.x} $$${y} %%{if z}"
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
    "k8s.io/cluster-autoscaler/node-template/label/pool"                         = "batch"
    "k8s.io/cluster-autoscaler/node-template/taint/dedicated"                    = "batch:NoSchedule"
    "k8s.io/role/node"                                                           = "1"
    "kops.k8s.io/instancegroup"                                                  = "nodes"
    "kubernetes.io/cluster/heavy-tags.example.com"                               = "owned"
    "lines"                                                                      = "one\ntwo"
    "looks-like-a-ref"                                                           = "eyJSZWYiOiJ4In0="
    "quotes"                                                                     = "say \"hi\" \\ <b>&</b>"
    "t01"                                                                        = "v01"
    "t02"                                                                        = "v02"
    "t03"                                                                        = "v03"
    "t04"                                                                        = "v04"
    "t05"                                                                        = "v05"
    "t06"                                                                        = "v06"
    "t07"                                                                        = "v07"
    "t08"                                                                        = "v08"
    "t09"                                                                        = "v09"
    "t10"                                                                        = "v10"
    "t11"                                                                        = "v11"
    "t12"                                                                        = "v12"
    "upup/managed"                                                               = "terraform:2wyXg5ePQB6Fg6O94UMH9NKbEABLV0DLENWECjSIHHC33Hk6R8NJCrLOTBxlQbnV9RCRsNRLFwPUI18qXp2ona6xm6drAEheUpMPk8RewlE5QBlnPmEqA36Rr54fJrWG7essi1bxW9dQzSL6i"
    "équipe"                                                                     = "données"
  }
}

resource "aws_route" "route-0-0-0-0--0" {
  route_table_id         = aws_route_table.heavy-tags-example-com.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.heavy-tags-example-com.id
}

resource "aws_route" "route-__--0" {
  route_table_id              = aws_route_table.heavy-tags-example-com.id
  destination_ipv6_cidr_block = "::/0"
  gateway_id                  = aws_internet_gateway.heavy-tags-example-com.id
}

resource "aws_route_table" "heavy-tags-example-com" {
  vpc_id = aws_vpc.heavy-tags-example-com.id
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "kubernetes.io/kops/role"                      = "public"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6jZP7bk8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_route_table_association" "a-heavy-tags-example-com" {
  subnet_id      = aws_subnet.a-heavy-tags-example-com.id
  route_table_id = aws_route_table.heavy-tags-example-com.id
}

resource "aws_route_table_association" "b-heavy-tags-example-com" {
  subnet_id      = aws_subnet.b-heavy-tags-example-com.id
  route_table_id = aws_route_table.heavy-tags-example-com.id
}

resource "aws_security_group" "nodes-heavy-tags-example-com" {
  name        = "nodes.heavy-tags.example.com"
  description = "Security group for nodes"
  vpc_id      = aws_vpc.heavy-tags-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "nodes.heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_security_group_rule" "from-nodes-heavy-tags-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.nodes-heavy-tags-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-nodes-heavy-tags-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.nodes-heavy-tags-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-nodes-heavy-tags-example-com-ingress-all-0to0-nodes-heavy-tags-example-com" {
  security_group_id        = aws_security_group.nodes-heavy-tags-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.nodes-heavy-tags-example-com.id
  description              = "upup heavy-tags.example.com"
}

resource "aws_subnet" "a-heavy-tags-example-com" {
  vpc_id                                         = aws_vpc.heavy-tags-example-com.id
  availability_zone                              = "us-east-1a"
  cidr_block                                     = "10.10.0.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "a.heavy-tags.example.com"
    "SubnetType"                                   = "Public"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "kubernetes.io/role/elb"                       = "1"
    "kubernetes.io/role/internal-elb"              = "1"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:4S1NHAzgjIHHC33OTBxlQbnV9RCRsNa6xm6k8Rewqdf4UrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_subnet" "b-heavy-tags-example-com" {
  vpc_id                                         = aws_vpc.heavy-tags-example-com.id
  availability_zone                              = "us-east-1b"
  cidr_block                                     = "10.10.16.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "b.heavy-tags.example.com"
    "SubnetType"                                   = "Public"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "kubernetes.io/role/elb"                       = "1"
    "kubernetes.io/role/internal-elb"              = "1"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:4S1NHAzgjIHHC33OTBxlQbnV9RCRsNa6xm6k8Rewqdf4UrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_vpc" "heavy-tags-example-com" {
  cidr_block                       = "10.10.0.0/16"
  assign_generated_ipv6_cidr_block = true
  enable_dns_support               = true
  enable_dns_hostnames             = true
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_vpc_dhcp_options" "heavy-tags-example-com" {
  domain_name         = "ec2.internal"
  domain_name_servers = ["AmazonProvidedDNS"]
  tags = {
    "KubernetesCluster"                            = "heavy-tags.example.com"
    "Name"                                         = "heavy-tags.example.com"
    "approved"                                     = "yes"
    "cost-centre"                                  = "1001"
    "empty"                                        = ""
    "kubernetes.io/cluster/heavy-tags.example.com" = "owned"
    "looks-like-a-ref"                             = "eyJSZWYiOiJ4In0="
    "upup/managed"                                 = "terraform:HHC33OTBxlQbnV9RCRsNa6xm6k8RewrWG7ezSL6i"
    "équipe"                                       = "données"
  }
}

resource "aws_vpc_dhcp_options_association" "heavy-tags-example-com" {
  vpc_id          = aws_vpc.heavy-tags-example-com.id
  dhcp_options_id = aws_vpc_dhcp_options.heavy-tags-example-com.id
}
