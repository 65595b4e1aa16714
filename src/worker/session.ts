import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { settlesWithin } from '../core/deadline.js';
import type { ForewarmError } from '../core/errors.js';
import type { Reporter } from '../core/reporter.js';
import type { Loader } from '../load/handler.js';
import { Consumer, connectConsumers } from '../queue/consumer.js';
import { Queues } from '../queue/queues.js';
import type { Client } from '../store/address.js';
import { ServerTime } from '../store/clock.js';
import { Fleet, type WorkerRecord } from '../store/fleet.js';
import { Leases } from '../store/leases.js';
import { closedError, Link } from '../store/link.js';
import { Names } from '../store/names.js';
import type { WorkerSettings } from './definition.js';
import { Jobs } from './jobs.js';

const UPKEEP_MS = 1000;
/** Redis is often started together with the worker. */
const CONNECT_PATIENCE_MS = 5000;

/** A worker's connections, consumers and timers, from its start to its stop. */
export class Session {
  private readonly settings: WorkerSettings;
  private readonly reporter: Reporter;
  private readonly names: Names;
  private readonly cache: Link;
  private readonly queues: Queues;
  private readonly queueTime: ServerTime;
  private readonly fleet: Fleet;
  private readonly jobs: Jobs;
  private readonly record: WorkerRecord;
  private readonly origins: string[];
  private consumers: Consumer[] = [];
  private consumerClient: Client | undefined;
  private timer: NodeJS.Timeout | undefined;
  private draining = false;

  constructor(settings: WorkerSettings, handlers: ReadonlyMap<string, Loader>, reporter: Reporter) {
    const { redis, queueRedis = redis, redisTimeout, prefix } = settings;
    this.settings = settings;
    this.reporter = reporter;
    this.names = new Names(prefix);
    this.cache = new Link(redis, redisTimeout, reporter);
    this.queues = new Queues(new Link(queueRedis, redisTimeout, reporter), this.names);
    this.queueTime = new ServerTime(this.queues.link);
    this.fleet = new Fleet(this.queues.link, this.names);
    const leases = new Leases(this.cache);
    this.jobs = new Jobs({ handlers, leases, names: this.names, queueTime: this.queueTime, reporter });
    this.record = {
      id: randomBytes(6).toString('base64url'),
      host: hostname(),
      pid: process.pid,
      handlers: settings.handlers.map(({ key }) => ({
        pattern: key.pattern,
        version: key.version,
        origin: key.origin.name,
      })),
    };
    this.origins = [...new Set(this.record.handlers.map(({ origin }) => origin))];
  }

  bullQueues(): Queue[] {
    return this.origins.map((origin) => this.queues.of(origin));
  }

  async connect(): Promise<void> {
    const giveUpAt = performance.now() + CONNECT_PATIENCE_MS;
    for (;;) {
      try {
        await Promise.all([this.cache.run((client) => client.ping()), this.queueTime.sync()]);
        return;
      } catch (error) {
        if ((error as ForewarmError).code === 'CLOSED' || performance.now() > giveUpAt) throw error;
        await sleep(100);
      }
    }
  }

  async consume(): Promise<void> {
    if (this.draining) throw closedError();
    const { redis, queueRedis = redis, redisTimeout, concurrency } = this.settings;
    const { names, reporter } = this;
    const client = connectConsumers(queueRedis, redisTimeout);
    this.consumerClient = client;
    this.consumers = this.origins.map(
      (origin) =>
        new Consumer({ client, names, origin, concurrency, reporter }, (delivery) =>
          this.jobs.process(delivery),
        ),
    );
    this.timer = setInterval(() => this.upkeep(), UPKEEP_MS);
    const ready = Promise.all(this.consumers.map((consumer) => consumer.waitUntilReady()));
    await Promise.all([this.fleet.announce(this.record), settlesWithin(ready, redisTimeout)]);
  }

  /** Lets running loads finish for `drainMs`, then aborts the rest and hands them back within `handBackMs`. */
  async end(drainMs: number, handBackMs: number): Promise<void> {
    this.draining = true;
    const drained = Promise.all([
      ...this.consumers.map((consumer) => consumer.drain()),
      this.consumers.length > 0 && this.fleet.leave(this.record).catch(() => {}),
    ]);
    if (!(await settlesWithin(drained, drainMs))) {
      this.jobs.abort();
      await settlesWithin(drained, handBackMs);
    }
    this.jobs.abort();
    clearInterval(this.timer);
    const ended = Promise.all(this.consumers.map((consumer) => consumer.end()));
    await settlesWithin(ended, 100);
    this.consumerClient?.disconnect();
    this.cache.close();
    this.queues.link.close();
  }

  // From a process timer, not from a job: a job would be wiped with the data that it should restore.
  private upkeep(): void {
    this.jobs.holds.renew();
    if (this.draining) return;
    Promise.all([this.queueTime.sync(), this.fleet.announce(this.record)]).catch(
      (error) => this.draining || this.reporter.failed('announcing the worker', error),
    );
  }
}
