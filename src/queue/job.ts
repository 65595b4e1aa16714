import { z } from 'zod';
import { REASONS } from '../observability/events.js';

/** Who a job is for, in the order that jobs run. */
export const PRIORITY = { waiting: 1, refresh: 2, warm: 3 } as const;
export type Urgency = keyof typeof PRIORITY;

export function urgencyOf(priority: number): Urgency {
  return (Object.keys(PRIORITY) as Urgency[]).find((urgency) => PRIORITY[urgency] === priority) ?? 'warm';
}

const ask = z.object({
  /** As people write it, such as `product:42`. */
  key: z.string(),
  reason: z.enum(REASONS),
  /** In the built-in encoding, as base64. */
  params: z.string(),
  /** The stamp of the entry that the asker saw, or 0. */
  seen: z.number(),
  /** When it was asked, on the clock of the queue's Redis. */
  at: z.number(),
  /** Set where only readers that wait want the load. */
  waiting: z.boolean().optional(),
  /** The asker's trace context. */
  trace: z.string().optional(),
});

export const JOB_FORMAT = 1;

/** What every job says, a schedule's tick included. */
export const jobHead = z.object({ v: z.literal(JOB_FORMAT), pattern: z.string(), version: z.number() });

/** A job is a nudge: it names keys, and Redis decides whether they still need a load. */
export const jobData = jobHead.extend({
  at: z.number(),
  /** A batch job is added with none, and takes its own. They come last, which take.lua relies on. */
  asks: z.array(ask),
});

export type Ask = z.output<typeof ask>;
export type JobHead = z.output<typeof jobHead>;
export type JobData = z.output<typeof jobData>;

/** Enough to see in Bull Board what has just happened. By count, since ages depend on the hosts' clocks. */
export const RETENTION = { completed: 50, failed: 200 } as const;

/** BullMQ heeds a pause (lua/lib/pause.lua) only on a queue that has a limiter. */
export const UNREACHABLE_LIMIT = { max: 1e15, duration: 60_000 } as const;
