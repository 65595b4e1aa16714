import { z } from 'zod';
import { settlesWithin } from '../core/deadline.js';
import { ForewarmError } from '../core/errors.js';
import { type Definition, definitionOf, type Key } from '../core/key.js';
import { byPattern, render } from '../core/metrics.js';
import { parseOptions } from '../core/options.js';
import { Reporter } from '../core/reporter.js';
import { type Handler, handlersOption, indexHandlers, type Loader } from '../load/handler.js';
import { Producer } from '../queue/producer.js';
import { Queues } from '../queue/queues.js';
import { Boards } from '../store/boards.js';
import { Connections } from '../store/connections.js';
import { Fleet } from '../store/fleet.js';
import { closedError } from '../store/link.js';
import { Peeks } from '../store/peeks.js';
import { EntryReads } from '../store/reads.js';
import { type ConnectionOptions, connectionOptions } from '../store/settings.js';
import { Statistics } from '../store/statistics.js';
import { Asks, type Subject } from './asks.js';
import type { Binding, Services } from './binding.js';
import { BulkCall, SingleCall } from './call.js';
import { diagnose } from './diagnosis.js';
import { Fallback } from './fallback.js';
import type { Reader, ReadOptions, WarmCounts, WarmOptions } from './interface.js';
import { LocalShelf } from './local-shelf.js';
import { LocalTier } from './local-tier.js';
import { READER_METRICS } from './metrics.js';
import { Read } from './read.js';
import { abortable, callSettings } from './read-options.js';
import { Traffic, TrafficMeter } from './traffic.js';
import { Waiters } from './waiters.js';
import { Warming } from './warm.js';
import { Writes } from './writes.js';

export interface ReaderOptions extends ConnectionOptions {
  /** The memory for the local copies of all keys that set `local`. Default 64 MiB. */
  localMaxBytes?: number | undefined;
  /** Handlers that this reader runs itself while Redis is out of reach: single-flight, capped, storing nothing. */
  fallback?: readonly Handler[] | undefined;
}

const readerOptions = z.strictObject({
  ...connectionOptions,
  fallback: handlersOption.default([]),
  localMaxBytes: z
    .number()
    .int()
    .min(0)
    .default(64 * 1024 * 1024),
});

export function createReader(options: ReaderOptions): Reader {
  return new RedisReader(parseOptions('createReader', readerOptions, options ?? {})) as Reader;
}

class RedisReader {
  private readonly bindings = new WeakMap<Key, Binding>();
  private readonly connections: Connections;
  private readonly services: Services;
  private readonly writes: Writes;
  private readonly localTier: LocalTier;
  private readonly meter: TrafficMeter;
  private readonly fallbackHandlers: ReadonlyMap<string, Loader>;
  /** By origin. */
  private readonly fallbacks = new Map<string, Fallback>();
  private closing: Promise<void> | undefined;

  constructor(settings: z.output<typeof readerOptions>) {
    this.fallbackHandlers = indexHandlers(settings.fallback);
    const reporter = new Reporter(settings);
    const connections = new Connections(settings, reporter);
    const { names, cache, queue } = connections;
    const queues = new Queues(queue, names);
    const fleet = new Fleet(queue, names);
    const asks = new Asks(new Producer(queues, reporter), reporter);
    const peeks = new Peeks(cache, names);
    const waiters = new Waiters({
      peeks,
      asks,
      redisTimeout: settings.redisTimeout,
      diagnose: (definition) => diagnose(definition, fleet, queues),
    });
    peeks.listen(connections.open(settings.redis), waiters, reporter);

    this.connections = connections;
    this.services = { reads: new EntryReads(cache), asks, waiters, reporter };
    this.writes = new Writes(connections, asks);
    this.meter = new TrafficMeter(new Boards(queue, names), new Statistics(queue, names), reporter);
    this.localTier = new LocalTier(settings.localMaxBytes);
  }

  get(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    if (options === undefined && !this.services.reporter.listening) {
      const hit = this.bindings.get(key)?.local?.quickHit(params);
      if (hit !== undefined) return hit;
    }
    return this.readOne(key, params, options, false);
  }

  getEntry(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    return this.readOne(key, params, options, true);
  }

