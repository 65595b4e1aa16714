import { messageOf } from '../errors.js';
import type { Consumer } from '../queue/consumer.js';
import type { Connections } from '../redis/connections.js';

export interface Health {
  /** Its loops advance. A restart would help only where this is false, so an outage of Redis leaves it true. */
  readonly live: boolean;
  /** It is taking jobs, and not draining. */
  readonly ready: boolean;
  /** Why it is not ready. */
  readonly reason: string | undefined;
}

/** Far longer than a consumer blocks for, or waits between retries. */
const STUCK_AFTER_MS = 30_000;

/** Keeps track of whether a worker's Redis takes writes, and its consumers move. */
export class Vitals {
  private problem: string | undefined;
  private wellSince = performance.now();
  private readonly connections: Connections;

  constructor(connections: Connections) {
    this.connections = connections;
  }

  async probe(): Promise<void> {
    try {
      await this.connections.probe();
      if (this.problem !== undefined) this.wellSince = performance.now();
      this.problem = undefined;
    } catch (error) {
      this.problem = messageOf(error);
      throw error;
    }
  }

  health(consumers: readonly Consumer[], connected: boolean): Health {
    const { cache, queue } = this.connections;
    const outage =
      this.problem ?? (connected && cache.ready && queue.ready ? undefined : 'it is reconnecting to Redis');
    if (outage !== undefined) return { live: true, ready: false, reason: outage };
    const now = performance.now();
    const stuck = consumers.find(
      (consumer) => now - Math.max(consumer.movedAt, this.wellSince) > STUCK_AFTER_MS,
    );
    if (stuck === undefined) return { live: true, ready: true, reason: undefined };
    return { live: false, ready: false, reason: `it has stopped fetching jobs from ${stuck.name}` };
  }
}
