import { setTimeout as sleep } from 'node:timers/promises';
import { runInCleanContext } from '../../async-context.js';
import type { ForewarmError } from '../../errors.js';
import { monotonicNow } from '../../redis/monotonic.js';
import type { Loader } from '../handler.js';
import type { Booking, Limits } from '../limits/limits.js';
import type { LoadReports } from '../load-reports.js';
import type { LoadRequest } from '../load-request.js';
import type { Lease, LoadStore, Skip } from '../load-store.js';
import { type CallHost, failure, type LoadResult, OriginCall } from '../origin-call.js';
import { Isolation } from './isolation.js';
import type { PatternLoad } from './pattern-load.js';
import type { Slot } from './slots.js';

/** One death is usually no key's fault. From this many, a key is a suspect. */
const SUSPECT_FROM_DEATHS = 2;
/** Calls that a search for bad keys may make before any succeeds, beyond two for each halving of its batch. */
const SPARE_CALLS = 3;

export interface BatchServices {
  readonly limits: Limits;
  readonly store: LoadStore;
  readonly reports: LoadReports;
  requeue(handler: Loader, request: LoadRequest): void;
  observeClaim(ms: number): void;
}

/** Takes the requests of one turn to the origin: claim their keys, take a slot, call, commit. */
export class BatchLoad {
  private readonly services: BatchServices;
  private readonly slot: Slot;
  private readonly pattern: PatternLoad;
  private readonly handler: Loader;
  /** What is being written to the store. A slot is not held for that. */
  private readonly writes: Promise<unknown>[] = [];
  /** Parts of the batch that wait for their call. */
  private readonly parts: Lease[][] = [];
  /** The loads that have taken over some of its keys. */
  private readonly offshoots: BatchLoad[] = [];
  private call: OriginCall<Lease> | undefined;
  /** Set while it loads a suspect. */
  private isolation: Isolation | undefined;
  private calls = 0;
  /** Its keys have been split off, and must not go back to the queue to be batched with the bad one again. */
  private underWay = false;
  private cancelled = false;

  constructor(services: BatchServices, slot: Slot) {
    this.services = services;
    this.slot = slot;
    this.pattern = slot.pattern;
    this.handler = slot.pattern.handler;
  }

  /** Finishes or requeues every request, and never rejects. Ordinary keys load together, suspects and canaries alone. */
  async run(requests: readonly LoadRequest[]): Promise<void> {
    const leases = await this.claim(requests);
    const together = leases.filter(({ deaths, request }) => deaths < SUSPECT_FROM_DEATHS && !request.canary);
    if (together.length > 0) await this.loadTogether(together);
    for (const lease of leases) {
      if (lease.deaths >= SUSPECT_FROM_DEATHS) await this.loadSuspect(lease);
      else if (lease.request.canary) await this.load([lease]);
    }
    await this.finish();
  }

  cancel(why: string): void {
    this.cancelled = true;
    this.call?.cancel(why);
    for (const offshoot of this.offshoots) offshoot.cancel(why);
  }

  /** Ends its turn, and resolves once its results are in the store. */
  private finish(): Promise<unknown> {
    this.slot.release();
    return Promise.all(this.writes);
  }

  /** The origin's pauses are read beside the claim, so that they cost no exchange of their own. */
  private async claim(requests: readonly LoadRequest[]): Promise<Lease[]> {
    const { store, limits, reports } = this.services;
    const startedAt = monotonicNow();
    const [claims, check] = await Promise.allSettled([store.claim(this.handler, requests), limits.check()]);
    this.services.observeClaim(monotonicNow() - startedAt);
    if (claims.status === 'rejected') {
      for (const request of requests) reports.refused(this.handler, request, claims.reason);
      return [];
    }
    const leases: Lease[] = [];
    claims.value.forEach((claim: Lease | Skip, index) => {
      if ('skipped' in claim) reports.skipped(this.handler, requests[index] as LoadRequest, claim);
      else leases.push(claim);
    });
    if (leases.length === 0) this.pattern.breaker.skipped(monotonicNow());
    if (check.status === 'fulfilled') return leases;
    this.giveBack(leases, check.reason);
    return [];
  }

