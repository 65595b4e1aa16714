import type { Logger } from 'pino';
import { type Prepared, prepare } from '../entries/pending-entry.js';
import { ForewarmError, messageOf } from '../errors.js';
import type { Key } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import type { Reason } from '../observability/events.js';
import { durationParser, formatDuration, lifetime } from '../options.js';
import { CallContext, type KeyContext, type LoadItem, RetryAfter } from './context.js';
import type { Loader } from './handler.js';
import { CallInputs, type InputSource } from './inputs/call-inputs.js';

export interface KeyToLoad {
  readonly name: string;
  readonly params: Params;
  readonly reason: Reason;
  previous(): Promise<unknown>;
}

export type LoadResult =
  | ({ readonly kind: 'loaded' } & Prepared)
  | {
      readonly kind: 'failed';
      readonly error: ForewarmError;
      readonly inheritedTags?: Prepared['inheritedTags'];
      /** The handler may have failed only for want of an input. */
      readonly lackedInput?: boolean;
    }
  /** The handler threw `ctx.retryAfter(...)`. */
  | { readonly kind: 'deferred'; readonly error: ForewarmError }
  | { readonly kind: 'cancelled' };

/** What a call needs from whoever runs it, for a handler that reads other keys. */
export interface CallHost<Loaded extends KeyToLoad = KeyToLoad> {
  readonly source: InputSource;
  /** Frees the call's slot at the origin, while it waits for an input. */
  release(): void;
  resume(): Promise<unknown>;
  /** These two take over keys that the call waits for, and that therefore cannot wait for the call. */
  commitEarly(key: Loaded, result: LoadResult): void;
  loadApart(keys: Loaded[]): void;
}

interface Item {
  readonly key: KeyToLoad;
  /** Its place in the batch that the handler was given. */
  readonly place: number;
  result: LoadResult | undefined;
  maxTtl: number | undefined;
}

const parseTtl = durationParser('setTtl', lifetime);

/** One call to the origin: runs a handler under its timeout, and validates and encodes what it returns. */
export class OriginCall<Loaded extends KeyToLoad = KeyToLoad> {
  /** One result for each of `keys`. Never rejects. */
  readonly results: Promise<LoadResult[]>;
  /** The longest pause that the handler asked for, which counts even if it had settled every item. */
  pauseMs = 0;
  /** The places of the keys that failed only because the handler threw before it had settled them. */
  thrownAt: number[] = [];
  private finish: ((results: LoadResult[]) => void) | undefined;
  private controller: AbortController | undefined;
  private readonly timer: NodeJS.Timeout;
  private readonly handler: Loader;
  private items: readonly Item[];
  private readonly logger: Logger;
  private readonly inputs: CallInputs;

  /** At most `handler.batchSize` keys. */
  constructor(handler: Loader, keys: readonly Loaded[], logger: Logger, host: CallHost<Loaded>) {
    this.handler = handler;
    this.items = keys.map((key, place) => ({ key, place, result: undefined, maxTtl: undefined }));
    this.logger = logger;
    this.results = new Promise((resolve) => (this.finish = resolve));
    this.timer = setTimeout(() => this.timeOut(), handler.timeout);
    this.inputs = new CallInputs(handler.key, keys, host.source, {
      release: () => host.release(),
      resume: () => host.resume(),
      detach: (places) => this.detach(places, host),
    });
    void this.inputs.within(undefined, () => this.run());
  }

  /** Its keys, less those that the host has taken over. */
  get keys(): Loaded[] {
    return this.items.map(({ key }) => key as Loaded);
  }

