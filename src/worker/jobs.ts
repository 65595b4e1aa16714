import { epochOf, readHeader } from '../core/entry.js';
import { messageOf } from '../core/errors.js';
import type { LoadOutcome } from '../core/events.js';
import { deltaOf } from '../core/freshness.js';
import { definitionId } from '../core/key.js';
import { unpackParams } from '../core/params.js';
import type { Reporter } from '../core/reporter.js';
import { Tokens } from '../core/tokens.js';
import { type LoadResult, OriginCall, type Task } from '../load/call.js';
import type { Loader } from '../load/handler.js';
import type { Delivery, JobResult } from '../queue/consumer.js';
import { type Ask, jobData } from '../queue/job.js';
import type { Producer } from '../queue/producer.js';
import type { ServerTime } from '../store/clock.js';
import type { Fleet } from '../store/fleet.js';
import type { Leases } from '../store/leases.js';
import type { Names } from '../store/names.js';
import { type TagIndex, type TagPosition, UNTAGGED } from '../store/tags.js';
import { handBack } from './hand-back.js';
import { Holds } from './holds.js';
import { type Grant, Landing } from './landing.js';

/** A key whose lease this worker holds. */
interface Claimed extends Task, Grant {
  readonly queueMs: number;
}

export interface JobsOptions {
  readonly handlers: ReadonlyMap<string, Loader>;
  readonly leases: Leases;
  readonly tags: TagIndex;
  readonly fleet: Fleet;
  readonly producer: Producer;
  readonly names: Names;
  readonly queueTime: ServerTime;
  readonly reporter: Reporter;
}

const BACK_AT_ONCE: JobResult = { kind: 'later', delayMs: 0 };

/** Runs a job: claims its keys, calls the origin, and lands the results. */
export class Jobs {
  readonly holds: Holds;
  private readonly landing: Landing;
  private readonly options: JobsOptions;
  private readonly tokens = new Tokens();
  private aborted = false;

  constructor(options: JobsOptions) {
    this.options = options;
    this.holds = new Holds(options.leases, options.reporter);
    this.landing = new Landing(options.leases, options.tags, options.reporter);
  }

  /** Cancels what is running. Its jobs and leases go back for another worker. */
  abort(): void {
    this.aborted = true;
    this.holds.cancelAll();
  }

  async process(delivery: Delivery): Promise<JobResult> {
    const { data } = jobData.safeParse(delivery.data);
    if (data === undefined) return { kind: 'done', summary: 'ignored: not a Forewarm job' };
    if (this.aborted) return BACK_AT_ONCE;
    const { handlers, fleet, queueTime } = this.options;
    const handler = handlers.get(definitionId(data.pattern, data.version));
    try {
      if (handler !== undefined) return await this.run(handler, data.asks, delivery);
      return await handBack(fleet, data, delivery, queueTime.now() - (data.asks[0]?.at ?? 0));
    } catch (error) {
      if (!this.aborted) this.options.reporter.failed('running a job', error);
      return { kind: 'failed', message: messageOf(error) };
    }
  }

  private async run(handler: Loader, asks: readonly Ask[], delivery: Delivery): Promise<JobResult> {
    const entryKeyOf = this.options.names.entries(handler.key);
    const position = handler.key.tags ? await this.options.tags.begin(handler.timeout) : UNTAGGED;
    const claims = await Promise.all(
      asks.map((ask) => this.claim(handler, ask, entryKeyOf(ask.key), position)),
    );
    const claimed = claims.filter((claim) => typeof claim === 'object');
    const skipped = claims.filter((claim) => typeof claim === 'string');
    if (this.aborted) {
      await Promise.all(claimed.map((lease) => this.options.leases.release(lease)));
      return BACK_AT_ONCE;
    }

    const { results, outcomes } = claimed.length > 0 ? await this.load(handler, claimed) : NO_LOAD;
    if (this.aborted && outcomes.includes('lost')) return BACK_AT_ONCE;
    // The lease may be that of the worker which died with this job. Then nobody else will finish it.
    if (delivery.stalled && skipped.includes('busy')) return { kind: 'later', delayMs: 500 };
    const failure = results.find((result) => result.kind === 'failed');
    if (failure !== undefined) return { kind: 'failed', message: failure.error.message };
    return {
      kind: 'done',
      summary: summarise([...outcomes, ...skipped.map((cause) => `skipped: ${cause}`)]),
    };
  }

