import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { DelayedError, type Job, UnrecoverableError, WaitingError, Worker } from 'bullmq';
import type { Reporter } from '../observability/reporter.js';
import type { Address } from '../redis/address.js';
import { type Client, connect } from '../redis/client.js';
import type { ServerTime } from '../redis/clock.js';
import { closedError } from '../redis/connection.js';
import { type Names, queueName } from '../redis/names.js';
import { followClock } from './clock.js';
import { RETENTION, UNREACHABLE_LIMIT } from './job.js';
import { Lull } from './lull.js';
import { REPEAT_SETTINGS } from './repeat.js';

export interface Delivery {
  readonly id: string;
  readonly data: unknown;
  /** How often a worker has picked it up, this time included. */
  readonly starts: number;
  /** A worker died or hung while it held this job. */
  readonly stalled: boolean;
  readonly traced: boolean;
  readonly deduplicationId: string | undefined;
  /** For a schedule's job, the time of its tick. */
  readonly tickAt: number | undefined;
}

export type JobResult =
  | { readonly kind: 'done'; readonly summary: string }
  | { readonly kind: 'failed'; readonly message: string }
  /** To another worker, at once. */
  | { readonly kind: 'pass' }
  /** Back to the queue: at the front with a delay of 0. `data` replaces the job's. */
  | { readonly kind: 'later'; readonly delayMs: number; readonly data?: unknown };

export type Processor = (delivery: Delivery) => Promise<JobResult>;

const BLOCK_SECONDS = 1;
const RETRY_MS = 250;
const HEAD_START_MS = 10;

/** BullMQ's workers need a connection that queues commands through an outage, and never gives up. */
export function connectConsumers(address: Address, timeout: number): Client {
  const client = connect(
    address,
    {
      maxRetriesPerRequest: null,
      socketTimeout: BLOCK_SECONDS * 1000 + 2 * timeout,
    },
    // BullMQ awaits `connect()`, which never settles if this check finds the Cluster down.
    { enableReadyCheck: false },
  );
  // The worker's opened report the same outage.
  client.on('error', () => {});
  endCopiesWith(client);
  return client;
}

/**
 * BullMQ blocks on a copy of the client. If it is waiting for that to reconnect when the worker closes, it
 * takes the closed connection for a broken one and opens it again, and the process never exits.
 */
function endCopiesWith(client: Client): void {
  const duplicate = client.duplicate.bind(client) as (...args: unknown[]) => Client;
  const copyOf = (...args: unknown[]): Client => {
    const copy = duplicate(...args);
    const reconnect = copy.connect.bind(copy);
    copy.connect = () => (client.status === 'end' ? Promise.reject(closedError()) : reconnect());
    copy.on('error', () => {});
    client.once('end', () => copy.disconnect());
    return copy;
  };
  Object.assign(client, { duplicate: copyOf });
}

export interface ConsumerOptions {
  readonly client: Client;
  readonly names: Names;
  readonly origin: string;
  readonly concurrency: number;
  readonly reporter: Reporter;
  readonly time: ServerTime;
}

/** Runs one origin's jobs. */
export class Consumer extends Worker {
  readonly lull = new Lull(this.backend);
  private readonly time: ServerTime;
  private lastMove = performance.now();
  private busy = 0;
  private sealed = false;
  private onIdle: (() => void) | undefined;

  constructor({ client, names, origin, concurrency, reporter, time }: ConsumerOptions, process: Processor) {
    super(queueName(origin), (job, token) => deliver(job, token, process), {
      connection: client,
      prefix: names.queues,
      concurrency,
      autorun: false,
      // The lease, not the job's lock, keeps loads apart. So locks can be short, and recovery quick.
      lockDuration: 5000,
      lockRenewTime: 2000,
      stalledInterval: 1000,
      drainDelay: BLOCK_SECONDS,
      runRetryDelay: RETRY_MS,
      limiter: UNREACHABLE_LIMIT,
      maximumRateLimitDelay: BLOCK_SECONDS * 1000,
      settings: REPEAT_SETTINGS,
      telemetry: reporter.tracing?.telemetry,
      skipVersionCheck: true,
      removeOnComplete: { count: RETENTION.completed },
      removeOnFail: { count: RETENTION.failed },
    });
    this.time = time;
    followClock(this.backend, time);
    this.on('error', (error) => this.sealed || reporter.failed('consuming jobs', error));
    this.run().catch((error) => this.emit('error', error));
  }

