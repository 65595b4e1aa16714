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
  /** A guess at the size of its entry, or 0 if there is nothing to go by yet. */
  readonly bytes?: number;
  receive(raw: Buffer | null, timing: ReadTiming): void;
  fail(error: ForewarmError): void;
}

// Small enough that Redis works on one batch while this process decodes another.
const KEYS_PER_BATCH = 128;
/** A batch is decoded before its callers run. With many large values alive at once, V8 would tenure them all. */
const BYTES_PER_BATCH = 128 * 1024;
/** Redis copies all that it is asked for before it sends any, and is silent meanwhile. Further reads wait here. */
const BYTES_UNDER_WAY = 32 * 1024 * 1024;
/** So the first sixteen reads of a pattern find out how large its entries are. */
const UNKNOWN_BYTES = BYTES_UNDER_WAY / 16;
/** An entry below this costs less to send twice than to notice as a repeat. */
export const SMALL_BYTES = 1024;
/** Once reads have overlapped, this many lone ones must follow before they are taken to come one at a time. */
const CROWDED_FOR_BATCHES = 256;

class Batch {
  readonly begunAt = monotonicNow();
  readonly keys: string[] = [];
  bytes = 0;
  /** Its part of the shard's `bytesUnderWay`. */
  reserved = 0;
  readonly positions = new Map<string, number>();
  readonly requests: EntryRequest[] = [];
  readonly answers: number[] = [];
}

/** The reads of one server. Off Cluster there is one, without an address. */
interface Shard {
  readonly address: string;
  open: Batch | undefined;
  bytesUnderWay: number;
  /** Reads that wait for room, from `nextHeld` on. */
  readonly held: EntryRequest[];
  nextHeld: number;
}

/**
 * The hit path: reads that have not been sent yet share an MGET, or on Cluster a pipeline per shard. A read
 * never joins one that is on its way, since that may have left before an invalidation which it must see.
 */
export class EntryReads {
  private readonly shards = new Map<string, Shard>();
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
    const shard = this.shardAt(this.cluster ? shardOf(this.connection.client, request.entryKey) : '');
    if (shard.held.length > 0 || !this.tryAdd(shard, request)) shard.held.push(request);
  }

  private shardAt(address: string): Shard {
    let shard = this.shards.get(address);
    if (shard === undefined) {
      shard = { address, open: undefined, bytesUnderWay: 0, held: [], nextHeld: 0 };
      this.shards.set(address, shard);
    }
    return shard;
  }

  /** False if there is no room for it. */
  private tryAdd(shard: Shard, request: EntryRequest): boolean {
    const { entryKey, bytes: guess = SMALL_BYTES } = request;
    const bytes = guess || SMALL_BYTES;
    let position = bytes < SMALL_BYTES ? undefined : shard.open?.positions.get(entryKey);
    if (position === undefined) {
      if (shard.bytesUnderWay >= BYTES_UNDER_WAY) return false;
      if (shard.open !== undefined && shard.open.bytes >= BYTES_PER_BATCH) this.send(shard, shard.open);
    }
    const batch = shard.open ?? this.begin(shard);
    if (position === undefined) {
      position = batch.keys.push(entryKey) - 1;
      batch.bytes += bytes;
      batch.reserved += guess || UNKNOWN_BYTES;
      shard.bytesUnderWay += guess || UNKNOWN_BYTES;
      if (bytes >= SMALL_BYTES) batch.positions.set(entryKey, position);
    }
    batch.requests.push(request);
    batch.answers.push(position);
    if (batch.keys.length === KEYS_PER_BATCH) this.send(shard, batch);
    return true;
  }

  private begin(shard: Shard): Batch {
    if (!this.scheduled) {
      this.scheduled = true;
      // A server's requests arrive in separate callbacks of one turn, and are worth waiting that turn out for.
      // Reads that come one after another have no company to wait for.
      if (this.inFlight > 0) this.crowdedFor = CROWDED_FOR_BATCHES;
      if (this.crowdedFor > 0) setImmediate(this.flush);
      else nextTick(this.flush);
    }
    shard.open = new Batch();
    return shard.open;
  }

  private readonly flush = (): void => {
    this.scheduled = false;
    for (const shard of this.shards.values()) if (shard.open) this.send(shard, shard.open);
  };

  private send(shard: Shard, { keys, positions, begunAt, reserved, requests, answers }: Batch): void {
    shard.open = undefined;
    if (positions.size > 0) positions.clear();
    this.inFlight++;
    this.crowdedFor = requests.length > 1 ? CROWDED_FOR_BATCHES : Math.max(0, this.crowdedFor - 1);
    const fetching =
      this.cluster?.fetch(shard.address, keys) ??
      this.connection.run((client) => this.fetch(client as Redis, keys));
    fetching.then(
      ({ replies, offset }) => {
        this.inFlight--;
        shard.bytesUnderWay -= reserved;
        const timing = { begunAt, now: monotonicNow() + offset, offset };
        for (let index = 0; index < requests.length; index++) {
          (requests[index] as EntryRequest).receive(replies[answers[index] as number] ?? null, timing);
        }
        // After a burst V8 may allocate ioredis's records straight in the old generation. Dead or not, they
        // would keep every read, reply and value alive through these lists, which halves the hit rate.
        requests.length = replies.length = 0;
        if (shard.held.length > 0) this.addHeld(shard);
      },
      (error) => {
        this.inFlight--;
        shard.bytesUnderWay -= reserved;
        // Those that are held fail too, or each batch of them would wait out a timeout of its own.
        const failed = requests.concat(shard.held.splice(0).slice(shard.nextHeld));
        shard.nextHeld = 0;
        for (const request of failed) request.fail(error);
      },
    );
  }

  private addHeld(shard: Shard): void {
    const { held } = shard;
    while (shard.nextHeld < held.length && this.tryAdd(shard, held[shard.nextHeld] as EntryRequest)) {
      shard.nextHeld++;
    }
    // Not after each batch, which would take quadratic time in a large burst.
    if (shard.nextHeld * 2 < held.length) return;
    held.splice(0, shard.nextHeld);
    shard.nextHeld = 0;
  }

  private async fetch(server: Redis, keys: string[]): Promise<Fetched> {
    const syncing = this.clock.sync(server);
    const reading = mget(server, keys);
    if (syncing !== undefined) await Promise.all([reading, syncing]);
    return { replies: await reading, offset: this.clock.offset };
  }
}
