import type { Definition } from '../keys/key.js';
import type { Origin } from '../keys/origin.js';
import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';

const VERDICTS = ['add', 'queued', 'full'] as const;

export interface Screened {
  readonly name: string;
  /** A JSON object. */
  readonly ask: string;
  readonly deduplication: { readonly id: string; readonly keepLastIfActive: boolean };
}

export interface Lane {
  readonly origin: Origin;
  readonly slug: string;
  readonly priority: number;
  readonly onlyWaiters: boolean;
  readonly maxBacklog: number;
  /** The deduplication id of the job that takes the pending keys. */
  readonly batchId: string;
}

export interface Screening {
  /** The time on the queue's Redis. */
  readonly now: number;
  readonly verdicts: (typeof VERDICTS)[number][];
  /** Jobs that would never run. */
  readonly orphans: string[];
  readonly batched: boolean;
  readonly needsBatchJob: boolean;
  readonly pausedMs: number;
}

export interface Taken {
  /** The job's data, as JSON. */
  readonly data: string | null;
  readonly rest: Rest | undefined;
}

/** The pending keys that a batch has left. */
export interface Rest {
  /** Those of the first. */
  readonly priority: number;
  readonly at: number;
  /** Whether they are worth more than one job at once. */
  readonly spread: boolean;
}

/** A load whose lease is gone is aborted at its next renewal. */
const LOADS_END_WITHIN_MS = 1500;
/** Work must resume within ten seconds, whatever the rate limit's span. */
const LONGEST_HOLD_MS = 5000;
/** A place under an origin's rate limit. */
export interface Booking {
  /** The ms to wait before calling. */
  readonly wait: number;
  /** To be called once the call has begun: a busy worker may be later than it booked. */
  begun(): Promise<void>;
}

type Verdict = 0 | 1 | 2;

/** What Forewarm keeps beside an origin's BullMQ queue. lua/lib/backlog.lua describes the keys. */
export class Backlog {
  private readonly connection: Connection;
  private readonly names: Names;
  private readonly seen = new Set<string>();

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
  }

  /** Finds out which asks need a job. One call replaces a duplicate add for each of the others. */
  async screen(lane: Lane, asks: readonly Screened[], wasBatched: boolean): Promise<Screening> {
    const { origin, slug, priority, onlyWaiters, maxBacklog, batchId } = lane;
    const keys = this.names.origin(origin.name);
    const [now, verdicts, orphans, batched, needsBatchJob, pausedMs] = await runScript<
      [number, Verdict[], string[], number, number, number]
    >(this.connection, 'enqueue', {
      keys: [
        ...['meta', 'wait', 'active', 'prioritized', 'delayed', 'limiter'].map(keys.queue),
        ...[keys.batched, keys.pending(slug), keys.asks, keys.deduplication(batchId)],
        ...asks.map(({ deduplication }) => keys.deduplication(deduplication.id)),
      ],
      args: [
        ...[
          maxBacklog,
          origin.concurrency ?? 0,
          slug,
          priority,
          Number(onlyWaiters),
          Number(wasBatched),
          // Whoever asks first after a wipe may never have asked before.
          holdMsOf(origin),
        ],
        ...asks.flatMap(({ name, ask, deduplication }) => [
          name,
          ask.slice(0, -1),
          Number(deduplication.keepLastIfActive),
        ]),
      ],
    });
    return {
      now,
      verdicts: verdicts.map((verdict) => VERDICTS[verdict]),
      orphans,
      batched: batched === 1,
      needsBatchJob: needsBatchJob === 1,
      pausedMs,
    };
  }

  async take(
    origin: string,
    slug: string,
    job: { id: string; deduplicationId: string },
    size: number,
  ): Promise<Taken> {
    const keys = this.names.origin(origin);
    const [data, priority, at, spread] = await runScript<[string | null, number, number, number]>(
      this.connection,
      'take',
      {
        keys: [
          keys.queue(job.id),
          keys.deduplication(job.deduplicationId),
          keys.pending(slug),
          keys.asks,
          keys.queue('prioritized'),
        ],
        args: [job.id, size],
      },
    );
    return { data, rest: priority === 0 ? undefined : { priority, at, spread: spread === 1 } };
  }

  /**
   * Gives how many jobs and keys wait; and per pattern, the priority of its first pending key, or 0.
   * Gives null if the origin has no work at all, whether waiting, delayed or running.
   */
  async enlist(
    origin: Origin,
    patterns: readonly { key: Definition; batched: boolean }[],
  ): Promise<[number, number[]] | null> {
    const keys = this.names.origin(origin.name);
    const reply = await runScript<[number, number[]] | null>(this.connection, 'register', {
      keys: [
        ...['meta', 'limiter', 'marker'].map(keys.queue),
        keys.batched,
        ...['prioritized', 'wait', 'active', 'delayed', 'stalled'].map(keys.queue),
        keys.asks,
        ...patterns.map(({ key }) => keys.pending(key.slug)),
      ],
      args: [
        origin.concurrency ?? 0,
        this.seen.has(origin.name) ? holdMsOf(origin) : 0,
        ...patterns.flatMap(({ key, batched }) => [key.slug, Number(batched)]),
      ],
    });
    this.seen.add(origin.name);
    return reply;
  }

  /** Books a call under the rate limit. Gives undefined if the queue is paused instead. */
  async admit(origin: string, { max, per }: NonNullable<Origin['rateLimit']>): Promise<Booking | undefined> {
    const { queue, calls } = this.names.origin(origin);
    // A call starts a little after its booked time, and must not drift into the next span.
    const slack = Math.min(Math.ceil(per * 0.02), 50);
    const sentAt = performance.now();
    const [wait, bookedAt] = await runScript<[number, string]>(this.connection, 'acquireRateSlot', {
      keys: [queue('limiter'), calls],
      args: [max, per + slack],
    });
    if (wait < 0) return undefined;
    return {
      wait,
      begun: async () => {
        if (performance.now() - sentAt - wait <= slack / 2) return;
        await runScript(this.connection, 'rebook', { keys: [calls], args: [bookedAt, per + slack] });
      },
    };
  }

  async pause(origin: string, ms: number): Promise<void> {
    await runScript(this.connection, 'pause', {
      keys: [this.names.origin(origin).queue('limiter')],
      args: [ms],
    });
  }
}

function holdMsOf({ concurrency, rateLimit }: Origin): number {
  return Math.max(concurrency ? LOADS_END_WITHIN_MS : 0, Math.min(rateLimit?.per ?? 0, LONGEST_HOLD_MS));
}
