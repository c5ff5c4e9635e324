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
  cluster_name               = "warm-pool.example.com"
  node_autoscaling_group_ids = [aws_autoscaling_group.nodes-warm-pool-example-com.id]
  node_security_group_ids    = [aws_security_group.nodes-warm-pool-example-com.id]
  node_subnet_ids            = [aws_subnet.a-warm-pool-example-com.id, aws_subnet.b-warm-pool-example-com.id]
  nodes_role_arn             = aws_iam_role.nodes-warm-pool-example-com.arn
  nodes_role_name            = aws_iam_role.nodes-warm-pool-example-com.id
  region                     = "us-east-1"
  route_table_public_id      = aws_route_table.warm-pool-example-com.id
  subnet_a_id                = aws_subnet.a-warm-pool-example-com.id
  subnet_b_id                = aws_subnet.b-warm-pool-example-com.id
  vpc_cidr_block             = aws_vpc.warm-pool-example-com.cidr_block
  vpc_id                     = aws_vpc.warm-pool-example-com.id
  vpc_ipv6_cidr_block        = aws_vpc.warm-pool-example-com.ipv6_cidr_block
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

resource "aws_autoscaling_group" "nodes-warm-pool-example-com" {
  name                      = "nodes.warm-pool.example.com"
  min_size                  = 1
  max_size                  = 3
  vpc_zone_identifier       = [aws_subnet.a-warm-pool-example-com.id, aws_subnet.b-warm-pool-example-com.id]
  enabled_metrics           = ["GroupAndWarmPoolDesiredCapacity", "GroupAndWarmPoolTotalCapacity", "GroupDesiredCapacity", "GroupInServiceInstances", "GroupMaxSize", "GroupMinSize", "GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances", "WarmPoolDesiredCapacity", "WarmPoolMinSize", "WarmPoolPendingCapacity", "WarmPoolTerminatingCapacity", "WarmPoolTotalCapacity", "WarmPoolWarmedCapacity"]
  metrics_granularity       = "1Minute"
  suspended_processes       = []
  protect_from_scale_in     = false
  capacity_rebalance        = false
  max_instance_lifetime     = 0
  health_check_grace_period = 0
  load_balancers            = []
  target_group_arns         = []
  mixed_instances_policy {
    instances_distribution {
      on_demand_allocation_strategy            = "prioritized"
      on_demand_base_capacity                  = 0
      on_demand_percentage_above_base_capacity = 100
      spot_allocation_strategy                 = "lowest-price"
      spot_instance_pools                      = 2
      spot_max_price                           = ""
    }
    launch_template {
      launch_template_specification {
        launch_template_id = aws_launch_template.nodes-warm-pool-example-com.id
        version            = aws_launch_template.nodes-warm-pool-example-com.latest_version
      }
      override {
        instance_type = "m5.large"
      }
      override {
        instance_type = "m5a.large"
      }
    }
  }
  warm_pool {
    min_size                    = 1
    max_group_prepared_capacity = 2
  }
  lifecycle {
    ignore_changes = [initial_lifecycle_hook, load_balancers, target_group_arns]
  }
  tag {
    key                 = "KubernetesCluster"
    value               = "warm-pool.example.com"
    propagate_at_launch = true
  }
  tag {
    key                 = "Name"
    value               = "nodes.warm-pool.example.com"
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
    key                 = "kubernetes.io/cluster/warm-pool.example.com"
    value               = "owned"
    propagate_at_launch = true
  }
  tag {
    key                 = "upup/managed"
    value               = "terraform:94UMHDExSJRCRsNRLFwPeUpMPzSL6i"
    propagate_at_launch = true
  }
  depends_on = [aws_route_table_association.a-warm-pool-example-com, aws_route.route-0-0-0-0--0, aws_route.route-__--0, aws_route_table_association.b-warm-pool-example-com]
}

