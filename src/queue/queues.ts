import { Queue } from 'bullmq';
import type { ServerTime } from '../redis/clock.js';
import type { Connection } from '../redis/connection.js';
import { type Names, queueName } from '../redis/names.js';
import { Backlog } from './backlog.js';
import { followClock } from './clock.js';
import { PRIORITY } from './job.js';
import { type QueueState, readQueue } from './queue-state.js';
import { REPEAT_SETTINGS } from './repeat.js';

/** The origins' BullMQ queues, on a connection that fails fast. */
export class Queues {
  readonly connection: Connection;
  readonly backlog: Backlog;
  private readonly names: Names;
  private readonly time: ServerTime | undefined;
  private readonly open = new Map<string, Queue>();
  private readonly recent = new Map<string, { at: number; state: Promise<QueueState> }>();

  /** `time` is needed only to add delayed jobs or schedules. */
  constructor(connection: Connection, names: Names, time?: ServerTime) {
    this.connection = connection;
    this.backlog = new Backlog(connection, names);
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
      // These are the connection's errors, which the connection reports.
      queue.on('error', () => {});
      if (this.time) followClock(queue.backend, this.time);
      this.open.set(origin, queue);
    }
    return queue;
  }

  /** Calls within a tenth of a second share an answer. */
  state(origin: string): Promise<QueueState> {
    const at = performance.now();
    const recent = this.recent.get(origin);
    if (recent !== undefined && at - recent.at < 100) return recent.state;
    const state = readQueue(this.connection, this.names, origin, Object.values(PRIORITY));
    this.recent.set(origin, { at, state });
    return state;
  }
}
