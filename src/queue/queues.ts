import { Queue } from 'bullmq';
import { Backlog } from '../store/backlog.js';
import type { Link } from '../store/link.js';
import { type Names, queueName } from '../store/names.js';
import { PRIORITY, UNREACHABLE_LIMIT } from './job.js';
import { REPEAT_SETTINGS } from './repeat.js';

export interface QueueState {
  readonly paused: boolean;
  /** For how long a rate limit, or the origin's own request, holds it up. */
  readonly heldMs: number;
  /** Jobs, and keys that wait for a batch. */
  readonly waiting: number;
  readonly active: number;
}

export interface QueueReport extends QueueState {
  /** How long the oldest job that is ready to run has waited. */
  readonly oldestMs: number;
}

/** The origins' BullMQ queues, on a connection that fails fast. */
export class Queues {
  readonly link: Link;
  readonly backlog: Backlog;
  private readonly prefix: string;
  private readonly open = new Map<string, Queue>();
  private readonly recent = new Map<string, { at: number; state: Promise<QueueState> }>();

  constructor(link: Link, names: Names) {
    this.link = link;
    this.backlog = new Backlog(link, names);
    this.prefix = names.queues;
  }

  of(origin: string): Queue {
    let queue = this.open.get(origin);
    if (queue === undefined) {
      queue = new Queue(queueName(origin), {
        connection: this.link.client,
        prefix: this.prefix,
        settings: REPEAT_SETTINGS,
        // Without all three, a start while Redis is down is remembered as a failure for good.
        skipWaitingForReady: true,
        skipVersionCheck: true,
        skipMetasUpdate: true,
      });
      // These are the connection's errors, which the link reports.
      queue.on('error', () => {});
      this.open.set(origin, queue);
    }
    return queue;
  }

  async report(origin: string): Promise<QueueReport> {
    const [state, oldestMs] = await Promise.all([
      this.state(origin),
      this.backlog.oldestMs(origin, Object.values(PRIORITY)),
    ]);
    return { ...state, oldestMs };
  }

  /** Calls within a tenth of a second share an answer. */
  state(origin: string): Promise<QueueState> {
    const at = performance.now();
    const recent = this.recent.get(origin);
    if (recent !== undefined && at - recent.at < 100) return recent.state;
    const queue = this.of(origin);
    const state = this.link.run(async () => {
      const [paused, jobs, active, pending, heldMs] = await Promise.all([
        queue.isPaused(),
        queue.getJobCountByTypes('waiting', 'prioritized'),
        queue.getActiveCount(),
        this.backlog.pendingCount(origin),
        queue.getRateLimitTtl(UNREACHABLE_LIMIT.max),
      ]);
      return { paused, heldMs: Math.max(heldMs, 0), waiting: jobs + pending, active };
    });
    this.recent.set(origin, { at, state });
    return state;
  }
}
