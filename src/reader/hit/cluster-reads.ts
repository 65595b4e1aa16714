import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { BatchedScript } from '../../redis/batched-script.js';
import { serverOf } from '../../redis/client.js';
import { RedisClock } from '../../redis/clock.js';
import { type Connection, unavailable } from '../../redis/connection.js';
import { pipelinedGets } from '../../redis/get-commands.js';
import { monotonicNow } from '../../redis/monotonic.js';

const PROBE_EVERY_MS = 100;

export interface Fetched {
  readonly replies: (Buffer | null)[];
  /** The time on their Redis, minus `monotonicNow()`. */
  readonly offset: number;
}

/** Reads one shard's entries in one pipeline, since an MGET cannot span slots. */
export class ClusterReads {
  private readonly connection: Connection;
  private readonly clocks = new WeakMap<Redis, RedisClock>();
  private readonly routed: BatchedScript<[number, Buffer | null]>;
  /** Shards that are known to be out of reach. */
  private readonly outages = new Set<string>();

  constructor(connection: Connection) {
    this.connection = connection;
    this.routed = new BatchedScript(connection, 'read', true);
  }

  async fetch(shard: string, keys: string[]): Promise<Fetched> {
    if (this.outages.has(shard)) throw unavailable(`the shard at ${shard} does not answer`);
    try {
      return await this.connection.run(
        async (client) => (await this.pipeline(serverOf(client, shard), keys)) ?? this.route(keys),
      );
    } catch (error) {
      if (shard !== '' && !this.outages.has(shard)) void this.sitOut(shard, keys.slice(0, 1));
      throw error;
    }
  }

  /** Probes without waiting for reads, or the first one after a quiet spell would fail on a healthy shard. */
  private async sitOut(shard: string, probe: string[]): Promise<void> {
    this.outages.add(shard);
    const stillDown = (): Promise<boolean> =>
      this.route(probe).then(
        () => false,
        () => !this.connection.closed,
      );
    while (await stillDown()) await sleep(PROBE_EVERY_MS, undefined, { ref: false });
    this.outages.delete(shard);
  }

  /** Undefined if any key has to be asked for elsewhere. */
  private async pipeline(server: Redis | undefined, keys: string[]): Promise<Fetched | undefined> {
    if (server === undefined) return undefined;
    const clock = this.clocks.getOrInsertComputed(server, () => new RedisClock());
    const syncing = clock.sync(server);
    const [replies] = await Promise.all([pipelinedGets(server, keys), syncing]).catch(() => []);
    return replies && { replies, offset: clock.offset };
  }

  /** The slow way, which follows redirects and failovers. */
  private async route(keys: string[]): Promise<Fetched> {
    const sentAt = monotonicNow();
    const replies = await this.routed.addAll(keys.map((key) => ({ keys: [key], args: [] })));
    // The latest of the servers' clocks errs towards expiring early.
    return {
      replies: replies.map(([, entry]) => entry),
      offset: Math.max(...replies.map(([now]) => now)) + 1 - sentAt,
    };
  }
}