  private async loadSuspect(lease: Lease): Promise<void> {
    const { store, reports } = this.services;
    // The suspect ahead of this one may need the very permit that this turn keeps.
    this.slot.release();
    // If its origin is paused it goes back to the queue, or it would hold up the suspects of other origins.
    this.underWay = false;
    this.isolation = new Isolation(async (isolated) =>
      store.markIsolated?.(lease, isolated).catch((error) => reports.failed('isolating a key', error)),
    );
    await this.isolation.enter();
    await this.load([lease]);
    await this.isolation.end();
    this.isolation = undefined;
  }

  /**
   * One bad key can make a whole batch throw. So the keys that fail together are halved and called again,
   * unless nothing succeeds for so long that the fault must be the origin's.
   */
  private async loadTogether(leases: Lease[]): Promise<void> {
    const { breaker } = this.pattern;
    const begunAt = monotonicNow();
    const mostCalls = 2 * Math.log2(leases.length) + SPARE_CALLS;
    let error: ForewarmError | undefined;
    for (let part: Lease[] | undefined = leases; part !== undefined; part = this.parts.shift()) {
      const hopeless =
        breaker.openedBy !== undefined || (this.calls + 1 > mostCalls && breaker.lastSuccessAt < begunAt);
      if (error !== undefined && hopeless) {
        const { cause } = error;
        const failures = part.map(({ name }) => failure(name, cause));
        this.end(part, failures, 0, false);
        continue;
      }
      const thrown = await this.load(part);
      if (thrown === undefined) continue;
      // Where many keys are bad, every large part fails. The smallest are then the quickest way to a success.
      const manyAreBad = this.calls >= Math.log2(leases.length) && breaker.lastSuccessAt < begunAt;
      if (manyAreBad) this.parts.unshift(...halve(thrown.leases));
      else this.parts.push(...halve(thrown.leases));
      error = thrown.error;
      // Several such calls in a row make the breaker try a good key, whose success keeps the search going.
      breaker.failedWith(
        error,
        `${part[0]?.name} and ${part.length} others`,
        { alone: false, cached: false },
        monotonicNow(),
      );
    }
  }

  /** One call to the origin. Gives the keys that it failed by throwing, if any may be innocent; those keep their leases. */
  private async load(claimed: Lease[]): Promise<{ leases: Lease[]; error: ForewarmError } | undefined> {
    const booking = await this.takeSlot().catch((error: ForewarmError) => error);
    // A lease may have been taken over during the wait, and its key be loading elsewhere.
    if (booking === undefined || booking instanceof Error || claimed.some(({ lost }) => lost)) {
      this.giveBack(claimed, booking instanceof Error ? booking : undefined);
      return undefined;
    }
    const { leases, results, loadMs, thrownAt } = await this.callOrigin(claimed, booking);
    const firstThrown = results[thrownAt[0] ?? -1];
    if (leases.length === 1 || firstThrown?.kind !== 'failed') {
      this.end(leases, results, loadMs, true);
      return undefined;
    }
    const thrown = new Set(thrownAt);
    const isSettled = (_: unknown, index: number): boolean => !thrown.has(index);
    this.end(leases.filter(isSettled), results.filter(isSettled), loadMs, true);
    return { leases: leases.filter((_, index) => thrown.has(index)), error: firstThrown.error };
  }

  /** Gives undefined if the batch must go back to its queue. */
  private async takeSlot(): Promise<Booking | undefined> {
    const { underWay } = this;
    while (!this.cancelled && (await (underWay ? this.slot.resume() : this.slot.acquire()))) {
      const booking = await this.services.limits.bookCall();
      if (booking?.waitMs) await sleep(booking.waitMs);
      if (booking !== undefined || !underWay) return this.cancelled ? undefined : booking;
      this.slot.release();
    }
    return undefined;
  }

  /** Runs the handler, and frees the slot as soon as that ends. */
  private async callOrigin(leases: Lease[], booking: Booking): Promise<CallEnd> {
    const { limits, reports } = this.services;
    const { handler } = this;
    reports.started(handler, leases);
    const startedAt = monotonicNow();
    const trace = leases.find(({ request }) => request.trace !== undefined)?.request.trace;
    const call = runInCleanContext(() =>
      reports.within(
        trace,
        () => new OriginCall(handler, leases, reports.log, this.hostOf(leases, startedAt)),
      ),
    );
    this.call = call;
    this.calls++;
    this.underWay = true;
    const onEnd = booking.begun(handler, leases.length);
    // A call that has lost all its leases can write nothing.
    const onLost = (): unknown => leases.every(({ lost }) => lost) && call.cancel('The lease was lost');
    for (const lease of leases) lease.onLost = onLost;

    const results = await call.results;
    const loadMs = monotonicNow() - startedAt;
    onEnd(loadMs - call.waitedMs);
    this.pattern.observeCall(loadMs - call.waitedMs);
    reports.called(handler, loadMs);
    // The pause comes before the slot is freed, and before anyone hears how the call ended.
    const paused = call.pauseMs > 0 ? limits.pause(call.pauseMs) : undefined;
    this.slot.release();
    await paused?.catch((error) => reports.failed('pausing an origin', error));
    return { leases: call.keys, results, loadMs, thrownAt: call.thrownAt };
  }

