import { randomBytes } from 'node:crypto';
import type { ForewarmEvent } from 'forewarm';
import { createReader, type ReaderOptions } from 'forewarm';
import { createWorker, type WorkerOptions } from 'forewarm/worker';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { settleHolderRegistry } from './holders.js';
import { expectNothingLeft } from './invariants.js';
import { startProxy, type TcpProxy } from './proxy.js';
import { Recorder } from './recorder.js';

/** A busy machine can hold a reply for longer than the default. Tests of deadlines set their own. */
export const PATIENT_TIMEOUT = '5s' as const;

/** One test's share of a Redis, and everything that the test starts on it. */
export class Rig {
  /** Also the name of the test's Redis user, which tells its connections from its neighbours'. */
  readonly prefix = `t${randomBytes(5).toString('hex')}`;
  readonly password = randomBytes(12).toString('hex');
  /** For looking behind the product's back. */
  readonly redis: Redis;
  readonly connection: { redis: string; prefix: string };
  /** From every reader and worker in this process. */
  readonly events = new Recorder<ForewarmEvent>();
  readonly #closers: (() => unknown)[] = [];

  private constructor(port: number) {
    this.redis = new Redis(port, '127.0.0.1');
    this.connection = {
      redis: `redis://${this.prefix}:${this.password}@127.0.0.1:${port}`,
      prefix: this.prefix,
    };
  }

  static async open(port: number): Promise<Rig> {
    const rig = new Rig(port);
    await rig.redis.call('ACL', 'SETUSER', rig.prefix, 'on', `>${rig.password}`, '~*', '&*', '+@all');
    await settleHolderRegistry(rig.redis, rig.prefix);
    return rig;
  }

  reader(options: Partial<ReaderOptions> = {}) {
    const reader = createReader({ ...this.#defaults(), ...options });
    this.onClose(() => reader.close());
    return reader;
  }

  /** A worker that has started. */
  async worker(handlers: WorkerOptions['handlers'], options: Partial<WorkerOptions> = {}) {
    const worker = this.unstartedWorker(handlers, options);
    await worker.start();
    return worker;
  }

  unstartedWorker(handlers: WorkerOptions['handlers'], options: Partial<WorkerOptions> = {}) {
    const worker = createWorker({ ...this.#defaults(), handlers, ...options });
    this.onClose(() => worker.stop({ timeout: 0 }));
    return worker;
  }

  async proxy(): Promise<TcpProxy> {
    const proxy = await startProxy(this.connection.redis);
    this.onClose(() => proxy.close());
    return proxy;
  }

  /** The names of this test's Redis keys that match a glob. */
  async keys(glob = '*'): Promise<string[]> {
    const names = await this.redis.keys(glob);
    return names.filter((name) => name.includes(this.prefix)).sort();
  }

  /** Runs when the test ends, before whatever was registered earlier. */
  onClose(close: () => unknown): void {
    this.#closers.unshift(close);
  }

  async close(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of [...this.#closers, () => expectNothingLeft(this)]) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    this.redis.disconnect();
    if (failures.length > 0) throw new AggregateError(failures, 'The test left something behind');
  }

  #defaults() {
    return {
      ...this.connection,
      redisTimeout: PATIENT_TIMEOUT,
      logger: pino({ level: 'silent' }),
      onEvent: this.events.record,
    };
  }
}
