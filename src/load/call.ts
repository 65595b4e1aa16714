import type { Logger } from 'pino';
import { type Prepared, prepare } from '../core/draft.js';
import { ForewarmError, messageOf } from '../core/errors.js';
import type { Reason } from '../core/events.js';
import { type Duration, durationParser, formatDuration, lifetime } from '../core/options.js';
import type { Params } from '../core/params.js';
import type { LoadContext, Loader } from './handler.js';

export interface Task {
  readonly name: string;
  readonly params: Params;
  readonly reason: Reason;
  previous(): Promise<unknown>;
}

const parseTtl = durationParser('setTtl', lifetime);

export type LoadResult =
  | ({ readonly kind: 'loaded' } & Prepared)
  | { readonly kind: 'failed'; readonly error: ForewarmError }
  | { readonly kind: 'cancelled' };

/** One call to the origin: runs a handler under its timeout, and validates and encodes what it returns. */
export class OriginCall {
  /** One result per task. Never rejects. */
  readonly results: Promise<LoadResult[]>;
  private finish: ((results: LoadResult[]) => void) | undefined;
  private controller: AbortController | undefined;
  private readonly timer: NodeJS.Timeout;
  private readonly handler: Loader;
  private readonly tasks: readonly Task[];
  private readonly logger: Logger;

  constructor(handler: Loader, tasks: readonly Task[], logger: Logger) {
    this.handler = handler;
    this.tasks = tasks;
    this.logger = logger;
    this.results = new Promise((resolve) => (this.finish = resolve));
    this.timer = setTimeout(() => this.timeOut(), handler.timeout);
    void this.run();
  }

  // Made on demand: an AbortSignal costs several microseconds, and many handlers never ask for it.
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
    try {
      const [task] = this.tasks as [Task];
      const context = new Context(this, task);
      const returned = await this.handler.load(task.params, context);
      this.settle(() => this.accept(task, returned, context.maxTtl));
    } catch (thrown) {
      this.settle((task) => failure(task, thrown));
    }
  }

  private accept({ params }: Task, returned: unknown, maxTtl: number | undefined): LoadResult {
    try {
      return { kind: 'loaded', ...prepare(this.handler.key, params, returned), maxTtl };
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

  private settle(resultOf: (task: Task) => LoadResult): void {
    const { finish } = this;
    this.finish = undefined;
    clearTimeout(this.timer);
    finish?.(this.tasks.map(resultOf));
  }
}

function failure({ name }: Task, thrown: unknown): LoadResult {
  const message = `Loading ${name} failed: ${messageOf(thrown)}`;
  return { kind: 'failed', error: new ForewarmError('LOAD_FAILED', message, { cause: thrown }) };
}

class Context implements LoadContext {
  readonly reason: Reason;
  maxTtl: number | undefined;
  readonly #call: OriginCall;
  readonly #task: Task;
  #log: Logger | undefined;

  constructor(call: OriginCall, task: Task) {
    this.#call = call;
    this.#task = task;
    this.reason = task.reason;
  }

  // Bound, so that a handler may take them apart from the context.
  readonly previous = (): Promise<unknown> => this.#task.previous();

  readonly setTtl = (ttl: Duration): void => {
    this.maxTtl = Math.min(this.maxTtl ?? Infinity, parseTtl(ttl));
  };

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get log(): Logger {
    this.#log ??= this.#call.logFor(this.#task.name);
    return this.#log;
  }
}
