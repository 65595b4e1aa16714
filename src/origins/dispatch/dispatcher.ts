import type { ForewarmError } from '../../errors.js';
import type { Origin } from '../../keys/origin.js';
import { backlogFull } from '../../queue/job.js';
import { monotonicNow } from '../../redis/monotonic.js';
import type { Loader } from '../handler.js';
import { type Limits, UNLIMITED, type Usage } from '../limits/limits.js';
import type { LoadReports } from '../load-reports.js';
import { finish, type LoadRequest, type Requester } from '../load-request.js';
import type { LoadStore } from '../load-store.js';
import { BatchLoad, type BatchServices } from './batch-load.js';
import { type Choice, chooseCalls } from './choose.js';
import { PatternLoad } from './pattern-load.js';
import { breakerOpen, noTurnInTime, pausedTooLong } from './refusals.js';
import { Slot, Slots } from './slots.js';

const TICK_MS = 100;
/** The timer runs on for a while, so that steady misses do not each start and stop it. */
const IDLE_TICKS = 20;
const CANARY_WAIT_MS = 5000;
const STUCK_AFTER_MS = 1000;
const GATHER_MS = 10;

export interface DispatcherOptions {
  readonly origin: Origin;
  /** Calls at once in this process. */
  readonly concurrency: number;
  readonly limits: Limits;
  readonly store: LoadStore;
  readonly reports: LoadReports;
}

/**
 * Holds one origin's requests in this process, and alone decides what calls the origin next. `choose.ts` has
 * the decision, `batch-load.ts` carries it out, and `shedding.ts` and `breaker.ts` say what is refused instead.
 */
export class Dispatcher {
  readonly origin: Origin;
  private readonly limits: Limits;
  private readonly reports: LoadReports;
  private readonly slots: Slots;
  private readonly services: BatchServices;
  /** The pattern that has waited longest for a turn comes first. */
  private readonly patterns = new Map<Loader, PatternLoad>();
  private readonly running = new Map<BatchLoad, Promise<void>>();
  /** As in `DispatchState`. */
  private refreshOwed = false;
  /** A moving average of the exchange with Redis that comes before a call. */
  private claimMs = 0;
  private scheduled = false;
  private stopped = false;
  private timer: NodeJS.Timeout | undefined;
  private idleTicks = 0;

  constructor({ origin, concurrency, limits, store, reports }: DispatcherOptions) {
    this.origin = origin;
    this.limits = limits;
    this.reports = reports;
    this.slots = new Slots(concurrency, limits, () => this.schedule());
    this.services = {
      limits,
      store,
      reports,
      requeue: (handler, request) => this.enqueue(this.patternOf(handler), request),
      observeClaim: (ms) => {
        this.claimMs += (ms - this.claimMs) / 10;
      },
    };
    limits.attach({
      usage: () => this.usage(),
      changed: () => this.slots.changed(),
      failed: (error) => this.refuseAll(error),
    });
  }

  /** Whether it has had work in the last two seconds. */
  get isBusy(): boolean {
    return this.timer !== undefined;
  }

  /** Whether a request would begin at once. */
  hasIdleSlot(handler: Loader): boolean {
    const { fullCallsWaiting: ahead } = this.patternOf(handler);
    let taken = 0;
    for (const { turns, fullCallsWaiting } of this.patterns.values()) taken += turns.size + fullCallsWaiting;
    return taken < this.slots.size && this.limits.hasRoomFor(handler, ahead);
  }

  /** Whether a pattern's calls seem to hang, while slots that are kept for other patterns are idle. */
  isStuck(handler: Loader): boolean {
    const idleSlots = this.slots.inUse < this.slots.size && this.limits.hasRoom;
    return idleSlots && this.patternOf(handler).newestTurnMs(monotonicNow()) > STUCK_AFTER_MS;
  }

