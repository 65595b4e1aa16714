import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { settlesWithin } from '../deadline.js';
import type { ForewarmError } from '../errors.js';
import type { WorkerRecord } from '../observability/fleet.js';
import type { Labelled } from '../observability/metrics.js';
import type { Reporter } from '../observability/reporter.js';
import type { Loader } from '../origins/handler.js';
import { Consumer, connectConsumers, type Processor } from '../queue/consumer.js';
import type { QueueState } from '../queue/queue-state.js';
import type { Client } from '../redis/client.js';
import { closedError } from '../redis/connection.js';
import { SCHEDULES } from '../redis/names.js';
import type { WorkerSettings } from './definition.js';
import { type Health, Vitals } from './health.js';
import { Jobs } from './jobs.js';
import { Maintenance } from './maintenance/maintenance.js';
import { planAhead } from './maintenance/refresh-ahead.js';
import { ScheduleKeeper } from './maintenance/schedules.js';
import { runTick } from './maintenance/ticks.js';
import { byOrigin, enlist, type ServedOrigin } from './origins.js';
import { checkRequirements } from './requirements.js';
import { openServices, type Services } from './services.js';

/** Redis is often started together with the worker. */
const CONNECT_PATIENCE_MS = 5000;

/** A worker's connections, consumers and timers, from its start to its stop. */
export class Session {
  private readonly settings: WorkerSettings;
  private readonly services: Services;
  private readonly maintenance: Maintenance;
  private readonly vitals: Vitals;
  private readonly jobs: Jobs;
  private readonly origins: ServedOrigin[];
  /** By the queue's name. */
  private readonly processors = new Map<string, Processor>();
  private record: WorkerRecord | undefined;
  /** In the order of `origins`, and then that of the schedules. */
  private consumers: Consumer[] = [];
  private consumerClient: Client | undefined;
  private draining = false;

  constructor(settings: WorkerSettings, handlers: ReadonlyMap<string, Loader>, reporter: Reporter) {
    this.settings = settings;
    this.services = openServices(settings, handlers, reporter);
    this.maintenance = new Maintenance(reporter);
    this.vitals = new Vitals(this.services.connections);
    this.jobs = new Jobs(this.services);
    this.origins = byOrigin(settings.handlers);
    for (const { origin } of this.origins) {
      this.processors.set(origin.name, (delivery) => this.jobs.process(origin, delivery));
    }
    if (settings.handlers.some(({ schedule }) => schedule)) {
      this.processors.set(SCHEDULES, (delivery) => runTick(this.services, delivery));
    }
  }

  bullQueues(): Queue[] {
    return Array.from(this.processors.keys(), (name) => this.services.queues.of(name));
  }

  health(): Health {
    return this.vitals.health(this.consumers, this.consumerClient?.status === 'ready');
  }

  /** Those that Redis can give. A scrape must work during an outage too. */
  async queueStates(): Promise<Labelled<QueueState>[]> {
    const reports = await Promise.allSettled(
      this.origins.map(
        async ({ origin: { name } }) => [{ origin: name }, await this.services.queues.state(name)] as const,
      ),
    );
    return reports.flatMap((report) => (report.status === 'fulfilled' ? [report.value] : []));
  }

  async connect(): Promise<void> {
    const { connections, queueTime } = this.services;
    const giveUpAt = performance.now() + CONNECT_PATIENCE_MS;
    for (;;) {
      try {
        await Promise.all([checkRequirements(connections), queueTime.sync()]);
        return;
      } catch (error) {
        if ((error as ForewarmError).code !== 'REDIS_UNAVAILABLE' || performance.now() > giveUpAt)
          throw error;
        await sleep(100);
      }
    }
  }

  async consume(): Promise<void> {
    const { redis, queueRedis = redis, redisTimeout, concurrency } = this.settings;
    const { reporter, connections, fleet, queueTime: time } = this.services;
    // The limits first, since jobs may be waiting.
    await this.enlistOrigins();
    if (this.draining) throw closedError();
    const client = connectConsumers(queueRedis, redisTimeout);
    const record = this.describe();
    this.consumerClient = client;
    this.record = record;
    this.consumers = Array.from(
      this.processors,
      ([origin, processor]) =>
        new Consumer({ client, names: connections.names, origin, concurrency, reporter, time }, processor),
    );
    this.startMaintenance(record);
    const ready = Promise.all(this.consumers.map((consumer) => consumer.waitUntilReady()));
    await Promise.all([fleet.announce(record), settlesWithin(ready, redisTimeout)]);
  }

  /** Lets running loads finish for `drainMs`, then aborts the rest and hands them back within `handBackMs`. */
  async end(drainMs: number, handBackMs: number): Promise<void> {
    const { fleet, connections } = this.services;
    this.draining = true;
    this.maintenance.stop();
    const drained = Promise.all([
      ...this.consumers.map((consumer) => consumer.drain()),
      this.record && fleet.leave(this.record).catch(() => {}),
    ]);
    if (!(await settlesWithin(drained, drainMs))) {
      this.jobs.loads.abort();
      await settlesWithin(drained, handBackMs);
    }
    this.jobs.loads.abort();
    const ended = Promise.all([...this.consumers.map((consumer) => consumer.end()), this.report()]);
    await settlesWithin(ended, 100);
    this.consumerClient?.disconnect();
    connections.close();
  }

  private enlistOrigins(): Promise<unknown> {
    return Promise.all(
      this.origins.map((served, index) => enlist(this.services, served, this.consumers[index]?.lull)),
    );
  }

  private report(): Promise<unknown> {
    const { statistics, failureCounts, reporter } = this.services;
    return Promise.all([statistics.flush(reporter.tracked.values()), failureCounts.flush()]);
  }

  private startMaintenance(record: WorkerRecord): void {
    const { services, maintenance } = this;
    const { handlers } = this.settings;
    const schedules = new ScheduleKeeper(services);
    maintenance.add('reading the time', () => services.queueTime.sync());
    maintenance.add('announcing the worker', () => services.fleet.announce(record));
    maintenance.add('checking Redis', () => this.vitals.probe());
    maintenance.add('reporting statistics', () => this.report());
    maintenance.add('restoring limits', () => this.enlistOrigins());
    maintenance.add('restoring schedules', () => schedules.reconcile());
    if (handlers.some(({ key }) => key.tags)) maintenance.add('tidying tags', () => services.tags.tidy());
    for (const handler of handlers) {
      if (handler.refreshAhead) maintenance.add('refreshing ahead', () => planAhead(services, handler));
    }
    maintenance.start();
  }

  private describe(): WorkerRecord {
    return {
      id: randomBytes(6).toString('base64url'),
      host: hostname(),
      pid: process.pid,
      startedAt: this.services.queueTime.now(),
      handlers: this.settings.handlers.map(
        ({ key: { pattern, version, origin }, schedule, refreshAhead }) => ({
          pattern,
          version,
          origin: origin.name,
          refreshAhead: refreshAhead !== undefined,
          schedule: schedule && { cron: schedule.cron, tz: schedule.tz },
        }),
      ),
    };
  }
}
