import { deltaOf, freshness, usableOnError } from '../../entries/freshness.js';
import {
  epochOf,
  type Header,
  inheritedTagsOf,
  isOutdated,
  readHeader,
  writtenAtOf,
} from '../../entries/header.js';
import type { ForewarmError } from '../../errors.js';
import { tagsOfEntry } from '../../invalidation/inherited-tags.js';
import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import type { ReadStatus } from '../../observability/events.js';
import { monotonicNow } from '../../redis/monotonic.js';
import type { KeyRuntime } from '../key-runtime.js';
import { LocalCopy } from '../local/local-copy.js';
import { notWaiting } from '../miss/diagnosis.js';
import type { Waiting } from '../miss/waiting.js';
import type { BulkCall, Call } from './call.js';
import { type EntryRequest, type ReadTiming, SMALL_BYTES } from './entry-reads.js';

/** One key's read, from the request to its result. */
export class Read implements EntryRequest, Waiting {
  readonly runtime: KeyRuntime;
  readonly params: Params;
  readonly name: string;
  readonly entryKey: string;
  readonly call: Call;
  readonly index: number;
  readonly traceContext: unknown;
  waitingSince: number | undefined = undefined;
  settled = false;
  seen = 0;
  unreadable: unknown = undefined;
  /** It is counted when the read ends, with the read, or the two counts would give a wrong ratio. */
  private missed = false;
  /** Set if the reader had kept invalidations when this began: `kept.applied` at that time. */
  private appliedBefore: number | undefined = undefined;

  /** `input` is not kept: once a burst of them had outlived a collection, V8 would tenure the caller's every one. */
  constructor(runtime: KeyRuntime, input: unknown, call: Call, index: number) {
    const { naming } = runtime.definition;
    this.runtime = runtime;
    this.params = naming.parse(input);
    this.name = naming.name(this.params);
    this.entryKey = runtime.entryKeyOf(this.name);
    this.call = call;
    this.index = index;
    this.traceContext = runtime.reporter.tracing?.capture();
  }

  get definition(): Definition {
    return this.runtime.definition;
  }

  get bytes(): number {
    return this.runtime.entryBytes;
  }

  get wait(): number {
    return this.call.wait;
  }

  get depth(): number | undefined {
    return this.call.observer?.depth;
  }

  abandoned(): boolean {
    if (this.call.signal?.aborted) this.settle();
    return this.settled;
  }

  start(): void {
    const { local, reads, traffic, counters } = this.runtime;
    const { kept, observer } = this.call;
    traffic.read(this);
    if (kept !== undefined) {
      this.appliedBefore = kept.applied;
    } else if (local !== undefined && observer === undefined) {
      const now = monotonicNow();
      const copy = local.find(this, now);
      if (copy !== undefined && this.offer(copy.header, copy, now + copy.offset)) {
        counters.localHits++;
        this.call.arrived();
        return;
      }
    }
    reads.add(this);
  }

  receive(raw: Buffer | null, timing: ReadTiming): void {
    if (this.take(raw, timing)) {
      this.call.arrived();
      return;
    }
    const legacy = raw === null ? this.definition.naming.legacyName(this.name, this.params) : undefined;
    if (legacy === undefined) this.miss(raw, timing);
    else this.tryLegacyName(legacy, timing);
  }

  /** Reads the entry that 0.1.0 may have stored under another name. Every write reaches that one too. */
  private tryLegacyName(name: string, first: ReadTiming): void {
    this.runtime.reads.add({
      entryKey: this.runtime.entryKeyOf(name),
      receive: (raw, timing) => (this.take(raw, timing) ? this.call.arrived() : this.miss(null, first)),
      fail: (error) => this.fail(error),
    });
  }

  /** A read that may wait goes on in ../miss/watch.ts, which ends it through the methods of `Waiting`. */
  private miss(raw: Buffer | null, timing: ReadTiming): void {
    this.missed = true;
    this.runtime.traffic.missed(this);
    this.seen = writtenAtOf(raw);
    if (this.call.wait > 0) {
      this.call.observer?.missed(this.name);
      // A read that begins again, after a kept invalidation, keeps its deadline.
      this.call.missed(this, this.waitingSince ?? timing.begunAt);
    } else {
      this.runtime.refreshes.inBackground(this, 'miss', this.seen, 0);
      if (!this.offerOnError(raw, timing.now)) this.giveMiss();
      this.call.arrived();
    }
  }

  fail(error: ForewarmError): void {
    // Or every hit ratio would count a read that Redis did not answer as a hit.
    this.missed = true;
    this.reject(error);
    this.call.arrived();
  }

  /** Serves what Redis answered if it may be served, and keeps a local copy if the key asks for one. */
  take(raw: Buffer | null, timing: ReadTiming): boolean {
    const { runtime } = this;
    if (raw === null) runtime.entryBytes ||= SMALL_BYTES;
    else runtime.entryBytes = Math.max(raw.length, (runtime.entryBytes * 63) >> 6);
    const header = raw === null ? undefined : readHeader(raw);
    return header !== undefined && this.offer(header, raw as Buffer, timing.now, timing);
  }

  /** Serves an entry unless it has expired, and asks for its refresh if that is due. False if it was not served. */
  private offer(header: Header, source: Buffer | LocalCopy, now: number, timing?: ReadTiming): boolean {
    const state = freshness(header, this.runtime.definition.policy, now, Math.random);
    if (state === 'expired' || !this.serve(source, header, state === 'stale' ? state : 'fresh', now, timing))
      return false;
    if (state !== 'fresh') {
      const reason = state === 'stale' ? state : header.due ? 'manual' : 'early';
      this.runtime.refreshes.inBackground(
        this,
        reason,
        header.writtenAt,
        deltaOf(header, this.definition.policy),
      );
    }
    return true;
  }

