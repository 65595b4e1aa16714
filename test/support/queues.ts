import type { Queue } from 'bullmq';
import { expect } from 'vitest';
import { eventually } from './eventually.js';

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
