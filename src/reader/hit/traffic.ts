import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import type { Reporter } from '../../observability/reporter.js';
import type { Statistics } from '../../observability/statistics.js';
import { TopKCounter } from '../../observability/top-k-counter.js';
import type { TopKeys } from '../../observability/top-keys.js';
import { clearInterval, setInterval } from '../../redis/timers.js';

const FLUSH_MS = 1000;
/** Up to this many reads a second of one pattern are all counted. Past it, fewer samples do. */
const EXACT_UP_TO = 16_000;
const SAMPLES_PER_FLUSH = 3000;
/** A burst after a quiet second cannot wait for the next flush to thin its samples. */
const SAMPLES_PER_DOUBLING = 1000;
/** How many keys a flush sends per ranking: shared among the patterns, but never fewer than the least. */
const KEYS_PER_FLUSH = { shared: 256, least: 16 };

/** Counts one key definition's reads and misses, by key. */
export class Traffic {
  readonly definition: Definition;
  readonly counters: Record<'reads' | 'misses', TopKCounter> = {
    reads: new TopKCounter(),
    misses: new TopKCounter(),
  };
  private countdown = 1;
  private stride = 1;
  private samples = 0;
  private estimate = 0;
  private readonly meter: TrafficMeter;

  constructor(definition: Definition, meter: TrafficMeter) {
    this.definition = definition;
    this.meter = meter;
  }

  /** Gives how many reads this one stands for; 0 unless it is sampled. */
  read(parsed: { readonly name: string; readonly params: Params }): number {
    return --this.countdown === 0 ? this.sample(parsed.name, parsed.params) : 0;
  }

  missed({ name, params }: { readonly name: string; readonly params: Params }): void {
    this.counters.misses.add(name, params, 1);
    this.meter.watch(this);
  }

  /** Fits the sampling to the second that has passed. */
  recalibrate(): void {
    this.stride = this.estimate <= EXACT_UP_TO ? 1 : Math.round(this.estimate / SAMPLES_PER_FLUSH);
    this.countdown = Math.min(this.countdown, 2 * this.stride - 1);
    this.samples = 0;
    this.estimate = 0;
  }

  private sample(name: string, params: Params): number {
    const weight = this.stride;
    this.counters.reads.add(name, params, weight);
    this.estimate += weight;
    if (this.samples === 0) this.meter.watch(this);
    if (++this.samples >= EXACT_UP_TO && this.samples % SAMPLES_PER_DOUBLING === 0) this.stride *= 2;
    // A random gap, so that a loop over the keys cannot fall into step with the samples.
    this.countdown = 1 + Math.floor(Math.random() * (2 * this.stride - 1));
    return weight;
  }
}

/** Sends a reader's counts to the fleet's top keys and statistics, in the background. */
export class TrafficMeter {
  private readonly active = new Set<Traffic>();
  private readonly topKeys: TopKeys;
  private readonly statistics: Statistics;
  private readonly reporter: Reporter;
  private readonly timer: NodeJS.Timeout;

  constructor(topKeys: TopKeys, statistics: Statistics, reporter: Reporter) {
    this.statistics = statistics;
    this.topKeys = topKeys;
    this.reporter = reporter;
    this.timer = setInterval(() => void this.flush(), FLUSH_MS).unref();
  }

  watch(traffic: Traffic): void {
    this.active.add(traffic);
  }

  close(): Promise<void> {
    clearInterval(this.timer);
    return this.flush();
  }

  private async flush(): Promise<void> {
    const limit = Math.max(KEYS_PER_FLUSH.least, Math.floor(KEYS_PER_FLUSH.shared / this.active.size));
    try {
      const sent = Array.from(this.active, (traffic) => this.send(traffic, limit));
      await Promise.all([...sent, this.statistics.flush(this.reporter.tracked.values())]);
    } catch (error) {
      this.reporter.failed('reporting statistics', error);
    }
  }

  private async send(traffic: Traffic, limit: number): Promise<unknown> {
    const { definition, counters } = traffic;
    traffic.recalibrate();
    if (counters.reads.size === 0 && counters.misses.size === 0) this.active.delete(traffic);
    return this.topKeys.addTop(definition, counters, limit);
  }
}
