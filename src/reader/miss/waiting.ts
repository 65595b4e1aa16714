import type { ForewarmError } from '../../errors.js';
import type { ReadTiming } from '../hit/entry-reads.js';
import type { ParsedKey } from '../refresh-requests.js';

/** Something that waits for a key's load. `take` and the offers tell whether they have ended the wait. */
export interface Waiting extends ParsedKey {
  /** Infinite for a key that is being warmed. */
  readonly wait: number;
  /** The write time of the entry that it found and could not serve, or 0. */
  readonly seen: number;
  /** On the monotonic clock. */
  waitingSince: number | undefined;
  /** Why the last entry that was offered could not be decoded. */
  unreadable: unknown;
  /** Its caller has left. */
  abandoned(): boolean;
  /** What a poll has read from Redis. */
  take(raw: Buffer | null, timing: ReadTiming): boolean;
  /** A result that came in a reply, rather than from a read of Redis. It never fills a local copy. */
  offerReply(raw: Buffer, now: number): boolean;
  /** What Redis holds, now that loading has failed or the wait has run out. */
  offerOnError(raw: Buffer | null, now: number): boolean;
  reject(error: ForewarmError): void;
}
