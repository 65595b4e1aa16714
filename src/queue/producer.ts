import { hash, randomBytes } from 'node:crypto';
import type { JobsOptions } from 'bullmq';
import { LRUCache } from 'lru-cache';
import type { Definition } from '../keys/key.js';
import type { Reporter } from '../observability/reporter.js';
import { Batcher } from '../redis/batcher.js';
import type { ServerTime } from '../redis/clock.js';
import { monotonicNow } from '../redis/monotonic.js';
import { backlogFull, JOB_FORMAT, type JobData, type JobKey, type JobUrgency, PRIORITY } from './job.js';
import type { Notices } from './notices.js';
import type { Queues } from './queues.js';
import type { Routes } from './routes.js';

const KEYS_PER_STEP = 1024;
/** Up to this many keys of a `load` handler get a job each, and no job of such a handler holds more. */
const FEW_KEYS = 32;
/** More keys than that make at least this many jobs, for several workers to share. */
const LEAST_JOBS = 8;
/** A queue's length is read this often, and in between this process counts what it adds. */
const RECOUNT_MS = 1000;
/** Well within the time for which a worker goes on watching a queue after a notice. */
const NOTIFY_EVERY_MS = 2000;
const REMEMBERED_KEYS = 50_000;

interface NewJob {
  readonly name: string;
  readonly data: JobData;
  readonly opts: JobsOptions & { jobId: string; deduplication: { id: string } };
}

interface OriginQueue {
  /** Keys in it, as far as this process knows. */
  keys: number;
  /** What the last count in Redis gave. */
  counted: number;
  countedAt: number;
  notifiedAt: number;
}

export interface ProducerServices {
  readonly queues: Queues;
  readonly routes: Routes;
  readonly notices: Notices;
  readonly queueTime: ServerTime;
  readonly reporter: Reporter;
}

/** Turns refreshes into deduplicated BullMQ jobs. Keys that are asked for together share jobs. */
export class Producer {
  private readonly services: ProducerServices;
  private readonly batchers = new WeakMap<
    Definition,
    Partial<Record<JobUrgency, Batcher<JobKey, undefined>>>
  >();
  private readonly origins = new Map<string, OriginQueue>();
  /** BullMQ deduplicates a shared job only as a whole, so this remembers which job each of its keys went into. */
  private readonly sharedJobs = new LRUCache<string, string>({
    maxSize: REMEMBERED_KEYS,
    sizeCalculation: () => 1,
  });
  private readonly idPrefix = randomBytes(4).toString('hex');
  private jobsMade = 0;

  constructor(services: ProducerServices) {
    this.services = services;
  }

  /** Resolves once the key is queued. */
  enqueue(definition: Definition, urgency: JobUrgency, key: JobKey): Promise<undefined> {
    const batchers = this.batchers.getOrInsertComputed(definition, () => ({}));
    batchers[urgency] ??= new Batcher((keys) => this.send(definition, urgency, keys), {
      weight: KEYS_PER_STEP,
      // A second step would not see the jobs that the first is adding, and would queue their keys again.
      inFlight: 1,
    });
    const batcher = batchers[urgency];
    return batcher.size < definition.origin.maxBacklog
      ? batcher.add(key)
      : Promise.reject(backlogFull(definition));
  }

  /** One delayed job for each group. Its id is its own, or its delay would swallow other refreshes of its keys. */
  enqueueLater(
    definition: Definition,
    groups: readonly { keys: JobKey[]; delay: number }[],
  ): Promise<unknown> {
    const jobs = groups.map(({ keys, delay }) => {
      const job = this.jobOf(definition, 'refresh', keys, delay);
      return {
        ...job,
        opts: { ...job.opts, delay, deduplication: { id: `ahead:${digestOf(definition, keys)}` } },
      };
    });
    return this.add(definition, jobs);
  }

  /** Adds jobs for the keys that need one, as far as there is room. Gives an error for each key that is refused. */
  private async send(
    definition: Definition,
    urgency: JobUrgency,
    keys: JobKey[],
  ): Promise<(undefined | Error)[]> {
    const { routes, queueTime } = this.services;
    const [unqueued, room, route] = await Promise.all([
      this.notInSharedJobs(definition, urgency, keys),
      this.roomFor(definition, urgency, keys.length),
      keys.length > 1 ? routes.find(definition) : undefined,
      queueTime.sync(),
    ]);
    const accepted = unqueued.slice(0, room);
    const perJob = keysPerJob(accepted.length, route?.batchSize ?? 1);
    const jobs: NewJob[] = [];
    for (let start = 0; start < accepted.length; start += perJob) {
      jobs.push(this.jobOf(definition, urgency, accepted.slice(start, start + perJob), 0));
    }

    this.originOf(definition).keys += accepted.length;
    const ids = await this.add(definition, jobs);
    jobs.forEach(({ data: { asks } }, index) => {
      if (asks.length > 1)
        for (const { key } of asks) this.sharedJobs.set(idOf(definition, urgency, key), ids[index]);
    });
    const refused = new Set(unqueued.slice(room).map(({ key }) => key));
    const error = refused.size > 0 ? backlogFull(definition) : undefined;
    return keys.map(({ key }) => (refused.has(key) ? error : undefined));
  }

