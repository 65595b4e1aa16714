import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { type Client, serverOf, shardOf } from './client.js';
import { type Connection, type Runner, unavailable } from './connection.js';
import { standsAlone } from './sentinels.js';

const RECHECK_MS = 1000;
const WATCH_EVERY_MS = 2000;
/** A replica that is being promoted drops off its primary before clients hear of the failover. */
const MISS_A_REPLICA_FOR_MS = 10_000;

interface Replicas {
  checkedAt: number;
  seenAt: number;
  /** On Sentinel, a new connection may have just missed a replica. It waits for one unless told otherwise. */
  presumedUntil: number;
  asking?: Promise<boolean> | undefined;
}

/**
 * Runs writes that a failover must not undo: where the primary has a replica, they wait until it has them.
 * WAIT holds up its whole connection, so this one serves nothing else, and opens on first use.
 */
export class Replicated implements Runner {
  private connection: Connection | undefined;
  private readonly open: () => Connection;
  private readonly replicas = new WeakMap<object, Replicas>();

  constructor(open: () => Connection) {
    this.open = open;
  }

  /** For commands on the same connection that need no replica. */
  get plain(): Connection {
    this.connection ??= this.open();
    return this.connection;
  }

  get client(): Client {
    return this.plain.client;
  }

  run<T>(command: (client: Client) => Promise<T>, keys: readonly string[] = ['']): Promise<T> {
    return this.plain.run(async (client) => {
      const result = await command(client);
      // Looked up afterwards, since a redirect may have taken the write to another shard.
      const shards = new Set(keys.map((key) => shardOf(client, key)));
      await Promise.all(Array.from(shards, (shard) => this.confirm(serverOf(client, shard))));
      return result;
    });
  }

  /**
   * For Sentinel, which promotes the replica while the old primary still takes writes. A process that
   * looked only when it wrote would find no replica then, and take the primary's word alone.
   */
  async watchReplicas(): Promise<void> {
    const connection = this.plain;
    while (!connection.closed) {
      // The connection reports its outages itself.
      await connection.run((client) => this.hasReplica(client as Redis)).catch(() => {});
      await sleep(WATCH_EVERY_MS, undefined, { ref: false });
    }
  }

  private async confirm(server: Redis | undefined): Promise<void> {
    if (server && !(await this.hasReplica(server))) return;
    if (!(await server?.wait(1, Math.ceil(this.plain.timeout * 0.8)))) {
      throw unavailable('no replica confirmed the write, so a failover could undo it');
    }
  }

  private async hasReplica(server: Redis): Promise<boolean> {
    // By socket, because the next connection may lead to another server.
    const socket: object = server.stream ?? server;
    const now = performance.now();
    const presumedUntil = server.options.sentinels ? now + MISS_A_REPLICA_FOR_MS : -Infinity;
    const known = this.replicas.get(socket) ?? { checkedAt: -Infinity, seenAt: -Infinity, presumedUntil };
    this.replicas.set(socket, known);
    if (now - known.checkedAt > RECHECK_MS) {
      if (/^slave\d+:.*state=online/m.test(await server.info('replication'))) known.seenAt = now;
      else if (now < known.presumedUntil && known.seenAt < 0) {
        known.asking ??= standsAlone(server, this.plain.timeout);
        if (await known.asking) known.presumedUntil = -Infinity;
        known.asking = undefined;
      }
      known.checkedAt = now;
    }
    return now < known.presumedUntil || now - known.seenAt < MISS_A_REPLICA_FOR_MS;
  }
}
