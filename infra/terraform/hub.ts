import { fillInValues } from '../../lib/config/deferred.ts';
import type { Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { CONFIG_FILE, FUNCTION_NAMES, type FunctionName } from '../blueprint/functions.ts';
import { buildArn } from '../blueprint/site.ts';
import { zipFiles } from '../zip.ts';
import { addComment, countIf, refer, renderBlock, renderResource, type Section } from './blocks.ts';
import { listTargets, referToSenders, renderEvents } from './events.ts';
import { listMappings, NETWORK_POLICY, namePackage, QUEUE_ARNS, renderFunctions } from './functions.ts';
import { type HubPlan, planHubModule } from './hub-plan.ts';
import { IN_VPC, renderHubVariables } from './hub-variables.ts';
import { type Module, renderFiles, renderPurpose, toMark } from './module.ts';
import { renderMonitoring } from './monitoring.ts';
import { renderOutput, renderQueueOutputs, renderRoleOutputs } from './outputs.ts';
import { requireFittingPlace } from './places.ts';
import { renderHookOutput, renderProvision } from './provision.ts';
import { renderHubQueues } from './queues.ts';
import { encodePolicy, renderRole } from './roles.ts';
import { PROVIDER_SITE, renderSite, VERSIONS } from './site.ts';
import { showPlaceholders } from './strings.ts';
import { hcl } from './values.ts';

/** The module with the functions, but for their packages. */
export function buildHubModule(config: Config): Module {
  const hub = planHubModule(config);
  const answerers = [...listMappings(hub), ...listTargets(hub)];
  const files = renderFiles({
    'versions.tf': [VERSIONS],
    'variables.tf': renderHubVariables(config),
    'main.tf': [renderPurpose('a hub'), ...renderSite(config, requireFittingPlace(config))],
    'queues.tf': renderHubQueues(config, fillInValues(hub.queues, referToSenders(hub))),
    'iam.tf': renderRoles(hub),
    'functions.tf': renderFunctions(hub),
    'events.tf': renderEvents(hub),
    'monitoring.tf': renderMonitoring(hub.monitoring, PROVIDER_SITE),
    'clusters.tf': renderProvision(hub.provisioned, answerers),
    'outputs.tf': [
      ...renderRoleOutputs('controller', 'the role that each cluster has to map to the Kubernetes group "poolkeeper"'),
      ...renderRoleOutputs('scheduler', 'the role of the function that queues the passes'),
      renderOutput('interruption_queue_arn', 'The ARN of the queue that events arrive on.', QUEUE_ARNS.interruption),
      ...renderQueueOutputs('work', 'the queue of steps and passes'),
      ...renderQueueOutputs('dead_letter', 'the queue of messages that were given up'),
      renderHookOutput(config, listSettings(config)),
    ],
  });
  return { files, warnings: hub.warnings.map(showPlaceholders) };
}

/** A function's bundle with the configuration beside it, as one more file of the module. */
export function packageFunction(name: FunctionName, bundle: Uint8Array, configText: string): Module['files'] {
  const file = namePackage(name);
  return { [file]: zipFiles({ 'index.mjs': bundle, [CONFIG_FILE]: Buffer.from(configText) }, toMark(file)) };
}

function renderRoles(hub: HubPlan): Section[] {
  const { controller, scheduler } = fillInValues(hub.roles, referToResources(hub));
  return [
    ...renderRole('controller', controller),
    addComment(
      'Lambda needs these to put a function in a VPC. The code itself is denied the ones that change anything.',
      renderResource(
        NETWORK_POLICY,
        countIf(IN_VPC),
        { name: 'network', role: hcl`aws_iam_role.controller.name` },
        { policy: encodePolicy(hub.onlyInVpc.statements) },
        addComment(
          'So that it is removed only after the functions have left the VPC.',
          renderBlock('lifecycle', { create_before_destroy: true }),
        ),
      ),
    ),
    ...renderRole('scheduler', scheduler),
  ];
}

/** By the ARN that the blueprint builds for a queue or for log streams, the reference that takes its place. */
function referToResources({ queues: { interruption, work, deadLetter }, functions }: HubPlan): Record<string, string> {
  const streams = FUNCTION_NAMES.map((name) => [
    buildArn(PROVIDER_SITE, 'logs', `log-group:${functions[name].logGroup}:*`),
    `${refer(`aws_cloudwatch_log_group.${name}`, 'arn')}:*`,
  ]);
  return {
    ...Object.fromEntries(streams),
    ['adopted' in interruption ? interruption.adopted : interruption.arn]: QUEUE_ARNS.interruption,
    [work.arn]: QUEUE_ARNS.work,
    [deadLetter.arn]: refer('aws_sqs_queue.dead_letter', 'arn'),
  };
}