resource "aws_iam_instance_profile" "nodes-warm-pool-example-com" {
  name = "nodes.warm-pool.example.com"
  role = aws_iam_role.nodes-warm-pool-example-com.id
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "nodes.warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_iam_role" "nodes-warm-pool-example-com" {
  name               = "nodes.warm-pool.example.com"
  assume_role_policy = file("${path.module}/data/aws_iam_role_nodes.warm-pool.example.com_policy")
  lifecycle {
    ignore_changes        = [permissions_boundary]
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "nodes.warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_internet_gateway" "warm-pool-example-com" {
  vpc_id = aws_vpc.warm-pool-example-com.id
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_launch_template" "nodes-warm-pool-example-com" {
  name          = "nodes.warm-pool.example.com"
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
    name = aws_iam_instance_profile.nodes-warm-pool-example-com.id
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
    security_groups             = [aws_security_group.nodes-warm-pool-example-com.id]
  }
  tag_specifications {
    resource_type = "instance"
    tags = {
      "KubernetesCluster"                                                          = "warm-pool.example.com"
      "Name"                                                                       = "nodes.warm-pool.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/warm-pool.example.com"                                = "owned"
      "upup/managed"                                                               = "terraform:94UMHDExSJRCRsNRLFwPeUpMPzSL6i"
    }
  }
  tag_specifications {
    resource_type = "network-interface"
    tags = {
      "KubernetesCluster"                                                          = "warm-pool.example.com"
      "Name"                                                                       = "nodes.warm-pool.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/warm-pool.example.com"                                = "owned"
      "upup/managed"                                                               = "terraform:94UMHDExSJRCRsNRLFwPeUpMPzSL6i"
    }
  }
  tag_specifications {
    resource_type = "volume"
    tags = {
      "KubernetesCluster"                                                          = "warm-pool.example.com"
      "Name"                                                                       = "nodes.warm-pool.example.com"
      "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
      "k8s.io/role/node"                                                           = "1"
      "kops.k8s.io/instancegroup"                                                  = "nodes"
      "kubernetes.io/cluster/warm-pool.example.com"                                = "owned"
      "upup/managed"                                                               = "terraform:94UMHDExSJRCRsNRLFwPeUpMPzSL6i"
    }
  }
  tags = {
    "KubernetesCluster"                                                          = "warm-pool.example.com"
    "Name"                                                                       = "nodes.warm-pool.example.com"
    "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node" = ""
    "k8s.io/role/node"                                                           = "1"
    "kops.k8s.io/instancegroup"                                                  = "nodes"
    "kubernetes.io/cluster/warm-pool.example.com"                                = "owned"
    "upup/managed"                                                               = "terraform:94UMHDExSJRCRsNRLFwPeUpMPzSL6i"
  }
}

resource "aws_route" "route-0-0-0-0--0" {
  route_table_id         = aws_route_table.warm-pool-example-com.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.warm-pool-example-com.id
}

resource "aws_route" "route-__--0" {
  route_table_id              = aws_route_table.warm-pool-example-com.id
  destination_ipv6_cidr_block = "::/0"
  gateway_id                  = aws_internet_gateway.warm-pool-example-com.id
}

resource "aws_route_table" "warm-pool-example-com" {
  vpc_id = aws_vpc.warm-pool-example-com.id
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "kubernetes.io/kops/role"                     = "public"
    "upup/managed"                                = "terraform:DExSJRCRsNjZP7bzSL6i"
  }
}

resource "aws_route_table_association" "a-warm-pool-example-com" {
  subnet_id      = aws_subnet.a-warm-pool-example-com.id
  route_table_id = aws_route_table.warm-pool-example-com.id
}

resource "aws_route_table_association" "b-warm-pool-example-com" {
  subnet_id      = aws_subnet.b-warm-pool-example-com.id
  route_table_id = aws_route_table.warm-pool-example-com.id
}

resource "aws_security_group" "nodes-warm-pool-example-com" {
  name        = "nodes.warm-pool.example.com"
  description = "Security group for nodes"
  vpc_id      = aws_vpc.warm-pool-example-com.id
  lifecycle {
    create_before_destroy = true
  }
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "nodes.warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_security_group_rule" "from-nodes-warm-pool-example-com-egress-all-0to0-0-0-0-0--0" {
  security_group_id = aws_security_group.nodes-warm-pool-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_security_group_rule" "from-nodes-warm-pool-example-com-egress-all-0to0-__--0" {
  security_group_id = aws_security_group.nodes-warm-pool-example-com.id
  type              = "egress"
  protocol          = "-1"
  from_port         = 0
  to_port           = 0
  ipv6_cidr_blocks  = ["::/0"]
}

resource "aws_security_group_rule" "from-nodes-warm-pool-example-com-ingress-all-0to0-nodes-warm-pool-example-com" {
  security_group_id        = aws_security_group.nodes-warm-pool-example-com.id
  type                     = "ingress"
  protocol                 = "-1"
  from_port                = 0
  to_port                  = 0
  source_security_group_id = aws_security_group.nodes-warm-pool-example-com.id
  description              = "upup warm-pool.example.com"
}

resource "aws_subnet" "a-warm-pool-example-com" {
  vpc_id                                         = aws_vpc.warm-pool-example-com.id
  availability_zone                              = "us-east-1a"
  cidr_block                                     = "10.10.0.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "a.warm-pool.example.com"
    "SubnetType"                                  = "Public"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "kubernetes.io/role/elb"                      = "1"
    "kubernetes.io/role/internal-elb"             = "1"
    "upup/managed"                                = "terraform:4S1NHAzgjIDExSJRCRsNqdf4UzSL6i"
  }
}

resource "aws_subnet" "b-warm-pool-example-com" {
  vpc_id                                         = aws_vpc.warm-pool-example-com.id
  availability_zone                              = "us-east-1b"
  cidr_block                                     = "10.10.16.0/20"
  ipv6_native                                    = false
  assign_ipv6_address_on_creation                = false
  enable_dns64                                   = false
  private_dns_hostname_type_on_launch            = "resource-name"
  enable_resource_name_dns_a_record_on_launch    = true
  enable_resource_name_dns_aaaa_record_on_launch = false
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "b.warm-pool.example.com"
    "SubnetType"                                  = "Public"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "kubernetes.io/role/elb"                      = "1"
    "kubernetes.io/role/internal-elb"             = "1"
    "upup/managed"                                = "terraform:4S1NHAzgjIDExSJRCRsNqdf4UzSL6i"
  }
}

resource "aws_vpc" "warm-pool-example-com" {
  cidr_block                       = "10.10.0.0/16"
  assign_generated_ipv6_cidr_block = true
  enable_dns_support               = true
  enable_dns_hostnames             = true
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_vpc_dhcp_options" "warm-pool-example-com" {
  domain_name         = "ec2.internal"
  domain_name_servers = ["AmazonProvidedDNS"]
  tags = {
    "KubernetesCluster"                           = "warm-pool.example.com"
    "Name"                                        = "warm-pool.example.com"
    "kubernetes.io/cluster/warm-pool.example.com" = "owned"
    "upup/managed"                                = "terraform:DExSJRCRsNzSL6i"
  }
}

resource "aws_vpc_dhcp_options_association" "warm-pool-example-com" {
  vpc_id          = aws_vpc.warm-pool-example-com.id
  dhcp_options_id = aws_vpc_dhcp_options.warm-pool-example-com.id
}
