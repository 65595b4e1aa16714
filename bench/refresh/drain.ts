import type { Closable, Load, Settings } from '../harness/contender.js';

/** A way of refreshing keys from a queue. */
export interface Drain {
  enqueue(settings: Settings, ids: number[]): Promise<void>;
  /** Closing waits for the jobs that are running. */
  work(settings: Settings, load: Load): Promise<Closable>;
  stored(settings: Settings, ids: number[]): Promise<unknown[]>;
}

export const CONCURRENCY = 16;

/** Calls `step` on one slice of the ids after another, so that no command is huge. */
export async function inSlices<T>(ids: number[], step: (slice: number[]) => Promise<T[]>): Promise<T[]> {
  const size = 1000;
  const results: T[] = [];
  for (let start = 0; start < ids.length; start += size)
    results.push(...(await step(ids.slice(start, start + size))));
  return results;
}

export async function closing<C extends Closable, T>(
  resource: C,
  use: (resource: C) => Promise<T>,
): Promise<T> {
  try {
    return await use(resource);
  } finally {
    await resource.close();
  }
}
