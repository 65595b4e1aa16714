import type { ForewarmError } from '../../errors.js';
import type { Loader } from '../handler.js';

/** What one pattern is doing in one process. */
export interface Usage {
  readonly slug: string;
  /** Calls that are running. */
  readonly calling: number;
  /** Those, and the calls that are being prepared. */
  readonly turns: number;
  /** Those, and the calls that it would begin if the origin had no limit. */
  readonly wanted: number;
  /** How many slots it has needed lately. */
  readonly usual: number;
  /** Keys that wait, and how many of them are misses. */
  readonly waiting: number;
  readonly misses: number;
  readonly oldestMs: number;
  readonly breakerOpen: boolean;
}

/** A pattern's part of the origin's concurrency, in this process. */
export interface Permits {
  /** Calls that it may be running. */
  readonly held: number;
  /** Its fair share. Where that is less, it begins no call until it is down to it. */
  readonly share: number;
}

export const UNLIMITED: Permits = { held: Infinity, share: Infinity };

/** Leave to make one call. */
export interface Booking {
  readonly waitMs: number;
  /** Call it as the call begins, and call its result with the call's duration. */
  begun(handler: Loader, keys: number): (ms: number) => void;
}

/** What a dispatcher offers its limits. */
export interface LimitsListener {
  usage(): Usage[];
  /** A pause has ended, or permits have changed. */
  changed(): void;
  /** The limits cannot be known, so nothing can be loaded. */
  failed(error: ForewarmError): void;
}

/** An origin's limits and pauses: those of the whole fleet, or of a process that cannot reach Redis. */
export interface Limits {
  /** For how long no call may begin. Infinite while an operator has paused the origin's queue. */
  readonly pausedMs: number;
  /** Whether the origin could take one more call now. */
  readonly hasRoom: boolean;
  /** Whether that room is this pattern's to take, once `callsAhead` of its calls have had theirs. */
  hasRoomFor(handler: Loader, callsAhead: number): boolean;
  /** Misses that wait in other processes. */
  readonly waitingElsewhere: number;
  permits(handler: Loader): Permits;
  attach(listener: LimitsListener): void;
  /** Brings `pausedMs` up to date, before a call. */
  check(): Promise<unknown>;
  /** Books a call under the rate limit. Gives undefined, and pauses the origin, if that is spent. */
  bookCall(): Promise<Booking | undefined>;
  /** It holds in this process at once, and everywhere once this resolves. */
  pause(ms: number): Promise<unknown>;
  /** The listener's usage may have changed. */
  demandChanged(): void;
  /** Called ten times a second while the dispatcher has work, and for two seconds after. */
  tick(): void;
  close(): Promise<unknown>;
}
