import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { settlesWithin } from '../deadline.js';
import type { ForewarmError } from '../errors.js';
import { Upkeep } from '../invalidation/upkeep.js';
import type { Origin } from '../keys/origin.js';
import type { WorkerRecord } from '../observability/fleet.js';
import type { Labelled } from '../observability/metrics.js';
import type { Reporter } from '../observability/reporter.js';
import type { Loader } from '../origins/handler.js';
import { migratePendingKeys } from '../queue/migrate-format-1.js';
import type { QueueState } from '../queue/queue-state.js';
import { closedError } from '../redis/connection.js';
import { SCHEDULES } from '../redis/names.js';
import { Consumers } from './consumers.js';
import type { WorkerSettings } from './definition.js';
import { type Health, Vitals } from './health.js';
import { Maintenance } from './maintenance/maintenance.js';
import { planAhead } from './maintenance/refresh-ahead.js';
import { ScheduleKeeper } from './maintenance/schedules.js';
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
  private readonly upkeep: Upkeep;
  private readonly origins: Origin[];
  private record: WorkerRecord | undefined;
  private consumers: Consumers | undefined;
  private draining = false;

  constructor(settings: WorkerSettings, handlers: ReadonlyMap<string, Loader>, reporter: Reporter) {
    this.settings = settings;
    this.services = openServices(settings, handlers, reporter);
    this.maintenance = new Maintenance(reporter);
    this.vitals = new Vitals(this.services.connections);
    const { connections, invalidator } = this.services;
    const definitions = settings.handlers.map(({ key }) => key);
    this.upkeep = new Upkeep(connections, invalidator, definitions, reporter);
    this.origins = [
      ...new Map(settings.handlers.map(({ key: { origin } }) => [origin.name, origin])).values(),
    ];
  }

  bullQueues(): Queue[] {
    const names = this.origins.map(({ name }) => name);
    if (this.settings.handlers.some(({ schedule }) => schedule)) names.push(SCHEDULES);
    return names.map((name) => this.services.queues.of(name));
  }

  health(): Health {
    return this.vitals.health(this.consumers?.running ?? [], this.consumers?.connected ?? false);
  }

  /** Those that Redis can give. A scrape must work during an outage too. */
  async queueStates(): Promise<Labelled<QueueState>[]> {
    const { loads, queues } = this.services;
    const reports = await Promise.allSettled(
      this.origins.map(async (origin) => {
        await loads.report(origin);
        return [{ origin: origin.name }, await queues.state(origin.name, 0)] as const;
      }),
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
    const { loads, routes, connections, queues, producer, reports } = this.services;
    if (this.draining) throw closedError();
    const consumers = new Consumers(this.services, this.settings, this.origins);
    this.consumers = consumers;
    await Promise.all([consumers.registerLimits(), this.upkeep.tick()]);
    // It listens before it is listed, since readers then send it their misses.
    await Promise.all([loads.listen((origin) => consumers.wake(origin)), routes.follow(connections)]);
    if (this.draining) throw closedError();
    this.record = this.describe();
    await this.announce(this.record);
    await routes.reload();
    if (this.draining) throw closedError();
    this.startMaintenance(this.record, consumers);
    await consumers.sweep(Infinity);
    for (const { key } of this.settings.handlers) {
      migratePendingKeys(key, queues, producer).catch((error) =>
        reports.failed('migrating queued keys', error),
      );
    }
    await Promise.all([settlesWithin(consumers.ready(), this.settings.redisTimeout), this.upkeep.settled()]);
  }

  /** Lets running loads finish for `drainMs`, then aborts the rest and hands them back within `handBackMs`. */
  async end(drainMs: number, handBackMs: number): Promise<void> {
    const { connections, loads } = this.services;
    this.draining = true;
    this.maintenance.stop();
    const drained = Promise.all([this.consumers?.drain(), loads.stop(), this.leave().catch(() => {})]);
    const inTime = await settlesWithin(drained, drainMs);
    loads.abort('The worker is stopping');
    if (!inTime) await settlesWithin(drained, handBackMs);
    await settlesWithin(
      Promise.all([this.consumers?.end(), this.report(), this.services.closeReader()]),
      100,
    );
    this.consumers?.disconnect();
    connections.close();
  }

  /** Also after a wipe, or a silence, has taken it off the list. */
  private async announce(record: WorkerRecord): Promise<void> {
    const { fleet, notices } = this.services;
    if (await fleet.announce(record)) await notices.fleetChanged();
  }

  private async leave(): Promise<void> {
    const { fleet, notices } = this.services;
    if (this.record === undefined) return;
    await fleet.leave(this.record);
    await notices.fleetChanged();
  }

  private report(): Promise<unknown> {
    const { statistics, failureCounts, reporter } = this.services;
    return Promise.all([statistics.flush(reporter.tracked.values()), failureCounts.flush()]);
  }

  /** For the live page's chart. */
  private recordBacklogs(consumers: Consumers): Promise<unknown> {
    const { loads, queues, statistics } = this.services;
    const busy = this.origins.filter((origin) => loads.isBusy(origin) || consumers.isWatching(origin));
    return Promise.all(
      busy.map(async ({ name }) => {
        const { waiting } = await queues.state(name);
        // Not reported: a full Redis refuses it.
        if (waiting > 0) await statistics.recordBacklog(name, waiting).catch(() => {});
      }),
    );
  }

  private startMaintenance(record: WorkerRecord, consumers: Consumers): void {
    const { services, maintenance } = this;
    const { handlers } = this.settings;
    const schedules = new ScheduleKeeper(services);
    maintenance.add('reading the time', () => services.queueTime.sync());
    maintenance.add('announcing the worker', () => this.announce(record));
    maintenance.add('checking Redis', () => this.vitals.probe());
    maintenance.add('reporting statistics', () =>
      Promise.all([this.report(), this.recordBacklogs(consumers)]),
    );
    maintenance.add('looking for jobs', () => consumers.sweep());
    maintenance.add('restoring schedules', () => schedules.reconcile());
    maintenance.add('tidying tags', () => this.upkeep.tick());
    for (const handler of handlers) {
      if (handler.refreshAhead) maintenance.add('refreshing ahead', () => planAhead(services, handler));
    }
    maintenance.start();
  }

  private describe(): WorkerRecord {
    return {
      id: this.services.loads.id,
      host: hostname(),
      pid: process.pid,
      startedAt: this.services.queueTime.now(),
      handlers: this.settings.handlers.map(({ key, schedule, refreshAhead, batchSize }) => ({
        pattern: key.pattern,
        version: key.version,
        origin: key.origin.name,
        concurrency: key.origin.concurrency,
        schema: key.values.fingerprint,
        batchSize,
        refreshAhead: refreshAhead !== undefined,
        schedule: schedule && { cron: schedule.cron, tz: schedule.tz },
      })),
    };
  }
}
