import type { Reporter } from '../observability/reporter.js';
import type { ConnectionSettings } from '../settings.js';
import type { Address } from './address.js';
import { Connection, closedError } from './connection.js';
import { Names } from './names.js';
import { Replicated } from './replicated.js';
import { runScript } from './scripts.js';
import { Subscriptions } from './subscriptions.js';

/** The connections of one reader or worker. */
export class Connections {
  readonly names: Names;
  readonly cache: Connection;
  readonly queue: Connection;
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

  constructor(settings: ConnectionSettings, reporter: Reporter) {
    const { redis, queueRedis, prefix } = settings;
    this.settings = settings;
    this.reporter = reporter;
    this.names = new Names(prefix);
    this.cache = this.open(redis);
    this.queue = this.open(queueRedis ?? redis);
    this.cacheWrites = new Replicated(() => this.open(redis));
    this.queueWrites = queueRedis ? new Replicated(() => this.open(queueRedis)) : this.cacheWrites;
    this.subscriptions = new Subscriptions(() => this.open(redis), reporter);
    this.apart = queueRedis !== undefined || redis.cluster !== undefined;
    if (redis.options.sentinels) void this.cacheWrites.watchReplicas();
    if (queueRedis?.options.sentinels) void this.queueWrites.watchReplicas();
  }

  open(address: Address): Connection {
    if (this.closed) throw closedError();
    const connection = new Connection(address, this.settings.redisTimeout, this.reporter);
    this.opened.push(connection);
    return connection;
  }

  /** Rejects unless both roles would take a write. */
  probe(): Promise<unknown> {
    return Promise.all(
      [this.cache, this.queue].map((connection) =>
        runScript(connection, 'probe', { keys: [this.names.workers], args: [] }),
      ),
    );
  }

  close(): void {
    this.closed = true;
    for (const connection of this.opened) connection.close();
  }
}
