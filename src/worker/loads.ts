import { setTimeout as sleep } from 'node:timers/promises';
import type { LoadOutcome, SkipCause } from '../observability/events.js';
import type { Loader } from '../origins/handler.js';
import { LeaseRenewer } from '../origins/lease-renewer.js';
import { type LoadResult, OriginCall } from '../origins/origin-call.js';
import type { Booking } from '../queue/backlog.js';
import type { Ask } from '../queue/job.js';
import { type Claimed, Claims } from './claims.js';
import { type Landed, land } from './commit.js';
import type { Services } from './services.js';

/** What has come of a job's keys so far. */
export interface Report {
  readonly outcomes: (LoadOutcome | `skipped: ${SkipCause}`)[];
  failure: string | undefined;
}

/** Takes some keys through one origin call: claim, wait for the rate limit, call, land. */
export class Loads {
  aborted = false;
  private readonly services: Services;
  private readonly loadTimes = new Map<Loader, number>();
  private readonly claims: Claims;
  private readonly holds: LeaseRenewer;

  constructor(services: Services) {
    this.services = services;
    this.claims = new Claims(services);
    this.holds = new LeaseRenewer(services.leases, services.reporter);
  }

  /** Cancels what is running. Its jobs and leases go back for another worker. */
  abort(): void {
    this.aborted = true;
    this.holds.cancelAll();
  }

  /** A moving average of the handler's calls. Infinite before the first. */
  usualMs(handler: Loader): number {
    return this.loadTimes.get(handler) ?? Infinity;
  }

  /** False if the job must go back to its queue: the origin is paused, or this worker is stopping. */
  async run(handler: Loader, asks: readonly Ask[], report: Report): Promise<boolean> {
    if (this.aborted) return false;
    const { claimed, skipped } = await this.claims.claim(handler, asks);
    for (const cause of skipped) report.outcomes.push(`skipped: ${cause}`);
    if (claimed.length === 0) return true;
    // After the claim, so that a job with nothing to load uses none of the rate limit.
    const limited = handler.key.origin.rateLimit !== undefined;
    const booking = limited ? await this.admit(handler, claimed) : undefined;
    if ((limited && !booking) || this.aborted) {
      await this.release(claimed);
      return false;
    }

    const [results, outcomes] = await this.load(handler, claimed, booking);
    report.outcomes.push(...outcomes);
    report.failure ??= results.find((result) => result.kind === 'failed')?.error.message;
    return !outcomes.includes('deferred') && !(this.aborted && outcomes.includes('lost'));
  }

  private async admit(
    { key: { origin } }: Loader,
    claimed: readonly Claimed[],
  ): Promise<Booking | undefined> {
    try {
      const booking =
        origin.rateLimit && (await this.services.queues.backlog.admit(origin.name, origin.rateLimit));
      if (booking?.wait) await sleep(booking.wait);
      return booking;
    } catch (error) {
      await this.release(claimed);
      throw error;
    }
  }

  private release(claimed: readonly Claimed[]): Promise<unknown> {
    return Promise.all(claimed.map((lease) => this.services.leases.release(lease)));
  }

  private async load(
    handler: Loader,
    claimed: Claimed[],
    booking: Booking | undefined,
  ): Promise<[LoadResult[], LoadOutcome[]]> {
    const { reporter, queues } = this.services;
    const { pattern, origin } = handler.key;
    if (reporter.listening) {
      for (const { name, reason } of claimed)
        reporter.emit({ type: 'load-started', pattern, key: name, reason });
    }
    const startedAt = performance.now();
    const call = new OriginCall(handler, claimed, reporter.log);
    this.holds.add(call, claimed);
    booking?.begun().catch((error) => this.aborted || reporter.failed('booking a late call', error));
    try {
      const results = await call.results;
      const loadMs = performance.now() - startedAt;
      reporter.countersOf(handler.key).loadTime.observe(loadMs, 1);
      this.loadTimes.set(handler, 0.9 * (this.loadTimes.get(handler) ?? loadMs) + 0.1 * loadMs);
      const pauseMs = results.reduce(
        (ms, result) => Math.max(ms, (result.kind === 'failed' && result.pauseMs) || 0),
        call.pauseMs,
      );
      let landed: Landed[];
      try {
        if (pauseMs > 0) await queues.backlog.pause(origin.name, pauseMs);
        landed = await land(this.services, handler, claimed, results, loadMs);
      } catch (error) {
        // The origin did the work, though Redis never took the result.
        claimed.forEach((item, index) => {
          this.count(handler, item, results[index]?.kind === 'failed' ? 'failed' : 'lost');
        });
        throw error;
      }
      const again = claimed.filter((_, index) => landed[index]?.again);
      landed.forEach(({ outcome }, index) => {
        this.tell(handler, claimed[index] as Claimed, results[index] as LoadResult, outcome, loadMs);
      });
      if (again.length > 0) await this.askAgain(handler, again);
      return [results, landed.map(({ outcome }) => outcome)];
    } finally {
      this.holds.remove(call);
    }
  }

  private askAgain({ key }: Loader, claimed: readonly Claimed[]): Promise<unknown> {
    const { producer } = this.services;
    return Promise.all(
      claimed.map(({ ask }) =>
        producer.ask(key, 'refresh', { key: ask.key, reason: 'manual', params: ask.params, seen: 0 }),
      ),
    );
  }

  private count({ key }: Loader, item: Claimed, outcome: LoadOutcome): void {
    const { reporter, failureCounts } = this.services;
    const counters = reporter.countersOf(key);
    counters.loaded(item.reason, outcome);
    counters.queueTime.observe(item.queueMs, 1);
    if (outcome === 'failed') failureCounts.add(key, 'failures', item);
    else if (outcome === 'discarded' || outcome === 'lost') failureCounts.add(key, 'repeats', item);
  }

  private tell(
    handler: Loader,
    item: Claimed,
    result: LoadResult,
    outcome: LoadOutcome,
    loadMs: number,
  ): void {
    const { reporter } = this.services;
    const { pattern } = handler.key;
    const { name: key, reason, queueMs } = item;
    this.count(handler, item, outcome);
    const error = result.kind === 'failed' ? result.error : undefined;
    if (error) reporter.log.warn({ pattern, key, reason, code: error.code }, error.message);
    else reporter.log.debug({ pattern, key, reason, outcome, loadMs, queueMs }, 'loaded');
    if (reporter.listening)
      reporter.emit({ type: 'load', pattern, key, reason, outcome, loadMs, queueMs, error });
  }
}
