import type { Queue } from 'bullmq';
import { z } from 'zod';
import { settlesWithin } from '../core/deadline.js';
import { type Duration, delay, parseOptions } from '../core/options.js';
import { Reporter } from '../core/reporter.js';
import { indexHandlers, type Loader } from '../load/handler.js';
import { closedError } from '../store/link.js';
import { type WorkerOptions, type WorkerSettings, workerOptions } from './definition.js';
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
  /** The BullMQ queue of each origin, for a Bull Board of your own. Empty before `start`. */
  queues(): Queue[];
}

const stopOptions = z.strictObject({ timeout: delay.default(20_000) });

/** With the default timeout and the hand-back, this keeps a stop inside Kubernetes' default 30 s. */
const TEARDOWN_MS = 5000;

export function createWorker(options: WorkerOptions): Worker {
  return new Lifecycle(parseOptions('createWorker', workerOptions, options ?? {}));
}

class Lifecycle implements Worker {
  private readonly settings: WorkerSettings;
  private readonly handlers: ReadonlyMap<string, Loader>;
  private readonly reporter: Reporter;
  private session: Session | undefined;
  private starting: Promise<void> | undefined;
  private setUp: Promise<unknown> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(settings: WorkerSettings) {
    this.settings = settings;
    this.handlers = indexHandlers(settings.handlers);
    this.reporter = new Reporter(settings.logger, settings.onEvent);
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