  /** When its loop was last seen to advance. A running job counts, since its timeout will end it. */
  get movedAt(): number {
    return this.busy > 0 && this.isRunning() ? performance.now() : this.lastMove;
  }

  /** A lost wake-up then costs a second at most. */
  override get maximumBlockTimeout(): number {
    return BLOCK_SECONDS;
  }

  /** Stops taking jobs, and resolves once those in hand are finished in Redis. */
  async drain(): Promise<void> {
    await this.pause(true);
    // A job that was fetched with the end of another starts a turn later.
    do {
      if (this.busy > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
      await nextTurn();
    } while (this.busy > 0);
    this.sealed = true;
  }

  /** Never waits for Redis or for jobs: a plain `close()` can hang, and cannot be forced afterwards. */
  async end(): Promise<void> {
    this.sealed = true;
    await this.close(true);
  }

  override processJob(...args: Parameters<Worker['processJob']>): ReturnType<Worker['processJob']> {
    // BullMQ renews the job's lock by how far the host's clock is past this.
    args[0].processedOn = Date.now();
    return this.counted(super.processJob(...args));
  }

  protected override getBlockTimeout(blockUntil: number): number {
    this.lastMove = performance.now();
    // Without its version check BullMQ assumes Redis 5, and rounds each wait up to a whole second.
    const { blockingConnection } = this.backend;
    if (blockingConnection) blockingConnection.capabilities.canDoubleTimeout = true;
    // From Redis's clock to the host's. 0 means that no job is delayed.
    return super.getBlockTimeout(blockUntil && blockUntil - Math.floor(this.time.now()) + Date.now());
  }

  protected override async moveToActive(token: string, name?: string): Promise<Job> {
    if (this.sealed || this.lull.skipsFetch()) return undefined as never;
    try {
      return await this.counted(super.moveToActive(token, name));
    } catch (error) {
      // BullMQ would try again at once, and spin while Redis is out of memory or read-only.
      if (!this.sealed) await sleep(RETRY_MS, undefined, { ref: false });
      throw error;
    }
  }

  private async counted<T>(work: Promise<T>): Promise<T> {
    this.busy++;
    try {
      return await work;
    } finally {
      this.lastMove = performance.now();
      if (--this.busy === 0) this.onIdle?.();
    }
  }
}

async function deliver(job: Job, token: string | undefined, process: Processor): Promise<string> {
  const result = await process({
    id: job.id as string,
    data: job.data,
    starts: job.attemptsStarted,
    stalled: job.stalledCounter > 0,
    traced: job.opts.telemetry?.metadata !== undefined,
    deduplicationId: job.deduplicationId,
    tickAt: job.opts.prevMillis,
  });
  if (result.kind === 'done') return result.summary;
  if (result.kind === 'failed') throw new UnrecoverableError(result.message);
  if (result.kind === 'pass') {
    // Not `moveToWait`, which wakes nobody for a job with a priority.
    await job.moveToDelayed(Date.now(), token);
    // This slot fetches as soon as it is free, and would beat the worker that was just woken.
    await sleep(HEAD_START_MS);
    throw new DelayedError();
  }
  if (result.data !== undefined) await job.updateData(result.data);
  if (result.delayMs === 0) {
    await job.moveToWait(token);
    throw new WaitingError();
  }
  await job.moveToDelayed(Date.now() + result.delayMs, token);
  throw new DelayedError();
}
