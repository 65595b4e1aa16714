import { z } from 'zod';
import { type ErrorCode, ForewarmError } from '../errors.js';
import type { Target } from '../invalidation/inherited-tags.js';
import { type Definition, definitionOf, type Key, type ParamsInOf } from '../keys/key.js';
import type { ValueReader } from '../keys/reads.js';
import { parseTag } from '../keys/tags.js';
import { parseOptions } from '../options.js';
import { type Handler, handlersOption, indexHandlers, type Loader } from '../origins/handler.js';
import { currentScope } from '../origins/inputs/scope.js';
import { abortable, callSettings } from '../reader/hit/read-options.js';
import type {
  BulkInvalidateOptions,
  Entry,
  FailedEntry,
  InvalidationCounts,
  Reader,
  ReadOptions,
  WarmCounts,
  WarmOptions,
} from '../reader/interface.js';
import { notWaiting } from '../reader/miss/diagnosis.js';
import {
  isSource,
  parseBulkOptions,
  parseInvalidateOptions,
  parseSource,
} from '../reader/writes/arguments.js';
import { invalidateEach } from '../reader/writes/invalidate-each.js';
import type { Source } from '../reader/writes/pages.js';
import { keyTargets } from '../reader/writes/writes.js';
import { MemoryCache } from './memory-cache.js';
import type { ReadContext } from './memory-entry.js';
import { MemoryKey } from './memory-key.js';
import { warm } from './warm.js';

export interface TestReaderOptions {
  handlers: readonly Handler[];
}

export interface ReadFailure<K extends Key = Key> {
  code: ErrorCode;
  /** The one key whose reads fail. Default: every key of the pattern. */
  params?: ParamsInOf<K> | undefined;
}

export interface TestReader extends Reader {
  /** Makes reads fail, cached or not, until the function that it returns is called. */
  failReads<K extends Key>(key: K, failure: ReadFailure<K>): () => void;

  /** Resolves once no load is running, such as those that `refresh` and stale reads begin. */
  idle(): Promise<void>;
}

interface Fault {
  readonly code: ErrorCode;
  covers(definition: Definition, name: string): boolean;
}

const testReaderOptions = z.strictObject({ handlers: handlersOption });

const failureOptions = z.strictObject({
  code: z.enum({
    INVALID_CONFIG: 'INVALID_CONFIG',
    INVALID_PARAMS: 'INVALID_PARAMS',
    INVALID_VALUE: 'INVALID_VALUE',
    SCHEMA_MISMATCH: 'SCHEMA_MISMATCH',
    LOAD_FAILED: 'LOAD_FAILED',
    WAIT_TIMEOUT: 'WAIT_TIMEOUT',
    REDIS_UNAVAILABLE: 'REDIS_UNAVAILABLE',
    OVERLOADED: 'OVERLOADED',
    CLOSED: 'CLOSED',
    INTERNAL: 'INTERNAL',
  } satisfies { [Code in ErrorCode]: Code }),
  params: z.unknown().optional(),
});

/** A `Reader` that needs no Redis: it caches in memory, and runs the handlers itself. */
export function createTestReader(options: TestReaderOptions): TestReader {
  const { handlers } = parseOptions('createTestReader', testReaderOptions, options ?? {});
  return new MemoryReader(indexHandlers(handlers)) as TestReader;
}

class MemoryReader {
  private readonly cache: MemoryCache;
  private readonly faults = new Set<Fault>();

  constructor(handlers: ReadonlyMap<string, Loader>) {
    this.cache = new MemoryCache(handlers, this as ValueReader);
  }

  async get(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    return (await this.getMany(key, [params], options))[0];
  }

  async getEntry(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    const definition = this.open(key);
    const { wait, signal } = callSettings(definition, options, true);
    const found = this.keyOf(definition, params);
    return this.asInputs(definition, [found], signal, (context) => this.read(found, context, wait));
  }

