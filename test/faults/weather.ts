import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_DURATION } from '../../lib/cluster/formats/pool-state.ts';
import { SECOND } from '../../lib/primitives/time.ts';
import { toErrorAnswer } from '../sandbox/aws/errors.ts';
import { isAwsWrite } from '../sandbox/aws/front.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Dice } from '../sandbox/dice.ts';
import type { Driver } from '../sandbox/driver.ts';
import type { Fault } from '../sandbox/front.ts';
import { isKubeWrite } from '../sandbox/kube/front.ts';

const RIVAL = 'rival.example.com';

const refuseWith = (code: string, status: number) => async (call) => toErrorAnswer(call, code, code, status);

interface Surroundings {
  dice: Dice;
  driver: Driver;
  note(fault: string): void;
  /** Runs a pass beside whatever is running. */
  overtake(): Promise<unknown>;
}

/** Spoils a share of the calls to Kubernetes and AWS while it `isOn`. */
export class Weather {
  /** The label and taint keys that the rival has put on each node. */
  readonly rivalMarks = new Map<string, string[]>();
  isUnreachable = false;
  isOn = true;
  readonly #dice: Dice;
  readonly #note: Surroundings['note'];

  constructor(
    private readonly cluster: Cluster,
    { dice, driver, note, overtake }: Surroundings,
  ) {
    this.#dice = dice;
    this.#note = note;
    const { kube, aws } = cluster;
    const severity = 0.5 + 1.5 * dice.share();
    const spoil = (
      front,
      name: string,
      share: number,
      matches: (call) => unknown,
      fault: Fault,
      first?: (call) => void,
    ) => {
      const strikes = (call) => {
        if (!this.isOn || !matches(call) || !dice.chance(share * severity)) return false;
        note(`${name}: ${call.action ?? `${call.method} ${call.path}`}`);
        first?.(call);
        return true;
      };
      front.inject(strikes, fault);
    };
    const kill = (call) => driver.kill(call);
    const any = () => true;
    const isPatch = ({ method }) => method === 'PATCH';
    const status = (code: number) => ({ status: code, body: JSON.stringify({ kind: 'Status', code }) });

    spoil(kube, 'unreachable', 2, () => this.isUnreachable, 'drop');
    for (const [front, writes, share] of [
      [kube, isKubeWrite, 0.015],
      [aws, isAwsWrite, 0.06],
    ] as const) {
      spoil(front, 'killed before a write', share, writes, 'drop', kill);
      spoil(front, 'killed after a write', share, writes, 'lose-reply', kill);
      spoil(front, 'reply lost', 2 * share, writes, 'lose-reply');
    }
    const isDecrement = ({ input }) => input.ShouldDecrementDesiredCapacity === 'true';
    spoil(aws, 'reply to a decrement lost', 0.15, isDecrement, 'lose-reply');
    // A trial makes few of these, so each is likelier to be hit.
    const isLaunch = ({ action }) => ['CreateFleet', 'LaunchInstances', 'AttachInstances'].includes(action);
    spoil(aws, 'killed before a launch or attachment', 0.1, isLaunch, 'drop', kill);
    spoil(aws, 'killed after a launch or attachment', 0.15, isLaunch, 'lose-reply', kill);
    spoil(aws, 'killed at a read', 0.003, (call) => !isAwsWrite(call), 'drop', kill);
    spoil(kube, '409', 0.03, isPatch, status(409));
    for (const code of [401, 429, 500]) spoil(kube, String(code), 0.005, any, status(code));
    spoil(kube, '410', 0.01, ({ query }) => query.has('limit'), status(410));
    spoil(kube, 'connection dropped', 0.005, any, 'drop');
    spoil(aws, 'throttled', 0.02, any, refuseWith('Throttling', 400));
    spoil(aws, 'AWS token expired', 0.005, any, refuseWith('ExpiredToken', 403));

    let contested: string;
    const isNodePatch = (call) =>
      isPatch(call) && call.path.startsWith('/api/v1/nodes/') && (call.body.spec || dice.chance(0.2));
    spoil(
      kube,
      'rival writer',
      0.3,
      isNodePatch,
      () => this.#contest(contested),
      ({ path }) => (contested = path),
    );

    const isLeaseWrite = (call) => isKubeWrite(call) && call.path.includes('/leases');
    spoil(
      kube,
      'killed as it releases the Lease',
      0.1,
      (call) => isLeaseWrite(call) && !call.body.spec.holderIdentity,
      'drop',
      kill,
    );

    // The first call after the Lease is taken hangs until it has run out, and another pass has had its turn.
    let isStalling = false;
    const holdsLease = () =>
      !isStalling && kube.calls.findLast(({ path }) => path.includes('/leases'))?.body?.spec?.holderIdentity;
    const isFirstWrite = (call) => isPatch(call) && !isLeaseWrite(call) && holdsLease();
    spoil(kube, 'a pass runs beside the holder of the Lease', 0.2, isFirstWrite, async () => {
      isStalling = true;
      await Promise.race([overtake(), sleep(dice.below(SECOND))]);
      isStalling = false;
    });
    spoil(
      aws,
      'Lease holder stalls',
      0.1,
      (call) => !isAwsWrite(call) && holdsLease(),
      async () => {
        isStalling = true;
        await driver.wait(LEASE_DURATION + 1000);
        await overtake();
        isStalling = false;
      },
    );
  }

  /** Lets the instances that were slow to start run, or not yet, and picks how slow the next ones are. */
  async delayLaunches() {
    const { aws, machines } = this.cluster;
    const { capacity } = aws;
    const strikes = (share: number) => this.isOn && this.#dice.chance(share);
    if (capacity.pending.size > 0) {
      this.#note(capacity.unlisted.size > 0 ? 'instance unlisted' : 'instance pending');
      if (!strikes(0.4)) await machines.boot();
    }
    capacity.staysPending = strikes(0.7);
    capacity.staysUnlisted = capacity.staysPending && strikes(0.5);
  }

  /** Writes to the Node just before our write arrives. */
  async #contest(path: string) {
    const { admin } = this.cluster;
    const node = await admin.get(path);
    if (!node) return;
    const { name, resourceVersion } = node.metadata;
    const key = `${RIVAL}/v${resourceVersion}`;
    const taints = [...(node.spec.taints ?? []), { key, effect: 'PreferNoSchedule' }];
    const written = await admin
      .patch(path, { metadata: { resourceVersion, labels: { [key]: 'kept' } }, spec: { taints } })
      .catch((error) => (error.status === 409 ? undefined : Promise.reject(error)));
    if (written) this.rivalMarks.set(name, [...(this.rivalMarks.get(name) ?? []), key]);
  }
}
