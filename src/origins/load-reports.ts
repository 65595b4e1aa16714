import type { Logger } from 'pino';
import type { ForewarmError } from '../errors.js';
import { increment } from '../observability/counters.js';
import type { LoadOutcome } from '../observability/events.js';
import type { FailureCounts } from '../observability/failure-counts.js';
import type { Reporter } from '../observability/reporter.js';
import type { Loader } from './handler.js';
import { finish, type LoadRequest } from './load-request.js';
import type { Lease, Skip } from './load-store.js';
import type { LoadResult } from './origin-call.js';

/** Tells what becomes of load requests: to their requesters, and to the counters, events and log. */
export class LoadReports {
  readonly log: Logger;
  private readonly reporter: Reporter;
  private readonly failureCounts: FailureCounts | undefined;

  constructor(reporter: Reporter, failureCounts?: FailureCounts) {
    this.log = reporter.log;
    this.reporter = reporter;
    this.failureCounts = failureCounts;
  }

  /** Runs `work` in a requester's trace. */
  within<Result>(trace: string | undefined, work: () => Result): Result {
    const { tracing } = this.reporter;
    return trace === undefined || tracing === undefined ? work() : tracing.within(trace, work);
  }

  failed(during: string, error: unknown): void {
    if ((error as ForewarmError | undefined)?.code !== 'CLOSED') this.reporter.failed(during, error);
  }

  refused({ key }: Loader, request: LoadRequest, error: ForewarmError): void {
    if (error.code === 'REDIS_UNAVAILABLE') this.failed(`loading ${key.pattern}`, error);
    finish(request, { kind: 'refused', error });
  }

  skipped({ key }: Loader, request: LoadRequest, { skipped: cause, quarantine: error }: Skip): void {
    const { reporter } = this;
    const { pattern } = key;
    const { name, params, reason } = request;
    increment(reporter.countersOf(key).skips, cause);
    if (error !== undefined) {
      this.failureCounts?.add(key, 'failures', { name, params, error });
      this.log.error({ pattern, key: name, code: error.code }, error.message);
    }
    if (reporter.listening) reporter.emit({ type: 'skip', pattern, key: name, reason, cause });
    finish(request, { kind: 'skipped', cause });
  }

  takenOver({ key }: Loader, { name, params }: LoadRequest): void {
    this.reporter.countersOf(key).takeovers++;
    this.failureCounts?.add(key, 'repeats', { name, params });
  }

  started({ key: { pattern } }: Loader, leases: readonly Lease[]): void {
    if (!this.reporter.listening) return;
    for (const { name, reason } of leases)
      this.reporter.emit({ type: 'load-started', pattern, key: name, reason });
  }

  called({ key }: Loader, loadMs: number): void {
    this.reporter.countersOf(key).loadTime.observe(loadMs, 1);
  }

  /** `finished` is unset where the request goes back to its queue. */
  ended(
    handler: Loader,
    lease: Lease,
    result: LoadResult,
    outcome: LoadOutcome,
    loadMs: number,
    finished: boolean,
  ): void {
    const { reporter } = this;
    const { pattern } = handler.key;
    const { name: key, reason, queueMs } = lease;
    const error = 'error' in result ? result.error : undefined;
    this.count(handler, lease, outcome, error);
    if (error) this.log.warn({ pattern, key, reason, code: error.code }, error.message);
    else this.log.debug({ pattern, key, reason, outcome, loadMs, queueMs }, 'loaded');
    if (reporter.listening)
      reporter.emit({ type: 'load', pattern, key, reason, outcome, loadMs, queueMs, error });
    if (finished) finish(lease.request, { kind: 'called', outcome, error });
  }

  /** The origin did the work, though Redis never took the results. */
  notCommitted(
    handler: Loader,
    leases: readonly Lease[],
    results: readonly LoadResult[],
    error: ForewarmError,
  ): void {
    this.failed('storing a result', error);
    leases.forEach((lease, index) => {
      const result = results[index];
      if (result?.kind === 'failed') this.count(handler, lease, 'failed', result.error);
      else this.count(handler, lease, 'lost', undefined);
      finish(lease.request, { kind: 'refused', error });
    });
  }

  private count({ key }: Loader, lease: Lease, outcome: LoadOutcome, error: ForewarmError | undefined): void {
    const { name, params, reason, queueMs } = lease;
    const counters = this.reporter.countersOf(key);
    counters.loaded(reason, outcome);
    counters.queueTime.observe(queueMs, 1);
    if (outcome === 'failed') this.failureCounts?.add(key, 'failures', { name, params, error });
    else if (outcome === 'discarded' || outcome === 'lost')
      this.failureCounts?.add(key, 'repeats', { name, params });
  }
}
