import { ForewarmError, messageOf } from '../errors.js';
import { definitionId } from '../keys/key.js';
import type { Origin } from '../keys/origin.js';
import type { Loader } from '../origins/handler.js';
import type { Ending, Requester } from '../origins/load-request.js';
import { paramsOf } from '../origins/load-service.js';
import type { Delivery, JobResult } from '../queue/consumer.js';
import { type JobData, type JobKey, jobData } from '../queue/job.js';
import { migratePendingKeys } from '../queue/migrate-format-1.js';
import { monotonicNow } from '../redis/monotonic.js';
import { handBack } from './hand-back.js';
import { labelOf, resultOf } from './job-result.js';
import type { Services } from './services.js';

/** A stalled job comes back after this for the keys that are still leased. */
const LEASED_RETRY_MS = 500;
/** A job of a pattern whose calls hang makes way for other patterns' jobs for this long. */
const STUCK_RETRY_MS = 1000;

/** A job whose keys are in the dispatcher. */
interface JobInHand {
  readonly handler: Loader;
  readonly warm: boolean;
  readonly requesters: Set<Requester>;
  /** For how long it is put off, if its keys are returned. Undefined passes it to another worker. */
  delayMs?: number;
}

/** Runs the jobs of one origin's queue: hands their keys to its dispatcher, and says what came of them. */
export class Jobs {
  /** How many the consumer fetches at once: enough to fill every slot, with half as many again on their way, or a batch. */
  readonly concurrency: number;
  private readonly services: Services;
  private readonly origin: Origin;
  private readonly inHand = new Set<JobInHand>();

  constructor(services: Services, origin: Origin, slots: number) {
    const handlers = [...services.handlers.values()].filter(({ key }) => key.origin.name === origin.name);
    const largestBatch = Math.max(...handlers.map(({ batchSize }) => batchSize));
    this.services = services;
    this.origin = origin;
    this.concurrency = Math.max(
      Math.ceil(1.5 * Math.min(slots, origin.concurrency ?? slots)),
      Math.min(largestBatch, 100),
    );
  }

  async process(delivery: Delivery): Promise<JobResult> {
    const { data } = jobData.safeParse(delivery.data);
    if (data === undefined) return { kind: 'done', summary: 'ignored: not a Forewarm job of a known format' };
    try {
      return await this.run(data, delivery);
    } catch (error) {
      this.services.reports.failed('running a job', error);
      return { kind: 'failed', message: messageOf(error) };
    }
  }

  /**
   * Jobs that only wait must not keep more useful ones in Redis from being fetched. So a full consumer puts
   * back its newest warming job, and those of patterns that hang.
   */
  makeRoom(): void {
    if (this.inHand.size < this.concurrency) return;
    const dispatcher = this.services.loads.dispatcherOf(this.origin);
    const jobs = [...this.inHand];
    const newestWarm = jobs.findLast(({ warm }) => warm);
    for (const job of jobs) {
      const stuck = dispatcher.isStuck(job.handler);
      if (!stuck && job !== newestWarm) continue;
      job.delayMs = stuck ? STUCK_RETRY_MS : 0;
      dispatcher.withdraw(job.handler, (requester) => job.requesters.has(requester));
    }
  }

  private async run(data: JobData, delivery: Delivery): Promise<JobResult> {
    const { handlers, routes, queues, producer } = this.services;
    const handler = handlers.get(definitionId(data.pattern, data.version));
    // A worker with a newer value schema does the refreshes, or old and new would overwrite each other in turn.
    if (handler?.key.origin.name !== this.origin.name || routes.isSuperseded(handler.key)) {
      return handBack(this.services, { ...data, origin: this.origin.name }, delivery, data.at);
    }
    if (data.asks.length === 0) {
      await migratePendingKeys(handler.key, queues, producer);
      return { kind: 'done', summary: 'its keys have been given jobs' };
    }

    if (delivery.retried) await this.markDue(handler, data.asks);
    const at = delivery.retried ? this.services.queueTime.now() : data.at;
    const warm = data.asks.every(({ reason }) => reason === 'warm');
    const job: JobInHand = { handler, warm, requesters: new Set() };
    this.inHand.add(job);
    const endings = await Promise.all(data.asks.map((key) => this.load(job, key, at)));
    this.inHand.delete(job);

    const keysThat = (matches: (ending: Ending) => boolean): JobKey[] =>
      data.asks.filter((_, index) => matches(endings[index] as Ending));
    // The lease may be that of the worker which died with this job. Then nobody else will finish it.
    const isLeased = (ending: Ending): boolean => delivery.stalled && labelOf(ending) === 'skipped: busy';
    const asks = keysThat((ending) => ending.kind === 'returned' || isLeased(ending));
    if (asks.length === 0) return resultOf(data.asks, endings);
    const delayMs = endings.some(isLeased) ? LEASED_RETRY_MS : job.delayMs;
    return delayMs === undefined
      ? { kind: 'pass', data: { ...data, asks } }
      : { kind: 'later', delayMs, data: { ...data, asks } };
  }

  /** As `refresh` does. Otherwise a key would be skipped, for its backoff or for being fresh. */
  private markDue({ key: definition }: Loader, keys: readonly JobKey[]): Promise<unknown> {
    const { connections, invalidator } = this.services;
    const entryKeyOf = connections.names.entries(definition);
    return Promise.all(keys.map(({ key }) => invalidator.entries.markDue(entryKeyOf(key))));
  }

  /** Hands one key to the dispatcher. From there a refresh takes the same way as a miss. */
  private load(
    job: JobInHand,
    { key, params: packed, reason, seen, trace, replyTo }: JobKey,
    at: number,
  ): Promise<Ending> {
    const { loads, queueTime } = this.services;
    const { handler } = job;
    return new Promise((resolve) => {
      const finish = (ending: Ending): void => {
        if (replyTo) loads.tellIfRefused(handler, key, replyTo, ending);
        resolve(ending);
      };
      const params = paramsOf(handler, key, packed);
      if (params instanceof ForewarmError) return finish({ kind: 'refused', error: params });
      const requester = { replyTo, finish };
      job.requesters.add(requester);
      loads.dispatcherOf(this.origin).add(handler, {
        name: key,
        params,
        urgency: job.warm ? 'warm' : 'refresh',
        reason,
        seen,
        askedAt: monotonicNow() - Math.max(0, queueTime.now() - at),
        deadline: Infinity,
        wantedUntil: Infinity,
        trace,
        requesters: [requester],
      });
    });
  }
}
