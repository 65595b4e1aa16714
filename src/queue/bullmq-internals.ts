// Everything that relies on what BullMQ does not document. Its version is pinned: read this against a new one.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import {
  type Job,
  type JobsOptions,
  type Queue,
  type RedisQueueBackend,
  Worker,
  type WorkerOptions,
} from 'bullmq';
import type { Client } from '../redis/client.js';
import type { ServerTime } from '../redis/clock.js';
import { closedError } from '../redis/connection.js';
import { REPEAT_SETTINGS } from './repeat.js';

/** Whether a queue has any unfinished job, in one command. BullMQ's own count is a script of several. */
export async function hasJobs(client: Client, queue: Queue): Promise<boolean> {
  const lists = ['wait', 'prioritized', 'active', 'delayed'].map((state) => queue.toKey(state));
  return (await client.exists(lists)) > 0;
}

/** The scripts that delay jobs or promote the delayed ones. Each is told the time by its caller. */
const TIMED = new Set([
  'moveToActive',
  'moveToFinished',
  'moveToDelayed',
  'addJobScheduler',
  'updateJobScheduler',
]);

/** BullMQ times delayed jobs and ticks by `Date.now()`, and takes no other clock. This puts Redis's in its place. */
export function followClock(backend: RedisQueueBackend, time: ServerTime): void {
  // Bull Board can use a queue before the clock has been read.
  const now = (): number => Math.floor(time.now()) || Date.now();
  const execCommand = backend.execCommand.bind(backend);
  const addJob = backend.addJobToTransaction.bind(backend);
  const addScheduler = backend.addJobScheduler.bind(backend);
  const updateScheduler = backend.updateJobSchedulerNextMillis.bind(backend);

  backend.execCommand = (client, script, args) => {
    // By value, since BullMQ's releases move their arguments about. A tick's own time comes earlier.
    const index = TIMED.has(script) ? args.findLastIndex(isHostTime) : -1;
    return execCommand(client, script, index < 0 ? args : args.with(index, now()));
  };
  backend.addJobToTransaction = (client, job, ...rest) =>
    addJob(client, { ...job, timestamp: now() }, ...rest);

  // Not in the repeat strategy: BullMQ moves its answer up to the host's time.
  backend.addJobScheduler = (id, _next, data, template, repeat, opts, ...rest) => {
    const tick = tickAfter(now(), data, opts);
    return addScheduler(id, tick.prevMillis, data, template, repeat, tick, ...rest);
  };
  backend.updateJobSchedulerNextMillis = (id, _next, data, opts, lastJobId) => {
    // The last tick can have been promoted early: by hand, or by a worker whose reading is a little ahead.
    const tick = tickAfter(Math.max(now(), Number(lastJobId?.split(':').at(-1))), data, opts);
    return updateScheduler(id, tick.prevMillis, data, tick, lastJobId);
  };
}

function isHostTime(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value - Date.now()) < 60_000;
}

/** The options of a schedule's next job, in which BullMQ calls the job's own time `prevMillis`. */
function tickAfter(after: number, data: string, opts: JobsOptions) {
  const { repeat } = opts as { repeat: object };
  return { ...opts, prevMillis: REPEAT_SETTINGS.repeatStrategy(after, repeat, JSON.parse(data).pattern) };
}

/**
 * BullMQ blocks on a copy of the client. If it is waiting for that to reconnect when the worker closes, it
 * takes the closed connection for a broken one and opens it again, and the process never exits.
 */
export function endCopiesWith(client: Client): void {
  const duplicate = client.duplicate.bind(client) as (...args: unknown[]) => Client;
  const copyOf = (...args: unknown[]): Client => {
    const copy = duplicate(...args);
    const reconnect = copy.connect.bind(copy);
    const disconnect = (): void => copy.disconnect();
    copy.connect = () => (client.status === 'end' ? Promise.reject(closedError()) : reconnect());
    copy.on('error', () => {});
    copy.on('connecting', () => client.off('end', disconnect).once('end', disconnect));
    copy.on('end', () => client.off('end', disconnect));
    client.once('end', disconnect);
    return copy;
  };
  Object.assign(client, { duplicate: copyOf });
}

/** A BullMQ worker that goes by Redis's clock, and whose end never waits for Redis. */
export class ClockedWorker extends Worker {
  /** It fetches no more jobs, and its errors no longer matter. */
  sealed = false;
  private readonly time: ServerTime;
  private lastMove = performance.now();
  private busy = 0;
  private onIdle: (() => void) | undefined;

  constructor(
    name: string,
    process: (job: Job, token?: string) => Promise<string>,
    options: WorkerOptions,
    time: ServerTime,
  ) {
    super(name, process, { ...options, autorun: false });
    this.time = time;
    followClock(this.backend, time);
  }

  /** When its loop was last seen to advance. A job in hand counts, since its load's timeout will end it. */
  get movedAt(): number {
    return this.busy > 0 && this.isRunning() ? performance.now() : this.lastMove;
  }

  /** Also while a job is delayed, so that a lost wake-up costs no more than this. */
  override get maximumBlockTimeout(): number {
    return this.opts.drainDelay as number;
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
    if (this.sealed) return undefined as never;
    try {
      return await this.counted(super.moveToActive(token, name));
    } catch (error) {
      // BullMQ would try again at once, and spin while Redis is out of memory or read-only.
      if (!this.sealed) await sleep(this.opts.runRetryDelay, undefined, { ref: false });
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
