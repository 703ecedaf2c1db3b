version: 1
mode: enforce
clusters:
  - name: prod
    scaling: true
    pools:
      # The EKS module ends each group's name with a suffix, which is new whenever it replaces the group.
      - { name: general, nodeGroup: "general-*" }
      - { name: batch, autoScalingGroup: "prod-batch-*" }
      - { name: spot, autoScalingGroup: "prod-spot-*" }
