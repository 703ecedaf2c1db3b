version: 1
name: acme
mode: enforce
queues:
  interruption: file-interruptions
  work: file-work
deployment:
  logRetentionDays: 90
  alarmTopicArns:
    - arn:aws:sns:us-east-1:123456789012:pager
  vpc:
    subnetIds:
      - subnet-0123456789abcdef0
    securityGroupIds:
      - sg-0123456789abcdef0
  operatorRoleArns:
    - arn:aws:iam::123456789012:role/operator
notifications:
  - slack:
      secret: slack
  - sns: arn:aws:sns:us-east-1:123456789012:pools
  - eventBridge: default
decommissionEvents:
  accounts:
    - "123456789012"
clusters:
  - name: prod
    scaling:
      discover: true
    orphans:
      delete: true
    pools:
      - name: rolled
        nodeGroup: rolled
        roll: true
        signals:
          - queue:
              name: jobs
              messagesPerReplica: 5
          - alarm:
              name: busy
              min: 3
          - metric:
              cloudWatch:
                namespace: Shop
                name: Orders
              averageValue: 5
          - metric:
              prometheus:
                url: https://prometheus.invalid/workspaces/ws-1
                query: up
                bearerToken:
                  secret: token
              value: 1
          - metric:
              prometheus:
                url: https://prometheus.invalid/workspaces/ws-1
                query: up
                bearerToken:
                  parameter: /token
              value: 1
          - metric:
              prometheus:
                url: https://prometheus.invalid/workspaces/ws-1
                query: up
                sigv4: true
              value: 1
    provision:
      accessEntry: true
      terminateHooks:
        - general
      launchHooks:
        - general
    interruptions:
      policies:
        rebalance: replace
      budget: 10%
    retirement:
      forceAfter: 1h
    workloads:
      - name: worker
        target:
          apiVersion: apps/v1
          kind: Deployment
          namespace: shop
          name: worker
        min: 0
        max: 20
        signals:
          - queue:
              name: jobs
              messagesPerReplica: 5
  - name: prod
    region: eu-west-1
    roleArn: arn:aws:iam::111122223333:role/team/member
    provision:
      accessEntry: true
      terminateHooks:
        - far
  - selector:
      team: data
    mode: observe
