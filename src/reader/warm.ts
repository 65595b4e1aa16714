import { z } from 'zod';
import { settlesWithin } from '../deadline.js';
import { ForewarmError } from '../errors.js';
import { callback, parseOptions } from '../options.js';
import { abortable } from './hit/read-options.js';
import type { WarmCounts, WarmOptions } from './interface.js';
import type { KeyRuntime } from './key-runtime.js';
import { WarmRead, type WarmSink } from './warm-read.js';
import { parseSource } from './writes/arguments.js';

/** Keys in flight: enough to keep a fleet's batches full, and all that the caller's heap ever holds. */
const WINDOW = 4096;
/** The window is topped up by this many at once, since keys that trickle in make small batches. */
const TOP_UP = 512;
const LEAST_PATIENCE_MS = 1000;
/** More urgent work may hold warming up, but not for ever. */
const GREATEST_PATIENCE_MS = 300_000;

export const warmOptions = z.strictObject({
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: callback<NonNullable<WarmOptions['onProgress']>>().optional(),
  onFailure: callback<NonNullable<WarmOptions['onFailure']>>().optional(),
});

/** One call of `warm`. */
export class Warming implements WarmSink {
  ended = false;
  private readonly counts = { loaded: 0, fresh: 0, absent: 0, failed: 0 };
  private readonly runtime: KeyRuntime;
  private readonly options: z.output<typeof warmOptions>;
  private inFlight = 0;
  private finished = 0;
  private fatal: ForewarmError | undefined;
  private readonly failures: [ForewarmError, number][] = [];
  private awaited: { readonly level: number; readonly reached: () => void } | undefined;

  constructor(runtime: KeyRuntime, options: WarmOptions = {}) {
    this.runtime = runtime;
    this.options = parseOptions('warm', warmOptions, options);
  }

  async run(source: Iterable<unknown> | AsyncIterable<unknown>): Promise<WarmCounts> {
    parseSource('warm', source);
    const inputs = Array.isArray(source) ? Array.from(source, (input) => this.parsedNow(input)) : source;
    try {
      // The source may be silent for long, and an abort must not wait for its next key.
      return await abortable(this.feed(inputs), this.options.signal);
    } finally {
      this.ended = true;
    }
  }

  done(outcome: 'loaded' | 'fresh' | 'absent'): void {
    this.counts[outcome]++;
    this.finishOne();
  }

  failed(index: number, error: ForewarmError): void {
    if (error.code === 'REDIS_UNAVAILABLE' || error.code === 'CLOSED') {
      this.fatal ??= error;
      this.awaited?.reached();
    } else {
      this.counts.failed++;
      this.failures.push([error, index]);
    }
    this.finishOne();
  }

  private async feed(source: Iterable<unknown> | AsyncIterable<unknown>): Promise<WarmCounts> {
    const window = Math.min(WINDOW, Math.ceil(this.runtime.definition.origin.maxBacklog / 2));
    let index = 0;
    for await (const input of source) {
      this.options.signal?.throwIfAborted();
      this.start(input, index++);
      if (this.inFlight >= window) await this.drainTo(window - Math.min(TOP_UP, window));
      else if (index % TOP_UP === 0 || this.fatal) this.report();
    }
    do await this.drainTo(Math.max(0, this.inFlight - TOP_UP));
    while (this.inFlight > 0);
    return { ...this.counts };
  }

  /** An array's params count as they are at the call. A refusal takes their place, until their turn comes. */
  private parsedNow(input: unknown): unknown {
    const { naming } = this.runtime.definition;
    try {
      return naming.asInput(naming.parse(input));
    } catch (refusal) {
      return refusal;
    }
  }

  private start(input: unknown, index: number): void {
    this.inFlight++;
    try {
      if (input instanceof ForewarmError) throw input;
      this.runtime.reads.add(new WarmRead(this.runtime, input, index, this));
    } catch (error) {
      this.failed(index, error as ForewarmError);
    }
  }

  private finishOne(): void {
    this.finished++;
    if (--this.inFlight <= (this.awaited?.level ?? -1)) this.awaited?.reached();
  }

  private async drainTo(level: number): Promise<void> {
    const { definition, waiters } = this.runtime;
    const reached = new Promise<void>((resolve) => (this.awaited = { level, reached: resolve }));
    let progressAt = performance.now();
    while (this.inFlight > level && !this.fatal) {
      const before = this.finished;
      if (await settlesWithin(reached, 250)) break;
      this.report();
      if (this.finished !== before) progressAt = performance.now();
      const idleMs = performance.now() - progressAt;
      if (idleMs < Math.max(definition.policy.wait, LEAST_PATIENCE_MS)) continue;
      const { cause, hopeless } = await waiters.diagnose(definition);
      if (hopeless || idleMs > GREATEST_PATIENCE_MS) {
        throw new ForewarmError('WAIT_TIMEOUT', `Warming ${definition.pattern} has stopped: ${cause}`);
      }
    }
    this.awaited = undefined;
    this.report();
  }

  /** The caller's callbacks run here, so that what they throw rejects the call. */
  private report(): void {
    const { signal, onProgress, onFailure } = this.options;
    signal?.throwIfAborted();
    for (const [error, index] of this.failures.splice(0)) {
      if (onFailure) onFailure(error, index);
      else this.runtime.reporter.failed('warming a key', error);
    }
    if (this.fatal) throw this.fatal;
    onProgress?.({ ...this.counts });
  }
}
