import type { Queue } from 'bullmq';
import type { Connection } from '../redis/connection.js';
import { runScript } from '../redis/scripts.js';
import { jobData } from './job.js';
import type { OriginKeys } from './names.js';
import { type ProcessRecord, totalOf } from './process-record.js';

/** How an origin stands, across the fleet. */
export interface QueueState {
  /** By an operator. */
  readonly paused: boolean;
  /** For how long a rate limit, or the origin's own request, holds it up. */
  readonly heldMs: number;
  /** Keys that wait: in jobs, and in the workers' memory. Past a few dozen jobs, their keys are an estimate. */
  readonly waiting: number;
  /** Those of them that a reader waits for. */
  readonly misses: number;
  /** Origin calls that are running. */
  readonly active: number;
  /** How long the oldest key that is ready to load has waited. */
  readonly oldestMs: number;
  /** The concurrency that the fleet has cut it to, because it slows down under load. */
  readonly adaptiveLimit: number | undefined;
  /** The slugs of the patterns whose breaker is open in any worker. */
  readonly openBreakers: string[];
}

/** Jobs that are read from each end of a queue. */
const SAMPLE = 8;

export async function readQueueState(
  connection: Connection,
  queue: Queue,
  keys: OriginKeys,
): Promise<QueueState> {
  const [[now, heldMs, adaptive, texts], paused, jobs] = await Promise.all([
    runScript<[number, number, string | null, string[]]>(connection, 'readLimits', {
      keys: [keys.limits, keys.adaptiveLimit],
      args: [],
    }),
    connection.run(() => queue.isPaused()),
    connection.run(() => sampleJobs(queue)),
  ]);
  const records = texts.map((text): ProcessRecord => JSON.parse(text));
  const patterns = records.flatMap((record) => record.patterns);
  return {
    paused,
    heldMs,
    waiting: jobs.keys + totalOf(records, 'waiting'),
    misses: totalOf(records, 'misses'),
    active: totalOf(records, 'calling'),
    oldestMs: Math.max(0, now - jobs.oldestAt, ...patterns.map(({ oldestMs }) => oldestMs)),
    adaptiveLimit: JSON.parse(adaptive ?? '{}').limit,
    openBreakers: [...new Set(patterns.filter(({ breakerOpen }) => breakerOpen).map(({ slug }) => slug))],
  };
}

/** A job may hold many keys, and BullMQ counts only jobs. A count of our own would drift when jobs are deleted. */
async function sampleJobs(queue: Queue): Promise<{ keys: number; oldestAt: number }> {
  const count = await queue.getJobCountByTypes('prioritized', 'waiting');
  if (count === 0) return { keys: 0, oldestAt: Infinity };
  const ends = await Promise.all(
    [true, false].map((ascending) => queue.getJobs(['prioritized', 'waiting'], 0, SAMPLE - 1, ascending)),
  );
  const sample = [
    ...new Map(ends.flat().map((job) => [job?.id, jobData.safeParse(job?.data).data])).values(),
  ];
  const keysInSample = sample.reduce((sum, data) => sum + (data?.asks.length ?? 1), 0);
  return {
    keys: Math.round((count * keysInSample) / Math.max(sample.length, 1)),
    oldestAt: Math.min(...sample.map((data) => data?.at ?? Infinity)),
  };
}
