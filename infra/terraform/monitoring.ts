import * as z from 'zod';
import { remember } from '../../lib/primitives/collections.ts';
import type { PlainResource } from '../blueprint/provision.ts';
import type { Site } from '../blueprint/site.ts';
import { renderAlarm } from './alarms.ts';
import { addComment, renderBlock, renderCheck, renderResource, type Section, toSnakeCase } from './blocks.ts';
import { readProperties, requireTypes } from './properties.ts';
import { toPlaceholder } from './strings.ts';
import { hcl } from './values.ts';

const [ALARM, DASHBOARD] = ['AWS::CloudWatch::Alarm', 'AWS::CloudWatch::Dashboard'];
const dashboard = z.strictObject({ DashboardName: z.string(), DashboardBody: z.string() });

export function renderMonitoring(resources: PlainResource[], site: Site): Section[] {
  requireTypes(resources, [ALARM, DASHBOARD]);
  const topics = new Map<string, { name: string; arns: string[] }>();
  const toActions = (arns: string[]): unknown => {
    if (!site.isDeferred(site.region)) return arns;
    const name = `alarm_topics${topics.size > 0 ? `_${topics.size + 1}` : ''}`;
    return toPlaceholder(`local.${remember(topics, arns.join(), () => ({ name, arns })).name}`);
  };
  const alarms = resources.filter(({ Type }) => Type === ALARM).map((alarm) => renderAlarm(alarm, toActions));
  return [
    ...[...topics.values()].flatMap(({ name, arns }) => renderTopics(name, arns, site)),
    ...alarms,
    ...resources.filter(({ Type }) => Type === DASHBOARD).map(renderDashboard),
  ];
}

/** The blueprint cannot choose among the topics until the region is known. */
function renderTopics(name: string, arns: string[], { region }: Site): Section[] {
  const local = { [name]: hcl`[for arn in ${arns} : arn if split(":", arn)[3] == ${region}]` };
  return [
    renderBlock('locals', addComment('An alarm can tell only the topics of its own region.', local)),
    renderCheck(name, {
      condition: hcl`length(${toPlaceholder(`local.${name}`)}) > 0`,
      error_message: `None of ${arns.join(', ')} is in ${region}, so their alarms tell nobody.`,
    }),
  ];
}

function renderDashboard(resource: PlainResource): string {
  const { DashboardName, DashboardBody } = readProperties(dashboard, resource);
  return renderResource(
    `aws_cloudwatch_dashboard.${toSnakeCase(resource.id.replace(/Dashboard$/, '')) || 'this'}`,
    { dashboard_name: DashboardName },
    { dashboard_body: hcl`jsonencode(${JSON.parse(DashboardBody)})` },
  );
}
