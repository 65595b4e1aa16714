import type { ForewarmError } from '../../errors.js';

/** What a waiting read knew when a poll was sent. */
export interface WaitState {
  readonly waitMs: number;
  readonly ranOut: boolean;
  /** The load that it waited for has failed, or gave a value that it cannot read. */
  readonly failure: ForewarmError | undefined;
  /** A worker has refused its request, or there was no way to send one. */
  readonly refusal: ForewarmError | undefined;
}

/** What the poll found, besides no entry that the read can serve. */
export interface KeyState {
  readonly leased: boolean;
  readonly backoff: ForewarmError | undefined;
  /** The longest wait that has run out lately, for this key or for its whole pattern. */
  readonly overdueMs: number;
}

/** Every step but `wait` first tries the entry that `staleIfError` keeps. */
export type Step =
  | { readonly action: 'wait' }
  | { readonly action: 'serve-old-or-wait' }
  | { readonly action: 'fail'; readonly error: ForewarmError }
  | { readonly action: 'time-out' };

export function nextStep(read: WaitState, key: KeyState): Step {
  // A refusal does not count while a load is running: someone else's request has got its turn.
  const error = read.failure ?? (key.leased ? undefined : (key.backoff ?? read.refusal));
  if (error !== undefined) return { action: 'fail', error };
  if (read.ranOut) return { action: 'time-out' };
  return key.overdueMs >= read.waitMs ? { action: 'serve-old-or-wait' } : { action: 'wait' };
}

/**
 * Until when a read whose wait has run out awaits its last poll. A slow first read of Redis has used up some of
 * that time, or all of it if this process held it up. The poll then still gets time for a round trip.
 */
export function lastChance(deadline: number, redisTimeout: number, now: number): number {
  return Math.max(deadline + redisTimeout, now + redisTimeout / 10);
}