  /** Queues a request or refuses it. `dispatch` takes it from there. */
  add(handler: Loader, request: LoadRequest): void {
    const pattern = this.patternOf(handler);
    const { breaker, queues } = pattern;
    const newMiss = request.urgency === 'miss' && !queues.miss.has(request.name);
    if (!breaker.admits(monotonicNow())) {
      this.refuse(pattern, [request], breakerOpen(handler.key, breaker.openedBy as ForewarmError));
    } else if (newMiss && this.waitingMisses() + this.limits.waitingElsewhere >= this.origin.maxBacklog) {
      this.refuse(pattern, [request], backlogFull(handler.key));
    } else {
      if (newMiss) pattern.missesArrived.add(1);
      this.enqueue(pattern, request);
    }
  }

  /** Returns the requests of these requesters that have not begun. */
  withdraw(handler: Loader, isWithdrawn: (requester: Requester) => boolean): void {
    const withdrawn = this.patternOf(handler).removeAll(({ requesters }) => requesters.every(isWithdrawn));
    for (const request of withdrawn) finish(request, { kind: 'returned' });
  }

  /** Returns every request that waits, and resolves once the running loads have ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    for (const handler of this.patterns.keys()) this.withdraw(handler, () => true);
    await Promise.all(this.running.values());
    clearInterval(this.timer);
    await this.limits.close();
  }

  /** Cancels the running loads, after `stop`. Their leases are released for another process. */
  abort(why: string): void {
    this.slots.close();
    for (const batch of this.running.keys()) batch.cancel(why);
  }

  private patternOf(handler: Loader): PatternLoad {
    return this.patterns.getOrInsertComputed(handler, () => new PatternLoad(handler));
  }

  private enqueue(pattern: PatternLoad, request: LoadRequest): void {
    if (this.stopped) {
      finish(request, { kind: 'returned' });
      return;
    }
    pattern.queues[request.urgency].add(request);
    this.idleTicks = 0;
    this.timer ??= setInterval(() => this.tick(), TICK_MS).unref();
    this.schedule();
  }

