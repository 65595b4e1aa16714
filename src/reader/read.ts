import { type Header, readHeader, stampOf } from '../core/entry.js';
import type { ForewarmError } from '../core/errors.js';
import type { ReadStatus } from '../core/events.js';
import { freshness, usableOnError } from '../core/freshness.js';
import type { Definition } from '../core/key.js';
import type { Params } from '../core/params.js';
import type { EntryRequest, ReadTiming } from '../store/reads.js';
import type { Subject } from './asks.js';
import type { Binding } from './binding.js';
import type { Call } from './call.js';
import { notWaiting } from './diagnosis.js';

/** One key's read, from the request to its result. */
export class Read implements EntryRequest, Subject {
  readonly binding: Binding;
  readonly params: Params;
  readonly name: string;
  readonly entryKey: string;
  readonly call: Call;
  private readonly index: number;
  waited = false;
  settled = false;
  /** Why the last entry that was offered could not be decoded. */
  unreadable: unknown;

  constructor(binding: Binding, input: unknown, call: Call, index: number) {
    const { naming } = binding.definition;
    this.binding = binding;
    this.params = naming.parse(input);
    this.name = naming.name(this.params);
    this.entryKey = binding.entryKeyOf(this.name);
    this.call = call;
    this.index = index;
  }

  get definition(): Definition {
    return this.binding.definition;
  }

  receive(raw: Buffer | null, timing: ReadTiming): void {
    if (raw !== null && this.offer(raw, timing.now)) {
      this.call.arrived();
    } else if (this.call.wait > 0) {
      this.call.missed(this, timing.begunAt);
    } else {
      this.binding.asks.inBackground(this, 'miss', stampOf(raw), 0);
      if (!this.offerOnError(raw, timing.now)) this.giveMiss();
      this.call.arrived();
    }
  }

  fail(error: ForewarmError): void {
    this.reject(error);
    this.call.arrived();
  }

  /** Serves an entry if it may be served, and asks for a refresh if one is due. */
  offer(raw: Buffer, now: number): boolean {
    const header = readHeader(raw);
    if (header === undefined) return false;
    const state = freshness(header, this.binding.definition.policy, now, Math.random);
    if (state === 'expired' || !this.serve(raw, header, state === 'stale' ? state : 'fresh', now))
      return false;
    if (state !== 'fresh') {
      this.binding.asks.inBackground(this, state === 'due' ? 'early' : state, header.writtenAt, header.delta);
    }
    return true;
  }

  /** Serves the result of a load that began after this read did, whatever its TTL. */
  offerOwn(raw: Buffer, now: number): boolean {
    const header = readHeader(raw);
    return header !== undefined && this.serve(raw, header, 'fresh', now);
  }

  offerOnError(raw: Buffer | null, now: number): boolean {
    const header = raw === null ? undefined : readHeader(raw);
    if (header === undefined || !usableOnError(header, this.definition.policy, now)) return false;
    return this.serve(raw as Buffer, header, 'stale', now);
  }

  reject(error: ForewarmError): void {
    if (this.settled) return;
    this.settled = true;
    const { reporter, definition } = this.binding;
    if (reporter.listening) {
      reporter.emit({ type: 'read-failed', pattern: definition.pattern, key: this.name, error });
    }
    this.call.failed(this.index, error);
  }

  private serve(raw: Buffer, header: Header, status: 'fresh' | 'stale', now: number): boolean {
    const ageMs = Math.max(0, Math.floor(now - header.writtenAt));
    if (header.absent) {
      this.resolve('absent', undefined, ageMs);
      return true;
    }
    let value: unknown;
    try {
      value = this.binding.definition.values.decode(raw, header.bodyOffset);
    } catch (error) {
      this.unreadable = error;
      this.binding.reporter.failed('decoding an entry', `${this.name} is unreadable, and is loaded again`);
      return false;
    }
    this.resolve(status, value, ageMs);
    return true;
  }

  private giveMiss(): void {
    if (this.call.detailed) this.resolve('miss', undefined, undefined);
    else this.reject(notWaiting(this.name));
  }

  private resolve(status: ReadStatus, value: unknown, ageMs: number | undefined): void {
    if (this.settled) return;
    this.settled = true;
    const { waited, call } = this;
    const { reporter, definition } = this.binding;
    if (reporter.listening) {
      reporter.emit({ type: 'read', pattern: definition.pattern, key: this.name, status, ageMs, waited });
    }
    call.resolved(this.index, call.detailed ? { status, value, ageMs, waited } : value);
  }
}