  offerReply(raw: Buffer, now: number): boolean {
    const header = readHeader(raw);
    return header !== undefined && this.serve(raw, header, 'fresh', now);
  }

  offerOnError(raw: Buffer | null, now: number): boolean {
    const header = raw === null ? undefined : readHeader(raw);
    if (header === undefined || !usableOnError(header, this.definition.policy, now)) return false;
    return this.serve(raw as Buffer, header, 'stale', now);
  }

  reject(error: ForewarmError): void {
    const { fallback } = this.runtime;
    if (fallback && error.code === 'REDIS_UNAVAILABLE' && this.wait > 0 && !this.abandoned()) {
      const now = monotonicNow();
      // Finding out has taken the first read up to `redisTimeout`; one that was waiting has less time left.
      const withinMs =
        this.waitingSince === undefined ? this.wait : this.waitingSince + this.wait + fallback.spareMs - now;
      if (withinMs >= 1) {
        this.waitingSince ??= now;
        // Its load begins after this read did, so no kept invalidation concerns the result.
        this.appliedBefore = undefined;
        this.call.observer?.missed(this.name);
        fallback.loads.add(fallback.handler, this, Math.floor(withinMs));
        return;
      }
    }
    if (!this.settle()) return;
    const { reporter, definition, counters } = this.runtime;
    counters.reads.error++;
    if (this.missed) counters.misses++;
    if (error.code === 'OVERLOADED') counters.shed++;
    if (reporter.listening) {
      reporter.emit({ type: 'read-failed', pattern: definition.pattern, key: this.name, error });
    }
    this.call.failed(this.index, error);
  }

  /** False if it had ended already. */
  private settle(): boolean {
    if (this.settled) return false;
    this.settled = true;
    const { waitingSince } = this;
    if (waitingSince !== undefined) this.runtime.counters.waitTime.observe(monotonicNow() - waitingSince, 1);
    return true;
  }

  /** Only an entry that comes with the `timing` of a read from Redis can become a local copy. */
  private serve(
    source: Buffer | LocalCopy,
    header: Header,
    status: 'fresh' | 'stale',
    now: number,
    timing?: ReadTiming,
  ): boolean {
    const { definition, local } = this.runtime;
    const { observer, kept } = this.call;
    if (observer !== undefined && isOutdated(source as Buffer)) return false;
    let value: unknown;
    try {
      if (source instanceof LocalCopy) value = source.read();
      else if (!header.absent) value = definition.values.decode(source, header.bodyOffset);
      if (observer !== undefined || kept !== undefined) {
        if (!this.passOn(source as Buffer, value)) return true;
      } else if (local !== undefined && timing !== undefined && status === 'fresh') {
        value = local.keep(
          { name: this.name, params: this.params, raw: source as Buffer, header, value },
          timing,
        );
      }
    } catch (error) {
      this.unreadable = error;
      this.runtime.reporter.failed('decoding an entry', `${this.name} is unreadable, and is loaded again`);
      return false;
    }
    this.resolve(header.absent ? 'absent' : status, value, Math.max(0, Math.floor(now - header.writtenAt)));
    return true;
  }

  /**
   * Tells a handler's load what it inherits from this value. False if a kept invalidation reaches the value:
   * the read then begins again once that has been applied.
   */
  private passOn(raw: Buffer, value: unknown): boolean {
    const { observer, kept } = this.call;
    const inherited = inheritedTagsOf(raw);
    const tags = tagsOfEntry(this.definition, this.name, this.params, value, inherited);
    const applying = this.appliedBefore === undefined ? undefined : kept?.withhold(tags, this.appliedBefore);
    if (applying === undefined) {
      observer?.served(this.name, tags, inherited.length > 0 ? epochOf(raw) : undefined);
      return true;
    }
    applying.then(
      () => this.start(),
      (error) => this.reject(error),
    );
    return false;
  }

  private giveMiss(): void {
    if (this.call.detailed) this.resolve('miss', undefined, undefined);
    else this.reject(notWaiting(this.name));
  }

  private resolve(status: ReadStatus, value: unknown, ageMs: number | undefined): void {
    if (!this.settle()) return;
    const { call } = this;
    const waited = this.waitingSince !== undefined;
    const { reporter, definition, counters } = this.runtime;
    if (status === 'fresh') counters.reads.fresh++;
    else counters.reads[status]++;
    if (this.missed) counters.misses++;
    if (ageMs !== undefined) counters.age.observe(ageMs, 1);
    if (reporter.listening) {
      reporter.emit({ type: 'read', pattern: definition.pattern, key: this.name, status, ageMs, waited });
    }
    call.resolved(this.index, call.detailed ? { status, value, ageMs, waited } : value);
  }
}

/** The reads of a `getMany` or `getEntries`, not yet started. The latter reports bad params in their place. */
export function bulkReads(runtime: KeyRuntime, paramsList: readonly unknown[], call: BulkCall): Read[] {
  const reads: Read[] = [];
  call.expect(paramsList.length);
  for (let index = 0; index < paramsList.length; index++) {
    try {
      reads.push(new Read(runtime, paramsList[index], call, index));
    } catch (error) {
      if (!call.detailed) throw error;
      call.failed(index, error as ForewarmError);
      call.arrived();
    }
  }
  return reads;
}