  /** A microtask later, so that requests which arrive together can share a call. */
  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    void Promise.resolve().then(() => this.dispatch());
  }

  private dispatch(): void {
    this.scheduled = false;
    const now = monotonicNow();
    const patterns = [...this.patterns.values()];
    for (const pattern of patterns) this.testOrigin(pattern, now);
    if (this.limits.pausedMs === 0 && patterns.some(({ waitingKeys }) => waitingKeys > 0)) {
      for (const choice of this.choose(patterns, now, true)) {
        this.startQueued(patterns[choice.pattern] as PatternLoad, choice, now);
      }
    }
    this.limits.demandChanged();
  }

  /** Without `withinPermits`, it gives the calls that would begin if the origin had no limit: the demand for permits. */
  private choose(patterns: readonly PatternLoad[], now: number, withinPermits: boolean): Choice[] {
    return chooseCalls({
      slots: this.slots.size,
      refreshOwed: this.refreshOwed,
      patterns: patterns.map((pattern) => {
        const ahead = withinPermits ? pattern.lookaheadShare(this.claimMs, now) : 0;
        const { held, share } = withinPermits ? this.limits.permits(pattern.handler) : UNLIMITED;
        return {
          batchSize: pattern.handler.batchSize,
          waiting: pattern.ready(now),
          running: pattern.turns.size,
          usual: pattern.usualSlots(now),
          allowance: share < held ? share : Math.round(held * (1 + ahead)),
          lookahead: Math.round(this.slots.size * ahead),
        };
      }),
    });
  }

  /** Takes the keys of a choice from their queues, and starts a `BatchLoad` for those that are still wanted. */
  private startQueued(pattern: PatternLoad, { take, urgency, refreshOwed }: Choice, now: number): void {
    const { handler, queues } = pattern;
    const misses = queues.miss.take(take.miss, now, pattern.overloaded);
    const requests = misses.filter(({ wantedUntil }) => wantedUntil > now);
    if (requests.length < misses.length) {
      this.drop(
        pattern,
        misses.filter(({ wantedUntil }) => wantedUntil <= now),
      );
      this.schedule();
    }
    requests.push(...queues.refresh.take(take.refresh, now), ...queues.warm.take(take.warm, now));
    if (requests.length === 0) return;

    pattern.missesTaken.add(misses.length);
    if (handler.batchSize > 1 && urgency !== 'miss') this.gather(pattern, now);
    this.refreshOwed = refreshOwed;
    this.patterns.delete(handler);
    this.patterns.set(handler, pattern);
    const batch = new BatchLoad(this.services, new Slot(this.slots, pattern, urgency));
    this.running.set(
      batch,
      batch.run(requests).then(() => void this.running.delete(batch)),
    );
  }

  /** Gives the pattern's next batch a moment to fill. */
  private gather(pattern: PatternLoad, now: number): void {
    pattern.gatherUntil = now + GATHER_MS;
    // A timer can fire up to a millisecond early.
    setTimeout(() => this.schedule(), GATHER_MS + 1).unref();
  }

  /** Queues the breaker's canary, or refuses what waits once the breaker has opened. */
  private testOrigin(pattern: PatternLoad, now: number): void {
    const { breaker, handler } = pattern;
    const opened = breaker.takeOpening();
    if (opened) this.refuse(pattern, pattern.removeAll(Boolean), breakerOpen(handler.key, opened));
    const canary = breaker.takeCanary(now);
    if (canary === undefined) return;
    const deadline = now + CANARY_WAIT_MS;
    this.enqueue(pattern, {
      name: canary.name,
      params: canary.params,
      urgency: 'miss',
      reason: 'early',
      seen: 0,
      askedAt: now,
      deadline,
      wantedUntil: deadline,
      canary: true,
      requesters: [],
    });
  }

  private tick(): void {
    const now = monotonicNow();
    let busy = this.running.size > 0;
    for (const pattern of this.patterns.values()) {
      this.thinOut(pattern, now);
      busy ||= pattern.waitingKeys > 0;
    }
    this.slots.changed();
    this.limits.tick();
    this.idleTicks = busy ? 0 : this.idleTicks + 1;
    if (this.idleTicks < IDLE_TICKS) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  /** Drops the misses whose readers have left, and refuses those that cannot be served in time. */
  private thinOut(pattern: PatternLoad, now: number): void {
    const { key } = pattern.handler;
    const { miss } = pattern.queues;
    const { pausedMs } = this.limits;
    this.drop(
      pattern,
      miss.removeOldest(({ wantedUntil }) => wantedUntil <= now),
    );
    // An operator may resume a queue at any moment.
    if (pausedMs === Infinity) return;
    if (pausedMs > TICK_MS) {
      for (const request of miss.removeAll(({ deadline }) => deadline < now + pausedMs)) {
        this.refuse(pattern, [request], pausedTooLong(key, request.name, pausedMs));
      }
    }
    const shed = pattern.shed(now, pausedMs > 0 ? this.slots.size : 0);
    if (shed.length > 0) this.refuse(pattern, shed, noTurnInTime(key));
  }

  private drop({ handler }: PatternLoad, requests: readonly LoadRequest[]): void {
    for (const request of requests) this.reports.skipped(handler, request, { skipped: 'unwanted' });
  }

  private refuse({ handler }: PatternLoad, requests: readonly LoadRequest[], error: ForewarmError): void {
    for (const request of requests) this.reports.refused(handler, request, error);
  }

  private refuseAll(error: ForewarmError): void {
    for (const pattern of this.patterns.values()) this.refuse(pattern, pattern.removeAll(Boolean), error);
  }

  private waitingMisses(): number {
    let count = 0;
    for (const { queues } of this.patterns.values()) count += queues.miss.size;
    return count;
  }

  private usage(): Usage[] {
    const now = monotonicNow();
    const patterns = [...this.patterns.values()];
    const choices = this.limits.pausedMs > 0 ? [] : this.choose(patterns, now, false);
    return patterns.map((pattern, index) =>
      pattern.usage(now, choices.filter((each) => each.pattern === index).length),
    );
  }
}
