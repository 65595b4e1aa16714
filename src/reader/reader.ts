import { z } from 'zod';
import { settlesWithin } from '../deadline.js';
import { ForewarmError } from '../errors.js';
import type { Key } from '../keys/key.js';
import { parseTag } from '../keys/tags.js';
import { byPattern, render } from '../observability/metrics.js';
import { Reporter } from '../observability/reporter.js';
import { Statistics } from '../observability/statistics.js';
import { TopKeys } from '../observability/top-keys.js';
import { parseOptions } from '../options.js';
import { type Handler, handlersOption, indexHandlers } from '../origins/handler.js';
import { currentScope, type InputScope } from '../origins/inputs/scope.js';
import { openQueueServices } from '../queue/services.js';
import { closedError } from '../redis/connection.js';
import { Connections } from '../redis/connections.js';
import { type ConnectionOptions, type ConnectionSettings, connectionOptions } from '../settings.js';
import { BulkCall, Call } from './hit/call.js';
import { EntryReads } from './hit/entry-reads.js';
import { bulkReads, Read } from './hit/read.js';
import { abortable, callSettings } from './hit/read-options.js';
import { TrafficMeter } from './hit/traffic.js';
import type { InvalidationCounts, Reader, ReadOptions, WarmCounts, WarmOptions } from './interface.js';
import type { Services } from './key-runtime.js';
import { KeyRuntimes } from './key-runtimes.js';
import { READER_METRICS } from './metrics.js';
import { StandIn } from './miss/stand-in.js';
import { Waiters } from './miss/waiters.js';
import { type ParsedKey, RefreshRequests } from './refresh-requests.js';
import { Warming } from './warm.js';
import { isSource, parseBulkOptions, parseInvalidateOptions, parseSource } from './writes/arguments.js';
import { keyTargets, Writes } from './writes/writes.js';

export interface ReaderOptions extends ConnectionOptions {
  /** The memory for the local copies of all keys that set `local`. Default 64 MiB. */
  localMaxBytes?: number | undefined;
  /** Handlers that this reader runs itself while Redis is out of reach, or no worker serves their keys. */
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

/** Makes the reads of a call, which settles through these two. */
type PrepareReads = (resolve: (result: unknown) => void, reject: (error: unknown) => void) => Read[];

export function createReader(options: ReaderOptions): Reader {
  return new RedisReader(parseOptions('createReader', readerOptions, options ?? {})) as Reader;
}

/** The reader through which a worker's handlers read their inputs. */
export function openReader(settings: ConnectionSettings): Reader {
  return new RedisReader({ ...settings, fallback: [], localMaxBytes: 0 }) as Reader;
}

class RedisReader {
  private readonly runtimes: KeyRuntimes;
  private readonly connections: Connections;
  private readonly services: Services;
  private readonly writes: Writes;
  private readonly meter: TrafficMeter;
  private readonly standIn: StandIn;
  private closing: Promise<void> | undefined;

  constructor(settings: z.output<typeof readerOptions>) {
    const fallbackHandlers = indexHandlers(settings.fallback);
    const reporter = new Reporter(settings);
    const connections = new Connections(settings, reporter, 'reader');
    const { names, cache, queue } = connections;
    const queueServices = openQueueServices(connections, reporter);
    const refreshes = new RefreshRequests(queueServices.producer, reporter);
    this.standIn = new StandIn(queueServices, fallbackHandlers, this as Reader);
    const waiters = new Waiters(queueServices, refreshes, (notice) => this.standIn.serve(notice));

    this.connections = connections;
    this.writes = new Writes(connections, refreshes, reporter);
    this.services = { reads: new EntryReads(cache), refreshes, waiters, reporter };
    this.meter = new TrafficMeter(new TopKeys(queue, names), new Statistics(queue, names), reporter);
    const { localMaxBytes, redisTimeout } = settings;
    this.runtimes = new KeyRuntimes({
      services: this.services,
      connections,
      meter: this.meter,
      fallbackHandlers,
      localMaxBytes,
      redisTimeout,
      reader: this as Reader,
    });
  }

