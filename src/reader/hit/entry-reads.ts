import type { Redis } from 'ioredis';
import type { ForewarmError } from '../../errors.js';
import { isCluster, shardOf } from '../../redis/client.js';
import { RedisClock } from '../../redis/clock.js';
import type { Connection } from '../../redis/connection.js';
import { mget } from '../../redis/get-commands.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { nextTick, setImmediate } from '../../redis/timers.js';
import { ClusterReads, type Fetched } from './cluster-reads.js';

/** When a batch of reads happened. */
export interface ReadTiming {
  /** When its first read began, by `monotonicNow()`. */
  readonly begunAt: number;
  /** Redis time when the reply came. */
  readonly now: number;
  /** Redis time minus `monotonicNow()`. */
  readonly offset: number;
}

export interface EntryRequest {
  readonly entryKey: string;
  /** A guess at the size of its entry. */
  readonly bytes?: number;
  receive(raw: Buffer | null, timing: ReadTiming): void;
  fail(error: ForewarmError): void;
}

// Small enough that Redis works on one batch while this process decodes another.
const KEYS_PER_BATCH = 128;
/** A batch is decoded before its callers run. With many large values alive at once, V8 would tenure them all. */
const BYTES_PER_BATCH = 128 * 1024;
/** An entry below this costs less to send twice than to notice as a repeat. */
const SMALL_BYTES = 1024;
/** Once reads have overlapped, this many lone ones must follow before they are taken to come one at a time. */
const CROWDED_FOR_BATCHES = 256;

class Batch {
  readonly begunAt = monotonicNow();
  readonly keys: string[] = [];
  bytes = 0;
  readonly positions = new Map<string, number>();
  readonly requests: EntryRequest[] = [];
  readonly answers: number[] = [];
}

/**
 * The hit path: reads that have not been sent yet share an MGET, or on Cluster a pipeline per shard. A read
 * never joins one that is on its way, since that may have left before an invalidation which it must see.
 */
export class EntryReads {
  /** By shard. */
  private readonly open = new Map<string, Batch>();
  private scheduled = false;
  private inFlight = 0;
  private crowdedFor = 0;
  private readonly clock = new RedisClock();
  private readonly connection: Connection;
  private readonly cluster: ClusterReads | undefined;

  constructor(connection: Connection) {
    this.connection = connection;
    this.cluster = isCluster(connection.client) ? new ClusterReads(connection) : undefined;
  }

  add(request: EntryRequest): void {
    const { entryKey, bytes = SMALL_BYTES } = request;
    const shard = this.cluster ? shardOf(this.connection.client, entryKey) : '';
    let batch = this.open.get(shard) ?? this.begin(shard);
    let position = bytes < SMALL_BYTES ? undefined : batch.positions.get(entryKey);
    if (position === undefined) {
      if (batch.bytes >= BYTES_PER_BATCH) {
        this.send(shard, batch);
        batch = this.begin(shard);
      }
      position = batch.keys.push(entryKey) - 1;
      batch.bytes += bytes;
      if (bytes >= SMALL_BYTES) batch.positions.set(entryKey, position);
    }
    batch.requests.push(request);
    batch.answers.push(position);
    if (batch.keys.length === KEYS_PER_BATCH) this.send(shard, batch);
  }

  private begin(shard: string): Batch {
    if (!this.scheduled) {
      this.scheduled = true;
      // A server's requests arrive in separate callbacks of one turn, and are worth waiting that turn out for.
      // Reads that come one after another have no company to wait for.
      if (this.inFlight > 0) this.crowdedFor = CROWDED_FOR_BATCHES;
      if (this.crowdedFor > 0) setImmediate(this.flush);
      else nextTick(this.flush);
    }
    const batch = new Batch();
    this.open.set(shard, batch);
    return batch;
  }

  private readonly flush = (): void => {
    this.scheduled = false;
    for (const [shard, batch] of this.open) this.send(shard, batch);
  };

  private send(shard: string, { keys, positions, begunAt, requests, answers }: Batch): void {
    this.open.delete(shard);
    positions.clear();
    this.inFlight++;
    this.crowdedFor = requests.length > 1 ? CROWDED_FOR_BATCHES : Math.max(0, this.crowdedFor - 1);
    const fetching =
      this.cluster?.fetch(shard, keys) ?? this.connection.run((client) => this.fetch(client as Redis, keys));
    fetching.then(
      ({ replies, offset }) => {
        this.inFlight--;
        const timing = { begunAt, now: monotonicNow() + offset, offset };
        for (let index = 0; index < requests.length; index++) {
          (requests[index] as EntryRequest).receive(replies[answers[index] as number] ?? null, timing);
        }
        // After a burst V8 may allocate ioredis's records straight in the old generation. Dead or not, they
        // would keep every read, reply and value alive through these lists, which halves the hit rate.
        requests.length = replies.length = 0;
      },
      (error) => {
        this.inFlight--;
        for (const request of requests) request.fail(error);
      },
    );
  }

  private async fetch(server: Redis, keys: string[]): Promise<Fetched> {
    const syncing = this.clock.sync(server);
    const reading = mget(server, keys);
    if (syncing !== undefined) await Promise.all([reading, syncing]);
    return { replies: await reading, offset: this.clock.offset };
  }
}
