import { z } from 'zod';
import { ForewarmError, messageOf } from '../errors.js';
import {
  type Definition,
  definitionOf,
  type Key,
  type ParamsInOf,
  type ParamsOf,
  type ValueOf,
} from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { callback, type Duration, delay, lifetime, parseOptions, positive } from '../options.js';
import { checkCalendar } from '../queue/cron.js';
import type { BatchContext, LoadContext, Loaded, LoadItem } from './context.js';

export interface RefreshAheadOptions {
  /** From this rate of reads across the fleet, a key counts as hot. Default 10. */
  minReadsPerMinute?: number;
  /** How long before expiry the load begins. Default: a little more than the last refresh took. */
  lead?: Duration;
  /** Only this many of the hottest keys are covered. Default 100, at most 1,000. */
  maxKeys?: number;
}

export interface ScheduleOptions<K extends Key> {
  /** Five fields, or six with seconds first. */
  cron: string;
  /** An IANA time zone. Default UTC. */
  tz?: string;
  /** The keys to refresh. A function is called at each tick. */
  params?: readonly ParamsInOf<K>[] | (() => Iterable<ParamsInOf<K>> | PromiseLike<Iterable<ParamsInOf<K>>>);
}

interface CommonOptions<K extends Key> {
  /** Then `ctx.signal` aborts, the slot is freed and a late result is discarded. Default 20s. */
  timeout?: Duration;
  /** The pause after a failure: per key, across all workers, doubling. Default 250ms to 30s. */
  backoff?: { min?: Duration; max?: Duration };
  /** Refresh keys that are measured hot on time, without waiting for a read, until they cool. */
  refreshAhead?: boolean | RefreshAheadOptions;
  /** Refresh some keys on a calendar. */
  schedule?: ScheduleOptions<K>;
}

interface SingleOptions<K extends Key> extends CommonOptions<K> {
  load(params: ParamsOf<K>, ctx: LoadContext<ValueOf<K>>): Loaded<K> | PromiseLike<Loaded<K>>;
  loadMany?: undefined;
  batchSize?: undefined;
}

interface BatchOptions<K extends Key> extends CommonOptions<K> {
  load?: undefined;
  /** Loads many keys in one origin call. An item that is left alone is absent. */
  loadMany(items: LoadItem<K>[], ctx: BatchContext): void | PromiseLike<void>;
  /** The most items in one call. Default 100, at most 1,000. */
  batchSize?: number;
}

export type HandlerOptions<K extends Key> = SingleOptions<K> | BatchOptions<K>;

/** How a key is loaded, as `defineHandler` returns it. */
export interface Handler<K extends Key = Key> {
  readonly key: K;
}

const refreshAhead = z.strictObject({
  minReadsPerMinute: z.number().positive().default(10),
  lead: positive(lifetime).optional(),
  maxKeys: z.number().int().min(1).max(1000).default(100),
});

const schedule = z.strictObject({
  cron: z.string(),
  tz: z.string().default('UTC'),
  params: z
    .union([z.array(z.unknown()), callback<() => unknown>()], 'must be an array or a function')
    .default([{}]),
});

const handlerOptions = z
  .strictObject({
    load: callback<(params: Params, ctx: LoadContext) => unknown>().optional(),
    loadMany: callback<(items: LoadItem<Key>[], ctx: BatchContext) => unknown>().optional(),
    batchSize: z.number().int().min(1).max(1000).optional(),
    timeout: positive(delay).default(20_000),
    backoff: z
      .strictObject({ min: positive(delay).optional(), max: positive(delay).optional() })
      .transform(({ min, max }) => ({
        min: min ?? Math.min(250, max ?? 250),
        max: max ?? Math.max(30_000, min ?? 0),
      }))
      .refine(({ min, max }) => min <= max, 'min must not be greater than max')
      .prefault({}),
    refreshAhead: z
      .preprocess((on) => (on === true ? {} : on === false ? undefined : on), refreshAhead.optional())
      .optional(),
    schedule: schedule.optional(),
  })
  .refine(({ load, loadMany }) => !load !== !loadMany, 'give either load or loadMany')
  .refine(({ load, batchSize }) => !load || !batchSize, 'batchSize: is only for loadMany')
  .transform((options) => ({ ...options, batchSize: options.loadMany ? (options.batchSize ?? 100) : 1 }));

/** What a `Handler` is inside. */
export type Loader = Handler<Definition> & Readonly<z.output<typeof handlerOptions>>;

export function defineHandler<K extends Key>(key: K, options: HandlerOptions<K>): Handler<K> {
  const { pattern, policy, naming } = definitionOf(key);
  const where = `defineHandler(${JSON.stringify(pattern)})`;
  const settings = parseOptions(where, handlerOptions, options ?? {});
  if ((settings.refreshAhead?.lead ?? 0) > policy.ttl / 2) {
    throw new ForewarmError(
      'INVALID_CONFIG',
      `${where}: refreshAhead.lead: must be at most half of the key's ttl`,
    );
  }
  if (settings.schedule !== undefined) {
    const { params } = settings.schedule;
    try {
      checkCalendar(settings.schedule);
      if (Array.isArray(params)) for (const input of params) naming.name(naming.parse(input));
    } catch (error) {
      throw new ForewarmError('INVALID_CONFIG', `${where}: schedule: ${messageOf(error)}`);
    }
  }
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
  const limits = new Map<string, string>();
  for (const handler of handlers) {
    const { id, pattern, version, origin } = handler.key;
    if (index.has(id)) {
      throw new ForewarmError(
        'INVALID_CONFIG',
        `There are two handlers for ${pattern} (version ${version}). Remove one, or change its pattern or version`,
      );
    }
    if ((limits.get(origin.name) ?? JSON.stringify(origin)) !== JSON.stringify(origin)) {
      throw new ForewarmError(
        'INVALID_CONFIG',
        `There are two origins named ${origin.name}, with different limits. Define it once, and share it`,
      );
    }
    index.set(id, handler);
    limits.set(origin.name, JSON.stringify(origin));
  }
  return index;
}
