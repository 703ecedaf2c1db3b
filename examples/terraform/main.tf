# Poolkeeper beside the EKS module. See docs/deployment.md. In this folder:
#
#   npx poolkeeper terraform --out modules/poolkeeper
#   terraform init
#   terraform apply

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.21"
    }
  }
}

provider "aws" {
  # What Poolkeeper has to restore on a group is saved in a tag, which an apply would take off.
  ignore_tags {
    key_prefixes = ["poolkeeper.dev/"]
  }
}

variable "vpc_id" {
  description = "The cluster's VPC."
  type        = string
}

variable "subnet_ids" {
  description = "Private subnets with a NAT gateway, for the nodes and the functions."
  type        = list(string)
}

# No depends_on here: it would hide the region and the account from the plan.
module "poolkeeper" {
  source = "./modules/poolkeeper"

  stage = "prod"

  # The cluster's endpoint is private.
  vpc = {
    subnet_ids         = var.subnet_ids
    security_group_ids = [aws_security_group.poolkeeper.id]
  }
}

resource "aws_security_group" "poolkeeper" {
  name_prefix = "poolkeeper-"
  vpc_id      = var.vpc_id

  egress {
    description = "The cluster and AWS"
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["0.0.0.0/0"]
  }
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.0"

  name               = "prod"
  kubernetes_version = "1.34"
  vpc_id             = var.vpc_id
  subnet_ids         = var.subnet_ids

  addons = {
    vpc-cni    = { before_compute = true }
    kube-proxy = {}
    coredns    = {}
  }

  security_group_additional_rules = {
    poolkeeper = {
      description              = "Poolkeeper's functions"
      type                     = "ingress"
      protocol                 = "tcp"
      from_port                = 443
      to_port                  = 443
      source_security_group_id = aws_security_group.poolkeeper.id
    }
  }

  # For kubectl and the CLI.
  enable_cluster_creator_admin_permissions = true

  # Here and not under provision in poolkeeper.yaml, so that it waits for the cluster.
  access_entries = {
    poolkeeper = {
      principal_arn     = module.poolkeeper.controller_role_arn
      kubernetes_groups = ["poolkeeper"]
    }
  }

  # The module ignores changes to the desired size of both kinds of group, and cannot be told to ignore their minimum.
  # With a minimum of zero, neither sleep nor a decommission has to lower it.
  eks_managed_node_groups = {
    general = {
      instance_types = ["m6i.large"]
      min_size       = 0
      max_size       = 20
      desired_size   = 2
    }
  }

  self_managed_node_groups = {
    batch = {
      name          = "prod-batch"
      instance_type = "c6i.xlarge"
      min_size      = 0
      max_size      = 20
      desired_size  = 0

      # Part of the group, so each replacement has it, and the old group keeps it until its last node is drained.
      initial_lifecycle_hooks = [module.poolkeeper.terminate_hook]

      # Deleting a group waits for those drains.
      timeouts = { delete = "1h" }
    }
  }
}
