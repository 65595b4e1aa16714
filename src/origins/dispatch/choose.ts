import type { Urgency } from '../load-request.js';

/** How one pattern uses a pool of slots. */
export interface SlotUse {
  readonly running: number;
  /** How many slots it has needed lately; 0 if it is not in use. */
  readonly usual: number;
}

export interface PatternState extends SlotUse {
  readonly batchSize: number;
  /** Keys, not calls. */
  readonly waiting: Readonly<Record<Urgency, number>>;
  /** The most slots that the origin's limits give it in this process. */
  readonly allowance: number;
  /** Calls that it may prepare beyond the slots, so that a slot does not sit idle while Redis answers. */
  readonly lookahead: number;
}

export interface DispatchState {
  readonly slots: number;
  /** The last call was for a miss, and went ahead of a refresh. */
  readonly refreshOwed: boolean;
  /** The pattern that has waited longest for a turn comes first. */
  readonly patterns: readonly PatternState[];
}

export interface Choice {
  /** An index into `patterns`. */
  readonly pattern: number;
  /** How many keys of each kind the call takes. */
  readonly take: Readonly<Record<Urgency, number>>;
  readonly urgency: Urgency;
  /** Whether it goes ahead of a refresh. */
  readonly refreshOwed: boolean;
}

/** Misses and refreshes take turns, since one refresh saves many reads. */
const REFRESHES_FIRST: readonly Urgency[] = ['refresh', 'miss', 'warm'];
const MISSES_FIRST: readonly Urgency[] = ['miss', 'refresh', 'warm'];

/** Decides which calls to the origin begin now, in order. */
export function chooseCalls({ slots, refreshOwed, patterns }: DispatchState): Choice[] {
  const states = patterns.map((pattern) => ({ ...pattern, waiting: { ...pattern.waiting } }));
  const choices: Choice[] = [];
  const mayCall = (state: PatternState): boolean =>
    state.running < state.allowance && mayTakeSlot(state, states, slots, state.lookahead);

  for (;;) {
    const order = (choices.at(-1)?.refreshOwed ?? refreshOwed) ? REFRESHES_FIRST : MISSES_FIRST;
    const able = states.filter(mayCall);
    const urgency = order.find((kind) => able.some(({ waiting }) => waiting[kind] > 0));
    if (urgency === undefined) return choices;

    const state = leastBusy(able.filter(({ waiting }) => waiting[urgency] > 0));
    const take = { miss: 0, refresh: 0, warm: 0 };
    let room = state.batchSize;
    for (const kind of order) {
      take[kind] = Math.min(room, state.waiting[kind]);
      state.waiting[kind] -= take[kind];
      room -= take[kind];
    }
    state.running++;
    const owed = urgency === 'miss' && states.some(({ waiting }) => waiting.refresh > 0);
    choices.push({ pattern: states.indexOf(state), take, urgency, refreshOwed: owed });
  }
}

/** The first of those with the fewest calls running. */
export function leastBusy<Use extends { readonly running: number }>(uses: readonly Use[]): Use {
  return uses.reduce((least, use) => (use.running < least.running ? use : least));
}

/**
 * Any call may hang. So a pattern that runs a call already leaves the last free slots to the others that are
 * in use: as many as the neediest of them lacks, up to its even share.
 */
export function mayTakeSlot(taker: SlotUse, all: readonly SlotUse[], slots: number, lookahead = 0): boolean {
  const inUse = all.filter((use) => use === taker || use.usual > 0).length;
  const evenShare = Math.max(1, Math.floor(slots / inUse));
  let free = slots;
  let reserved = 0;
  let othersNeed = 0;
  for (const use of all) {
    free -= use.running;
    const need = use === taker ? 0 : Math.min(use.usual, evenShare);
    othersNeed = Math.max(othersNeed, need);
    reserved = Math.max(reserved, need - use.running);
  }
  if (free > reserved || (free > 0 && taker.running === 0)) return true;
  // A call that is prepared ahead takes the next slot that comes free, which may be another pattern's.
  return reserved === 0 && free + lookahead > 0 && (othersNeed === 0 || taker.running < slots - othersNeed);
}
