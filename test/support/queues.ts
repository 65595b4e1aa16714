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

/** Waits until exactly this many keys wait to be loaded, in jobs or as misses, by the worker's own metrics. */
export async function untilBacklog(worker: { metrics(): Promise<string> }, count: number): Promise<void> {
  await eventually(async () => {
    const series = (await worker.metrics()).matchAll(/^forewarm_backlog\{.*\} (\d+)$/gm);
    expect(Array.from(series, ([, value]) => Number(value))).toEqual([count]);
  });
}
