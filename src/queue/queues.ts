import { Queue } from 'bullmq';
import type { ServerTime } from '../redis/clock.js';
import type { Connection } from '../redis/connection.js';
import { monotonicNow } from '../redis/monotonic.js';
import { type Names, queueName } from '../redis/names.js';
import { followClock } from './bullmq-internals.js';
import { originKeys } from './names.js';
import { type QueueState, readQueueState } from './queue-state.js';
import { REPEAT_SETTINGS } from './repeat.js';

const SHARED_MS = 100;

/** The origins' BullMQ queues, on a connection that fails fast. */
export class Queues {
  readonly connection: Connection;
  readonly names: Names;
  private readonly time: ServerTime | undefined;
  private readonly open = new Map<string, Queue>();
  private readonly recent = new Map<string, { at: number; state: Promise<QueueState> }>();

  /** `time` is needed only to add delayed jobs or schedules. */
  constructor(connection: Connection, names: Names, time?: ServerTime) {
    this.connection = connection;
    this.names = names;
    this.time = time;
  }

  of(origin: string): Queue {
    let queue = this.open.get(origin);
    if (queue === undefined) {
      queue = new Queue(queueName(origin), {
        connection: this.connection.client,
        prefix: this.names.queues,
        settings: REPEAT_SETTINGS,
        // Without all three, a start while Redis is down is remembered as a failure for good.
        skipWaitingForReady: true,
        skipVersionCheck: true,
        skipMetasUpdate: true,
      });
      // These are the connection's errors, which it reports itself.
      queue.on('error', () => {});
      if (this.time) followClock(queue.backend, this.time);
      this.open.set(origin, queue);
    }
    return queue;
  }

  /** Runs commands on an origin's queue, within the connection's deadline. */
  run<Result>(origin: string, command: (queue: Queue) => Promise<Result>): Promise<Result> {
    return this.connection.run(() => command(this.of(origin)));
  }

  isPaused(origin: string): Promise<boolean> {
    return this.run(origin, (queue) => queue.isPaused());
  }

  /** Calls within `maxAgeMs` share an answer. */
  state(origin: string, maxAgeMs = SHARED_MS): Promise<QueueState> {
    const at = monotonicNow();
    const recent = this.recent.get(origin);
    if (recent !== undefined && at - recent.at < maxAgeMs) return recent.state;
    const state = readQueueState(this.connection, this.of(origin), originKeys(this.names, origin));
    this.recent.set(origin, { at, state });
    return state;
  }
}
