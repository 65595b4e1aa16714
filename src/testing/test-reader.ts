import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { type ErrorCode, ForewarmError } from '../errors.js';
import { type Definition, definitionOf, type Key, type ParamsInOf } from '../keys/key.js';
import { parseTag } from '../keys/tags.js';
import { parseOptions } from '../options.js';
import { type Handler, handlersOption, indexHandlers, type Loader } from '../origins/handler.js';
import { abortable, callSettings } from '../reader/hit/read-options.js';
import type {
  Entry,
  FailedEntry,
  Reader,
  ReadOptions,
  WarmCounts,
  WarmOptions,
} from '../reader/interface.js';
import { notWaiting } from '../reader/miss/diagnosis.js';
import { checkSource, warmOptions } from '../reader/warm.js';
import { closedError } from '../redis/connection.js';
import { Slot } from './slot.js';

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
  covers(slot: Slot): boolean;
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
  return new MemoryReader(indexHandlers(handlers)) as unknown as TestReader;
}

class MemoryReader {
  private readonly slots = new Map<string, Slot>();
  private readonly faults = new Set<Fault>();
  private readonly closing = new AbortController();
  private readonly handlers: Map<string, Loader>;

  constructor(handlers: Map<string, Loader>) {
    this.handlers = handlers;
    setMaxListeners(0, this.closing.signal);
  }

  async get(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    return (await this.getMany(key, [params], options))[0];
  }

  async getEntry(key: Key, params?: unknown, options?: ReadOptions): Promise<unknown> {
    const { wait, signal } = callSettings(this.open(key), options, true);
    return abortable(this.read(this.slot(key, params), wait), signal);
  }

  async getMany(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown[]> {
    const { wait, signal } = callSettings(this.open(key), options, false);
    const slots = listOf(key, paramsList).map((params) => this.slot(key, params));
    const values = slots.map(async (slot) => {
      const { status, value } = await this.read(slot, wait);
      if (status === 'miss') throw notWaiting(slot.name);
      return value;
    });
    return abortable(Promise.all(values), signal);
  }

  async getEntries(key: Key, paramsList: readonly unknown[], options?: ReadOptions): Promise<unknown> {
    const { wait, signal } = callSettings(this.open(key), options, true);
    const entries = listOf(key, paramsList).map(async (params) => {
      try {
        return await this.read(this.slot(key, params), wait);
      } catch (error) {
        return { status: 'error', value: undefined, error: error as ForewarmError } satisfies FailedEntry;
      }
    });
    return abortable(Promise.all(entries), signal);
  }

  async set(key: Key, params: unknown, value: unknown): Promise<void> {
    const slot = this.slot(key, params);
    const write = slot.prepareSet(value);
    this.invalidateVersions(slot);
    write();
  }

  async invalidate(key: Key, params?: unknown): Promise<void> {
    this.invalidateVersions(this.slot(key, params));
  }

  async invalidateTag(tag: string): Promise<void> {
    this.closing.signal.throwIfAborted();
    parseTag(tag);
    for (const slot of this.slots.values()) slot.invalidateTag(tag);
  }

  async invalidateAll(key: Key): Promise<void> {
    for (const slot of this.slotsOf(this.open(key))) slot.invalidate();
  }

  async refresh(key: Key, params?: unknown): Promise<void> {
    this.slot(key, params).refresh();
  }

  async warm(key: Key, source: AsyncIterable<unknown>, options: WarmOptions = {}): Promise<WarmCounts> {
    this.open(key);
    const { signal } = parseOptions('warm', warmOptions, options);
    checkSource(source);
    return abortable(this.warmEach(key, source, options), signal);
  }

  private async warmEach(
    key: Key,
    source: AsyncIterable<unknown>,
    options: WarmOptions,
  ): Promise<WarmCounts> {
    const counts = { loaded: 0, absent: 0, failed: 0 };
    let index = 0;
    for await (const params of source) {
      options.signal?.throwIfAborted();
      try {
        counts[await this.slot(key, params).warm()]++;
      } catch (error) {
        this.closing.signal.throwIfAborted();
        counts.failed++;
        options.onFailure?.(error as ForewarmError, index);
      }
      index++;
      options.onProgress?.({ ...counts });
    }
    return counts;
  }

  failReads(key: Key, failure: ReadFailure): () => void {
    const { pattern, naming } = definitionOf(key);
    const { code, params } = parseOptions('failReads', failureOptions, failure ?? {});
    const name = params === undefined ? undefined : naming.name(naming.parse(params));
    const fault: Fault = {
      code,
      covers: (slot) => slot.definition.pattern === pattern && (name === undefined || name === slot.name),
    };
    this.faults.add(fault);
    return () => void this.faults.delete(fault);
  }

  /** It counts nothing. */
  async metrics(): Promise<string> {
    return '';
  }

  async idle(): Promise<void> {
    for (;;) {
      const loads = [...this.slots.values()].flatMap(({ running }) => running ?? []);
      if (loads.length === 0) return;
      await Promise.all(loads);
    }
  }

  async close(): Promise<void> {
    this.closing.abort(closedError());
    await this.idle();
  }

  private async read(slot: Slot, wait: number): Promise<Entry<unknown>> {
    const fault = [...this.faults].findLast(({ covers }) => covers(slot));
    if (fault) throw new ForewarmError(fault.code, `Reading ${slot.name} failed, as failReads asked`);
    return slot.read(wait);
  }

  private invalidateVersions({ definition, name }: Slot): void {
    for (const slot of this.slotsOf(definition)) {
      if (slot.name === name && Math.abs(slot.definition.version - definition.version) <= 1)
        slot.invalidate();
    }
  }

  private slotsOf({ pattern }: Definition): Slot[] {
    return [...this.slots.values()].filter(({ definition }) => definition.pattern === pattern);
  }

  private slot(key: Key, input: unknown): Slot {
    const definition = this.open(key);
    const params = definition.naming.parse(input);
    const id = JSON.stringify([definition.id, definition.naming.name(params)]);
    const slot =
      this.slots.get(id) ??
      new Slot(definition, params, this.handlers.get(definition.id), this.closing.signal);
    this.slots.set(id, slot);
    return slot;
  }

  private open(key: Key): Definition {
    this.closing.signal.throwIfAborted();
    return definitionOf(key);
  }
}

function listOf({ pattern }: Key, paramsList: readonly unknown[]): unknown[] {
  if (Array.isArray(paramsList)) return [...paramsList];
  throw new ForewarmError('INVALID_PARAMS', `Invalid params for ${pattern}: expected an array of params`);
}
