import type { ForewarmError } from '../errors.js';
import type { Params } from '../keys/params.js';
import type { ReplyAddress } from '../leases/replies.js';
import type { LoadOutcome, Reason, SkipCause } from '../observability/events.js';

/** A reader waits for a `miss`. Nobody waits for a `refresh`, and `warm` takes only what is left. */
export type Urgency = 'miss' | 'refresh' | 'warm';

/** What came of a request. */
export type Ending =
  /** The origin was called. */
  | { readonly kind: 'called'; readonly outcome: LoadOutcome; readonly error: ForewarmError | undefined }
  | { readonly kind: 'skipped'; readonly cause: SkipCause }
  /** The origin cannot take it: it is overloaded, paused or failing, or Redis is away. */
  | { readonly kind: 'refused'; readonly error: ForewarmError }
  /** It was withdrawn, or this process is stopping. Another may load it. */
  | { readonly kind: 'returned' };

/** Someone who has asked for a key: a waiting reader, or a job. */
export interface Requester {
  /** The reader that Redis tells when the load ends. */
  readonly replyTo?: ReplyAddress | undefined;
  finish(ending: Ending): void;
}

/** One key to be loaded. Requests for the same key merge while they are queued. Times are monotonic. */
export interface LoadRequest {
  readonly name: string;
  readonly params: Params;
  readonly urgency: Urgency;
  readonly reason: Reason;
  /** The write time of the entry that the requester saw, or 0. Any other fresh entry makes the load needless. */
  seen: number;
  askedAt: number;
  /** When its last reader gives up. Infinite for a job. */
  deadline: number;
  /** It is dropped unread after this, unless its reader asks again. */
  wantedUntil: number;
  /** The requester's trace context. */
  readonly trace?: string | undefined;
  /** How many loads wait, one for the next, for this key as an input. */
  readonly depth?: number | undefined;
  /** It tests the origin for the breaker: it is loaded alone, even if its entry is fresh. */
  readonly canary?: boolean;
  requesters: Requester[];
}

export function finish({ requesters }: LoadRequest, ending: Ending): void {
  for (const requester of requesters) requester.finish(ending);
}
