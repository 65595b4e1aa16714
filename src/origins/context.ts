import { types } from 'node:util';
import type { Logger } from 'pino';
import type { Key, ParamsOf, ValueInOf, ValueOf } from '../keys/key.js';
import type { ValueReader } from '../keys/reads.js';
import type { Reason } from '../observability/events.js';
import { type Duration, durationParser, formatDuration, lifetime } from '../options.js';

/** `null` and `undefined` mean that the origin has no value. */
export type Loaded<K extends Key> = ValueInOf<K> | null | undefined;

/** What a handler knows of its origin call. What it reads becomes an input of every value that the call loads. */
export interface BatchContext extends ValueReader {
  /** Aborts at the timeout, when the lease is lost, and when a stopping worker runs out of time. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Throw its result to pause the whole origin on all workers, as a 429 asks. At most an hour. */
  retryAfter(when: Duration | Date): Error;
}

/** What a handler knows of one key. */
export interface KeyContext<Value> {
  readonly reason: Reason;
  /** The value that the cache holds, even if it is stale. Never one that has been invalidated. */
  previous(): Promise<Value | undefined>;
  /** Shortens this value's TTL. With 0 it goes to the readers that wait, and is not stored. */
  setTtl(ttl: Duration): void;
}

export interface LoadContext<Value = unknown> extends BatchContext, KeyContext<Value> {}

/** One key of a batch. The first of `resolve` and `reject` counts. What it reads is an input of this key alone. */
export interface LoadItem<K extends Key> extends KeyContext<ValueOf<K>>, ValueReader {
  readonly params: ParamsOf<K>;
  resolve(value: Loaded<K>): void;
  reject(error: unknown): void;
}

export class RetryAfter extends Error {
  override readonly name = 'RetryAfter';
  readonly pauseMs: number;

  constructor(pauseMs: number) {
    super(`the origin asked for a pause of ${formatDuration(pauseMs)}`);
    this.pauseMs = pauseMs;
  }
}

/** So that one wrong header cannot stop an origin for days, nor a past date make the job spin. */
const PAUSE_MS = { least: 50, greatest: 3_600_000 };
const parsePause = durationParser('retryAfter', lifetime);

function retryAfter(when: Duration | Date): Error {
  const ms =
    types.isDate(when) && when.getTime() > 0 ? when.getTime() - Date.now() : parsePause(when as Duration);
  return new RetryAfter(Math.min(Math.max(ms, PAUSE_MS.least), PAUSE_MS.greatest));
}

interface Caller {
  readonly signal: AbortSignal;
  logFor(key: string | undefined): Logger;
}

/** The signal and the logger are made on demand: each costs microseconds, and many handlers use neither. */
export class CallContext implements BatchContext {
  readonly retryAfter = retryAfter;
  readonly get: ValueReader['get'];
  readonly getMany: ValueReader['getMany'];
  readonly #call: Caller;
  readonly #key: string | undefined;
  #log: Logger | undefined;

  constructor(call: Caller, key: string | undefined, { get, getMany }: ValueReader) {
    this.get = get;
    this.getMany = getMany;
    this.#call = call;
    this.#key = key;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get log(): Logger {
    this.#log ??= this.#call.logFor(this.#key);
    return this.#log;
  }
}
