# Deploys Poolkeeper with the settings of ./poolkeeper.yaml. See docs/deploy-serverless.md.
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

service: ${file(./infra/serverless/variables.cjs):hub.service}

provider:
  name: aws
  stage: ${file(./infra/serverless/variables.cjs):hub.stage}
  region: ${file(./infra/serverless/variables.cjs):hub.region}
  runtime: nodejs24.x
  architecture: arm64
  versionFunctions: false
  logRetentionInDays: ${file(./infra/serverless/variables.cjs):hub.logRetentionInDays}
  environment: ${file(./infra/serverless/variables.cjs):hub.environment}

package:
  artifact: ${file(./infra/serverless/variables.cjs):hub.artifact}

functions:
  interruption: ${file(./infra/serverless/variables.cjs):hub.functions.interruption}
  reconcile: ${file(./infra/serverless/variables.cjs):hub.functions.reconcile}
  schedule: ${file(./infra/serverless/variables.cjs):hub.functions.schedule}
  replay: ${file(./infra/serverless/variables.cjs):hub.functions.replay}

resources:
  Resources: ${file(./infra/serverless/variables.cjs):hub.resources}
  extensions: ${file(./infra/serverless/variables.cjs):hub.extensions}
  Outputs:
    ControllerRoleArn:
      Description: The role that each cluster has to map to the Kubernetes group "poolkeeper"
      Value: !GetAtt ControllerRole.Arn