  private async claim(
    handler: Loader,
    ask: Ask,
    entryKey: string,
    position: TagPosition,
  ): Promise<Claimed | string> {
    const { leases, queueTime, reporter } = this.options;
    const { key: name, reason, seen, waiting = false } = ask;
    const params = unpackParams(ask.params);
    const token = this.tokens.next();
    const { verdict, now, invalidated } = await leases.claim(
      { entryKey, token },
      seen,
      waiting,
      position.epoch,
    );
    if (verdict === 'granted') {
      return {
        name,
        params,
        reason: invalidated ? 'invalidated' : reason,
        previous: () => this.previous(handler, entryKey, position),
        entryKey,
        token,
        position,
        offset: now - performance.now(),
        queueMs: Math.max(0, queueTime.now() - ask.at),
      };
    }
    if (reporter.listening) {
      reporter.emit({ type: 'skip', pattern: handler.key.pattern, key: name, reason, cause: verdict });
    }
    return verdict;
  }

  private async previous({ key }: Loader, entryKey: string, { epoch }: TagPosition): Promise<unknown> {
    const raw = await this.options.leases.entry(entryKey);
    const header = raw && readHeader(raw);
    // `invalidateTag` cannot trace an entry of a lost index to this load, which might store its value again.
    if (header && epochOf(raw) !== 0 && epochOf(raw) !== epoch) return undefined;
    try {
      return header && !header.absent ? key.values.decode(raw, header.bodyOffset) : undefined;
    } catch {
      return undefined;
    }
  }

  private async load(handler: Loader, claimed: Claimed[]): Promise<Loads> {
    const { reporter, producer } = this.options;
    const { pattern, policy } = handler.key;
    if (reporter.listening) {
      for (const { name, reason } of claimed)
        reporter.emit({ type: 'load-started', pattern, key: name, reason });
    }
    const startedAt = performance.now();
    const call = new OriginCall(handler, claimed, reporter.log);
    this.holds.add(call, claimed);
    try {
      const results = await call.results;
      const loadMs = performance.now() - startedAt;
      const landings = claimed.map(async (item, index) => {
        const result = results[index] as LoadResult;
        const { name: key, reason, queueMs } = item;
        const delta = deltaOf(loadMs, queueMs, policy);
        const { outcome, again } = await this.landing.land(handler, item, result, delta);
        if (again) await producer.ask(handler.key, 'refresh', { ...item, reason: 'manual', seen: 0 });
        const error = result.kind === 'failed' ? result.error : undefined;
        if (error) reporter.log.warn({ pattern, key, reason, code: error.code }, error.message);
        else reporter.log.debug({ pattern, key, reason, outcome, loadMs, queueMs }, 'loaded');
        if (reporter.listening)
          reporter.emit({ type: 'load', pattern, key, reason, outcome, loadMs, queueMs, error });
        return outcome;
      });
      return { results, outcomes: await Promise.all(landings) };
    } finally {
      this.holds.remove(call);
    }
  }
}

interface Loads {
  readonly results: readonly LoadResult[];
  readonly outcomes: readonly LoadOutcome[];
}

const NO_LOAD: Loads = { results: [], outcomes: [] };

/** What Bull Board shows as the job's result. */
function summarise(outcomes: readonly string[]): string {
  if (outcomes.length === 1) return outcomes[0] as string;
  const counts = new Map<string, number>();
  for (const outcome of outcomes) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  return Array.from(counts, ([outcome, count]) => `${count} ${outcome}`).join(', ') || 'nothing to do';
}
