import { freshUntil, maxLead } from '../../entries/freshness.js';
import type { Header } from '../../entries/header.js';
import type { Params } from '../../keys/params.js';
import type { ReadTiming } from '../hit/entry-reads.js';
import type { LocalCache } from './local-cache.js';
import type { Sized } from './memory-budget.js';
import { type Copier, freezeOrCopy } from './sharing.js';

/** A copy that is read in the last part of a life which `local` caps is checked again in the background. */
const RECHECK_AT_SHARE = 0.75;
/** A decoded value is about three times as large as its entry, and some copies keep the entry too. */
const HEAP_PER_BYTE = 4;
const HEAP_PER_COPY = 800;
const HEAP_PER_TAG = 100;

/** A fresh entry as a read has just decoded it. */
export interface DecodedEntry {
  readonly name: string;
  readonly params: Params;
  readonly raw: Buffer;
  readonly header: Header;
  readonly value: unknown;
}

/** One key's entry in this process's memory. Times are on the monotonic clock. */
export class LocalCopy implements Sized {
  /** Until then a hit has nothing to do for the copy: no check is due, and the entry is out of PER's reach. */
  quietUntil = 0;
  hits = 0;
  /** The frozen value, where callers can share one. */
  readonly shared: Promise<unknown> | undefined;
  private readonly value: unknown;
  private readonly copier: Copier | undefined;
  readonly absent: boolean;
  /** When the read that last found this entry in Redis began. */
  readAt = -Infinity;
  expiresAt = -Infinity;
  recheckAt = Infinity;
  /** Redis time minus the monotonic clock. */
  offset = 0;
  readonly cache: LocalCache;
  readonly name: string;
  readonly params: Params;
  readonly header: Header;
  /** The tag of its own key. */
  readonly id: string;
  readonly tags: readonly string[];
  readonly bytes: number;
  /** Kept only where it will be decoded or compared again. */
  readonly raw: Buffer | undefined;

  /** The first of `tags` is that of its own key. */
  constructor(cache: LocalCache, entry: DecodedEntry, tags: readonly string[], timing: ReadTiming) {
    const { values, policy } = cache.definition;
    const { raw, header, value } = entry;
    this.cache = cache;
    this.name = entry.name;
    this.params = entry.params;
    this.header = header;
    this.absent = header.absent;
    this.id = tags[0] as string;
    this.tags = tags;
    this.bytes = tags.reduce(
      (sum, tag) => sum + HEAP_PER_TAG + 2 * tag.length,
      raw.length * HEAP_PER_BYTE + HEAP_PER_COPY,
    );
    this.raw = values.hasCodec || policy.local < policy.ttl ? detached(raw) : undefined;

    // What a codec makes is of the user's own classes, which only the codec can copy.
    const decodesAgain = values.hasCodec && !header.absent;
    this.value = decodesAgain ? undefined : value;
    this.copier = decodesAgain ? () => this.decode() : freezeOrCopy(value);
    this.shared = this.copier ? undefined : Promise.resolve(value);
    this.confirm(timing);
  }

  /** The frozen value, or a copy of the caller's own. */
  read(): unknown {
    return this.copier ? this.copier(this.value) : this.value;
  }

  /** Notes that Redis held this entry at that time. */
  confirm({ begunAt, offset }: ReadTiming): void {
    const { policy } = this.cache.definition;
    const staleAt = freshUntil(this.header, policy) - offset;
    const dueFrom = this.header.due ? -Infinity : staleAt - maxLead(this.header, policy);
    const cappedAt = policy.local < policy.ttl ? begunAt + policy.local : Infinity;
    this.readAt = begunAt;
    this.offset = offset;
    this.expiresAt = Math.min(cappedAt, staleAt);
    this.recheckAt = cappedAt < staleAt ? begunAt + policy.local * RECHECK_AT_SHARE : Infinity;
    // V8 keeps a small integer in the object itself, which spares each hit a cache miss.
    this.quietUntil = Math.max(0, Math.floor(Math.min(this.recheckAt, dueFrom)));
  }

  private decode(): unknown {
    return this.cache.definition.values.decode(this.raw as Buffer, this.header.bodyOffset);
  }
}

/** Not a view, or a slice of the pool: either would keep far more memory alive than is counted. */
function detached(raw: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(raw.length);
  raw.copy(copy);
  return copy;
}
