import type { Loader } from '../handler.js';
import type { Usage } from '../limits/limits.js';
import type { LoadRequest, Urgency } from '../load-request.js';
import { Breaker } from './breaker.js';
import { RequestQueue } from './request-queue.js';
import { type Flow, isFallingBehind, missesItsTurn, RecentRate } from './shedding.js';

/** A pattern keeps its claim to a slot for this long after its last request. */
const IN_USE_MS = 60_000;
/** What it needed at its peak counts half as much after this long. */
const PEAK_HALF_LIFE_MS = 1000;

/** Calls that may be prepared for each one that runs. More gain nothing, even from an instant origin. */
const MOST_AHEAD = 3;

/** In reviews: a pattern is overloaded after half a second of falling behind, and recovers twice as fast. */
const PRESSURE = { overloaded: 5, greatest: 10, relief: 2 };

/** A call that has been chosen and has not ended. */
export interface Turn {
  readonly urgency: Urgency;
  readonly startedAt: number;
}

/** One pattern in a dispatcher: what waits, what runs, and how its calls have been going. */
export class PatternLoad {
  readonly handler: Loader;
  readonly breaker = new Breaker();
  readonly queues = { miss: new RequestQueue(), refresh: new RequestQueue(), warm: new RequestQueue() };
  /** In the order that they began. */
  readonly turns = new Set<Turn>();
  /** Turns that hold a slot. The others are being claimed, or wait for one. */
  calling = 0;
  /** A moving average. 0 before the first call. */
  callMs = 0;
  /** Until then a batch that is not full waits for more keys: see `ready`. */
  gatherUntil = -Infinity;
  readonly missesArrived = new RecentRate();
  readonly missesTaken = new RecentRate();
  /** Rises at each review at which it is falling behind, and falls faster at the others. */
  private pressure = 0;
  private peak = 0;
  private peakAt = -Infinity;

  constructor(handler: Loader) {
    this.handler = handler;
  }

  /**
   * The keys that may go now. Jobs arrive one by one, so for a moment after a call has begun, those that nobody
   * waits for go only as full batches.
   */
  ready(now: number): Record<Urgency, number> {
    const { queues } = this;
    const [miss, refresh, warm] = [queues.miss.size, queues.refresh.size, queues.warm.size];
    const rest = miss === 0 && now < this.gatherUntil ? (refresh + warm) % this.handler.batchSize : 0;
    const heldWarm = Math.min(rest, warm);
    return { miss, refresh: refresh - (rest - heldWarm), warm: warm - heldWarm };
  }

  get overloaded(): boolean {
    return this.pressure >= PRESSURE.overloaded;
  }

  get waitingKeys(): number {
    const { miss, refresh, warm } = this.queues;
    return miss.size + refresh.size + warm.size;
  }

  get fullCallsWaiting(): number {
    return Math.floor(this.waitingKeys / this.handler.batchSize);
  }

  /** How many slots it has needed lately. */
  usualSlots(now: number): number {
    const needed = this.turns.size + Math.ceil(this.waitingKeys / this.handler.batchSize);
    const remembered = this.peak * 0.5 ** ((now - this.peakAt) / PEAK_HALF_LIFE_MS);
    if (needed > remembered) [this.peak, this.peakAt] = [needed, now];
    return now - this.peakAt > IN_USE_MS ? 0 : Math.max(needed, Math.round(remembered), 1);
  }

  /** `startable` is how many more calls it would begin if the origin had no limit. */
  usage(now: number, startable: number): Usage {
    const askedAt = Object.values(this.queues).map(({ oldest }) => oldest?.askedAt ?? now);
    return {
      slug: this.handler.key.slug,
      calling: this.calling,
      turns: this.turns.size,
      wanted: this.turns.size + startable,
      usual: this.usualSlots(now),
      misses: this.queues.miss.size,
      waiting: this.waitingKeys,
      oldestMs: Math.round(now - Math.min(...askedAt)),
      breakerOpen: this.breaker.openedBy !== undefined,
    };
  }

  /** How long ago its newest running call began; 0 if none runs. */
  newestTurnMs(now: number): number {
    return now - ([...this.turns].at(-1)?.startedAt ?? now);
  }

  /** By Little's law: how many calls must be on their way through Redis for each one that runs. */
  lookaheadShare(claimMs: number, now: number): number {
    if (this.callMs === 0 || this.waitingKeys === 0) return 0;
    return Math.min(MOST_AHEAD, claimMs / Math.max(this.callMs, this.newestTurnMs(now)));
  }

  observeCall(ms: number): void {
    this.callMs = this.callMs === 0 ? ms : 0.9 * this.callMs + 0.1 * ms;
  }

  removeAll(matches: (request: LoadRequest) => boolean): LoadRequest[] {
    return Object.values(this.queues).flatMap((queue) => queue.removeAll(matches));
  }

  /**
   * Reviews the backlog, ten times a second, and removes the misses that will not get a turn. `idleSlots` are
   * those that a short pause keeps empty.
   */
  shed(now: number, idleSlots: number): LoadRequest[] {
    const flow = this.flow(now, idleSlots);
    const { miss } = this.queues;
    const { askedAt = 0, deadline = 0 } = miss.oldest ?? {};
    const behind = isFallingBehind(miss.size, deadline - askedAt, flow);
    this.pressure = Math.max(0, Math.min(this.pressure + (behind ? 1 : -PRESSURE.relief), PRESSURE.greatest));
    if (!this.overloaded) return [];
    return miss.removeOldest(({ askedAt, deadline }) =>
      missesItsTurn({ waitedMs: now - askedAt, leftMs: deadline - now, ahead: miss.size - 1 }, flow),
    );
  }

  private flow(now: number, idleSlots: number): Flow {
    const { batchSize, key } = this.handler;
    const { rateLimit } = key.origin;
    const turns = [...this.turns];
    const slots = Math.max(1, idleSlots + turns.filter(({ urgency }) => urgency === 'miss').length);
    // If even the newest call is older than the average, the average is out of date.
    const callMs = Math.max(this.callMs, this.newestTurnMs(now));
    const takenPerMs = this.missesTaken.perMs(now);
    const quota = rateLimit && { keys: rateLimit.max * batchSize, perMs: rateLimit.per };
    return {
      takenPerMs,
      arrivalsPerMs: this.missesArrived.perMs(now),
      turnsPerMs: Math.max(takenPerMs, (slots * batchSize) / callMs),
      quota,
    };
  }
}
