import { z } from 'zod';
import { settlesWithin } from '../core/deadline.js';
import { ForewarmError } from '../core/errors.js';
import { definitionOf, type Key } from '../core/key.js';
import { parseOptions } from '../core/options.js';
import { Reporter } from '../core/reporter.js';
import { Producer } from '../queue/producer.js';
import { Queues } from '../queue/queues.js';
import { Fleet } from '../store/fleet.js';
import { closedError, Link } from '../store/link.js';
import { Names } from '../store/names.js';
import { Peeks } from '../store/peeks.js';
import { EntryReads } from '../store/reads.js';
import { type ConnectionOptions, connectionOptions } from '../store/settings.js';
import { Asks } from './asks.js';
import type { Binding, Services } from './binding.js';
import { BulkCall, SingleCall } from './call.js';
import { diagnose } from './diagnosis.js';
import type { Reader, ReadOptions } from './interface.js';
import { Read } from './read.js';
import { abortable, callSettings } from './read-options.js';
import { Waiters } from './waiters.js';

export type ReaderOptions = ConnectionOptions;

const readerOptions = z.strictObject(connectionOptions);

export function createReader(options: ReaderOptions): Reader {
  return new RedisReader(parseOptions('createReader', readerOptions, options ?? {})) as Reader;
}

class RedisReader {
  private readonly bindings = new WeakMap<Key, Binding>();
  private readonly names: Names;
  private readonly links: readonly Link[];
  private readonly reads: EntryReads;
  private readonly services: Services;
  private readonly redisTimeout: number;
  private closing: Promise<void> | undefined;

  constructor(settings: z.output<typeof readerOptions>) {
    const { redis, queueRedis = redis, redisTimeout } = settings;
    const reporter = new Reporter(settings.logger, settings.onEvent);
    const names = new Names(settings.prefix);
    const cache = new Link(redis, redisTimeout, reporter);
    const subscriber = new Link(redis, redisTimeout, reporter);
    const queues = new Queues(new Link(queueRedis, redisTimeout, reporter), names);
    const fleet = new Fleet(queues.link, names);
    const asks = new Asks(new Producer(queues, reporter), reporter);
    const peeks = new Peeks(cache, names);
    const waiters = new Waiters({
      peeks,
      asks,
      redisTimeout,
      diagnose: (definition) => diagnose(definition, fleet, queues),
    });
    peeks.listen(subscriber, waiters, reporter);

    this.names = names;
    this.links = [cache, subscriber, queues.link];
    this.reads = new EntryReads(cache);
    this.services = { asks, waiters, reporter };
    this.redisTimeout = redisTimeout;
  }

  get(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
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
      this.reads.add(new Read(binding, params, call, 0));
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
      for (const read of reads) this.reads.add(read);
    });
    return abortable(result, options?.signal);
  }

  private bind(key: Key): Binding {
    if (this.closing) throw closedError();
    let binding = this.bindings.get(key);
    if (binding === undefined) {
      const definition = definitionOf(key);
      binding = { ...this.services, definition, entryKeyOf: this.names.entries(definition) };
      this.bindings.set(key, binding);
    }
    return binding;
  }

  private async disconnect(): Promise<void> {
    this.services.waiters.close(closedError());
    // A short-lived process may close straight after the read that asked for a refresh.
    await settlesWithin(this.services.asks.flushed(), this.redisTimeout);
    for (const link of this.links) link.close();
  }
}
