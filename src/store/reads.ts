import { performance } from 'node:perf_hooks';
import type { ForewarmError } from '../core/errors.js';
import type { Client } from './address.js';
import { RedisClock } from './clock.js';
import type { Link } from './link.js';

/** When a batch of reads happened. */
export interface ReadTiming {
  /** When its first read began, on the monotonic clock. */
  readonly begunAt: number;
  /** Redis time when the reply came. */
  readonly now: number;
  /** Redis time minus the monotonic clock. */
  readonly offset: number;
}

export interface EntryRequest {
  readonly entryKey: string;
  receive(raw: Buffer | null, timing: ReadTiming): void;
  fail(error: ForewarmError): void;
}

// Small enough that Redis works on one batch while this process decodes another.
const KEYS_PER_BATCH = 64;

class Batch {
  readonly begunAt = performance.now();
  readonly keys: string[] = [];
  readonly positions = new Map<string, number>();
  readonly requests: EntryRequest[] = [];
  readonly answers: number[] = [];
}

/**
 * The hit path: reads that have not been sent yet share an MGET. A read never joins one that is on its
 * way, since that may have left before an invalidation which the new read must see.
 */
export class EntryReads {
  private batch: Batch | undefined;
  private inFlight = 0;
  private readonly clock = new RedisClock();
  private readonly link: Link;

  constructor(link: Link) {
    this.link = link;
  }

  add(request: EntryRequest): void {
    const batch = this.batch ?? this.open();
    let position = batch.positions.get(request.entryKey);
    if (position === undefined) {
      position = batch.keys.push(request.entryKey) - 1;
      batch.positions.set(request.entryKey, position);
    }
    batch.requests.push(request);
    batch.answers.push(position);
    if (batch.keys.length === KEYS_PER_BATCH) this.flush();
  }

  private open(): Batch {
    // Alone, a read leaves at once. Under load it waits out this turn of the event loop, for company.
    if (this.inFlight === 0) process.nextTick(this.flush);
    else setImmediate(this.flush);
    this.batch = new Batch();
    return this.batch;
  }

  private readonly flush = (): void => {
    const batch = this.batch;
    if (batch === undefined) return;
    this.batch = undefined;
    this.inFlight++;
    this.link
      .run((client) => this.fetch(client, batch.keys))
      .then(
        (replies) => {
          this.inFlight--;
          const { offset } = this.clock;
          const timing = { begunAt: batch.begunAt, now: performance.now() + offset, offset };
          const { requests, answers } = batch;
          for (let index = 0; index < requests.length; index++) {
            (requests[index] as EntryRequest).receive(replies[answers[index] as number] ?? null, timing);
          }
        },
        (error) => {
          this.inFlight--;
          for (const request of batch.requests) request.fail(error);
        },
      );
  };

  // MGET even for one key: it answers nil for a key of another type, where GET fails.
  private fetch(client: Client, keys: string[]): Promise<(Buffer | null)[]> {
    const syncing = this.clock.sync(client, performance.now());
    const replies = client.mgetBuffer(keys);
    return syncing === undefined ? replies : Promise.all([replies, syncing]).then(([values]) => values);
  }
}
