import { NO_TIMING, pendingEntry } from '../../entries/pending-entry.js';
import { ForewarmError } from '../../errors.js';
import type { Origin } from '../../keys/origin.js';
import type { LoadOutcome } from '../../observability/events.js';
import type { Reporter } from '../../observability/reporter.js';
import { Dispatcher } from '../../origins/dispatch/dispatcher.js';
import type { Loader } from '../../origins/handler.js';
import type { InputSource } from '../../origins/inputs/call-inputs.js';
import { ProcessLimits } from '../../origins/limits/process-limits.js';
import { LoadReports } from '../../origins/load-reports.js';
import type { Ending, LoadRequest, Requester } from '../../origins/load-request.js';
import type { Lease, LoadStore, Skip } from '../../origins/load-store.js';
import type { LoadResult } from '../../origins/origin-call.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { clearTimeout, setTimeout } from '../../redis/timers.js';
import { waitTimeout } from './diagnosis.js';
import type { Waiting } from './waiting.js';

/** Calls at once per origin, in a reader. While Redis is gone, none can know of the others. */
export function fallbackConcurrency({ concurrency = Infinity }: Origin): number {
  return Math.min(concurrency, 8);
}

interface FallbackRead extends Requester {
  readonly handler: Loader;
  readonly read: Waiting;
  readonly askedAt: number;
  readonly deadline: number;
}

interface LocalLease extends Lease {
  readonly id: string;
}

/**
 * Loads one origin's keys in the reader's own process, while Redis is out of reach. It is its dispatcher's
 * store, and stores nothing: each result goes to the reads that asked for it.
 */
export class Fallback implements LoadStore<LocalLease> {
  private readonly dispatcher: Dispatcher;
  private readonly inputs: InputSource;
  private readonly timers = new Map<FallbackRead, NodeJS.Timeout>();
  /**
   * The keys that are loading, each with the reads that came too late for that. Those share the next load,
   * since another process may reach Redis, and have invalidated the key meanwhile.
   */
  private readonly loading = new Map<string, FallbackRead[]>();
  private closed: ForewarmError | undefined;

  constructor(origin: Origin, reporter: Reporter, inputs: InputSource) {
    this.inputs = inputs;
    this.dispatcher = new Dispatcher({
      origin,
      concurrency: fallbackConcurrency(origin),
      limits: new ProcessLimits(origin),
      store: this,
      reports: new LoadReports(reporter),
    });
  }

  add(handler: Loader, read: Waiting, withinMs: number): void {
    if (this.closed) {
      read.reject(this.closed);
      return;
    }
    const askedAt = monotonicNow();
    const finish = (ending: Ending): void => this.finish(waiter, ending);
    const waiter: FallbackRead = { handler, read, askedAt, deadline: askedAt + withinMs, finish };
    const timeOut = (): void =>
      this.fail(
        waiter,
        waitTimeout(read.name, read.wait, 'Redis is unavailable, and the fallback has not loaded it yet'),
      );
    this.timers.set(waiter, setTimeout(timeOut, withinMs));
    this.request(waiter);
  }

  close(error: ForewarmError): void {
    this.closed = error;
    for (const waiter of this.timers.keys()) this.fail(waiter, error);
    void this.dispatcher.stop();
    this.dispatcher.abort('The reader was closed');
  }

  async claim({ key }: Loader, requests: readonly LoadRequest[]): Promise<(LocalLease | Skip)[]> {
    return requests.map((request) => {
      const { name, params, reason, askedAt, requesters } = request;
      const id = `${key.id} ${name}`;
      if (this.loading.get(id)?.push(...(requesters as FallbackRead[])) !== undefined)
        return { skipped: 'busy' };
      this.loading.set(id, []);
      const queueMs = monotonicNow() - askedAt;
      return { id, request, name, params, reason, queueMs, deaths: 0, previous: async () => undefined };
    });
  }

  async commit({ key }: Loader, leases: LocalLease[], results: LoadResult[]): Promise<LoadOutcome[]> {
    await this.release(leases);
    return results.map((result, index) => {
      if (result.kind !== 'loaded') return result.kind === 'cancelled' ? 'lost' : result.kind;
      // Through the stored form, so that each caller gets a copy of its own, as from Redis.
      const { entry } = pendingEntry(key, result, NO_TIMING, 0);
      for (const waiter of leases[index]?.request.requesters ?? [])
        this.answer(waiter as FallbackRead, entry);
      return result.body === undefined ? 'absent' : 'stored';
    });
  }

  inputsOf(): InputSource {
    return this.inputs;
  }

  async release(leases: LocalLease[]): Promise<void> {
    for (const { id } of leases) {
      const late = this.loading.get(id) ?? [];
      this.loading.delete(id);
      for (const waiter of late) if (this.timers.has(waiter)) this.request(waiter);
    }
  }

  private request(waiter: FallbackRead): void {
    const { handler, read, askedAt, deadline } = waiter;
    const { name, params } = read;
    this.dispatcher.add(handler, {
      name,
      params,
      urgency: 'miss',
      reason: 'miss',
      seen: 0,
      depth: read.depth,
      askedAt,
      deadline,
      wantedUntil: deadline,
      requesters: [waiter],
    });
  }

  private finish(waiter: FallbackRead, ending: Ending): void {
    if ('error' in ending && ending.error) this.fail(waiter, ending.error);
  }

  private answer(waiter: FallbackRead, entry: Buffer): void {
    const { read } = waiter;
    if (!this.stopWaiting(waiter) || read.offerReply(entry, 0)) return;
    read.reject(new ForewarmError('INVALID_VALUE', `The value of ${read.name} cannot be decoded`));
  }

  private fail(waiter: FallbackRead, error: ForewarmError): void {
    if (this.stopWaiting(waiter)) waiter.read.reject(error);
  }

  /** False if it had stopped already. */
  private stopWaiting(waiter: FallbackRead): boolean {
    clearTimeout(this.timers.get(waiter));
    return this.timers.delete(waiter);
  }
}
