import { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';

export function noTurnInTime({ pattern, origin }: Definition): ForewarmError {
  return new ForewarmError(
    'OVERLOADED',
    `Misses of ${pattern} arrive faster than the origin ${origin.name} loads them, and this one would not get its turn in time. Add workers, or raise the origin's limits`,
  );
}

export function pausedFor(origin: string, ms: number): string {
  return `the origin ${origin} is paused for another ${Math.ceil(ms)}ms, by its rateLimit or by retryAfter`;
}

export function pausedTooLong({ origin }: Definition, name: string, ms: number): ForewarmError {
  return new ForewarmError(
    'WAIT_TIMEOUT',
    `No value for ${name} can come in time: ${pausedFor(origin.name, ms)}`,
  );
}

export function breakerOpen({ pattern }: Definition, last: ForewarmError): ForewarmError {
  return new ForewarmError(
    'LOAD_FAILED',
    `The origin of ${pattern} is failing, and gets only probes until one succeeds. The last: ${last.message}`,
    { cause: last.cause },
  );
}
