import * as z from 'zod';
import type { PlainResource } from '../blueprint/provision.ts';
import { addComment, renderBlock, renderResource, TAGS, toSnakeCase } from './blocks.ts';
import { readProperties } from './properties.ts';
import { PREFIX } from './site.ts';

const [text, number] = [z.string().optional(), z.number().optional()];
const actions = z.array(z.string()).optional();

/** The provider takes them as a map. */
const dimensions = z
  .array(z.strictObject({ Name: z.string(), Value: z.string() }))
  .refine((all) => new Set(all.map(({ Name }) => Name)).size === all.length, { error: 'repeats a name' })
  .transform((all) => Object.fromEntries(all.map(({ Name, Value }) => [Name, Value])))
  .optional();

const metric = z.strictObject({ Namespace: text, MetricName: text, Dimensions: dimensions });

const query = z.strictObject({
  Id: z.string(),
  Label: text,
  AccountId: text,
  Expression: text,
  Period: number,
  // CloudFormation's default, which is not the provider's.
  ReturnData: z.boolean().default(true),
  MetricStat: z.strictObject({ Metric: metric, Stat: z.string(), Period: z.number(), Unit: text }).optional(),
});

const alarm = z.strictObject({
  AlarmName: z.string(),
  AlarmDescription: text,
  ...metric.shape,
  Statistic: text,
  ExtendedStatistic: text,
  Period: number,
  Unit: text,
  Metrics: z.array(query).default([]),
  ComparisonOperator: z.string(),
  Threshold: number,
  ThresholdMetricId: text,
  EvaluationPeriods: z.number(),
  DatapointsToAlarm: number,
  TreatMissingData: text,
  EvaluateLowSampleCountPercentile: text,
  ActionsEnabled: z.boolean().optional(),
  AlarmActions: actions,
  OKActions: actions,
  InsufficientDataActions: actions,
  WarmUpConfiguration: z.strictObject({ WarmUpPeriodDurationInMinutes: z.number() }).optional(),
});

const NO_WARM_UP =
  'Only recent releases of the provider could give this a warm-up, so it may go off once when it is new.';

export function renderAlarm(resource: PlainResource, toActions: (arns: string[]) => unknown): string {
  const {
    AlarmName,
    AlarmDescription,
    Metrics,
    EvaluateLowSampleCountPercentile,
    AlarmActions,
    OKActions,
    InsufficientDataActions,
    WarmUpConfiguration,
    ...rest
  } = readProperties(alarm, resource);
  const block = renderResource(
    `aws_cloudwatch_metric_alarm.${labelAlarm(resource.id, AlarmName)}`,
    { alarm_name: AlarmName, alarm_description: AlarmDescription },
    { ...toAttributes(rest), evaluate_low_sample_count_percentiles: EvaluateLowSampleCountPercentile },
    ...Metrics.map(renderQuery),
    {
      alarm_actions: AlarmActions && toActions(AlarmActions),
      ok_actions: OKActions && toActions(OKActions),
      insufficient_data_actions: InsufficientDataActions && toActions(InsufficientDataActions),
    },
    TAGS,
  );
  return WarmUpConfiguration ? addComment(NO_WARM_UP, block) : block;
}

/** After its name, where no other name could give the same label. The blueprint's id has a digest for a cluster. */
function labelAlarm(id: string, name: string): string {
  const own = name.replace(`${PREFIX}-`, '');
  return /^[a-z][a-z\d]*([-/][a-z\d]+)*$/.test(own) ? own.replaceAll('-', '_').replaceAll('/', '__') : toSnakeCase(id);
}

function renderQuery({ MetricStat, ...rest }: z.output<typeof query>): string {
  const { Metric, ...statistic } = MetricStat ?? {};
  const measured = Metric && renderBlock('metric', toAttributes({ ...Metric, ...statistic }));
  return renderBlock('metric_query', toAttributes(rest), measured);
}

/** For the properties that the provider calls what CloudFormation does. */
function toAttributes(properties: object): object {
  return Object.fromEntries(Object.entries(properties).map(([key, value]) => [toSnakeCase(key), value]));
}
