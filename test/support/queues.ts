import type { Queue } from 'bullmq';
import { expect } from 'vitest';
import { eventually } from './eventually.js';
import type { Rig } from './rig.js';

/** The queue of a worker whose handlers share one origin. */
export function onlyQueue(worker: { queues(): readonly Queue[] }): Queue {
  const queues = worker.queues();
  expect(queues).toHaveLength(1);
  return queues[0] as Queue;
}

/** Waits until exactly this many jobs are waiting or running. */
export async function untilUnfinished(queue: Queue, count: number): Promise<void> {
  await eventually(async () =>
    expect(await queue.getJobCountByTypes('waiting', 'prioritized', 'active')).toBe(count),
  );
}

/** Waits until exactly this many keys of the test's only origin are queued without a job of their own. */
export async function untilPending(rig: Rig, count: number): Promise<void> {
  await eventually(async () => {
    const [asks = ''] = await rig.keys('*:asks');
    expect(await rig.redis.hlen(asks)).toBe(count);
  });
}
