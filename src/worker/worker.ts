import type { Queue } from 'bullmq';
import { z } from 'zod';
import { settlesWithin } from '../deadline.js';
import { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import { byPattern, render } from '../observability/metrics.js';
import { Reporter } from '../observability/reporter.js';
import { type Duration, delay, parseOptions } from '../options.js';
import { indexHandlers, type Loader } from '../origins/handler.js';
import { closedError } from '../redis/connection.js';
import type { ConnectionOptions } from '../settings.js';
import { type WorkerOptions, type WorkerSettings, workerOptions } from './definition.js';
import type { Health } from './health.js';
import { LOAD_METRICS, QUEUE_METRICS, WORKER_METRICS } from './metrics.js';
import { Session } from './session.js';

export interface StopOptions {
  /** How long running loads may take to finish. Then they are aborted and handed back. Default 20s. */
  timeout?: Duration;
}

export interface Worker {
  /** Connects, runs `setup` and begins to take jobs. */
  start(): Promise<void>;
  /** Drains, runs `teardown` and disconnects. A stopped worker cannot start again. */
  stop(options?: StopOptions): Promise<void>;
  health(): Health;
  /** This worker's metrics and its queues', in Prometheus's text format. */
  metrics(): Promise<string>;
  /** The BullMQ queue of each origin, for a Bull Board of your own. Empty before `start`. */
  queues(): Queue[];
}

const stopOptions = z.strictObject({ timeout: delay.default(20_000) });

/** With the default timeout and the hand-back, this keeps a stop inside Kubernetes' default 30 s. */
const TEARDOWN_MS = 5000;

/** What it takes to look at a worker's Redis and keys from beside it. */
export interface Surroundings {
  readonly connection: ConnectionOptions;
  readonly definitions: readonly Definition[];
}

const surroundings = new WeakMap<Worker, Surroundings>();

export function createWorker(options: WorkerOptions): Worker {
  const settings = parseOptions('createWorker', workerOptions, options ?? {});
  const worker = new Lifecycle(settings);
  const {
    handlers: _,
    concurrency: _concurrency,
    setup: _setup,
    teardown: _teardown,
    ...connection
  } = options;
  surroundings.set(worker, { connection, definitions: settings.handlers.map(({ key }) => key) });
  return worker;
}

export function surroundingsOf(worker: Worker): Surroundings {
  const found = surroundings.get(worker);
  if (found === undefined)
    throw new ForewarmError('INVALID_CONFIG', 'The worker must be one that createWorker returned');
  return found;
}

class Lifecycle implements Worker {
  private readonly settings: WorkerSettings;
  private readonly handlers: ReadonlyMap<string, Loader>;
  private readonly reporter: Reporter;
  private session: Session | undefined;
  private starting: Promise<void> | undefined;
  private started = false;
  private setUp: Promise<unknown> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(settings: WorkerSettings) {
    this.settings = settings;
    this.handlers = indexHandlers(settings.handlers);
    this.reporter = new Reporter(settings);
    // So that each series exists before its first event, and a rate over it does not miss that one.
    for (const { key } of settings.handlers) this.reporter.countersOf(key);
  }

  start(): Promise<void> {
    if (this.stopping) return Promise.reject(closedError());
    this.starting ??= this.begin();
    return this.starting;
  }

  async stop(options: StopOptions = {}): Promise<void> {
    const { timeout } = parseOptions('stop', stopOptions, options);
    this.stopping ??= this.finish(timeout);
    return this.stopping;
  }

  health(): Health {
    if (this.stopping) return { live: true, ready: false, reason: 'it is stopping' };
    if (!this.started || !this.session) return { live: true, ready: false, reason: 'it is starting' };
    return this.session.health();
  }

  async metrics(): Promise<string> {
    const parts = await Promise.all([
      render(LOAD_METRICS, byPattern(this.reporter)),
      render(QUEUE_METRICS, (await this.session?.queueStates()) ?? []),
      render(WORKER_METRICS, [[{}, this.health()]]),
    ]);
    return parts.join('\n');
  }

  queues(): Queue[] {
    return this.session?.bullQueues() ?? [];
  }

  private async begin(): Promise<void> {
    const session = new Session(this.settings, this.handlers, this.reporter);
    this.session = session;
    try {
      await session.connect();
      if (this.stopping) throw closedError();
      this.setUp = Promise.resolve(this.settings.setup?.());
      await this.setUp;
      await session.consume();
      this.started = true;
    } catch (error) {
      await this.stop({ timeout: 0 });
      throw error;
    }
    this.reporter.log.info(
      { patterns: this.settings.handlers.map(({ key }) => key.pattern) },
      'worker started',
    );
  }

  private async finish(timeout: number): Promise<void> {
    await this.session?.end(timeout, Math.min(this.settings.redisTimeout, 2000));
    const { setUp, reporter } = this;
    if (setUp === undefined) return;
    const tornDown = setUp
      .then(this.settings.teardown, () => {})
      .catch((error) => reporter.failed('teardown', error));
    if (!(await settlesWithin(tornDown, TEARDOWN_MS))) reporter.failed('teardown', 'it took more than 5s');
    reporter.log.info('worker stopped');
  }
}
