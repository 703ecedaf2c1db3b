import { formatPodName, type Pod } from '../cluster/pod.ts';
import { toJobSettings } from '../config/jobs.ts';
import { findListedPool, isSteered, sizesPools } from '../config/settings.ts';
import type { Entry } from '../planner/plan.ts';
import { planPools } from '../planner/planner.ts';
import { previewAll } from '../planner/preview.ts';
import { REASONS } from '../planner/reasons.ts';
import { groupBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { formatTime } from '../primitives/time.ts';
import { isPending } from '../provisioning/pending-pods.ts';
import { describeCost, describeOfferings } from './cost.ts';
import { explainNode } from './explain-node.ts';
import type { Evidence, Explainer, Explanation } from './explanation.ts';
import { listShownPools } from './pools.ts';
import { summarizeCluster } from './status.ts';

const EXPLAINERS = {
  pod: explainPod,
  node: explainNode,
  pool: explainPool,
  workload: explainWorkload,
} satisfies Record<string, Explainer>;
export type Explainable = keyof typeof EXPLAINERS;

/** Undefined if the cluster has nothing of that name. */
export function explain(kind: Explainable, name: string, evidence: Evidence): Explanation | undefined {
  const { snapshot, cluster, now } = evidence;
  const found = EXPLAINERS[kind](name, evidence, previewAll(snapshot, cluster, now));
  return found && { cluster: cluster.id, ...found, currency: snapshot.scalingData?.prices?.currency };
}

function explainPod(wanted: string, evidence: Evidence, all: Entry[]): ReturnType<Explainer> {
  const [pod, ...namesakes] = evidence.snapshot.pods.filter(
    (each) => formatPodName(each) === wanted || each.name === wanted,
  );
  if (!pod) return undefined;
  if (namesakes.length > 0)
    throw new InputError(`Several pods are called "${wanted}": ${[pod, ...namesakes].map(formatPodName).join(', ')}.`);
  const name = formatPodName(pod);
  const entries = all.filter(({ target }) => target === name);
  if (!isPending(pod)) return { name, facts: [describeStanding(pod)], entries };

  const waiting = `The scheduler has found no node for it since ${formatTime(pod.unschedulableSince ?? 0)}.`;
  if (entries.length > 0) return { name, facts: [waiting], entries };
  const { snapshot, now } = evidence;
  const cluster = toJobSettings(evidence.cluster, 'scaling');
  if (!cluster.scaling.enabled || !snapshot.scalingData)
    return { name, facts: [waiting, 'Scaling is off, so no node is launched for pods.'], entries };
  const helper = planPools(snapshot, cluster, now)?.scaling.find(({ helped }) => helped.includes(pod))?.pool;
  const wave = helper ? undefined : all.find(({ reason }) => reason === 'waiting-for-wave');
  if (wave) return { name, facts: [waiting, 'The pass after the next scales up for it.'], entries: [wave] };
  const isHelp = ({ pool, action, reason }: Entry): boolean =>
    helper
      ? (pool === helper.name && action === 'grow') || reason === 'cheaper-not-taken'
      : reason === 'waiting-for-capacity';
  const outlook = helper ? `The next pass scales up ${helper.name} for it.` : 'It fits on a node that is on its way.';
  return { name, facts: [waiting, outlook], entries: all.filter(isHelp) };
}

function describeStanding({ node, nominatedNode, goneBy, finished }: Pod): string {
  if (finished) return 'It has finished.';
  if (goneBy !== undefined) return `It is shutting down, until ${formatTime(goneBy)} at the latest.`;
  if (node) return `It has a node: ${node}.`;
  return nominatedNode
    ? `The scheduler is making room for it on ${nominatedNode}.`
    : 'The scheduler has not called it unschedulable, as with a scheduling gate, so no node is launched for it.';
}

function explainPool(name: string, { snapshot, cluster, now }: Evidence, all: Entry[]): ReturnType<Explainer> {
  const shown = listShownPools(snapshot, cluster, now);
  const { pools, currency } = summarizeCluster(snapshot, cluster, all, now, shown);
  const pool = pools.find((each) => each.name === name);
  if (!pool) return undefined;
  const { nodes, ready, desired, min, max, cost, lastChange } = pool;
  const { offerings = [] } = shown.find((each) => each.name === name) ?? {};
  const own = all.filter((entry) => entry.pool === name);
  const holds = groupBy(
    own.filter(({ node, action }) => node && action === 'hold'),
    ({ reason }) => reason,
  );
  const isSized =
    sizesPools(cluster) &&
    (snapshot.scalingData?.pools.some((each) => each.name === name && !each.unsized) ||
      isSteered(findListedPool(cluster, name) ?? {}));
  const facts = [
    `Nodes: ${nodes}, of which ${ready} Ready.${desired === undefined ? '' : ` Its group is set to ${desired}, within ${min} to ${max}.`}`,
    isSized ? [] : 'Poolkeeper does not scale it.',
    cost && nodes > 0 ? `It costs ${describeCost(cost, currency)}.` : [],
    (currency && describeOfferings(offerings, currency)) || [],
    lastChange ? `At ${lastChange.at}, ${lastChange.text}.` : [],
    [...holds].map(
      ([reason, alike]) => `For ${new Set(alike.map(({ node }) => node)).size} of its nodes, ${REASONS[reason]}.`,
    ),
  ];
  return {
    name,
    facts: facts.flat(),
    cost,
    entries: own.filter(({ node, action, status }) => !node || action !== 'hold' || status === 'blocked'),
  };
}

function explainWorkload(name: string, { snapshot }: Evidence, all: Entry[]): ReturnType<Explainer> {
  const found = snapshot.workloads?.targets.find((each) => each.name === name);
  const facts = found?.scale
    ? [`Its replicas are ${found.scale.desired ?? 'unset'}, and it has ${found.scale.observed}.`]
    : [];
  return found && { name, facts, entries: all.filter(({ workload }) => workload === name) };
}
