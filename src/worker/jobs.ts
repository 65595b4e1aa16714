import { messageOf } from '../errors.js';
import { definitionId, type Family, slugOf } from '../keys/key.js';
import type { Origin } from '../keys/origin.js';
import type { Loader } from '../origins/handler.js';
import type { Delivery, JobResult } from '../queue/consumer.js';
import { type Ask, JOB_FORMAT, type JobData, jobData } from '../queue/job.js';
import { handBack } from './hand-back.js';
import { Loads, type Report } from './loads.js';
import type { Services } from './services.js';

const LARGEST_BATCH = 1000;
/** Behind a backlog, a quick `load` gets several keys per job, one after another: about this long's worth. */
const RUN = { ms: 8, keys: 32 };
/** If the origin turns slow, the rest of a run goes back to the queue, where pauses and priorities apply. */
const LONGEST_RUN_MS = 50;

/** Works out what a job from an origin's queue is for: which keys, and whose handler. */
export class Jobs {
  readonly loads: Loads;
  private readonly services: Services;

  constructor(services: Services) {
    this.services = services;
    this.loads = new Loads(services);
  }

  async process(origin: Origin, delivery: Delivery): Promise<JobResult> {
    if (this.loads.aborted) return { kind: 'pass' };
    const { data } = jobData.safeParse(delivery.data);
    if (data === undefined) {
      return { kind: 'done', summary: `ignored: not a Forewarm job of format ${JOB_FORMAT}` };
    }
    try {
      return await this.run(origin, data, delivery);
    } catch (error) {
      if (!this.loads.aborted) this.services.reporter.failed('running a job', error);
      return { kind: 'failed', message: messageOf(error) };
    }
  }

  private async run(origin: Origin, data: JobData, delivery: Delivery): Promise<JobResult> {
    const { pattern, version } = data;
    const handler = this.services.handlers.get(definitionId(pattern, version));
    if (handler?.key.origin.name !== origin.name) {
      const result = await handBack(this.services, { ...data, origin: origin.name }, delivery, data.at);
      if (result.kind === 'failed' && data.asks.length === 0) {
        await this.take(
          { pattern, version, origin, slug: slugOf(pattern, version) },
          delivery,
          LARGEST_BATCH,
        );
      }
      return result;
    }

    const asks =
      data.asks.length > 0 ? data.asks : await this.take(handler.key, delivery, this.keysPerJob(handler));
    const { tracing } = this.services.reporter;
    const report: Report = { outcomes: [], failure: undefined };
    // A stalled job keeps all its keys, since it may have to come back for those that are still leased.
    const yieldAt = delivery.stalled ? Infinity : performance.now() + LONGEST_RUN_MS;
    for (let start = 0; start < asks.length; start += handler.batchSize) {
      if (start > 0 && performance.now() > yieldAt)
        return { kind: 'later', delayMs: 0, data: { ...data, asks: asks.slice(start) } };
      const slice = asks.slice(start, start + handler.batchSize);
      const load = (): Promise<boolean> => this.loads.run(handler, slice, report);
      // BullMQ continues the trace of a job that one read added. A batch joins that of its first read.
      const trace = tracing && !delivery.traced ? slice.find((ask) => ask.trace)?.trace : undefined;
      if (!(await (trace ? tracing?.within(trace, load) : load())))
        return this.loads.aborted ? { kind: 'pass' } : { kind: 'later', delayMs: 0 };
    }
    // The lease may be that of the worker which died with this job. Then nobody else will finish it.
    if (delivery.stalled && report.outcomes.includes('skipped: busy')) return { kind: 'later', delayMs: 500 };
    if (report.failure !== undefined) return { kind: 'failed', message: report.failure };
    return { kind: 'done', summary: summarise(report.outcomes) };
  }

  private keysPerJob(handler: Loader): number {
    if (handler.loadMany !== undefined || handler.key.origin.rateLimit !== undefined)
      return handler.batchSize;
    return Math.max(1, Math.min(RUN.keys, Math.floor(RUN.ms / this.loads.usualMs(handler))));
  }

  private async take(family: Family, { id, deduplicationId = '' }: Delivery, size: number): Promise<Ask[]> {
    const { queues, producer, reporter } = this.services;
    const { data, rest } = await queues.backlog.take(
      family.origin.name,
      family.slug,
      { id, deduplicationId },
      size,
    );
    if (rest !== undefined) {
      // Not awaited: the next batch starts in another slot while this one loads.
      producer
        .follow(family, rest)
        .catch((error) => this.loads.aborted || reporter.failed('queueing the next batch', error));
    }
    return data === null ? [] : (JSON.parse(data) as JobData).asks;
  }
}

/** What Bull Board shows as the job's result. */
function summarise(outcomes: readonly string[]): string {
  if (outcomes.length === 1) return outcomes[0] as string;
  const counts = new Map<string, number>();
  for (const outcome of outcomes) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  return Array.from(counts, ([outcome, count]) => `${count} ${outcome}`).join(', ') || 'nothing to do';
}
