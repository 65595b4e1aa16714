import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Reporter } from '../observability/reporter.js';
import { Batcher } from './batcher.js';
import { type Client, serverOf, shardOf } from './client.js';
import { type Connection, type Runner, unavailable } from './connection.js';
import { isMissingCommand } from './failures.js';
import { standsAlone } from './sockets/sentinels.js';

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
  /** Some managed services have replicas and no WAIT. */
  lacksWait?: boolean;
}

/**
 * Runs writes that a failover must not undo: where the primary has a replica, they wait until it has them.
 * WAIT holds up its whole connection, so this one serves nothing else, and opens on first use.
 */
export class Replicated implements Runner {
  private connection: Connection | undefined;
  private readonly open: () => Connection;
  private readonly replicas = new WeakMap<object, Replicas>();
  private readonly confirmations = new WeakMap<Redis, Batcher<null, undefined>>();
  private readonly reporter: Reporter;

  constructor(open: () => Connection, reporter: Reporter) {
    this.open = open;
    this.reporter = reporter;
  }

  /** For commands on the same connection that need no replica. */
  get plain(): Connection {
    return this.connect();
  }

  /** Opens the connection, if it is not open yet. */
  connect(): Connection {
    if (this.connection === undefined) {
      this.connection = this.open();
      if ((this.connection.client as Redis).options.sentinels) void this.watchReplicas(this.connection);
    }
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
  private async watchReplicas(connection: Connection): Promise<void> {
    while (!connection.closed) {
      // The connection reports its outages itself.
      await connection.run((client) => this.hasReplica(client as Redis)).catch(() => {});
      await sleep(WATCH_EVERY_MS, undefined, { ref: false });
    }
  }

  /** One WAIT covers every write before it, so those that are ready together share it. */
  private confirm(server: Redis | undefined): Promise<void> {
    if (server === undefined) return Promise.reject(unconfirmed());
    let batcher = this.confirmations.get(server);
    if (batcher === undefined) {
      batcher = new Batcher(() => this.waitForReplica(server).then(() => []), {
        weight: Infinity,
        inFlight: 1,
      });
      this.confirmations.set(server, batcher);
    }
    return batcher.add(null);
  }

  private async waitForReplica(server: Redis): Promise<void> {
    const known = this.replicasOf(server);
    if (known.lacksWait || !(await this.hasReplica(server))) return;
    try {
      if ((await server.wait(1, Math.ceil(this.plain.timeout * 0.8))) === 0) throw unconfirmed();
    } catch (error) {
      if (!isMissingCommand(error)) throw error;
      known.lacksWait = true;
      this.reporter.log.warn('This Redis has no WAIT, so a failover can undo a set or an invalidation');
    }
  }

  private replicasOf(server: Redis): Replicas {
    // By socket, because the next connection may lead to another server.
    const socket: object = server.stream ?? server;
    const presumedUntil = server.options.sentinels ? performance.now() + MISS_A_REPLICA_FOR_MS : -Infinity;
    return this.replicas.getOrInsertComputed(socket, () => ({
      checkedAt: -Infinity,
      seenAt: -Infinity,
      presumedUntil,
    }));
  }

  private async hasReplica(server: Redis): Promise<boolean> {
    const known = this.replicasOf(server);
    const now = performance.now();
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

function unconfirmed(): Error {
  return unavailable('no replica confirmed the write, so a failover could undo it');
}
