import type { Reporter } from '../observability/reporter.js';
import type { ConnectionSettings } from '../settings.js';
import type { Address } from './address.js';
import { Connection, closedError } from './connection.js';
import { withCredentials } from './credentials.js';
import { Names } from './names.js';
import { Replicated } from './replicated.js';
import { runScript } from './scripts.js';
import { ROLE_TRUSTED_MS } from './sockets/role-check.js';
import { Subscriptions } from './subscriptions.js';
import { clearInterval, setInterval } from './timers.js';

/** The connections of one reader or worker. */
export class Connections {
  readonly names: Names;
  readonly cache: Connection;
  readonly queue: Connection;
  /** For the connections that BullMQ's workers need. */
  readonly queueAddress: Address;
  readonly cacheWrites: Replicated;
  readonly queueWrites: Replicated;
  /** On the cache's Redis. */
  readonly subscriptions: Subscriptions;
  /** Whether the queues' server can lose data while the entries' server keeps its own. */
  readonly apart: boolean;
  private readonly opened: Connection[] = [];
  private readonly settings: ConnectionSettings;
  private readonly reporter: Reporter;
  private closed = false;
  private roleWatch: NodeJS.Timeout | undefined;

  /**
   * A reader connects at first use. A worker has one connection for both roles where they share a server, so
   * that their commands leave together. A reader has two, since Redis may hold up writes while it serves hits.
   */
  constructor(settings: ConnectionSettings, reporter: Reporter, user?: 'reader' | 'worker') {
    const { queueRedis, credentials, prefix } = settings;
    const redis = withCredentials(settings.redis, 'redis', credentials);
    this.settings = settings;
    this.reporter = reporter;
    this.names = new Names(prefix);
    this.queueAddress = queueRedis ? withCredentials(queueRedis, 'queueRedis', credentials) : redis;
    this.cache = this.open(redis);
    this.queue = user === 'worker' && !queueRedis ? this.cache : this.open(this.queueAddress);
    this.cacheWrites = this.replicated(redis);
    this.queueWrites = queueRedis ? this.replicated(this.queueAddress) : this.cacheWrites;
    this.subscriptions = new Subscriptions(() => this.open(redis), this.cache, reporter);
    this.apart = queueRedis !== undefined || redis.cluster !== undefined;
    if (user === 'reader') return;
    this.cache.connect();
    this.queue.connect();
    if (user === 'worker') this.roleWatch = setInterval(() => this.checkRoles(), ROLE_TRUSTED_MS / 2).unref();
  }

  /** It connects at its first call. */
  open(address: Address): Connection {
    if (this.closed) throw closedError();
    const connection = new Connection(address, this.settings.redisTimeout, this.reporter);
    this.opened.push(connection);
    return connection;
  }

  /** Rejects unless both roles would take a write. */
  probe(): Promise<unknown> {
    return Promise.all(
      Array.from(new Set([this.cache, this.queue]), (connection) =>
        runScript(connection, 'probe', { keys: [this.names.workers], args: [] }),
      ),
    );
  }

  close(): void {
    this.closed = true;
    clearInterval(this.roleWatch);
    for (const connection of this.opened) connection.close();
  }

  /** An idle worker makes too few calls to notice a demotion soon, and would not hear of misses meanwhile. */
  private checkRoles(): void {
    this.cache.checkRole();
    this.queue.checkRole();
  }

  private replicated(address: Address): Replicated {
    const writes = new Replicated(() => this.open(address), this.reporter);
    // It must have seen the replica before a failover takes it away.
    if (address.options.sentinels) {
      this.cache.client.once('connecting', () => this.closed || writes.connect());
    }
    return writes;
  }
}