  getMany(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown> {
    return this.readMany(key, paramsList, options, false);
  }

  getEntries(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown> {
    return this.readMany(key, paramsList, options, true);
  }

  async set(key: Key, params: unknown, value: unknown): Promise<void> {
    return this.writes.set(this.subject(key, params), value);
  }

  async invalidate(key: Key, params?: unknown): Promise<void> {
    return this.writes.invalidate(this.subject(key, params));
  }

  async invalidateTag(tag: string): Promise<void> {
    if (this.closing) throw closedError();
    return this.writes.invalidateTag(tag);
  }

  async invalidateAll(key: Key): Promise<void> {
    return this.writes.invalidateAll(this.bind(key).definition);
  }

  async refresh(key: Key, params?: unknown): Promise<void> {
    return this.writes.refresh(this.subject(key, params));
  }

  async warm(
    key: Key,
    source: Iterable<unknown> | AsyncIterable<unknown>,
    options?: WarmOptions,
  ): Promise<WarmCounts> {
    return new Warming(this.bind(key), options).run(source);
  }

  metrics(): Promise<string> {
    return render(READER_METRICS, byPattern(this.services.reporter));
  }

  close(): Promise<void> {
    this.closing ??= this.disconnect();
    return this.closing;
  }

  private readOne(
    key: Key,
    params: unknown,
    options: ReadOptions | undefined,
    detailed: boolean,
  ): Promise<unknown> {
    const result = new Promise((resolve, reject) => {
      const binding = this.bind(key);
      const call = new SingleCall(callSettings(binding.definition, options, detailed), resolve, reject);
      new Read(binding, params, call, 0).start();
    });
    return options === undefined ? result : abortable(result, options?.signal);
  }

  private readMany(
    key: Key,
    paramsList: readonly unknown[],
    options: ReadOptions | undefined,
    detailed: boolean,
  ): Promise<unknown> {
    const result = new Promise((resolve, reject) => {
      const binding = this.bind(key);
      if (!Array.isArray(paramsList)) {
        throw new ForewarmError(
          'INVALID_PARAMS',
          `Invalid params for ${key.pattern}: expected an array of params`,
        );
      }
      const call = new BulkCall(callSettings(binding.definition, options, detailed), resolve, reject);
      call.expect(paramsList.length);
      const reads: Read[] = [];
      for (let index = 0; index < paramsList.length; index++) {
        try {
          reads.push(new Read(binding, paramsList[index], call, index));
        } catch (error) {
          if (!detailed) throw error;
          call.failed(index, error as ForewarmError);
          call.arrived();
        }
      }
      for (const read of reads) read.start();
    });
    return abortable(result, options?.signal);
  }

  private subject(key: Key, input: unknown): Subject {
    const { definition, entryKeyOf } = this.bind(key);
    const params = definition.naming.parse(input);
    const name = definition.naming.name(params);
    return {
      definition,
      params,
      name,
      entryKey: entryKeyOf(name),
      traceContext: this.services.reporter.tracing?.capture(),
    };
  }

  private bind(key: Key): Binding {
    if (this.closing) throw closedError();
    let binding = this.bindings.get(key);
    if (binding === undefined) {
      const definition = definitionOf(key);
      const { services, localTier, connections } = this;
      const traffic = new Traffic(definition, this.meter);
      const counters = services.reporter.countersOf(definition);
      const local =
        definition.policy.local > 0
          ? new LocalShelf(definition, localTier, services.reads, traffic, counters)
          : undefined;
      binding = {
        ...services,
        definition,
        entryKeyOf: connections.names.entries(definition),
        counters,
        traffic,
        fallback: this.fallbackOf(definition),
        local,
      };
      this.bindings.set(key, binding);
    }
    return binding;
  }

  private fallbackOf({ id, origin }: Definition): Binding['fallback'] {
    const handler = this.fallbackHandlers.get(id);
    if (handler === undefined) return undefined;
    const loads = this.fallbacks.get(origin.name) ?? new Fallback(origin, this.services.reporter);
    this.fallbacks.set(origin.name, loads);
    return { handler, loads, spareMs: this.connections.cache.timeout };
  }

  private async disconnect(): Promise<void> {
    for (const fallback of this.fallbacks.values()) fallback.close(closedError());
    this.services.waiters.close(closedError());
    this.localTier.close();
    // A short-lived process may close straight after an invalidation, or a read that asked for a refresh.
    const pending = Promise.all([this.services.asks.flushed(), this.writes.flushed(), this.meter.close()]);
    await settlesWithin(pending, this.connections.cache.timeout);
    this.connections.close();
  }
}
