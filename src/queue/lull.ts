import type { IQueueBackend } from 'bullmq';

/** A little more than the second between a worker's looks at its queues. */
const TRUSTED_MS = 1500;

/**
 * Spares Redis a consumer's polling while its queue is empty. Each second BullMQ tries to fetch a job and
 * checks for stalled ones, which only repeats what the worker's own look at the queue has just found.
 * Without a recent look, the polling goes on as usual.
 */
export class Lull {
  private emptyAt = Number.NEGATIVE_INFINITY;
  private wokenAt = Number.NEGATIVE_INFINITY;
  private waitedInVain = false;

  constructor(backend: IQueueBackend) {
    const waitForJob = backend.waitForJob.bind(backend);
    const moveStalledJobsToWait = backend.moveStalledJobsToWait.bind(backend);
    backend.waitForJob = async (seconds) => {
      const marker = await waitForJob(seconds);
      if (marker) this.wokenAt = performance.now();
      this.waitedInVain = !marker;
      return marker;
    };
    backend.moveStalledJobsToWait = async () => (this.holds ? [] : moveStalledJobsToWait());
  }

  /** `askedAt` is when the look was sent, so that a wake-up that crossed it counts for more. */
  observe(empty: boolean, askedAt: number): void {
    this.emptyAt = empty ? askedAt : Number.NEGATIVE_INFINITY;
  }

  /** Only the fetch that follows a wait which nothing ended is ever skipped. */
  skipsFetch(): boolean {
    const skips = this.waitedInVain && this.holds;
    this.waitedInVain = false;
    return skips;
  }

  private get holds(): boolean {
    return this.emptyAt > this.wokenAt && performance.now() - this.emptyAt < TRUSTED_MS;
  }
}
