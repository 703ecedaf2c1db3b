# Deploys Poolkeeper with the settings of ./poolkeeper.yaml. See docs/deployment.md.
#
#   npx osls deploy --stage prod --region eu-west-1
#
# Parameters, each as --param name=value, win over that file:
#   interruptionQueue   a name, or the ARN of an existing queue to adopt
#   workQueue           a name
#   deadLetterQueue     a name
#   config              the path of another configuration
#
# The functions, queues, rules and roles come from infra/blueprint, which the CDK construct builds from too.

service: ${file(./infra/serverless/hub.cjs):service}

provider:
  name: aws
  stage: ${file(./infra/serverless/hub.cjs):stage}
  region: ${file(./infra/serverless/hub.cjs):region}
  runtime: nodejs24.x
  architecture: arm64
  versionFunctions: false
  logRetentionInDays: ${file(./infra/serverless/hub.cjs):logRetentionInDays}
  environment: ${file(./infra/serverless/hub.cjs):environment}

package:
  artifact: ${file(./infra/serverless/hub.cjs):artifact}

functions:
  interruption: ${file(./infra/serverless/hub.cjs):functions.interruption}
  reconcile: ${file(./infra/serverless/hub.cjs):functions.reconcile}
  schedule: ${file(./infra/serverless/hub.cjs):functions.schedule}
  replay: ${file(./infra/serverless/hub.cjs):functions.replay}

resources:
  Resources: ${file(./infra/serverless/hub.cjs):resources}
  extensions: ${file(./infra/serverless/hub.cjs):extensions}
  Outputs:
    ControllerRoleArn:
      Description: The role that each cluster has to map to the Kubernetes group "poolkeeper"
      Value: !GetAtt ControllerRole.Arn
