import type { Logger } from 'pino';
import { z } from 'zod';
import { ForewarmError } from '../core/errors.js';
import type { Reason } from '../core/events.js';
import {
  type Definition,
  definitionOf,
  type Key,
  type ParamsOf,
  type ValueInOf,
  type ValueOf,
} from '../core/key.js';
import { callback, type Duration, delay, parseOptions, positive } from '../core/options.js';
import type { Params } from '../core/params.js';

export interface LoadContext<Value = unknown> {
  /** Aborts at the timeout, when the lease is lost, and when a stopping worker runs out of time. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  readonly reason: Reason;
  /** The value that the cache holds, even if it is stale. Never one that has been invalidated. */
  previous(): Promise<Value | undefined>;
  /** Shortens this value's TTL. With 0 it goes to the readers that wait, and is not stored. */
  setTtl(ttl: Duration): void;
}

/** `null` and `undefined` mean that the origin has no value. */
type Loaded<K extends Key> = ValueInOf<K> | null | undefined;

export interface HandlerOptions<K extends Key> {
  load(params: ParamsOf<K>, ctx: LoadContext<ValueOf<K>>): Loaded<K> | PromiseLike<Loaded<K>>;
  /** Then `ctx.signal` aborts, the slot is freed and a late result is discarded. Default 20s. */
  timeout?: Duration;
  /** The pause after a failure: per key, across all workers, doubling. Default 250ms to 30s. */
  backoff?: { min?: Duration; max?: Duration };
}

/** How a key is loaded, as `defineHandler` returns it. */
export interface Handler<K extends Key = Key> {
  readonly key: K;
}

const handlerOptions = z.strictObject({
  load: callback<(params: Params, ctx: LoadContext) => unknown>(),
  timeout: positive(delay).default(20_000),
  backoff: z
    .strictObject({ min: positive(delay).optional(), max: positive(delay).optional() })
    .transform(({ min, max }) => ({
      min: min ?? Math.min(250, max ?? 250),
      max: max ?? Math.max(30_000, min ?? 0),
    }))
    .refine(({ min, max }) => min <= max, 'min must not be greater than max')
    .prefault({}),
});

/** What a `Handler` is inside. */
export type Loader = Handler<Definition> & Readonly<z.output<typeof handlerOptions>>;

export function defineHandler<K extends Key>(key: K, options: HandlerOptions<K>): Handler<K> {
  const { pattern } = definitionOf(key);
  const settings = parseOptions(`defineHandler(${JSON.stringify(pattern)})`, handlerOptions, options ?? {});
  return Object.freeze({ key, ...settings });
}

export const handlersOption = z.array(
  z.custom<Loader>(
    (handler) => (handler as Loader | undefined)?.backoff !== undefined && 'key' in (handler as Loader),
    'must be what defineHandler returned',
  ),
);

/** By definition id. Two handlers for one key would load its entry in turns. */
export function indexHandlers(handlers: readonly Loader[]): Map<string, Loader> {
  const index = new Map<string, Loader>();
  for (const handler of handlers) {
    const { id, pattern, version } = handler.key;
    if (index.has(id)) {
      throw new ForewarmError(
        'INVALID_CONFIG',
        `There are two handlers for ${pattern} (version ${version}). Remove one, or change its pattern or version`,
      );
    }
    index.set(id, handler);
  }
  return index;
}
