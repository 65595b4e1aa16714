import { freshUntil } from '../entries/freshness.js';
import { readHeader, writtenAtOf } from '../entries/header.js';
import type { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import type { EntryRequest, ReadTiming } from './hit/entry-reads.js';
import type { KeyRuntime } from './key-runtime.js';
import type { Waiting } from './miss/waiting.js';

export interface WarmSink {
  /** The call is over, and its keys need no more watching. */
  readonly ended: boolean;
  done(outcome: 'loaded' | 'fresh' | 'absent'): void;
  failed(index: number, error: ForewarmError): void;
}

/** One key of a `warm`. It waits like a read, at low priority, and decodes only what another schema wrote. */
export class WarmRead implements EntryRequest, Waiting {
  readonly wait = Infinity;
  readonly definition: Definition;
  readonly params: Params;
  readonly name: string;
  readonly entryKey: string;
  waitingSince: number | undefined;
  unreadable: unknown;
  seen = 0;
  private readonly runtime: KeyRuntime;
  private readonly index: number;
  private readonly sink: WarmSink;

  constructor(runtime: KeyRuntime, input: unknown, index: number, sink: WarmSink) {
    this.runtime = runtime;
    this.definition = runtime.definition;
    this.params = this.definition.naming.parse(input);
    this.name = this.definition.naming.name(this.params);
    this.entryKey = runtime.entryKeyOf(this.name);
    this.index = index;
    this.sink = sink;
  }

  receive(raw: Buffer | null, timing: ReadTiming): void {
    this.seen = writtenAtOf(raw);
    if (!this.take(raw, timing)) this.runtime.waiters.add(this, timing.begunAt);
  }

  fail(error: ForewarmError): void {
    this.reject(error);
  }

  abandoned(): boolean {
    return this.sink.ended;
  }

  take(raw: Buffer | null, { now }: ReadTiming): boolean {
    const header = raw && readHeader(raw);
    return !!header && freshUntil(header, this.definition.policy) > now && this.offerReply(raw);
  }

  offerReply(raw: Buffer): boolean {
    const header = readHeader(raw);
    if (header === undefined) return false;
    const mismatch = header.absent ? undefined : this.definition.values.mismatchOf(raw, header.bodyOffset);
    const foundAtFirst = header.writtenAt === this.seen;
    if (mismatch === undefined) this.sink.done(header.absent ? 'absent' : foundAtFirst ? 'fresh' : 'loaded');
    // The entry that it found is worth a load. If that load's value does not fit either, no other will.
    else if (foundAtFirst) return false;
    else this.reject(mismatch);
    return true;
  }

  offerOnError(): boolean {
    return false;
  }

  reject(error: ForewarmError): void {
    this.sink.failed(this.index, error);
  }
}
