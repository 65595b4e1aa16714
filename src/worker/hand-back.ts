import type { Need } from '../observability/fleet.js';
import type { Delivery, JobResult } from '../queue/consumer.js';
import type { Services } from './services.js';

const STARTS_PER_PAUSE = 32;
const WHILE_SERVED_MS = 25;
const WHILE_UNSERVED_MS = 1000;
const KEEP_UNSERVED_MS = 60_000;

/**
 * What to do with a job that this worker has no handler for, as happens during a rolling deploy. If another
 * worker has the handler it is passed on, with a short pause now and then; if none has, after a long pause.
 * After a minute of that it is dropped, and readers that still want the key ask again.
 */
export async function handBack(
  { fleet, queueTime }: Services,
  need: Need,
  { starts }: Delivery,
  askedAt: number,
): Promise<JobResult> {
  if (await fleet.serves(need)) {
    // A delayed job tends to return to the worker that delayed it. One that is passed on wakes the
    // worker that has been idle longest, so it goes round them all.
    if (starts % STARTS_PER_PAUSE !== 0) return { kind: 'pass' };
    return { kind: 'later', delayMs: Math.min(WHILE_SERVED_MS * Math.ceil(starts / 20), WHILE_UNSERVED_MS) };
  }
  if (queueTime.now() - askedAt < KEEP_UNSERVED_MS) return { kind: 'later', delayMs: WHILE_UNSERVED_MS };
  return { kind: 'failed', message: `No worker serves ${need.pattern} (version ${need.version})` };
}
