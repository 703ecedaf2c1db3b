# A group that you declare yourself needs ignore_changes. This one has the nodes of "batch", on spot instances.

resource "aws_autoscaling_group" "spot" {
  name_prefix         = "prod-spot-"
  vpc_zone_identifier = var.subnet_ids
  min_size            = 0
  max_size            = 20

  mixed_instances_policy {
    instances_distribution {
      on_demand_percentage_above_base_capacity = 0
      spot_allocation_strategy                 = "price-capacity-optimized"
    }

    launch_template {
      launch_template_specification {
        launch_template_id = module.eks.self_managed_node_groups["batch"].launch_template_id
        version            = module.eks.self_managed_node_groups["batch"].launch_template_latest_version
      }
    }
  }

  initial_lifecycle_hook {
    name                 = module.poolkeeper.terminate_hook.name
    lifecycle_transition = module.poolkeeper.terminate_hook.lifecycle_transition
    heartbeat_timeout    = module.poolkeeper.terminate_hook.heartbeat_timeout
    default_result       = module.poolkeeper.terminate_hook.default_result
  }

  # Poolkeeper's rights on a group follow this tag.
  tag {
    key                 = "kubernetes.io/cluster/prod"
    value               = "owned"
    propagate_at_launch = true
  }

  timeouts {
    delete = "1h"
  }

  lifecycle {
    create_before_destroy = true

    # Poolkeeper sets the first. In a sleep, under a ceiling or in a decommission it lowers the second.
    ignore_changes = [desired_capacity, min_size]
  }
}
