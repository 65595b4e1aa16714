import type { Duration } from '../options.js';
import type { Key, ParamsInOf, ValueOf } from './key.js';

export interface ReadOptions {
  /** Replaces the key's `wait` for this call. With 0, a miss asks for a load and does not wait for it. */
  wait?: Duration | undefined;
  /** Rejects the call with the signal's reason. The load goes on. */
  signal?: AbortSignal | undefined;
}

/** The params, which a key without required fields may leave out, and what follows them. */
export type WithParams<K extends Key, Rest extends unknown[] = []> =
  Record<string, never> extends ParamsInOf<K>
    ? [params?: ParamsInOf<K>, ...Partial<Rest>]
    : [params: ParamsInOf<K>, ...Partial<Rest>];

/** What a reader and a handler's context have in common. */
export interface ValueReader {
  /** The value, or `undefined` if the origin has none. Throws if it cannot know. */
  get<K extends Key>(key: K, ...args: WithParams<K, [options: ReadOptions]>): Promise<ValueOf<K> | undefined>;

  /** Values, in order. Throws if any read fails. */
  getMany<K extends Key>(
    key: K,
    paramsList: readonly ParamsInOf<K>[],
    options?: ReadOptions,
  ): Promise<(ValueOf<K> | undefined)[]>;
}
