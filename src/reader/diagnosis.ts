import { ForewarmError } from '../core/errors.js';
import type { Definition } from '../core/key.js';
import { formatDuration } from '../core/options.js';
import type { Queues } from '../queue/queues.js';
import type { Fleet } from '../store/fleet.js';

export const STILL_LOADING = `its load is still running. Make the handler faster, or raise the key's wait`;

/** Finds out why no worker has begun to load a key. Never rejects. */
export async function diagnose(definition: Definition, fleet: Fleet, queues: Queues): Promise<string> {
  const { pattern, version, origin } = definition;
  try {
    const [served, { paused, waiting }] = await Promise.all([
      fleet.serves(pattern, version),
      queues.state(origin.name),
    ]);
    if (!served) {
      return `no worker serves ${pattern} (version ${version}). Start one with "forewarm worker", on the same Redis and prefix`;
    }
    if (paused) return `the queue ${origin.name} is paused. Resume it in Bull Board`;
    return `the queue ${origin.name} is backed up, with ${waiting} waiting. Add workers, or raise their concurrency or the origin's limits`;
  } catch {
    return `the queue's Redis does not answer`;
  }
}

export function waitTimeout(name: string, wait: number, cause: string): ForewarmError {
  return new ForewarmError('WAIT_TIMEOUT', `No value for ${name} after ${formatDuration(wait)}: ${cause}`);
}

export function notWaiting(name: string): ForewarmError {
  return new ForewarmError(
    'WAIT_TIMEOUT',
    `No value for ${name}, and wait is 0. A load has been asked for; use getEntry to get a miss without an error`,
  );
}
