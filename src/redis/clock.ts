import type { Redis } from 'ioredis';
import { serverOf, shardOf } from './client.js';
import type { Connection } from './connection.js';
import { monotonicNow, timeSlept } from './monotonic.js';

const RESYNC_AFTER_MS = 5000;

/** A Redis server's time, kept as an offset from a clock of this process's. */
export class RedisClock {
  /** Add it to the local clock. It errs ahead, by less than a round trip, so entries expire early. */
  offset = Number.NaN;
  private syncedAt = Number.NEGATIVE_INFINITY;
  private syncedOn: unknown;
  private sleptAtSync = 0;
  private syncing: Promise<void> | undefined;
  private readonly localNow: () => number;

  constructor(localNow: () => number = monotonicNow) {
    this.localNow = localNow;
  }

  /**
   * Asks for the time if that is due, without waiting for the answer. Replies come in order, so `offset`
   * is good by the time that a command sent after this call is answered and the returned promise settles.
   */
  sync(server: Redis): Promise<void> | undefined {
    const now = this.localNow();
    // A new socket may lead to another server, with another clock. What looked like sleep may have been
    // someone setting this host's clock.
    const unchanged = this.syncedOn === server.stream && this.sleptAtSync === timeSlept();
    if (unchanged && now - this.syncedAt < RESYNC_AFTER_MS) return this.syncing;
    this.sleptAtSync = timeSlept();
    this.syncedAt = now;
    this.syncedOn = server.stream;
    const syncing: Promise<void> = server.time().then(
      ([seconds, microseconds]) => {
        const time = Number(seconds) * 1000 + Number(microseconds) / 1000;
        const least = time - this.localNow();
        const greatest = time - now;
        // A slow reply bounds the offset loosely, and must not replace a tighter one that still fits.
        if (!(this.offset >= least && this.offset <= greatest)) this.offset = greatest;
        if (this.syncing === syncing) this.syncing = undefined;
      },
      (error) => {
        this.syncedOn = undefined;
        throw error;
      },
    );
    this.syncing = syncing;
    return syncing;
  }
}

/** The time on a connection's Redis (on Cluster, its first shard), for a caller that calls `sync` now and then. */
export class ServerTime {
  // Not `monotonicNow`: setting the host's clock forward would bring scheduled work forward.
  private readonly clock = new RedisClock(() => performance.now());
  private readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  now(): number {
    return performance.now() + this.clock.offset;
  }

  sync(): Promise<void> {
    return this.connection.run(async (client) => {
      const server = serverOf(client, shardOf(client, ''));
      // A command with a key makes a Cluster client reconnect to that shard.
      await (server ? this.clock.sync(server) : client.exists(''));
    });
  }
}
