import { Batcher } from '../core/batcher.js';
import { ForewarmError } from '../core/errors.js';
import type { Reason } from '../core/events.js';
import type { Definition } from '../core/key.js';
import type { Params } from '../core/params.js';
import type { Reporter } from '../core/reporter.js';
import { screenAsks } from '../store/backlog.js';
import { JOB_FORMAT, type JobData, PRIORITY, type Urgency } from './job.js';
import type { Queues } from './queues.js';

export interface Request {
  readonly name: string;
  readonly params: Params;
  readonly reason: Reason;
  readonly seen: number;
}

const ASKS_PER_CALL = 128;

/** Turns requests for loads into deduplicated jobs. */
export class Producer {
  private readonly lanes = new WeakMap<Definition, Partial<Record<Urgency, Batcher<Request, void>>>>();
  private readonly queues: Queues;
  private readonly reporter: Reporter;

  constructor(queues: Queues, reporter: Reporter) {
    this.queues = queues;
    this.reporter = reporter;
  }

  /** Resolves once a job for the key is queued. */
  ask(definition: Definition, urgency: Urgency, request: Request): Promise<void> {
    const lanes = this.lanes.get(definition) ?? {};
    this.lanes.set(definition, lanes);
    lanes[urgency] ??= new Batcher((requests) => this.send(definition, urgency, requests), {
      weight: ASKS_PER_CALL,
      inFlight: 2,
    });
    const lane = lanes[urgency];
    return lane.size < definition.origin.maxBacklog
      ? lane.add(request)
      : Promise.reject(overloaded(definition));
  }

  private async send(
    definition: Definition,
    urgency: Urgency,
    requests: Request[],
  ): Promise<(undefined | Error)[]> {
    const { pattern, version, origin, syntax, naming } = definition;
    const { link } = this.queues;
    const queue = this.queues.of(origin.name);
    const deduplications = requests.map(({ name, reason }) => ({
      // An id per urgency: a key moves up by getting a second job, and the first then finds nothing to do.
      id: `${name}#${syntax.fingerprint}:${version}:${urgency}`,
      // A running job may be past its commit. Only the asks that hits repeat anyway can be left to it.
      keepLastIfActive: reason !== 'early' && reason !== 'stale',
    }));
    const { now, verdicts, orphans } = await screenAsks(link, queue, deduplications, origin.maxBacklog);

    const jobs = requests.flatMap(({ name, params, reason, seen }, index) => {
      if (verdicts[index] !== 'add') return [];
      const waiting = urgency === 'waiting' || undefined;
      const ask = { key: name, reason, params: naming.pack(params), seen, at: now, waiting };
      const data: JobData = { v: JOB_FORMAT, pattern, version, asks: [ask] };
      const deduplication = deduplications[index];
      return { name, data, opts: { priority: PRIORITY[urgency], deduplication } };
    });
    const [only] = jobs;
    if (only !== undefined) {
      await link.run<unknown>(() =>
        jobs.length === 1 ? queue.add(only.name, only.data, only.opts) : queue.addBulk(jobs),
      );
    }
    for (const id of orphans) {
      link
        .run(() => queue.remove(id))
        .catch((error) => this.reporter.failed('removing an orphaned job', error));
    }
    return verdicts.map((verdict) => (verdict === 'full' ? overloaded(definition) : undefined));
  }
}

function overloaded({ pattern, origin }: Definition): ForewarmError {
  return new ForewarmError(
    'OVERLOADED',
    `The queue for ${pattern} is at its maxBacklog of ${origin.maxBacklog} keys. Add workers, or raise the origin's limits`,
  );
}
