import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { callScript } from '../redis/scripts.js';

export interface QueueState {
  readonly paused: boolean;
  /** For how long a rate limit, or the origin's own request, holds it up. */
  readonly heldMs: number;
  /** Jobs, and keys that wait for a batch. */
  readonly waiting: number;
  readonly active: number;
  /** How long the oldest job that is ready to run has waited. */
  readonly oldestMs: number;
}

/** One command for a queue with no backlog, since a scrape asks about every origin. */
export function readQueue(
  connection: Connection,
  names: Names,
  origin: string,
  priorities: readonly number[],
): Promise<QueueState> {
  const { queue, asks } = names.origin(origin);
  const keys = [...['meta', 'limiter', 'prioritized', 'wait', 'active'].map(queue), asks];
  return connection.run(async (client) => {
    const [now, paused, heldMs, waiting, active, heads] = await callScript<
      [number, number, number, number, number, string[]]
    >(client, 'queueState', { keys, args: priorities });
    // A batch job carries the time of the first pending key, so the first job of each priority tells all.
    const jobs = await Promise.all(heads.map((id) => client.hget(queue(id), 'data')));
    const oldestMs = Math.max(0, ...jobs.map((data) => now - (JSON.parse(data ?? '{}')?.at ?? now)));
    return { paused: paused === 1, heldMs, waiting, active, oldestMs };
  });
}