  /** How much of its time the call spent waiting for inputs, rather than for the origin. */
  get waitedMs(): number {
    return this.inputs.waitedMs;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  logFor(key: string | undefined): Logger {
    return this.logger.child({ pattern: this.handler.key.pattern, key });
  }

  cancel(why: string): void {
    this.abort(new ForewarmError('LOAD_FAILED', why), () => ({ kind: 'cancelled' }));
  }

  private async run(): Promise<void> {
    const { load, loadMany } = this.handler;
    const reader = this.inputs.readerFor(undefined);
    try {
      if (loadMany !== undefined) {
        const items = this.items.map((item) => this.loadItem(item));
        const returned = await loadMany(items, new CallContext(this, undefined, reader));
        // Otherwise a handler written for DataLoader would have every key cached as absent.
        if (
          (Array.isArray(returned) || returned instanceof Map) &&
          !this.items.some(({ result }) => result)
        ) {
          if ([...returned].some((row) => row != null)) {
            this.settle(({ name }) =>
              failure(name, 'loadMany returned rows. Pass each to item.resolve(row)'),
            );
          }
        }
        this.settle((key) => this.accept(key, undefined));
      } else {
        const [item] = this.items as [Item];
        const context = Object.assign(new CallContext(this, item.key.name, reader), keyContext(item));
        const returned = await load?.(this.paramsFor(item), context);
        this.settle((key) => this.accept(key, returned));
      }
    } catch (thrown) {
      this.notePause(thrown);
      if (!(thrown instanceof RetryAfter)) {
        this.thrownAt = this.items.flatMap(({ result }, index) => (result ? [] : [index]));
      }
      this.settle(({ name }) => failure(name, thrown));
    }
  }

  private loadItem(item: Item): LoadItem<Key> {
    const { get, getMany } = this.inputs.readerFor(item.place);
    const { reason, previous, setTtl } = keyContext(item);
    return {
      params: this.paramsFor(item),
      reason,
      previous,
      setTtl,
      get,
      getMany,
      resolve: (value) => {
        item.result ??= this.accept(item.key, value);
      },
      reject: (error) => {
        this.notePause(error);
        item.result ??= failure(item.key.name, error);
      },
    };
  }

  /** A copy, since the key's tags and its next refresh come from the original. */
  private paramsFor({ key }: Item): Params {
    return this.handler.key.naming.copy(key.params);
  }

  private detach(places: readonly number[], host: CallHost<Loaded>): void {
    const leaving = new Set(places);
    const unsettled: Loaded[] = [];
    for (const item of this.items.filter(({ place }) => leaving.has(place))) {
      const result = this.resultOf(item);
      if (result === undefined) unsettled.push(item.key as Loaded);
      else host.commitEarly(item.key as Loaded, result);
    }
    this.items = this.items.filter(({ place }) => !leaving.has(place));
    if (unsettled.length > 0) host.loadApart(unsettled);
  }

  private notePause(thrown: unknown): void {
    if (thrown instanceof RetryAfter) this.pauseMs = Math.max(this.pauseMs, thrown.pauseMs);
  }

  private accept({ params }: KeyToLoad, returned: unknown): LoadResult {
    try {
      const { body, tags, inheritedTags } = prepare(this.handler.key, params, returned);
      return { kind: 'loaded', body, tags, inheritedTags, maxTtl: undefined };
    } catch (error) {
      return { kind: 'failed', error: error as ForewarmError };
    }
  }

  private timeOut(): void {
    const why = `the handler timed out after ${formatDuration(this.handler.timeout)}. Make it faster, or raise its timeout`;
    this.abort(new ForewarmError('LOAD_FAILED', why), ({ name }) => failure(name, why));
  }

  private abort(reason: Error, resultOf: (key: KeyToLoad) => LoadResult): void {
    if (this.finish === undefined) return;
    this.settle(resultOf);
    this.controller ??= new AbortController();
    this.controller.abort(reason);
  }

  /** Items that the handler has settled keep their result. */
  private settle(resultOf: (key: KeyToLoad) => LoadResult): void {
    const { finish } = this;
    if (finish === undefined) return;
    this.finish = undefined;
    clearTimeout(this.timer);
    this.inputs.close();
    for (const item of this.items) item.result ??= resultOf(item.key);
    finish(this.items.map((item) => this.resultOf(item) as LoadResult));
  }

  /** With the TTL that the handler chose, and what the key has inherited from its inputs so far. */
  private resultOf({ result, maxTtl, place }: Item): LoadResult | undefined {
    if (result?.kind !== 'loaded' && result?.kind !== 'failed') return result;
    try {
      const inheritedTags = this.inputs.inheritedBy(place);
      if (result.kind === 'failed') return { ...result, inheritedTags, lackedInput: this.inputs.anyMissing };
      if (inheritedTags === undefined) return maxTtl === undefined ? result : { ...result, maxTtl };
      return {
        ...result,
        maxTtl,
        inheritedTags: [...new Set(inheritedTags).union(new Set(result.inheritedTags))],
      };
    } catch (error) {
      return { kind: 'failed', error: error as ForewarmError };
    }
  }
}

function keyContext(item: Item): KeyContext<unknown> {
  return {
    reason: item.key.reason,
    previous: () => item.key.previous(),
    setTtl: (ttl) => {
      item.maxTtl = Math.min(item.maxTtl ?? Infinity, parseTtl(ttl));
    },
  };
}

export function failure(name: string, thrown: unknown): LoadResult {
  // Of a long chain of inputs only the last is named, or the limit on a message's length would cut off the cause.
  const cause = messageOf(thrown).replace(/^Loading .+? failed: (?=Loading .+? failed: )/, '');
  const error = new ForewarmError('LOAD_FAILED', `Loading ${name} failed: ${cause}`, {
    cause: thrown,
  });
  return { kind: thrown instanceof RetryAfter ? 'deferred' : 'failed', error };
}
