import type { ForewarmError } from '../../errors.js';
import type { Subject } from '../asks.js';
import type { ReadTiming } from '../hit/entry-reads.js';

/** Something that waits for a key's load. `take` and the offers tell whether they have ended the wait. */
export interface Waiting extends Subject {
  readonly urgency: 'waiting' | 'warm';
  readonly wait: number;
  /** On the monotonic clock. */
  waitingSince: number | undefined;
  /** Why the last entry that was offered could not be decoded. */
  unreadable: unknown;
  /** Its caller has left. */
  abandoned(): boolean;
  take(raw: Buffer | null, timing: ReadTiming): boolean;
  /** The result of a load that began after it did, and was not stored. */
  offerOwn(raw: Buffer, now: number): boolean;
  /** What Redis holds, now that loading has failed or the wait has run out. */
  offerOnError(raw: Buffer | null, now: number): boolean;
  reject(error: ForewarmError): void;
}
