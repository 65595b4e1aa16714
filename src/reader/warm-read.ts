import { readHeader } from '../core/entry.js';
import type { ForewarmError } from '../core/errors.js';
import { freshUntil } from '../core/freshness.js';
import type { Definition } from '../core/key.js';
import type { Params } from '../core/params.js';
import type { EntryRequest, ReadTiming } from '../store/reads.js';
import type { Binding } from './binding.js';
import type { Waiting } from './waiting.js';

export interface WarmSink {
  /** The call is over, and its keys need no more watching. */
  readonly ended: boolean;
  done(outcome: 'loaded' | 'absent'): void;
  failed(index: number, error: ForewarmError): void;
}

/** One key of a `warm`. It waits like a read, at low priority, and looks at nothing but the header. */
export class WarmRead implements EntryRequest, Waiting {
  readonly urgency = 'warm';
  readonly wait = Infinity;
  readonly definition: Definition;
  readonly params: Params;
  readonly name: string;
  readonly entryKey: string;
  waitingSince: number | undefined;
  unreadable: unknown;
  private readonly binding: Binding;
  private readonly index: number;
  private readonly sink: WarmSink;

  constructor(binding: Binding, input: unknown, index: number, sink: WarmSink) {
    this.binding = binding;
    this.definition = binding.definition;
    this.params = this.definition.naming.parse(input);
    this.name = this.definition.naming.name(this.params);
    this.entryKey = binding.entryKeyOf(this.name);
    this.index = index;
    this.sink = sink;
  }

  receive(raw: Buffer | null, timing: ReadTiming): void {
    if (!this.take(raw, timing)) this.binding.waiters.add(this, timing.begunAt);
  }

  fail(error: ForewarmError): void {
    this.reject(error);
  }

  abandoned(): boolean {
    return this.sink.ended;
  }

  take(raw: Buffer | null, { now }: ReadTiming): boolean {
    const header = raw && readHeader(raw);
    return !!header && freshUntil(header, this.definition.policy) > now && this.offerOwn(raw);
  }

  offerOwn(raw: Buffer): boolean {
    const header = readHeader(raw);
    if (header) this.sink.done(header.absent ? 'absent' : 'loaded');
    return header !== undefined;
  }

  offerOnError(): boolean {
    return false;
  }

  reject(error: ForewarmError): void {
    this.sink.failed(this.index, error);
  }
}
