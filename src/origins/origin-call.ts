import type { Logger } from 'pino';
import { type Prepared, prepare } from '../entries/pending-entry.js';
import { ForewarmError, messageOf } from '../errors.js';
import type { Key } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import type { Reason } from '../observability/events.js';
import { durationParser, formatDuration, lifetime } from '../options.js';
import { CallContext, type KeyContext, type LoadItem, RetryAfter } from './context.js';
import type { Loader } from './handler.js';

export interface Task {
  readonly name: string;
  readonly params: Params;
  readonly reason: Reason;
  previous(): Promise<unknown>;
}

export type LoadResult =
  | ({ readonly kind: 'loaded' } & Prepared)
  /** `pauseMs` is set where the handler threw `ctx.retryAfter(...)`. */
  | { readonly kind: 'failed'; readonly error: ForewarmError; readonly pauseMs?: number | undefined }
  | { readonly kind: 'cancelled' };

interface Slot {
  readonly task: Task;
  result: LoadResult | undefined;
  maxTtl: number | undefined;
}

const parseTtl = durationParser('setTtl', lifetime);

/** One call to the origin: runs a handler under its timeout, and validates and encodes what it returns. */
export class OriginCall {
  /** One result per task. Never rejects. */
  readonly results: Promise<LoadResult[]>;
  /** The pause that the handler threw, which counts even if it had settled every item. */
  pauseMs = 0;
  private finish: ((results: LoadResult[]) => void) | undefined;
  private controller: AbortController | undefined;
  private readonly timer: NodeJS.Timeout;
  private readonly handler: Loader;
  private readonly slots: readonly Slot[];
  private readonly logger: Logger;

  /** At most `handler.batchSize` tasks. */
  constructor(handler: Loader, tasks: readonly Task[], logger: Logger) {
    this.handler = handler;
    this.slots = tasks.map((task) => ({ task, result: undefined, maxTtl: undefined }));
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
        const items = this.slots.map((slot) => this.item(slot));
        const returned = await loadMany(items, new CallContext(this, undefined));
        // Otherwise a handler written for DataLoader would have every key cached as absent.
        if (
          (Array.isArray(returned) || returned instanceof Map) &&
          !this.slots.some(({ result }) => result)
        ) {
          if ([...returned].some((row) => row != null))
            throw 'loadMany returned rows. Pass each to item.resolve(row)';
        }
        this.settle((task) => this.accept(task, undefined));
      } else {
        const [slot] = this.slots as [Slot];
        const context = Object.assign(new CallContext(this, slot.task.name), keyContext(slot));
        const returned = await load?.(slot.task.params, context);
        this.settle((task) => this.accept(task, returned));
      }
    } catch (thrown) {
      if (thrown instanceof RetryAfter) this.pauseMs = thrown.pauseMs;
      this.settle((task) => failure(task, thrown));
    }
  }

  private item(slot: Slot): LoadItem<Key> {
    const { reason, previous, setTtl } = keyContext(slot);
    return {
      params: slot.task.params,
      reason,
      previous,
      setTtl,
      resolve: (value) => {
        slot.result ??= this.accept(slot.task, value);
      },
      reject: (error) => {
        slot.result ??= failure(slot.task, error);
      },
    };
  }

  private accept({ params }: Task, returned: unknown): LoadResult {
    try {
      const { body, tags } = prepare(this.handler.key, params, returned);
      return { kind: 'loaded', body, tags, maxTtl: undefined };
    } catch (error) {
      return { kind: 'failed', error: error as ForewarmError };
    }
  }

  private timeOut(): void {
    const why = `the handler timed out after ${formatDuration(this.handler.timeout)}. Make it faster, or raise its timeout`;
    this.abort(new ForewarmError('LOAD_FAILED', why), (task) => failure(task, why));
  }

  private abort(reason: Error, resultOf: (task: Task) => LoadResult): void {
    if (this.finish === undefined) return;
    this.settle(resultOf);
    this.controller ??= new AbortController();
    this.controller.abort(reason);
  }

  /** Items that the handler has settled keep their result. */
  private settle(resultOf: (task: Task) => LoadResult): void {
    const { finish } = this;
    this.finish = undefined;
    clearTimeout(this.timer);
    finish?.(
      this.slots.map((slot) => {
        slot.result ??= resultOf(slot.task);
        return slot.maxTtl === undefined ? slot.result : { ...slot.result, maxTtl: slot.maxTtl };
      }),
    );
  }
}

function keyContext(slot: Slot): KeyContext<unknown> {
  return {
    reason: slot.task.reason,
    previous: () => slot.task.previous(),
    setTtl: (ttl) => {
      slot.maxTtl = Math.min(slot.maxTtl ?? Infinity, parseTtl(ttl));
    },
  };
}

function failure({ name }: Task, thrown: unknown): LoadResult {
  const error = new ForewarmError('LOAD_FAILED', `Loading ${name} failed: ${messageOf(thrown)}`, {
    cause: thrown,
  });
  return { kind: 'failed', error, pauseMs: thrown instanceof RetryAfter ? thrown.pauseMs : undefined };
}