  /** A call that waits for an input must hold up nothing which that input may need: its slot, a key or the suspects. */
  private hostOf(leases: Lease[], startedAt: number): CallHost<Lease> {
    return {
      source: this.services.store.inputsOf(leases),
      release: () => {
        this.slot.release();
        this.isolation?.leave();
        for (const part of this.parts.splice(0)) this.loadApart(part);
      },
      resume: async () =>
        (this.isolation === undefined || (await this.isolation.enter())) && this.slot.resume(),
      commitEarly: (lease, result) => this.end([lease], [result], monotonicNow() - startedAt, true),
      loadApart: (part) => {
        // The same batch again would wait for itself again.
        for (const smaller of part.length === leases.length ? halve(part) : [part]) this.loadApart(smaller);
      },
    };
  }

  private loadApart(leases: Lease[]): void {
    const offshoot = new BatchLoad(this.services, this.slot.sibling());
    offshoot.underWay = true;
    this.offshoots.push(offshoot);
    this.writes.push(offshoot.loadTogether(leases).then(() => offshoot.finish()));
  }

  /** Commits results, without waiting for that. `ownFault` tells that each failure is its key's own. */
  private end(leases: Lease[], results: LoadResult[], loadMs: number, ownFault: boolean): void {
    if (leases.length === 0) return;
    this.tellBreaker(leases, results, ownFault);
    this.writes.push(this.commit(leases, results, loadMs));
  }

  private tellBreaker(leases: readonly Lease[], results: readonly LoadResult[], ownFault: boolean): void {
    const { breaker } = this.pattern;
    const now = monotonicNow();
    const loaded = leases.filter((_, index) => results[index]?.kind === 'loaded');
    for (const { name, params } of loaded.slice(-2)) breaker.succeeded({ name, params }, now);
    if (loaded.length > 0) return;
    results.forEach((result, index) => {
      // A value that fails its schema is not the origin's fault, and nor is a pause or a failed input.
      if (result.kind !== 'failed' || result.error.code !== 'LOAD_FAILED' || result.lackedInput) return;
      const { name, request } = leases[index] as Lease;
      breaker.failedWith(result.error, name, { alone: ownFault, cached: request.seen !== 0 }, now);
    });
  }

  private async commit(leases: Lease[], results: LoadResult[], loadMs: number): Promise<void> {
    const { store, reports } = this.services;
    try {
      const outcomes = await store.commit(this.handler, leases, results, loadMs);
      leases.forEach((lease, index) => {
        const result = results[index] as LoadResult;
        const unfinished = result.kind === 'deferred' || (result.kind === 'cancelled' && this.cancelled);
        reports.ended(this.handler, lease, result, outcomes[index] ?? 'lost', loadMs, !unfinished);
        if (unfinished) this.services.requeue(this.handler, lease.request);
      });
    } catch (error) {
      reports.notCommitted(this.handler, leases, results, error as ForewarmError);
    }
  }

  /** Releases the leases, and then refuses their requests with the error, or else queues them again. */
  private giveBack(leases: Lease[], error: ForewarmError | undefined): void {
    const { store, reports, requeue } = this.services;
    this.slot.release();
    const released = store.release(leases).catch((cause) => reports.failed('releasing leases', cause));
    this.writes.push(
      released.then(() => {
        for (const { request } of leases) {
          if (error) reports.refused(this.handler, request, error);
          else requeue(this.handler, request);
        }
      }),
    );
  }
}

function halve(leases: readonly Lease[]): Lease[][] {
  const middle = Math.ceil(leases.length / 2);
  return [leases.slice(0, middle), leases.slice(middle)].filter(({ length }) => length > 0);
}

interface CallEnd {
  /** Less those that left the call. */
  readonly leases: Lease[];
  readonly results: LoadResult[];
  readonly loadMs: number;
  readonly thrownAt: number[];
}
