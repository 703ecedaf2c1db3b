# Every key that the first release knows, each with a value that is not its default.
$schema: ./poolkeeper.schema.json
version: 1
name: acme
mode: enforce
queues: { interruption: own-interruptions, work: own-work, deadLetter: own-dead-letters }
deployment:
  logRetentionDays: 90
  vpc: { subnetIds: [subnet-0123456789abcdef0], securityGroupIds: [sg-0123456789abcdef0] }
  operatorRoleArns: ["arn:aws:iam::123456789012:role/operator"]
  monitoring: false
  alarmTopicArns: ["arn:aws:sns:us-east-1:123456789012:pager"]
decommissionEvents: { accounts: ["123456789012"] }
notifications:
  - { slack: { secret: slack }, about: [roll] }
  - slack: { parameter: /slack }
  - webhook: { address: { secret: hook }, signingKey: { parameter: /key } }
  - webhook: { address: { parameter: /hook }, signingKey: { secret: key } }
  - sns: arn:aws:sns:us-east-1:123456789012:pools
  - eventBridge: platform
clusters:
  - name: prod
    region: eu-west-1
    roleArn: arn:aws:iam::111122223333:role/member
    interruptions:
      policies:
        {
          spot: replace,
          rebalance: drain,
          stateChange: cordon,
          capacityReservation: notify,
          maintenance: ignore,
          terminateHook: cordon,
        }
      lifecycleHooks: [poolkeeper-*, own-*]
      hookDeadline: 45m
      joinTimeout: 7m
      maintenanceLead: 4h
      undoAfter: 2h
      budget: 3
      deleteBlockedPods: false
    scaling:
      discover: true
      interval: 20s
      newPodDelay: 15s
      expendableBelow: -5
      schedulers: [default-scheduler, own]
      balance: false
      launchTimeout: 12m
      backoff: { first: 2m, longest: 20m, reset: 2h }
      startupTaints: [example.com/starting]
      limits: { nodes: 200, cpu: 800, memory: 3000Gi, gpu: 16 }
      brake: { nodes: 5, share: 0.3 }
      scaleDown:
        after: 8m
        unreadyAfter: 25m
        utilization: 0.6
        gpuUtilization: 0.4
        ignoreDaemonSets: true
        delayAfterScaleUp: 6m
        delayAfterScaleDown: 30s
        delayAfterFailure: 4m
        maxNodes: 7
        maxDrains: 2
        evictionTimeout: 3m
        keepSystemPods: false
        keepLocalStorage: false
        keepCustomControllers: false
    retirement:
      enabled: true
      budget: 20%
      windows: [{ start: "0 22 * * 1-5", duration: 4h, timeZone: Europe/Berlin }]
      waitForRoom: false
      forceAfter: 1h
      forceInterval: 2m
    orphans: { after: 3h, delete: true }
    pools:
      - name: general
        autoScalingGroup: prod-general
        min: 1
        max: 30
        priority: 10
        spare: 2
        overProvision: 1
        scaleDown: { after: 1m, unreadyAfter: 2m, utilization: 0.7, gpuUtilization: 0.2, ignoreDaemonSets: false }
        roll: { maxUnavailable: 25%, maxSurge: 2, maxAge: 30d, unreadyAfter: 10m, retryAfter: 1h }
        mode: observe
        signals:
          - reserved: { cpu: 80, memory: 70, pods: 60 }
          - &queue { queue: { name: jobs, messagesPerReplica: 50 } }
          - &cloudWatch
            metric:
              cloudWatch: { namespace: Shop, name: Latency, dimensions: { Service: web }, statistic: p99, period: 5m }
              value: 200
          - &secret
            metric:
              prometheus: { url: "https://prometheus.invalid", query: up, bearerToken: { secret: token } }
              averageValue: 100
          - &parameter
            metric:
              prometheus: { url: "https://prometheus.invalid", query: up, bearerToken: { parameter: /token } }
              utilization: 75
          - &sigv4
            metric:
              prometheus: { url: "https://prometheus.invalid/workspaces/ws-1", query: up, sigv4: { region: us-west-2 } }
              value: 1
          - &alarm { alarm: { name: busy, min: 10 } }
          - &window
            window: { start: "0 8 * * 1-5", duration: 10h, timeZone: Asia/Tokyo, min: 6, max: 9 }
        behavior: &behavior
          tolerance: 0.2
          up: { stabilization: 1m, select: min, policies: [{ replicas: 4, period: 1m }, { percent: 50, period: 2m }] }
          down:
            { stabilization: 9m, select: disabled, policies: [{ replicas: 1, period: 3m }, { percent: 5, period: 4m }] }
      - { name: pinned, nodeGroup: pinned, pin: 3, scaleDown: { enabled: false }, roll: { enabled: false } }
      - { name: fixed, nodeGroup: fixed, scaling: false }
      - name: legacy
        karpenter: provisioner/legacy
        decommission: true
        delete: true
        budget: 2
        windows: [{ start: "0 1 * * 6", duration: 2h, timeZone: America/New_York }]
    workloads:
      - name: worker
        target: { apiVersion: example.com/v1, kind: Worker, namespace: jobs, name: worker, resource: workers }
        min: 1
        max: 40
        signals: [*queue, *cloudWatch, *secret, *parameter, *sigv4, *alarm, *window]
        behavior: *behavior
        mode: observe
      - {
          name: web,
          target: { apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web },
          max: 30,
          pin: 4,
          hpa: { cpu: 70, memory: 80 },
        }
      - {
          name: api,
          target: { apiVersion: apps/v1, kind: Deployment, namespace: shop, name: api },
          hpa: { existing: api },
          signals: [{ alarm: { name: busy, min: 2 } }],
        }
    prune: true
    provision: { accessEntry: true, terminateHooks: [prod-general], launchHooks: [prod-general] }
  - selector: { team: data }
    mode: observe
    interruptions: { enabled: false, hookDeadline: 10m }
    scaling: { enabled: false, brake: { nodes: 4 }, scaleDown: { enabled: false } }
    orphans: { enabled: false }