  async getMany(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown[]> {
    const definition = this.open(key);
    const { wait, signal } = callSettings(definition, options, false);
    const keys = listOf(key, paramsList).map((params) => this.keyOf(definition, params));
    const readValue = async (found: MemoryKey, context: ReadContext): Promise<unknown> => {
      const { status, value } = await this.read(found, context, wait);
      if (status === 'miss') throw notWaiting(found.name);
      return value;
    };
    return this.asInputs(definition, keys, signal, (context) =>
      Promise.all(keys.map((found) => readValue(found, context))),
    );
  }

  async getEntries(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown> {
    const definition = this.open(key);
    const { wait, signal } = callSettings(definition, options, true);
    const keys = listOf(key, paramsList).map((params) => this.cache.keyOrRefusal(definition, params));
    const entryOf = async (found: MemoryKey | ForewarmError, context: ReadContext): Promise<unknown> =>
      found instanceof MemoryKey ? this.read(found, context, wait).catch(failedEntry) : failedEntry(found);
    const valid = keys.filter((found) => found instanceof MemoryKey);
    return this.asInputs(definition, valid, signal, (context) =>
      Promise.all(keys.map((found) => entryOf(found, context))),
    );
  }

  async set(key: Key, params: unknown, value: unknown): Promise<void> {
    const definition = this.open(key);
    this.cache.set(definition, definition.naming.parse(params), value);
  }

  async invalidate(key: Key, params?: unknown, options?: unknown): Promise<InvalidationCounts> {
    const definition = this.open(key);
    const targets = keyTargets(definition, definition.naming.parse(params));
    return this.cache.invalidate(targets, parseInvalidateOptions('invalidate', options));
  }

  async invalidateMany(key: Key, source: unknown, options?: unknown): Promise<InvalidationCounts> {
    const definition = this.open(key);
    return this.invalidateEach(
      parseSource('invalidateMany', source),
      (params) => keyTargets(definition, definition.naming.parse(params)),
      parseBulkOptions('invalidateMany', options),
    );
  }

  async invalidateTag(tags: unknown, options?: unknown): Promise<InvalidationCounts> {
    this.cache.throwIfClosed();
    return this.invalidateEach(
      isSource(tags) ? tags : [tags],
      (tag) => [{ tag: parseTag(tag) }],
      parseBulkOptions('invalidateTag', options),
    );
  }

  async invalidateAll(key: Key, options?: unknown): Promise<InvalidationCounts> {
    return this.cache.invalidate(
      [{ definition: this.open(key) }],
      parseInvalidateOptions('invalidateAll', options),
    );
  }

  async refresh(key: Key, params?: unknown): Promise<void> {
    this.keyOf(this.open(key), params).refresh();
  }

  async warm(key: Key, source: unknown, options: WarmOptions = {}): Promise<WarmCounts> {
    return warm(this.cache, this.open(key), source, options);
  }

  failReads(key: Key, failure: ReadFailure): () => void {
    const { pattern, naming } = definitionOf(key);
    const { code, params } = parseOptions('failReads', failureOptions, failure ?? {});
    const only = params === undefined ? undefined : naming.name(naming.parse(params));
    const fault: Fault = {
      code,
      covers: (definition, name) => definition.pattern === pattern && (only === undefined || only === name),
    };
    this.faults.add(fault);
    return () => void this.faults.delete(fault);
  }

  /** It counts nothing. */
  async metrics(): Promise<string> {
    return '';
  }

  idle(): Promise<void> {
    return this.cache.idle();
  }

  close(): Promise<void> {
    return this.cache.close();
  }

  /** Inside one of this cache's handlers, what `read` reads becomes an input of the value. */
  private asInputs<Result>(
    definition: Definition,
    keys: readonly MemoryKey[],
    signal: AbortSignal | undefined,
    read: (context: ReadContext) => Promise<Result>,
  ): Promise<Result> {
    const scope = currentScope();
    if (scope?.prefix !== this.cache.prefix) return abortable(read({ definition }), signal);
    const names = keys.map(({ name }) => name);
    return scope.track(definition, names, (observer) => abortable(read({ definition, observer }), signal));
  }

  private async read(key: MemoryKey, context: ReadContext, wait: number): Promise<Entry<unknown>> {
    const fault = [...this.faults].findLast(({ covers }) => covers(context.definition, key.name));
    if (fault) throw new ForewarmError(fault.code, `Reading ${key.name} failed, as failReads asked`);
    return key.read(context, wait).finally(() => this.cache.throwIfClosed());
  }

  private keyOf(definition: Definition, input: unknown): MemoryKey {
    return this.cache.key(definition, definition.naming.parse(input));
  }

  private invalidateEach(
    source: Source<unknown>,
    parse: (input: unknown) => readonly Target[],
    options: BulkInvalidateOptions,
  ): Promise<InvalidationCounts> {
    return invalidateEach(source, parse, options, (page) => this.cache.invalidate(page, options));
  }

  private open(key: Key): Definition {
    this.cache.throwIfClosed();
    return definitionOf(key);
  }
}

function failedEntry(error: ForewarmError): FailedEntry {
  return { status: 'error', value: undefined, error };
}

function listOf({ pattern }: Key, paramsList: readonly unknown[]): unknown[] {
  if (Array.isArray(paramsList)) return [...paramsList];
  throw new ForewarmError('INVALID_PARAMS', `Invalid params for ${pattern}: expected an array of params`);
}
