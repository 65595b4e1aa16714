import type { ForewarmError } from '../errors.js';
import type { Key, ParamsInOf, ValueInOf, ValueOf } from '../keys/key.js';
import type { ReadOptions, ValueReader, WithParams } from '../keys/reads.js';

export type { ReadOptions, WithParams };

/** `waited` tells whether the read waited for a worker. */
export type Entry<Value> =
  | { readonly status: 'fresh'; readonly value: Value; readonly ageMs: number; readonly waited: boolean }
  | { readonly status: 'stale'; readonly value: Value; readonly ageMs: number; readonly waited: boolean }
  | { readonly status: 'absent'; readonly value: undefined; readonly ageMs: number; readonly waited: boolean }
  | {
      readonly status: 'miss';
      readonly value: undefined;
      readonly ageMs: undefined;
      readonly waited: boolean;
    };

export interface FailedEntry {
  readonly status: 'error';
  readonly value: undefined;
  readonly error: ForewarmError;
}

export interface WarmCounts {
  readonly loaded: number;
  /** Keys whose value was fresh already, and needed no load. */
  readonly fresh: number;
  readonly absent: number;
  readonly failed: number;
}

export interface WarmOptions {
  /** Stops asking, and rejects the call with the signal's reason. Keys that are queued still load. */
  signal?: AbortSignal | undefined;
  onProgress?: ((counts: WarmCounts) => void) | undefined;
  /** Called for each key that fails, with its position in the source. Default: a warning is logged. */
  onFailure?: ((error: ForewarmError, index: number) => void) | undefined;
}

export interface InvalidateOptions {
  /** Entries in use keep their old value until a new load replaces it, and the call waits for that. */
  reload?: boolean | undefined;
}

/** They include the values that were made from the invalidated ones. */
export interface InvalidationCounts {
  readonly removed: number;
  readonly reloaded: number;
}

export interface InvalidationProgress extends InvalidationCounts {
  /** How many of the source's keys or tags have been invalidated. */
  readonly done: number;
}

export interface BulkInvalidateOptions extends InvalidateOptions {
  onProgress?: ((progress: InvalidationProgress) => void) | undefined;
}

export interface Reader extends ValueReader {
  /** The value with its status and age. */
  getEntry<K extends Key>(key: K, ...args: WithParams<K, [options: ReadOptions]>): Promise<Entry<ValueOf<K>>>;

  /** Entries, in order. A read that fails is reported in its place. */
  getEntries<K extends Key>(
    key: K,
    paramsList: readonly ParamsInOf<K>[],
    options?: ReadOptions,
  ): Promise<(Entry<ValueOf<K>> | FailedEntry)[]>;

  /** Writes through, and wins over any load that began earlier. `null` and `undefined` store "absent". */
  set<K extends Key>(
    key: K,
    params: ParamsInOf<K> | (Record<string, never> extends ParamsInOf<K> ? undefined : never),
    value: ValueInOf<K> | null | undefined,
  ): Promise<void>;

  /** Once this resolves, the old value is never served again, not even as stale. */
  invalidate<K extends Key>(
    key: K,
    ...args: WithParams<K, [options: InvalidateOptions]>
  ): Promise<InvalidationCounts>;

  /** Invalidates many keys, taking from the source only as fast as Redis applies them. */
  invalidateMany<K extends Key>(
    key: K,
    source: Iterable<ParamsInOf<K>> | AsyncIterable<ParamsInOf<K>>,
    options?: BulkInvalidateOptions,
  ): Promise<InvalidationCounts>;

  /** Invalidates every entry that has the tag, or one of the tags. */
  invalidateTag(
    tags: string | Iterable<string> | AsyncIterable<string>,
    options?: BulkInvalidateOptions,
  ): Promise<InvalidationCounts>;

  /** Invalidates every entry of the key's pattern. It scans Redis, so prefer a tag for frequent use. */
  invalidateAll(key: Key, options?: InvalidateOptions): Promise<InvalidationCounts>;

  /** Keeps serving; a load that begins after this call replaces the value. Resolves once asked. */
  refresh<K extends Key>(key: K, ...args: WithParams<K>): Promise<void>;

  /** Fills many keys at low priority, taking from the source only as fast as they load. */
  warm<K extends Key>(
    key: K,
    source: Iterable<ParamsInOf<K>> | AsyncIterable<ParamsInOf<K>>,
    options?: WarmOptions,
  ): Promise<WarmCounts>;

  /** This reader's metrics, in Prometheus's text format. */
  metrics(): Promise<string>;

  /** Rejects the reads that wait with `CLOSED`, and disconnects, so that the process can exit. */
  close(): Promise<void>;
}
