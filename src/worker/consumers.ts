import type { Origin } from '../keys/origin.js';
import { hasJobs } from '../queue/bullmq-internals.js';
import { type Consumer, connectConsumers, type Processor, startConsumer } from '../queue/consumer.js';
import { migrateLimits } from '../queue/migrate-format-1.js';
import type { Client } from '../redis/client.js';
import { isOutOfMemory } from '../redis/connection.js';
import { monotonicNow } from '../redis/monotonic.js';
import { SCHEDULES } from '../redis/names.js';
import type { WorkerSettings } from './definition.js';
import { Jobs } from './jobs.js';
import { runTick } from './maintenance/ticks.js';
import type { Services } from './services.js';

/** A consumer ends once its queue has been empty, and no job has been announced, for this long. */
const IDLE_MS = 10_000;
/** A sweep runs each second. */
const QUEUES_PER_SWEEP = 100;
const MAKE_ROOM_EVERY_MS = 250;
const EVENTS_KEPT = 500;

interface Watched {
  readonly origin: Origin;
  readonly jobs: Jobs;
  consumer: Consumer | undefined;
  busyAt: number;
}

/**
 * A worker's BullMQ consumers. Each costs a connection and polls Redis, and most queues are mostly empty. So an
 * origin has one only while it has jobs: producers announce those, and a slow sweep finds any that they did not.
 */
export class Consumers {
  private readonly services: Services;
  private readonly client: Client;
  /** By the origin's name. The one that was swept longest ago is first. */
  private readonly watched = new Map<string, Watched>();
  private readonly all = new Set<Consumer>();
  private readonly timer: NodeJS.Timeout;
  private draining = false;

  constructor(services: Services, settings: WorkerSettings, origins: readonly Origin[]) {
    const { redisTimeout, concurrency, handlers } = settings;
    this.services = services;
    this.client = connectConsumers(services.connections.queueAddress, redisTimeout);
    for (const origin of origins) {
      const jobs = new Jobs(services, origin, concurrency);
      this.watched.set(origin.name, { origin, jobs, consumer: undefined, busyAt: -Infinity });
    }
    if (handlers.some(({ schedule }) => schedule)) {
      this.start(SCHEDULES, concurrency, (delivery) => runTick(services, delivery));
    }
    this.timer = setInterval(() => {
      for (const { jobs, consumer } of this.watched.values()) if (consumer) jobs.makeRoom();
    }, MAKE_ROOM_EVERY_MS);
  }

  get running(): Consumer[] {
    return [...this.all];
  }

  get connected(): boolean {
    return this.client.status === 'ready';
  }

  /** Resolves once they can take jobs. */
  ready(): Promise<unknown> {
    const connected = this.connected || new Promise((resolve) => this.client.once('ready', resolve));
    return Promise.all([connected, ...this.running.map((consumer) => consumer.waitUntilReady())]);
  }

  /** The origin's queue has jobs, or is about to. */
  wake(name: string): void {
    const watched = this.watched.get(name);
    if (watched === undefined || this.draining) return;
    watched.busyAt = monotonicNow();
    if (watched.consumer !== undefined) return;
    const { jobs } = watched;
    watched.consumer = this.start(name, jobs.concurrency, (delivery) => jobs.process(delivery));
    watched.consumer.on('error', (error) => isOutOfMemory(error) && this.dropJobs(name));
  }

  isWatching({ name }: Origin): boolean {
    return this.watched.get(name)?.consumer !== undefined;
  }

  /** For a worker that is starting, before it takes any work. */
  registerLimits(): Promise<unknown> {
    const { queues, loads } = this.services;
    return Promise.all(
      Array.from(this.watched.values(), async ({ origin }) => {
        await migrateLimits(origin.name, queues);
        await loads.register(origin);
      }),
    );
  }

  /** Looks at the next few queues. */
  sweep(count = QUEUES_PER_SWEEP): Promise<unknown> {
    const next = [...this.watched].slice(0, count);
    for (const [name, watched] of next) {
      this.watched.delete(name);
      this.watched.set(name, watched);
    }
    return Promise.all(next.map(([, watched]) => this.visit(watched)));
  }

  /** Stops taking jobs, and resolves once those in hand are finished in Redis. */
  drain(): Promise<unknown> {
    this.draining = true;
    clearInterval(this.timer);
    return Promise.all(this.running.map((consumer) => consumer.drain()));
  }

  end(): Promise<unknown> {
    return Promise.all(this.running.map((consumer) => consumer.end()));
  }

  disconnect(): void {
    this.client.disconnect();
  }

  private start(origin: string, concurrency: number, process: Processor): Consumer {
    const { connections, reporter, queueTime: time } = this.services;
    const { client } = this;
    const consumer = startConsumer(
      { client, names: connections.names, origin, concurrency, reporter, time },
      process,
    );
    this.all.add(consumer);
    return consumer;
  }

  /** Starts a consumer for a queue that has jobs, and ends that of one which has long had none. */
  private async visit(watched: Watched): Promise<void> {
    const { queues, loads } = this.services;
    const { origin } = watched;
    const [busy] = await Promise.all([
      queues.run(origin.name, (queue) => hasJobs(queues.connection.client, queue)),
      loads.register(origin),
    ]);
    if (busy) this.wake(origin.name);
    const { consumer } = watched;
    if (consumer === undefined || this.draining) return;
    await queues.run(origin.name, (queue) => queue.trimEvents(EVENTS_KEPT));
    if (monotonicNow() - watched.busyAt < IDLE_MS) return;
    watched.consumer = undefined;
    void consumer
      .drain()
      .then(() => consumer.end())
      .catch((error) => this.services.reports.failed('ending an idle consumer', error))
      .then(() => this.all.delete(consumer));
  }

  /** A full Redis lets no job be taken, and the jobs themselves may be what fills it. Reads will ask again. */
  private dropJobs(origin: string): void {
    const { queues, reports } = this.services;
    queues
      .run(origin, (queue) => queue.drain(true))
      .catch((error) => reports.failed('emptying a queue', error));
  }
}
