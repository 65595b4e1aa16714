import { freshUntil, maxLead } from '../../entries/freshness.js';
import { type Header, readHeader } from '../../entries/header.js';
import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import type { ReadTiming } from '../hit/entry-reads.js';
import { freezeOrCopy } from './sharing.js';

/** A copy that is read in the last part of its life is renewed in the background. */
const RENEW_AT_SHARE = 0.75;
/** A copy holds its bytes and its decoded value, which is about three times as large. */
const HEAP_PER_BYTE = 4;
const HEAP_PER_COPY = 500;

const EMPTY: Buffer = Buffer.alloc(0);

/**
 * One key's entry in this process's memory. It is made, empty, before its read is sent; so a purge that
 * removes it also cancels every fill that is on its way. Times are on the monotonic clock.
 */
export class LocalCopy {
  /** Until then a hit needs no check: no renewal is due, and the entry is out of PER's reach. */
  quietUntil = -Infinity;
  /** The frozen value, where callers can share one. */
  shared: Promise<unknown> | undefined = undefined;
  /** Set by each hit, and cleared by the eviction sweep. */
  used = false;
  expiresAt = -Infinity;
  renewAt = Infinity;
  /** Redis time minus the monotonic clock. */
  offset = 0;
  raw = EMPTY;
  absent = false;
  writtenAt = 0;
  bytes = 0;
  /** The params by which it can be found without validating them and spelling the key again. */
  alias: unknown[] | undefined = undefined;
  readonly name: string;
  readonly params: Params;
  readonly definition: Definition;
  private value: unknown = undefined;
  private copier: (() => unknown) | undefined = undefined;
  private readAt = -Infinity;
  private dueFrom = -Infinity;

  constructor(definition: Definition, name: string, params: Params) {
    this.definition = definition;
    this.name = name;
    this.params = params;
  }

  get filled(): boolean {
    return this.raw !== EMPTY;
  }

  /** Takes what Redis answered. False if that cannot be kept: nothing, not fresh, or unreadable. */
  take(raw: Buffer | null, { begunAt, now, offset }: ReadTiming): boolean {
    if (begunAt < this.readAt) return true;
    const { policy } = this.definition;
    const header = raw === null ? undefined : readHeader(raw);
    if (raw === null || header === undefined || freshUntil(header, policy) <= now) return false;
    if (!raw.equals(this.raw) && !this.replace(raw, header)) return false;

    // Counted from before the read was sent, so an invalidation is missed for at most `local`.
    const lapsesAt = begunAt + policy.local;
    const staleAt = freshUntil(header, policy) - offset;
    this.readAt = begunAt;
    this.absent = header.absent;
    this.writtenAt = header.writtenAt - offset;
    this.offset = offset;
    this.expiresAt = Math.min(lapsesAt, staleAt);
    this.dueFrom = header.due ? -Infinity : staleAt - maxLead(header, policy);
    this.renewFrom(begunAt + (this.expiresAt - begunAt) * RENEW_AT_SHARE);
    return true;
  }

  renewFrom(time: number): void {
    this.renewAt = time;
    this.quietUntil = Math.min(time, this.expiresAt, this.dueFrom);
  }

  /** The frozen value, or a copy of the caller's own. */
  read(): unknown {
    return this.copier ? this.copier() : this.value;
  }

  /** Async, so that a codec which throws rejects. */
  async own(): Promise<unknown> {
    return this.read();
  }

  private decoder({ bodyOffset }: Header): () => unknown {
    return () => this.definition.values.decode(this.raw, bodyOffset);
  }

  private replace(raw: Buffer, header: Header): boolean {
    const { values } = this.definition;
    let value: unknown;
    try {
      value = header.absent ? undefined : values.decode(raw, header.bodyOffset);
    } catch {
      return false;
    }
    // What a codec makes is of the user's own classes, which only the codec can copy.
    this.copier = values.hasCodec && !header.absent ? this.decoder(header) : freezeOrCopy(value);
    this.value = this.copier ? undefined : value;
    this.shared = this.copier ? undefined : Promise.resolve(value);
    // Not a view, or a slice of the pool: either would keep far more memory alive than is counted.
    this.raw = Buffer.allocUnsafeSlow(raw.length);
    raw.copy(this.raw);
    this.bytes = raw.length * HEAP_PER_BYTE + 2 * this.name.length + HEAP_PER_COPY;
    return true;
  }
}
