import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { summarizePods } from '../cluster/pod.ts';
import { weighNodes } from '../cluster/state-node.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold, markBlocked } from '../planner/blocker.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';
import { findBlocker } from './blockers.ts';
import type { Candidate, DisruptionClass, PoolTerms } from './candidate.ts';
import { findGate, findWindowWait } from './gates.ts';
import { Ledger } from './ledger.ts';
import { rankCandidates } from './ranking.ts';
import { DrainSimulation } from './simulation.ts';

/** What is decided of one candidate. Without a blocker, its removal begins. */
export interface Verdict {
  candidate: Candidate;
  blocker: Blocker | undefined;
  /** Nothing keeps it, and its pods have room. It only waits for its time or its turn. */
  isUnneeded?: boolean;
  keepsSize?: boolean;
  /** Its pods that have no room, if it could go but for them. */
  stranded?: Pod[];
}

/** Puts candidates of one class through the rules that all methods share. An instance serves for one decision. */
export class DisruptionEngine {
  readonly simulation: DrainSimulation;
  /** What is being drained, and what begins now. */
  readonly #begun: Ledger;
  /** What is being drained, and every node whose pods have been found room for. */
  readonly #reserved: Ledger;
  readonly #windowWaits = new Map<PoolTerms, Blocker | undefined>();

  constructor(
    private readonly state: ClusterState,
    private readonly disruptionClass: DisruptionClass,
    private readonly named: Candidate[],
    /** The pending pods that have a place, by the name of its node. */
    private readonly nominated: ReadonlyMap<string, Pod[]>,
  ) {
    const allTerms = listDistinct(named.filter(({ blocker }) => !blocker).map(({ terms }) => terms));
    this.simulation = new DrainSimulation(state, disruptionClass === 'graceful' ? named : [], nominated);
    this.#begun = new Ledger(state, disruptionClass, allTerms);
    this.#reserved = new Ledger(state, disruptionClass, allTerms);
    for (const terms of allTerms.filter(({ rules }) => rules.heedsWindows))
      this.#windowWaits.set(terms, findWindowWait(state.config, terms.pool, state.now));
  }

  decide(): Verdict[] {
    const verdicts = rankCandidates(this.named, this.disruptionClass, this.state).map((candidate) => ({
      candidate,
      blocker: candidate.blocker ?? findBlocker(candidate.stateNode, candidate.terms, this.state),
    }));
    return this.disruptionClass === 'graceful' ? this.#decideGraceful(verdicts) : this.#decideEventual(verdicts);
  }

  /** Room comes first, since a node's time as unneeded runs only while its pods would fit elsewhere. */
  #decideGraceful(verdicts: Verdict[]): Verdict[] {
    const blockers = new Map<Candidate, Blocker | undefined>();
    let waiting = verdicts.filter(({ blocker }) => !blocker).map(({ candidate }) => candidate);
    // A removal in one zone can make room for one in another, so those that were refused for that get further turns.
    for (let before = Number.POSITIVE_INFINITY; waiting.length < before; ) {
      for (const candidate of waiting) blockers.set(candidate, this.#reserve(candidate, false));
      [before, waiting] = [waiting.length, waiting.filter((each) => blockers.get(each)?.reason === 'zones-uneven')];
    }
    return verdicts.map(({ candidate, blocker = blockers.get(candidate) }) => {
      if (blocker) return { candidate, blocker };
      const uneven = this.#begun.zones.findBlocker(candidate.stateNode);
      const wait = this.#findWait(candidate) ?? (uneven && hold('waiting-for-turn', 'the zones are to stay even'));
      if (!wait) this.#begun.admit(candidate, { keepsSize: false });
      return { candidate, blocker: wait, isUnneeded: true };
    });
  }

