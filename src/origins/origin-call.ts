import type { Logger } from 'pino';
import { type Prepared, prepare } from '../entries/pending-entry.js';
import { ForewarmError, messageOf } from '../errors.js';
import type { Key } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import type { Reason } from '../observability/events.js';
import { durationParser, formatDuration, lifetime } from '../options.js';
import { CallContext, type KeyContext, type LoadItem, RetryAfter } from './context.js';
import type { Loader } from './handler.js';

export interface KeyToLoad {
  readonly name: string;
  readonly params: Params;
  readonly reason: Reason;
  previous(): Promise<unknown>;
}

export type LoadResult =
  | ({ readonly kind: 'loaded' } & Prepared)
  | { readonly kind: 'failed'; readonly error: ForewarmError }
  /** The handler threw `ctx.retryAfter(...)`. */
  | { readonly kind: 'deferred'; readonly error: ForewarmError }
  | { readonly kind: 'cancelled' };

interface Item {
  readonly key: KeyToLoad;
  result: LoadResult | undefined;
  maxTtl: number | undefined;
}

const parseTtl = durationParser('setTtl', lifetime);

/** One call to the origin: runs a handler under its timeout, and validates and encodes what it returns. */
export class OriginCall {
  /** One result per key. Never rejects. */
  readonly results: Promise<LoadResult[]>;
  /** The longest pause that the handler asked for, which counts even if it had settled every item. */
  pauseMs = 0;
  /** The places of the keys that failed only because the handler threw before it had settled them. */
  thrownAt: number[] = [];
  private finish: ((results: LoadResult[]) => void) | undefined;
  private controller: AbortController | undefined;
  private readonly timer: NodeJS.Timeout;
  private readonly handler: Loader;
  private readonly items: readonly Item[];
  private readonly logger: Logger;

  /** At most `handler.batchSize` keys. */
  constructor(handler: Loader, keys: readonly KeyToLoad[], logger: Logger) {
    this.handler = handler;
    this.items = keys.map((key) => ({ key, result: undefined, maxTtl: undefined }));
    this.logger = logger;
    this.results = new Promise((resolve) => (this.finish = resolve));
    this.timer = setTimeout(() => this.timeOut(), handler.timeout);
    void this.run();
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
    try {
      if (loadMany !== undefined) {
        const items = this.items.map((item) => this.loadItem(item));
        const returned = await loadMany(items, new CallContext(this, undefined));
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
        const context = Object.assign(new CallContext(this, item.key.name), keyContext(item));
        const returned = await load?.(item.key.params, context);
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
    const { reason, previous, setTtl } = keyContext(item);
    return {
      params: item.key.params,
      reason,
      previous,
      setTtl,
      resolve: (value) => {
        item.result ??= this.accept(item.key, value);
      },
      reject: (error) => {
        this.notePause(error);
        item.result ??= failure(item.key.name, error);
      },
    };
  }

  private notePause(thrown: unknown): void {
    if (thrown instanceof RetryAfter) this.pauseMs = Math.max(this.pauseMs, thrown.pauseMs);
  }

  private accept({ params }: KeyToLoad, returned: unknown): LoadResult {
    try {
      const { body, tags } = prepare(this.handler.key, params, returned);
      return { kind: 'loaded', body, tags, maxTtl: undefined };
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
    this.finish = undefined;
    clearTimeout(this.timer);
    finish?.(
      this.items.map((item) => {
        item.result ??= resultOf(item.key);
        return item.maxTtl === undefined ? item.result : { ...item.result, maxTtl: item.maxTtl };
      }),
    );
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
  const error = new ForewarmError('LOAD_FAILED', `Loading ${name} failed: ${messageOf(thrown)}`, {
    cause: thrown,
  });
  return { kind: thrown instanceof RetryAfter ? 'deferred' : 'failed', error };
}
