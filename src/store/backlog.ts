import type { Link } from './link.js';
import { runScript } from './scripts.js';

/** Names the keys of a BullMQ queue. */
export interface QueueKeys {
  toKey(type: string): string;
}

const VERDICTS = ['add', 'queued', 'full'] as const;

export interface Screening {
  /** The time on the queue's Redis. */
  readonly now: number;
  readonly verdicts: (typeof VERDICTS)[number][];
  /** Jobs that are in no list, and would never run. */
  readonly orphans: string[];
}

/** Finds out which deduplication ids need a job. One call replaces a duplicate add for each of the others. */
export async function screenAsks(
  link: Link,
  queue: QueueKeys,
  asks: readonly { id: string; keepLastIfActive: boolean }[],
  maxBacklog: number,
): Promise<Screening> {
  const lists = ['meta', 'wait', 'active', 'prioritized', 'delayed'];
  const [now, verdicts, orphans] = await runScript<[number, (0 | 1 | 2)[], string[]]>(link, 'ask', {
    keys: [...lists, ...asks.map(({ id }) => `de:${id}`)].map((type) => queue.toKey(type)),
    args: [maxBacklog, ...asks.map(({ keepLastIfActive }) => Number(keepLastIfActive))],
  });
  return { now, verdicts: verdicts.map((verdict) => VERDICTS[verdict]), orphans };
}
