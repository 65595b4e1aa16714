import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { settlesWithin } from '../core/deadline.js';
import type { ForewarmError } from '../core/errors.js';
import type { Reporter } from '../core/reporter.js';
import type { Loader } from '../load/handler.js';
import { Consumer, connectConsumers } from '../queue/consumer.js';
import { Producer } from '../queue/producer.js';
import { Queues } from '../queue/queues.js';
import type { Client } from '../store/address.js';
import { ServerTime } from '../store/clock.js';
import { Connections } from '../store/connections.js';
import { Entries } from '../store/entries.js';
import { Fleet, type WorkerRecord } from '../store/fleet.js';
import { Leases } from '../store/leases.js';
import { closedError } from '../store/link.js';
import { TagIndex } from '../store/tags.js';
import { Chores } from './chores.js';
import type { WorkerSettings } from './definition.js';
import { Jobs } from './jobs.js';

/** Redis is often started together with the worker. */
const CONNECT_PATIENCE_MS = 5000;

/** A worker's connections, consumers and timers, from its start to its stop. */
export class Session {
  private readonly settings: WorkerSettings;
  private readonly reporter: Reporter;
  private readonly connections: Connections;
  private readonly chores: Chores;
  private readonly queues: Queues;
  private readonly queueTime: ServerTime;
  private readonly fleet: Fleet;
  private readonly jobs: Jobs;
  private readonly record: WorkerRecord;
  private readonly origins: string[];
  private consumers: Consumer[] = [];
  private consumerClient: Client | undefined;
  private draining = false;

  constructor(settings: WorkerSettings, handlers: ReadonlyMap<string, Loader>, reporter: Reporter) {
    const connections = new Connections(settings, reporter);
    const { names, cache, queue } = connections;
    const queues = new Queues(queue, names);
    const queueTime = new ServerTime(queue);
    const fleet = new Fleet(queue, names);
    const tags = new TagIndex(connections, new Entries(connections));
    const producer = new Producer(queues, reporter);
    this.settings = settings;
    this.reporter = reporter;
    this.connections = connections;
    this.queues = queues;
    this.queueTime = queueTime;
    this.fleet = fleet;
    this.jobs = new Jobs({
      handlers,
      leases: new Leases(cache),
      tags,
      fleet,
      producer,
      names,
      queueTime,
      reporter,
    });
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

    this.chores = new Chores(reporter);
    this.chores.add('reading the time', () => queueTime.sync());
    this.chores.add('announcing the worker', () => fleet.announce(this.record));
    if (settings.handlers.some(({ key }) => key.tags)) this.chores.add('tidying tags', () => tags.tidy());
  }

  bullQueues(): Queue[] {
    return this.origins.map((origin) => this.queues.of(origin));
  }

  async connect(): Promise<void> {
    const giveUpAt = performance.now() + CONNECT_PATIENCE_MS;
    for (;;) {
      try {
        await Promise.all([this.connections.cache.run((client) => client.ping()), this.queueTime.sync()]);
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
    const { reporter } = this;
    const { names } = this.connections;
    const client = connectConsumers(queueRedis, redisTimeout);
    this.consumerClient = client;
    this.consumers = this.origins.map(
      (origin) =>
        new Consumer({ client, names, origin, concurrency, reporter }, (delivery) =>
          this.jobs.process(delivery),
        ),
    );
    this.chores.start();
    const ready = Promise.all(this.consumers.map((consumer) => consumer.waitUntilReady()));
    await Promise.all([this.fleet.announce(this.record), settlesWithin(ready, redisTimeout)]);
  }

  /** Lets running loads finish for `drainMs`, then aborts the rest and hands them back within `handBackMs`. */
  async end(drainMs: number, handBackMs: number): Promise<void> {
    this.draining = true;
    this.chores.stop();
    const drained = Promise.all([
      ...this.consumers.map((consumer) => consumer.drain()),
      this.consumers.length > 0 && this.fleet.leave(this.record).catch(() => {}),
    ]);
    if (!(await settlesWithin(drained, drainMs))) {
      this.jobs.abort();
      await settlesWithin(drained, handBackMs);
    }
    this.jobs.abort();
    const ended = Promise.all(this.consumers.map((consumer) => consumer.end()));
    await settlesWithin(ended, 100);
    this.consumerClient?.disconnect();
    this.connections.close();
  }
}
