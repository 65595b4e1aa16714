import { NO_TIMING, pendingEntry } from '../../entries/pending-entry.js';
import { ForewarmError } from '../../errors.js';
import type { Origin } from '../../keys/origin.js';
import type { Reporter } from '../../observability/reporter.js';
import type { Loader } from '../../origins/handler.js';
import { type LoadResult, OriginCall, type Task } from '../../origins/origin-call.js';
import { waitTimeout } from './diagnosis.js';
import type { Waiting } from './waiting.js';

/** Calls at once per origin. Every reader has its own, and none can know of the others while Redis is gone. */
const MOST_CALLS = 8;

/** The reads of one key that the next load will answer. */
interface Flight extends Task {
  readonly handler: Loader;
  readonly entryKey: string;
  readonly reads: Map<Waiting, NodeJS.Timeout>;
}

/** Loads one origin's keys in the reader's own process, while Redis is out of reach. It stores nothing. */
export class Fallback {
  private readonly queued = new Map<string, Flight>();
  private readonly running = new Map<OriginCall, readonly Flight[]>();
  private readonly loading = new Set<string>();
  private readonly origin: Origin;
  private readonly reporter: Reporter;
  private scheduled = false;
  private resumeAt = 0;
  private closed: ForewarmError | undefined;

  constructor(origin: Origin, reporter: Reporter) {
    this.origin = origin;
    this.reporter = reporter;
  }

  /**
   * A read never joins a load that has begun: another process may reach Redis, and have invalidated the
   * key since. It shares the next one.
   */
  add(handler: Loader, read: Waiting, withinMs: number): void {
    if (this.closed) {
      read.reject(this.closed);
      return;
    }
    const { entryKey, name, params } = read;
    let flight = this.queued.get(entryKey);
    if (flight === undefined) {
      if (this.queued.size >= this.origin.maxBacklog) {
        read.reject(
          new ForewarmError(
            'OVERLOADED',
            `Redis is unavailable, and the fallback for ${this.origin.name} is at its maxBacklog`,
          ),
        );
        return;
      }
      flight = {
        handler,
        entryKey,
        name,
        params,
        reason: 'miss',
        previous: async () => undefined,
        reads: new Map(),
      };
      this.queued.set(entryKey, flight);
    }
    flight.reads.set(
      read,
      setTimeout(() => this.timeOut(flight, read), withinMs),
    );
    this.schedule();
  }

  close(error: ForewarmError): void {
    this.closed = error;
    for (const flight of this.queued.values()) this.answer(flight, { kind: 'failed', error });
    this.queued.clear();
    for (const [call, flights] of this.running) {
      for (const flight of flights) this.answer(flight, { kind: 'failed', error });
      call.cancel('The reader was closed');
    }
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    // A turn later, when all the reads that the same failure has hit are here.
    const pauseMs = this.resumeAt - performance.now();
    if (pauseMs > 0) setTimeout(() => this.startCalls(), pauseMs).unref();
    else setImmediate(() => this.startCalls());
  }

  private startCalls(): void {
    const { concurrency = MOST_CALLS, rateLimit } = this.origin;
    this.scheduled = false;
    while (this.running.size < Math.min(concurrency, MOST_CALLS) && this.queued.size > 0) {
      if (performance.now() < this.resumeAt) {
        this.schedule();
        return;
      }
      const flights = this.nextBatch();
      if (flights.length === 0) return;
      if (rateLimit) this.resumeAt = performance.now() + rateLimit.per / rateLimit.max;
      void this.call(flights);
    }
  }

  private nextBatch(): Flight[] {
    const batch: Flight[] = [];
    for (const flight of this.queued.values()) {
      if (this.loading.has(flight.entryKey) || flight.handler !== (batch[0] ?? flight).handler) continue;
      this.queued.delete(flight.entryKey);
      this.loading.add(flight.entryKey);
      if (batch.push(flight) === flight.handler.batchSize) break;
    }
    return batch;
  }

  private async call(flights: Flight[]): Promise<void> {
    const call = new OriginCall((flights[0] as Flight).handler, flights, this.reporter.log);
    this.running.set(call, flights);
    const results = await call.results;
    this.running.delete(call);
    this.pause(call.pauseMs);
    flights.forEach((flight, index) => {
      this.loading.delete(flight.entryKey);
      this.answer(flight, results[index] as LoadResult);
    });
    if (this.queued.size > 0) this.schedule();
  }

  private pause(ms: number | undefined): void {
    if (ms) this.resumeAt = Math.max(this.resumeAt, performance.now() + ms);
  }

  private answer({ handler, reads, name }: Flight, result: LoadResult): void {
    if (result.kind === 'failed') this.pause(result.pauseMs);
    // Through the stored form, so that each caller gets a copy of its own, as from Redis.
    const entry =
      result.kind === 'loaded' ? pendingEntry(handler.key, result, NO_TIMING, 0).entry : undefined;
    for (const [read, timer] of reads) {
      clearTimeout(timer);
      if (result.kind === 'failed') read.reject(result.error);
      else if (!entry || !read.offerOwn(entry, 0))
        read.reject(new ForewarmError('INVALID_VALUE', `The value of ${name} cannot be decoded`));
    }
    reads.clear();
  }

  private timeOut(flight: Flight, read: Waiting): void {
    flight.reads.delete(read);
    if (flight.reads.size === 0 && this.queued.get(flight.entryKey) === flight)
      this.queued.delete(flight.entryKey);
    read.reject(
      waitTimeout(read.name, read.wait, 'Redis is unavailable, and the fallback has not loaded it yet'),
    );
  }
}
