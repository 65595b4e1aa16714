import { promise as promiseQueue } from 'fastq';

/** Runs a step now or later. */
export type Scheduler = <Result>(step: () => Promise<Result>) => Promise<Result>;

/** Runs steps in the order given, at most `count` at a time. */
export function atMost(count: number): Scheduler {
  const queue = promiseQueue((step: () => Promise<unknown>) => step(), count);
  return <Result>(step: () => Promise<Result>) => queue.push(step) as Promise<Result>;
}

/** As `Promise.all`, but it rejects only once every one has ended. */
export async function allEnded<Result>(pending: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(pending);
  return Promise.all(pending);
}
