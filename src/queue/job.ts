import { z } from 'zod';
import { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import { REASONS } from '../observability/events.js';

/** Jobs run in this order. Priority 1 is that of the misses which 0.1.0 queued. */
export const PRIORITY = { refresh: 2, warm: 3 } as const;
export type JobUrgency = keyof typeof PRIORITY;

const jobKey = z.object({
  /** As people write it, such as `product:42`. */
  key: z.string(),
  reason: z.enum(REASONS),
  /** In the built-in encoding, as base64. */
  params: z.string(),
  /** The write time of the entry that the requester saw, or 0. */
  seen: z.number(),
  /** The requester's trace context. */
  trace: z.string().optional(),
  /** For `warm`: the reader that is told when the key has loaded. */
  replyTo: z.object({ reader: z.string().regex(/^\w+$/), number: z.number().int() }).optional(),
});

export const JOB_FORMAT = 2;
export const SCHEDULE_FORMAT = 1;

const keyDefinition = { pattern: z.string(), version: z.number() };

/** A schedule's tick. */
export const tickData = z.object({ v: z.literal(SCHEDULE_FORMAT), ...keyDefinition });

/** A job only names keys. Redis decides whether they still need a load, so a repeated job does no harm. */
export const jobData = z.object({
  v: z.literal([1, JOB_FORMAT]),
  ...keyDefinition,
  /** When it was due to run, on the clock of the queue's Redis. */
  at: z.number(),
  /** Empty only in format 1, where it stood for keys that waited outside the queue. */
  asks: z.array(jobKey),
});

export type JobKey = z.output<typeof jobKey>;
export type TickData = z.output<typeof tickData>;
export type JobData = z.output<typeof jobData>;

/** Enough to see in Bull Board what has just happened. By count, since ages depend on the hosts' clocks. */
export const RETENTION = { completed: 50, failed: 200 } as const;

export function backlogFull({ pattern, origin }: Definition): ForewarmError {
  return new ForewarmError(
    'OVERLOADED',
    `The queue for ${pattern} is at its maxBacklog of ${origin.maxBacklog} keys. Add workers, or raise the origin's limits`,
  );
}
