version: 1
mode: enforce
clusters:
  - name: demo
    pools:
      - { name: general, autoScalingGroup: demo-general }
