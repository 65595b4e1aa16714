import { ForewarmError, messageOf } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import type { Fleet } from '../../observability/fleet.js';
import { formatDuration } from '../../options.js';
import { pausedFor } from '../../origins/dispatch/refusals.js';
import type { Queues } from '../../queue/queues.js';

export const STILL_LOADING = `its load is still running. Make the handler faster, or raise the key's wait`;

export interface Diagnosis {
  readonly cause: string;
  /** Waiting longer will not help. */
  readonly hopeless: boolean;
}

/** Finds out why no worker has begun to load a key. Never rejects. */
export async function diagnose(definition: Definition, fleet: Fleet, queues: Queues): Promise<Diagnosis> {
  const { pattern, version } = definition;
  const origin = definition.origin.name;
  try {
    const [served, { paused, heldMs, waiting }] = await Promise.all([
      fleet.serves({ pattern, version, origin }),
      queues.state(origin),
    ]);
    if (!served) {
      const cure = 'Start one with "forewarm worker", on the same Redis, prefix and origin';
      return { cause: `no worker serves ${pattern} (version ${version}). ${cure}`, hopeless: true };
    }
    if (paused) return { cause: `the queue ${origin} is paused. Resume it in Bull Board`, hopeless: true };
    const backedUp = `the queue ${origin} is backed up${waiting > 0 ? `, with ${waiting} waiting` : ''}`;
    const cause =
      heldMs > 0
        ? `${backedUp}, and ${pausedFor(origin, heldMs)}`
        : `${backedUp}. Add workers, or raise their concurrency or the origin's limits`;
    return { cause, hopeless: false };
  } catch {
    return { cause: `the queue's Redis does not answer`, hopeless: true };
  }
}

export function waitTimeout(name: string, wait: number, cause: string): ForewarmError {
  return new ForewarmError('WAIT_TIMEOUT', `No value for ${name} after ${formatDuration(wait)}: ${cause}`);
}

/** For what decoding a value that has just been loaded threw. */
export function undecodable(name: string, thrown: unknown): ForewarmError {
  if (thrown instanceof ForewarmError) return thrown;
  const problem = `its new value cannot be decoded (${messageOf(thrown)}). Check the key's codec`;
  return new ForewarmError('INVALID_VALUE', `Invalid value for ${name}: ${problem}`);
}

export function notWaiting(name: string): ForewarmError {
  return new ForewarmError(
    'WAIT_TIMEOUT',
    `No value for ${name}, and wait is 0. A load has been asked for; use getEntry to get a miss without an error`,
  );
}
