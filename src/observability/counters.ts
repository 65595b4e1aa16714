import { type LoadOutcome, REASONS, type ReadStatus, type Reason, type SkipCause } from './events.js';

/** Upper bounds, in milliseconds. */
const SPANS = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000];
const AGES = [1000, 5000, 15_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000, 86_400_000];

export class Histogram {
  readonly bounds: readonly number[];
  /** Per bucket, not cumulative. The last has no upper bound. */
  readonly counts: Float64Array;
  sum = 0;

  constructor(bounds: readonly number[]) {
    this.bounds = bounds;
    this.counts = new Float64Array(bounds.length + 1);
  }

  get count(): number {
    return this.counts.reduce((total, count) => total + count, 0);
  }

  observe(ms: number, weight: number): void {
    const { bounds } = this;
    let bucket = 0;
    while (bucket < bounds.length && ms > (bounds[bucket] as number)) bucket++;
    (this.counts[bucket] as number) += weight;
    this.sum += ms * weight;
  }
}

/**
 * What has happened to one key definition in this process. Plain numbers, since a labelled Prometheus
 * counter costs more than a local hit does. Metrics and the fleet's statistics both read from here.
 */
export class Counters {
  readonly reads: Record<ReadStatus | 'error', number> = { fresh: 0, stale: 0, absent: 0, miss: 0, error: 0 };
  /** Reads that found nothing to serve, however they ended. */
  misses = 0;
  /** Reads that threw `OVERLOADED`. They are among the errors too. */
  shed = 0;
  /** Reads that a local copy answered. */
  localHits = 0;
  /** What its local copies count against `localMaxBytes`. */
  localBytes = 0;
  readonly waitTime = new Histogram(SPANS);
  readonly age = new Histogram(AGES);
  readonly asks: Partial<Record<Reason, number>> = {};
  /** Failures start at 0: a rate misses the first event of a series that appears with it. */
  readonly loads = Object.fromEntries(REASONS.map((reason) => [reason, { stored: 0, failed: 0 }])) as Record<
    Reason,
    Partial<Record<LoadOutcome, number>>
  >;
  readonly skips: Record<SkipCause, number> = { fresh: 0, busy: 0, backoff: 0, unwanted: 0 };
  /** Per origin call. */
  readonly loadTime = new Histogram(SPANS);
  readonly queueTime = new Histogram(SPANS);
  /** Loads begun because another worker's lease had lapsed. */
  takeovers = 0;

  loaded(reason: Reason, outcome: LoadOutcome): void {
    increment(this.loads[reason], outcome);
  }

  loadsBy(outcomes: readonly LoadOutcome[], reasons: readonly Reason[] = REASONS): number {
    let total = 0;
    for (const reason of reasons) for (const outcome of outcomes) total += this.loads[reason][outcome] ?? 0;
    return total;
  }

  totals(): Totals {
    const { fresh, stale, absent, miss, error } = this.reads;
    const { waitTime, loadTime, queueTime } = this;
    return {
      reads: fresh + stale + absent + miss + error,
      misses: this.misses,
      localHits: this.localHits,
      stale,
      errors: error,
      shed: this.shed,
      waits: waitTime.count,
      waitMs: waitTime.sum,
      calls: loadTime.count,
      callMs: loadTime.sum,
      loads: queueTime.count,
      queueMs: queueTime.sum,
      lateLoads: this.loadsBy(['stored', 'absent'], ['miss']),
      failed: this.loadsBy(['failed']),
      discarded: this.loadsBy(['discarded']),
      lost: this.loadsBy(['lost']),
      takeovers: this.takeovers,
    };
  }
}

export function increment<Name extends string>(counts: Partial<Record<Name, number>>, name: Name): void {
  counts[name] = (counts[name] ?? 0) + 1;
}

/** The counts that the fleet adds up. Each `…Ms` is a sum, over the count before it. */
export interface Totals {
  reads: number;
  /** Reads that found nothing to serve. */
  misses: number;
  /** Reads that a local copy answered. */
  localHits: number;
  stale: number;
  errors: number;
  /** The errors that were `OVERLOADED`. */
  shed: number;
  waits: number;
  waitMs: number;
  /** Origin calls. A batch is one call. */
  calls: number;
  callMs: number;
  /** Keys loaded, whatever the outcome. */
  loads: number;
  queueMs: number;
  /** Keys that were loaded only once a read had missed them. */
  lateLoads: number;
  failed: number;
  /** Results thrown away because the key was invalidated during the load. */
  discarded: number;
  /** Results thrown away because the lease was gone. */
  lost: number;
  takeovers: number;
}
