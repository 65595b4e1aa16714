import { pino } from 'pino';
import { defineOrigin } from '../keys/origin.js';
import type { LoadOutcome } from '../observability/events.js';
import { Reporter } from '../observability/reporter.js';
import { Dispatcher } from '../origins/dispatch/dispatcher.js';
import type { Loader } from '../origins/handler.js';
import type { InputSource } from '../origins/inputs/call-inputs.js';
import { ProcessLimits } from '../origins/limits/process-limits.js';
import { LoadReports } from '../origins/load-reports.js';
import type { LoadRequest } from '../origins/load-request.js';
import type { Lease, LoadStore, Skip } from '../origins/load-store.js';
import type { KeyToLoad, LoadResult } from '../origins/origin-call.js';
import { monotonicNow } from '../redis/monotonic.js';

export const SILENT = pino({ level: 'silent' }, { write() {} });

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const ANY_ORIGIN = defineOrigin('test', { maxBacklog: UNLIMITED });

/** A pause would end only when a test moved its fake timers. */
class NoLimits extends ProcessLimits {
  override async pause(): Promise<void> {}
}

interface Pending {
  readonly key: KeyToLoad;
  settle(result: LoadResult): void;
}

/** Calls handlers through the dispatcher that workers use, without limits, and hands back what they gave. */
export class MemoryLoads implements LoadStore {
  private readonly inputs: InputSource;
  private readonly pending = new Map<LoadRequest, Pending>();
  private readonly reports = new LoadReports(new Reporter({ logger: SILENT }));
  /** It lasts only while loads are pending, so that neither its timer nor its breaker reaches a test's next step. */
  private dispatcher: Dispatcher | undefined;

  constructor(inputs: InputSource) {
    this.inputs = inputs;
  }

  /** The caller sees to it that a key has one load at a time. Never rejects. */
  load(handler: Loader, key: KeyToLoad, depth: number | undefined): Promise<LoadResult> {
    this.dispatcher ??= new Dispatcher({
      origin: ANY_ORIGIN,
      concurrency: UNLIMITED,
      limits: new NoLimits(ANY_ORIGIN),
      store: this,
      reports: this.reports,
    });
    const request: LoadRequest = {
      name: key.name,
      params: key.params,
      reason: key.reason,
      urgency: 'miss',
      seen: 0,
      depth,
      askedAt: monotonicNow(),
      deadline: Infinity,
      wantedUntil: Infinity,
      requesters: [
        {
          finish: (ending) =>
            this.settle(
              request,
              ending.kind === 'refused' ? { kind: 'failed', error: ending.error } : { kind: 'cancelled' },
            ),
        },
      ],
    };
    const result = new Promise<LoadResult>((settle) => this.pending.set(request, { key, settle }));
    this.dispatcher.add(handler, request);
    return result;
  }

  /** Every pending load ends as cancelled. */
  abort(why: string): void {
    const { dispatcher } = this;
    void dispatcher?.stop();
    dispatcher?.abort(why);
  }

  /** What nobody waits for is skipped: the breaker's probes, and what is queued again after `retryAfter`. */
  async claim(_handler: Loader, requests: readonly LoadRequest[]): Promise<(Lease | Skip)[]> {
    return requests.map((request) => {
      const key = this.pending.get(request)?.key;
      return key ? { ...key, request, queueMs: 0, deaths: 0 } : { skipped: 'unwanted' };
    });
  }

  async commit(_handler: Loader, leases: Lease[], results: LoadResult[]): Promise<LoadOutcome[]> {
    return leases.map(({ request }, index) => {
      const result = results[index] as LoadResult;
      this.settle(request, result);
      return result.kind === 'loaded' ? 'stored' : 'failed';
    });
  }

  inputsOf(): InputSource {
    return this.inputs;
  }

  async release(): Promise<void> {}

  private settle(request: LoadRequest, result: LoadResult): void {
    this.pending.get(request)?.settle(result);
    if (!this.pending.delete(request) || this.pending.size > 0) return;
    void this.dispatcher?.stop();
    this.dispatcher = undefined;
  }
}
