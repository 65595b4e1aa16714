import type { Redis } from 'ioredis';
import { BatchedScript } from './batched-script.js';
import { serverOf } from './client.js';
import { RedisClock } from './clock.js';
import { type Link, unavailable } from './link.js';

export interface Fetched {
  readonly replies: (Buffer | null)[];
  /** The time on their Redis, minus the monotonic clock. */
  readonly offset: number;
}

/** Reads one shard's entries in one pipeline, since an MGET cannot span slots. */
export class ClusterReads {
  private readonly link: Link;
  private readonly clocks = new WeakMap<Redis, RedisClock>();
  private readonly routed: BatchedScript<[number, Buffer | null]>;
  /** Shards that are known to be out of reach, and whether a read is under way to find out if they still are. */
  private readonly outages = new Map<string, { probing: boolean }>();

  constructor(link: Link) {
    this.link = link;
    this.routed = new BatchedScript(link, 'read', true);
  }

  async fetch(shard: string, keys: string[]): Promise<Fetched> {
    const outage = this.outages.get(shard);
    if (outage === undefined) {
      try {
        return await this.link.run(
          async (client) => (await this.pipeline(serverOf(client, shard), keys)) ?? this.route(keys),
        );
      } catch (error) {
        if (shard !== '') this.outages.set(shard, { probing: false });
        throw error;
      }
    }
    if (!outage.probing) {
      outage.probing = true;
      this.route(keys.slice(0, 1)).then(
        () => this.outages.delete(shard),
        () => (outage.probing = false),
      );
    }
    throw unavailable(`the shard at ${shard} does not answer`);
  }

  /** Undefined if any key has to be asked for elsewhere. */
  private async pipeline(server: Redis | undefined, keys: string[]): Promise<Fetched | undefined> {
    if (server === undefined) return undefined;
    const clock = this.clocks.get(server) ?? new RedisClock();
    this.clocks.set(server, clock);
    const syncing = clock.sync(server, performance.now());
    const pipeline = server.pipeline();
    for (const key of keys) pipeline.getBuffer(key);
    const [results] = await Promise.all([pipeline.exec(), syncing]).catch(() => []);
    if (!results || results.some(([error]) => error)) return undefined;
    return { replies: results.map(([, reply]) => reply as Buffer | null), offset: clock.offset };
  }

  /** The slow way, which follows redirects and failovers. */
  private async route(keys: string[]): Promise<Fetched> {
    const sentAt = performance.now();
    const replies = await this.routed.addAll(keys.map((key) => ({ keys: [key], args: [] })));
    // The latest of the servers' clocks errs towards expiring early.
    return {
      replies: replies.map(([, entry]) => entry),
      offset: Math.max(...replies.map(([now]) => now)) + 1 - sentAt,
    };
  }
}
