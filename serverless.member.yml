# Deploys what another account or region needs, from the hub's ./poolkeeper.yaml. See docs/fleets.md.
#
#   npx osls deploy --config serverless.member.yml --stage prod --region us-west-2 \
#     --param account=111122223333 --param hubAccount=444455556666 --param hubRegion=eu-west-1

service: ${file(./infra/serverless/variables.cjs):member.service}

provider:
  name: aws
  stage: ${file(./infra/serverless/variables.cjs):member.stage}
  region: ${file(./infra/serverless/variables.cjs):member.region}

resources:
  Resources: ${file(./infra/serverless/variables.cjs):member.resources}
