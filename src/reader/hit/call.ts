import type { ForewarmError } from '../../errors.js';
import type { InputObserver } from '../../origins/inputs/scope.js';
import type { FailedEntry } from '../interface.js';
import type { KeptInvalidations } from '../writes/kept-invalidations.js';
import type { Read } from './read.js';

export interface CallSettings {
  readonly wait: number;
  /** Whether it wants entries, not just values. */
  readonly detailed: boolean;
  readonly signal: AbortSignal | undefined;
}

/** A caller's `get` or `getEntry`: where its read reports. */
export class Call {
  readonly wait: number;
  readonly detailed: boolean;
  readonly signal: AbortSignal | undefined;
  /** Set while the reader has invalidations that Redis has yet to take. */
  kept: KeptInvalidations | undefined = undefined;
  /** Set for a read inside a handler. */
  observer: InputObserver | undefined = undefined;
  protected readonly resolve: (result: unknown) => void;
  protected readonly reject: (error: unknown) => void;

  constructor(settings: CallSettings, resolve: (result: unknown) => void, reject: (error: unknown) => void) {
    this.wait = settings.wait;
    this.detailed = settings.detailed;
    this.signal = settings.signal;
    this.resolve = resolve;
    this.reject = reject;
  }

  /** A read has had its answer from Redis, and needs no worker. */
  arrived(): void {}

  /** A read has had its answer from Redis, and must wait for a worker. */
  missed(read: Read, begunAt: number): void {
    read.runtime.waiters.add(read, begunAt);
  }

  resolved(_index: number, result: unknown): void {
    this.resolve(result);
  }

  failed(_index: number, error: ForewarmError): void {
    this.reject(error);
  }
}

/** A `getMany` or `getEntries`. */
export class BulkCall extends Call {
  private results: unknown[] = [];
  private unsettled = 0;
  private unanswered = 0;
  private readonly misses: Read[] = [];
  private begunAt = Number.POSITIVE_INFINITY;

  expect(reads: number): void {
    this.results = new Array(reads).fill(undefined);
    this.unsettled = reads;
    this.unanswered = reads;
    if (reads === 0) this.resolve(this.results);
  }

  /** Misses start to wait together, so that their requests can share an origin call. */
  override arrived(): void {
    if (--this.unanswered > 0) return;
    for (const read of this.misses.splice(0)) read.runtime.waiters.add(read, this.begunAt);
  }

  override missed(read: Read, begunAt: number): void {
    this.misses.push(read);
    this.begunAt = Math.min(this.begunAt, begunAt);
    this.arrived();
  }

  override resolved(index: number, result: unknown): void {
    this.results[index] = result;
    if (--this.unsettled === 0) this.resolve(this.results);
  }

  override failed(index: number, error: ForewarmError): void {
    if (this.detailed)
      this.resolved(index, { status: 'error', value: undefined, error } satisfies FailedEntry);
    else this.reject(error);
  }
}
