import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { Poolkeeper } from 'poolkeeper/cdk';

const app = new App();
const stack = new Stack(app, 'Poolkeeper');

// A path works too: config: 'poolkeeper.yaml'. In an object, a name may be a token such as cluster.clusterName.
const poolkeeper = new Poolkeeper(stack, 'Poolkeeper', {
  stage: 'prod',
  config: {
    version: 1,
    mode: 'observe',
    clusters: [{ name: 'prod', provision: { accessEntry: true } }],
  },
});

poolkeeper.metric('DeadLetters').createAlarm(stack, 'DeadLetters', { threshold: 1, evaluationPeriods: 1 });
new CfnOutput(stack, 'ControllerRoleArn', { value: poolkeeper.roles.controller.roleArn });