  /** The turn comes first, so that a node that cannot go yet takes no room from one that can. */
  #decideEventual(verdicts: Verdict[]): Verdict[] {
    const decided = this.#markBlocked(verdicts).map(({ candidate, blocker: lasting }): Verdict => {
      const { stateNode, terms } = candidate;
      const uneven = this.#begun.zones.findBlocker(stateNode);
      const keepsSize = terms.keepsSize === true || (uneven !== undefined && terms.mayReplace === true);
      const blocker =
        lasting ?? this.#findWait(candidate) ?? (keepsSize ? undefined : uneven) ?? this.#reserve(candidate, keepsSize);
      if (!blocker) this.#begun.admit(candidate, { keepsSize });
      return { candidate, blocker, keepsSize };
    });
    // Room is made only for the nodes that could go if they had it.
    return decided.map((verdict) => {
      const { candidate, blocker } = verdict;
      if (blocker?.reason !== 'no-room-elsewhere' || this.#findLimit(candidate)) return verdict;
      this.#begun.admit(candidate, { keepsSize: true });
      const stranded = this.simulation.drain(candidate.stateNode);
      return this.simulation.isSpent ? { candidate, blocker: hold('pass-cut-short') } : { ...verdict, stranded };
    });
  }

  /** Why it is not the node's turn. */
  #findWait(candidate: Candidate): Blocker | undefined {
    const { stateNode, terms, notBefore = 0 } = candidate;
    if (this.state.now < notBefore) return hold('waiting-for-time', `until ${formatTime(notBefore)}`);
    return (
      findGate(stateNode, terms.rules, this.state) ??
      this.#windowWaits.get(terms) ??
      terms.wait ??
      (terms.rules.stopsPods ? undefined : (this.#findLimit(candidate) ?? this.#begun.findAllowanceBlocker(candidate)))
    );
  }

  #findLimit(candidate: Candidate): Blocker | undefined {
    return this.#begun.findBudgetBlocker(candidate) ?? this.#begun.findSurplusBlocker(candidate);
  }

  /** Takes the node out of the simulation, so that each finds room only where the earlier ones left some, or says why not. */
  #reserve(candidate: Candidate, keepsSize: boolean): Blocker | undefined {
    const { stateNode, terms } = candidate;
    const [expected] = this.nominated.get(stateNode.node.name) ?? [];
    if (expected) return hold('pod-expected', undefined, expected);
    const blocker =
      this.#reserved.findSurplusBlocker(candidate) ??
      (keepsSize ? undefined : this.#reserved.zones.findLastingBlocker(stateNode));
    if (blocker) return blocker;

    const left = terms.needsRoom ? this.simulation.tryDrain(candidate) : this.simulation.drain(stateNode);
    if (terms.needsRoom && left.length > 0 && this.simulation.isSpent) return hold('pass-cut-short');
    if (terms.needsRoom && left.length > 0)
      return hold('no-room-elsewhere', left.length > 1 ? summarizePods(left) : undefined, left[0]);
    this.#reserved.admit(candidate, { keepsSize });
    return undefined;
  }

  /** A node that has to go and is kept needs someone, unless its pool has enough others to go on with. */
  #markBlocked(verdicts: Verdict[]): Verdict[] {
    const isFree = ({ candidate: { stateNode, terms }, blocker }: Verdict): boolean =>
      !blocker && (terms.mayReplace === true || !this.#begun.zones.findLastingBlocker(stateNode));
    const free = groupBy(verdicts.filter(isFree), ({ candidate }) => candidate.terms);
    const freeSizes = new Map(
      [...free].map(([terms, own]) => [terms, weighNodes(own.map(({ candidate }) => candidate.stateNode))]),
    );
    return verdicts.map(({ candidate, blocker }) => {
      if (!blocker || candidate.blocker) return { candidate, blocker };
      const wanted = Math.max(1, candidate.terms.surplus?.size ?? Number.POSITIVE_INFINITY);
      const hasOthers = (freeSizes.get(candidate.terms) ?? 0) >= wanted;
      return { candidate, blocker: markBlocked(blocker, !hasOthers && blocker.isBlocked !== false) };
    });
  }
}