  get(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    if (
      options === undefined &&
      !this.services.reporter.listening &&
      !this.writes.kept.any &&
      currentScope() === undefined
    ) {
      const hit = this.runtimes.find(key)?.local?.quickHit(params);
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
    return this.writes.set(this.parseKey(key, params), value);
  }

  async invalidate(key: Key, params?: unknown, options?: unknown): Promise<InvalidationCounts> {
    const { definition } = this.runtimes.of(key);
    const targets = keyTargets(definition, definition.naming.parse(params));
    return this.writes.invalidate(targets, parseInvalidateOptions('invalidate', options));
  }

  async invalidateMany(key: Key, source: unknown, options?: unknown): Promise<InvalidationCounts> {
    const { definition } = this.runtimes.of(key);
    return this.writes.invalidateEach(
      parseSource('invalidateMany', source),
      (params) => keyTargets(definition, definition.naming.parse(params)),
      parseBulkOptions('invalidateMany', options),
    );
  }

  async invalidateTag(tags: unknown, options?: unknown): Promise<InvalidationCounts> {
    if (this.closing) throw closedError();
    return this.writes.invalidateEach(
      isSource(tags) ? tags : [tags],
      (tag) => [{ tag: parseTag(tag) }],
      parseBulkOptions('invalidateTag', options),
    );
  }

  async invalidateAll(key: Key, options?: unknown): Promise<InvalidationCounts> {
    const { definition } = this.runtimes.of(key);
    return this.writes.invalidate([{ definition }], parseInvalidateOptions('invalidateAll', options));
  }

  async refresh(key: Key, params?: unknown): Promise<void> {
    return this.writes.refresh(this.parseKey(key, params));
  }

  async warm(
    key: Key,
    source: Iterable<unknown> | AsyncIterable<unknown>,
    options?: WarmOptions,
  ): Promise<WarmCounts> {
    return new Warming(this.runtimes.of(key), options).run(source);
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
    const scope = this.inputScope();
    const result = new Promise((resolve, reject) => {
      const runtime = this.runtimes.of(key);
      const settings = callSettings(runtime.definition, options, detailed);
      if (scope === undefined) this.start(new Read(runtime, params, new Call(settings, resolve, reject), 0));
      else
        resolve(
          this.readInputs(scope, (...ends) => [new Read(runtime, params, new Call(settings, ...ends), 0)]),
        );
    });
    return options === undefined || scope !== undefined ? result : abortable(result, options?.signal);
  }

  private readMany(
    key: Key,
    paramsList: readonly unknown[],
    options: ReadOptions | undefined,
    detailed: boolean,
  ): Promise<unknown> {
    const scope = this.inputScope();
    const result = new Promise((resolve, reject) => {
      const runtime = this.runtimes.of(key);
      if (!Array.isArray(paramsList)) {
        throw new ForewarmError(
          'INVALID_PARAMS',
          `Invalid params for ${key.pattern}: expected an array of params`,
        );
      }
      const settings = callSettings(runtime.definition, options, detailed);
      const prepare: PrepareReads = (...ends) =>
        bulkReads(runtime, paramsList, new BulkCall(settings, ...ends));
      if (scope === undefined) for (const read of prepare(resolve, reject)) this.start(read);
      else resolve(this.readInputs(scope, prepare));
    });
    return scope !== undefined ? result : abortable(result, options?.signal);
  }

  private inputScope(): InputScope | undefined {
    const scope = currentScope();
    return scope !== undefined && scope.prefix === this.connections.names.prefix ? scope : undefined;
  }

  /** Inside a handler, reads begin only once its load is ready for them. Their params are taken at once. */
  private readInputs(scope: InputScope, prepare: PrepareReads): Promise<unknown> {
    let reads: Read[] = [];
    const result = new Promise((resolve, reject) => {
      reads = prepare(resolve, reject);
    });
    const [first] = reads;
    if (first === undefined) return result;
    const names = reads.map(({ name }) => name);
    return scope.track(first.definition, names, (observer) => {
      first.call.observer = observer;
      for (const read of reads) this.start(read);
      // The load must learn of an abort, or it would go on waiting for these reads.
      return abortable(result, first.call.signal);
    });
  }

  private start(read: Read): void {
    const { kept } = this.writes;
    if (kept.any) read.call.kept = kept;
    read.start();
  }

  private parseKey(key: Key, input: unknown): ParsedKey {
    const { definition, entryKeyOf } = this.runtimes.of(key);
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

  private async disconnect(): Promise<void> {
    const leaving = this.runtimes.close();
    this.services.waiters.close(closedError());
    // A short-lived process may close straight after an invalidation, or a read that asked for a refresh.
    const pending = Promise.all([
      leaving,
      this.standIn.close(),
      this.services.refreshes.flushed(),
      this.writes.close(),
      this.meter.close(),
    ]);
    await settlesWithin(pending, this.connections.cache.timeout);
    this.connections.close();
  }
}
