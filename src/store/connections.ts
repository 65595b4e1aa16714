import type { Reporter } from '../core/reporter.js';
import type { Address } from './address.js';
import { closedError, Link } from './link.js';
import { Names } from './names.js';
import { Replicated } from './replicated.js';
import { runScript } from './scripts.js';
import type { ConnectionSettings } from './settings.js';

/** The connections of one reader or worker. */
export class Connections {
  readonly names: Names;
  readonly cache: Link;
  readonly queue: Link;
  readonly cacheWrites: Replicated;
  readonly queueWrites: Replicated;
  /** Whether the queues' server can lose data while the entries' server keeps its own. */
  readonly apart: boolean;
  private readonly links: Link[] = [];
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
    this.apart = queueRedis !== undefined || redis.cluster !== undefined;
    if (redis.options.sentinels) void this.cacheWrites.watchReplicas();
    if (queueRedis?.options.sentinels) void this.queueWrites.watchReplicas();
  }

  open(address: Address): Link {
    if (this.closed) throw closedError();
    const link = new Link(address, this.settings.redisTimeout, this.reporter);
    this.links.push(link);
    return link;
  }

  /** Rejects unless both roles would take a write. */
  probe(): Promise<unknown> {
    return Promise.all(
      [this.cache, this.queue].map((link) =>
        runScript(link, 'probe', { keys: [this.names.workers], args: [] }),
      ),
    );
  }

  close(): void {
    this.closed = true;
    for (const link of this.links) link.close();
  }
}
