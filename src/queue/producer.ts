import { createHash } from 'node:crypto';
import type { JobsOptions } from 'bullmq';
import { ForewarmError } from '../errors.js';
import type { Family } from '../keys/key.js';
import type { Reason } from '../observability/events.js';
import type { Reporter } from '../observability/reporter.js';
import { Batcher } from '../redis/batcher.js';
import type { Lane, Rest, Screened } from './backlog.js';
import { JOB_FORMAT, type JobData, PRIORITY, type Urgency, urgencyOf } from './job.js';
import type { Queues } from './queues.js';

export interface Request {
  readonly key: string;
  readonly reason: Reason;
  /** From `Naming.pack`. */
  readonly params: string;
  readonly seen: number;
  readonly trace?: string | undefined;
}

interface NewJob {
  readonly name: string;
  readonly data: JobData;
  readonly opts: JobsOptions;
}

const ASKS_PER_CALL = 256;

/** Turns requests for loads into deduplicated jobs. */
export class Producer {
  private readonly lanes = new WeakMap<Family, Partial<Record<Urgency, Batcher<Request, number>>>>();
  /** Remembered, so that keys still gather in the second after a wipe, before a worker says so again. */
  private readonly batched = new WeakSet<Family>();
  private readonly queues: Queues;
  private readonly reporter: Reporter;

  constructor(queues: Queues, reporter: Reporter) {
    this.queues = queues;
    this.reporter = reporter;
  }

  /** Resolves once the key is queued, with the ms for which its origin is paused. */
  ask(family: Family, urgency: Urgency, request: Request): Promise<number> {
    const lanes = this.lanes.get(family) ?? {};
    this.lanes.set(family, lanes);
    lanes[urgency] ??= new Batcher((requests) => this.send(family, urgency, requests), {
      weight: ASKS_PER_CALL,
      inFlight: 2,
    });
    const lane = lanes[urgency];
    return lane.size < family.origin.maxBacklog ? lane.add(request) : Promise.reject(overloaded(family));
  }

  /** Makes sure that a job is on its way to take the pattern's pending keys. */
  async nudge(family: Family, urgency: Urgency): Promise<void> {
    await this.send(family, urgency, []);
  }

  /** Adds jobs for the keys that a batch has left. Two at a time, they soon fill every free slot of the fleet. */
  follow(family: Family, { priority, at, spread }: Rest): Promise<unknown> {
    const job = batchJob(family, urgencyOf(priority), at);
    return this.add(family, spread ? [job, { ...job, opts: { priority } }] : [job]);
  }

  /** One delayed job for some keys. Its id is its own, or its delay would swallow the asks of misses. */
  askLater(
    family: Family,
    groups: readonly { requests: Request[]; at: number; delay: number }[],
  ): Promise<unknown> {
    return this.add(
      family,
      groups.map(({ requests, at, delay }) => {
        const [{ key }] = requests as [Request];
        // Of all its keys: under the first one's id, a group that has grown would pass for a duplicate.
        const members = JSON.stringify(requests.map(({ key, seen }) => `${seen} ${key}`).sort());
        const digest = createHash('sha256').update(members).digest('base64url');
        const deduplication = { id: `#${family.slug}:ahead:${digest}` };
        const name = requests.length === 1 ? key : family.pattern;
        const asks = requests.map((request) => ({ ...request, at }));
        return {
          name,
          data: dataOf(family, at, asks),
          opts: { priority: PRIORITY.refresh, delay, deduplication },
        };
      }),
    );
  }

  private async send(family: Family, urgency: Urgency, requests: Request[]): Promise<(number | Error)[]> {
    const lane = laneOf(family, urgency);
    const { priority } = lane;
    const screened = requests.map((request) => toScreen(family, urgency, request));
    const { now, verdicts, orphans, batched, needsBatchJob, pausedMs } = await this.queues.backlog.screen(
      lane,
      screened,
      this.batched.has(family),
    );
    if (batched) this.batched.add(family);
    else this.batched.delete(family);

    const jobs: NewJob[] = [];
    requests.forEach((request, index) => {
      if (verdicts[index] !== 'add') return;
      const data = dataOf(family, now, [{ ...request, at: now, waiting: lane.onlyWaiters || undefined }]);
      const opts = { priority, deduplication: screened[index]?.deduplication };
      jobs.push({
        name: request.key,
        data,
        opts: request.trace ? { ...opts, telemetry: { metadata: request.trace } } : opts,
      });
    });
    if (needsBatchJob) jobs.push(batchJob(family, urgency, now));
    await this.add(family, jobs);
    for (const id of orphans) this.removeOrphan(family, id);
    return verdicts.map((verdict) => (verdict === 'full' ? overloaded(family) : pausedMs));
  }

  private async add({ origin }: Family, jobs: NewJob[]): Promise<unknown> {
    if (jobs.length === 0) return;
    const queue = this.queues.of(origin.name);
    // `addBulk` makes a pipeline, which costs more than it saves on two jobs.
    return this.queues.connection.run<unknown>(() =>
      jobs.length > 2
        ? queue.addBulk(jobs)
        : Promise.all(jobs.map(({ name, data, opts }) => queue.add(name, data, opts))),
    );
  }

  private removeOrphan({ origin }: Family, id: string): void {
    this.queues.connection
      .run(() => this.queues.of(origin.name).remove(id))
      .catch((error) => this.reporter.failed('removing an orphaned job', error));
  }
}

function laneOf({ origin, slug }: Family, urgency: Urgency): Lane {
  return {
    origin,
    slug,
    priority: PRIORITY[urgency],
    onlyWaiters: urgency === 'waiting',
    // Warming leaves room for readers.
    maxBacklog: urgency === 'warm' ? Math.ceil(origin.maxBacklog / 2) : origin.maxBacklog,
    batchId: `#${slug}:${urgency}:batch`,
  };
}

function batchJob(family: Family, urgency: Urgency, at: number): NewJob {
  const { priority, batchId } = laneOf(family, urgency);
  return {
    name: family.pattern,
    data: dataOf(family, at, []),
    opts: { priority, deduplication: { id: batchId } },
  };
}

function toScreen({ slug }: Family, urgency: Urgency, request: Request): Screened {
  const { key, reason } = request;
  return {
    name: key,
    ask: JSON.stringify(request),
    deduplication: {
      // An id per urgency: a key moves up by getting a second job, and the first then finds nothing to do.
      id: `${key}#${slug}:${urgency}`,
      // A running job may be past its commit. Only the asks that hits repeat anyway can be left to it.
      keepLastIfActive: reason !== 'early' && reason !== 'stale',
    },
  };
}

function dataOf({ pattern, version }: Family, at: number, asks: JobData['asks']): JobData {
  return { v: JOB_FORMAT, pattern, version, at, asks };
}

function overloaded({ pattern, origin }: Family): ForewarmError {
  return new ForewarmError(
    'OVERLOADED',
    `The queue for ${pattern} is at its maxBacklog of ${origin.maxBacklog} keys. Add workers, or raise the origin's limits`,
  );
}
