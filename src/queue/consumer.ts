import { setTimeout as sleep } from 'node:timers/promises';
import { DelayedError, type Job, UnrecoverableError, WaitingError } from 'bullmq';
import type { Reporter } from '../observability/reporter.js';
import type { Address } from '../redis/address.js';
import { type Client, connect } from '../redis/client.js';
import type { ServerTime } from '../redis/clock.js';
import { type Names, queueName } from '../redis/names.js';
import { ClockedWorker, endCopiesWith } from './bullmq-internals.js';
import { RETENTION } from './job.js';
import { REPEAT_SETTINGS } from './repeat.js';

export interface Delivery {
  readonly data: unknown;
  /** How often a worker has picked it up, this time included. */
  readonly starts: number;
  /** A worker died or hung while it held this job. */
  readonly stalled: boolean;
  /** It had finished, and someone has pressed Retry. Forewarm itself never retries a job. */
  readonly retried: boolean;
  /** For a schedule's job, the time of its tick. */
  readonly tickAt: number | undefined;
}

export type JobResult =
  | { readonly kind: 'done'; readonly summary: string }
  | { readonly kind: 'failed'; readonly message: string; readonly stack?: string }
  /** To another worker, at once. */
  | { readonly kind: 'pass'; readonly data?: unknown }
  /** Back to the queue: at the front with a delay of 0. `data` replaces the job's, here and above. */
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

export interface ConsumerOptions {
  readonly client: Client;
  readonly names: Names;
  readonly origin: string;
  /** Jobs in hand at once. The dispatcher decides how many of them load. */
  readonly concurrency: number;
  readonly reporter: Reporter;
  readonly time: ServerTime;
}

export type Consumer = ClockedWorker;

/** Begins to run one queue's jobs. It takes a connection of its own. */
export function startConsumer(options: ConsumerOptions, process: Processor): Consumer {
  const { client, names, origin, concurrency, reporter, time } = options;
  const consumer = new ClockedWorker(
    queueName(origin),
    (job, token) => deliver(job, token, process),
    {
      connection: client,
      prefix: names.queues,
      concurrency,
      // The lease, not the job's lock, keeps loads apart. So locks can be short, and recovery quick.
      lockDuration: 5000,
      lockRenewTime: 2000,
      stalledInterval: 1000,
      drainDelay: BLOCK_SECONDS,
      runRetryDelay: RETRY_MS,
      settings: REPEAT_SETTINGS,
      telemetry: reporter.tracing?.telemetry,
      skipVersionCheck: true,
      removeOnComplete: { count: RETENTION.completed },
      removeOnFail: { count: RETENTION.failed },
    },
    time,
  );
  consumer.on('error', (error) => consumer.sealed || reporter.failed('consuming jobs', error));
  consumer.run().catch((error) => consumer.emit('error', error));
  return consumer;
}

async function deliver(job: Job, token: string | undefined, process: Processor): Promise<string> {
  const result = await process({
    data: job.data,
    starts: job.attemptsStarted,
    stalled: job.stalledCounter > 0,
    retried: job.attemptsMade > 0,
    tickAt: job.opts.prevMillis,
  });
  if (result.kind === 'done') return result.summary;
  if (result.kind === 'failed') {
    // Bull Board shows the stack, and our own would say nothing of the cause.
    throw Object.assign(new UnrecoverableError(result.message), { stack: result.stack ?? result.message });
  }
  if (result.data !== undefined) await job.updateData(result.data);
  if (result.kind === 'pass') {
    // Not `moveToWait`, which wakes nobody for a job with a priority.
    await job.moveToDelayed(Date.now(), token);
    // This slot fetches as soon as it is free, and would beat the worker that was just woken.
    await sleep(HEAD_START_MS);
    throw new DelayedError();
  }
  if (result.delayMs === 0) {
    await job.moveToWait(token);
    throw new WaitingError();
  }
  await job.moveToDelayed(Date.now() + result.delayMs, token);
  throw new DelayedError();
}