  /** The distinct keys that no job of several keys from this process will still load. */
  private async notInSharedJobs(
    definition: Definition,
    urgency: JobUrgency,
    keys: JobKey[],
  ): Promise<JobKey[]> {
    const distinct = [...new Map(keys.map((key) => [key.key, key])).values()];
    const jobIds = distinct.map(({ key }) => this.sharedJobs.get(idOf(definition, urgency, key)));
    const states = new Map<string | undefined, string>();
    await Promise.all(
      Array.from(new Set(jobIds), async (id) => id && states.set(id, await this.stateOf(definition, id))),
    );
    return distinct.filter((key, index) => {
      const state = states.get(jobIds[index]) ?? 'unknown';
      return state === 'active' ? mustFollowRunningJob(key) : isOver(state);
    });
  }

  /** Warming leaves half of the backlog to refreshes. */
  private async roomFor(definition: Definition, urgency: JobUrgency, wanted: number): Promise<number> {
    const { name, maxBacklog } = definition.origin;
    const most = urgency === 'warm' ? Math.ceil(maxBacklog / 2) : maxBacklog;
    const origin = this.originOf(definition);
    if (monotonicNow() - origin.countedAt > RECOUNT_MS || origin.keys + wanted > most) {
      // A recent reading will do only for a full queue. Otherwise it may lack the keys that were added since.
      const { waiting, misses } = await this.services.queues.state(
        name,
        origin.counted >= most ? undefined : 0,
      );
      origin.counted = waiting - misses;
      origin.keys = origin.counted;
      origin.countedAt = monotonicNow();
    }
    return Math.max(0, most - origin.keys);
  }

  /** Gives the id of each job, or of the one that it duplicates. */
  private async add(definition: Definition, jobs: readonly NewJob[]): Promise<string[]> {
    if (jobs.length === 0) return [];
    this.notifyWorkers(definition);
    const added = await this.services.queues.run(definition.origin.name, (queue) =>
      // `addBulk` makes a pipeline, which costs more than it saves on two jobs.
      jobs.length > 2
        ? queue.addBulk([...jobs])
        : Promise.all(jobs.map(({ name, data, opts }) => queue.add(name, data, opts))),
    );
    return Promise.all(
      jobs.map((job, index) => this.unlessOrphaned(definition, job, added[index]?.id as string)),
    );
  }

  /** A job that has been deleted from Redis leaves its deduplication id, which would swallow every later one. */
  private async unlessOrphaned(
    definition: Definition,
    { name, data, opts }: NewJob,
    id: string,
  ): Promise<string> {
    if (id === opts.jobId || !isOver(await this.stateOf(definition, id))) return id;
    return this.services.queues.run(definition.origin.name, async (queue) => {
      await queue.removeDeduplicationKey(opts.deduplication.id);
      return (await queue.add(name, data, opts)).id as string;
    });
  }

  private stateOf({ origin }: Definition, jobId: string): Promise<string> {
    return this.services.queues.run(origin.name, (queue) => queue.getJobState(jobId));
  }

  /** An idle worker does not watch its queues. */
  private notifyWorkers(definition: Definition): void {
    const { notices, reporter } = this.services;
    const origin = this.originOf(definition);
    if (monotonicNow() - origin.notifiedAt < NOTIFY_EVERY_MS) return;
    origin.notifiedAt = monotonicNow();
    notices
      .toAll({ kind: 'jobs', origin: definition.origin.name })
      .catch((error) => error.code === 'CLOSED' || reporter.failed('telling workers of a job', error));
  }

  private originOf({ origin: { name } }: Definition): OriginQueue {
    const origin = this.origins.get(name) ?? {
      keys: 0,
      counted: 0,
      countedAt: -Infinity,
      notifiedAt: -Infinity,
    };
    this.origins.set(name, origin);
    return origin;
  }

  private jobOf(definition: Definition, urgency: JobUrgency, asks: JobKey[], delay: number): NewJob {
    const { pattern, version } = definition;
    const only = asks.length === 1 ? asks[0] : undefined;
    const deduplication = {
      id: idOf(definition, urgency, only?.key ?? digestOf(definition, asks)),
      keepLastIfActive: asks.some(mustFollowRunningJob),
    };
    return {
      name: only?.key ?? pattern,
      data: { v: JOB_FORMAT, pattern, version, at: Math.round(this.services.queueTime.now() + delay), asks },
      opts: {
        jobId: `${this.idPrefix}-${++this.jobsMade}`,
        priority: PRIORITY[urgency],
        deduplication,
        ...(only?.trace && { telemetry: { metadata: only.trace } }),
      },
    };
  }
}

function keysPerJob(keys: number, batchSize: number): number {
  if (batchSize > 1) return batchSize;
  return keys <= FEW_KEYS ? 1 : Math.min(FEW_KEYS, Math.ceil(keys / LEAST_JOBS));
}

function isOver(state: string): boolean {
  return state === 'completed' || state === 'failed' || state === 'unknown';
}

/** A running job may be past its commit. Only what hits or `warm` repeat anyway can be left to it. */
function mustFollowRunningJob({ reason }: JobKey): boolean {
  return reason !== 'early' && reason !== 'stale' && reason !== 'warm';
}

/** One for each urgency: a key moves up by getting a second job, and the first then finds nothing to do. */
function idOf({ slug }: Definition, urgency: JobUrgency, key: string): string {
  return `${key}#${slug}:${urgency}`;
}

function digestOf({ slug }: Definition, keys: readonly JobKey[]): string {
  return hash(
    'sha256',
    JSON.stringify([slug, keys.map(({ key, seen }) => `${seen} ${key}`).sort()]),
    'base64url',
  );
}
