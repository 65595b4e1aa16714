import type { ForewarmError } from '../errors.js';

export const REASONS = [
  'miss',
  'early',
  'stale',
  'invalidated',
  'manual',
  'ahead',
  'schedule',
  'warm',
] as const;

/** Why a key is loaded. */
export type Reason = (typeof REASONS)[number];

export type ReadStatus = 'fresh' | 'stale' | 'absent' | 'miss';

/**
 * How a load ended. `discarded`: the key was invalidated meanwhile. `lost`: the lease had passed to
 * another worker, or was handed back. `deferred`: the origin asked for a pause.
 */
export type LoadOutcome = 'stored' | 'absent' | 'failed' | 'discarded' | 'lost' | 'deferred';

/** Why a job made no origin call. `unwanted`: every reader that waited for it has left. */
export type SkipCause = 'fresh' | 'busy' | 'backoff' | 'unwanted';

interface About {
  readonly pattern: string;
  /** As people write it, such as `product:42`. */
  readonly key: string;
}

export type ForewarmEvent =
  | (About & { type: 'read'; status: ReadStatus; ageMs: number | undefined; waited: boolean })
  | (About & { type: 'read-failed'; error: ForewarmError })
  | (About & { type: 'ask'; reason: Reason })
  | (About & { type: 'load-started'; reason: Reason })
  | (About & {
      type: 'load';
      reason: Reason;
      outcome: LoadOutcome;
      loadMs: number;
      queueMs: number;
      error: ForewarmError | undefined;
    })
  | (About & { type: 'skip'; reason: Reason; cause: SkipCause })
  /** Something failed in the background, where no caller could be told. */
  | { type: 'error'; during: string; error: Error };
