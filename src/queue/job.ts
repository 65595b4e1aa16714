import { z } from 'zod';
import { REASONS } from '../core/events.js';

/** Who a job is for, in the order that jobs run. */
export const PRIORITY = { waiting: 1, refresh: 2, warm: 3 } as const;
export type Urgency = keyof typeof PRIORITY;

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
});

export const JOB_FORMAT = 1;

/** A job is a nudge: it names keys, and Redis decides whether they still need a load. */
export const jobData = z.object({
  v: z.literal(JOB_FORMAT),
  pattern: z.string(),
  version: z.number(),
  asks: z.array(ask),
});

export type Ask = z.output<typeof ask>;
export type JobData = z.output<typeof jobData>;

/** Enough to see in Bull Board what has just happened. By count, since ages depend on the hosts' clocks. */
export const RETENTION = { completed: 50, failed: 200 } as const;
