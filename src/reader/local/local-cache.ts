import { epochOf, inheritedTagsOf } from '../../entries/header.js';
import { tagsOfEntry } from '../../invalidation/inherited-tags.js';
import type { Definition } from '../../keys/key.js';
import { ANY_TAG, explicitTag } from '../../keys/tags.js';
import type { Counters } from '../../observability/counters.js';
import { monotonicNow } from '../../redis/monotonic.js';
import type { EntryReads, ReadTiming } from '../hit/entry-reads.js';
import type { Traffic } from '../hit/traffic.js';
import type { CopyStore } from './copy-store.js';
import type { Holder } from './holder.js';
import type { HolderLease } from './holder-lease.js';
import { type DecodedEntry, LocalCopy } from './local-copy.js';
import { ParamsIndex } from './params-index.js';
import type { TagsWatch } from './tags-watch.js';

export interface LocalCacheParts extends Holder {
  readonly reads: EntryReads;
  readonly traffic: Traffic;
  readonly counters: Counters;
}

/** The local copies of one key definition. */
export class LocalCache {
  readonly definition: Definition;
  private readonly byName = new Map<string, LocalCopy>();
  private readonly byParams: ParamsIndex<LocalCopy>;
  private readonly store: CopyStore;
  private readonly lease: HolderLease;
  private readonly tagsWatch: TagsWatch;
  private readonly reads: EntryReads;
  private readonly traffic: Traffic;
  private readonly counters: Counters;

  constructor(
    definition: Definition,
    { store, lease, tagsWatch, reads, traffic, counters }: LocalCacheParts,
  ) {
    this.definition = definition;
    this.byParams = new ParamsIndex(definition);
    this.store = store;
    this.lease = lease;
    this.tagsWatch = tagsWatch;
    this.reads = reads;
    this.traffic = traffic;
    this.counters = counters;
  }

  /** The whole of most local hits: a lookup by the params, and a look at the clock. */
  quickHit(input: unknown): Promise<unknown> | undefined {
    const copy = this.byParams.find(input);
    if (copy === undefined) return undefined;
    const now = monotonicNow();
    if (now >= copy.quietUntil || now >= this.lease.renewAt) return undefined;
    const { counters } = this;
    copy.hits++;
    counters.localHits++;
    if (copy.absent) counters.reads.absent++;
    else counters.reads.fresh++;
    const weight = this.traffic.read(copy);
    if (weight > 0) this.sampleAge(copy, weight);
    return copy.shared ?? ownValue(copy);
  }

  /** The key's copy, if one may be served at `now`. It keeps the lease and the copy going in the background. */
  find({ name, entryKey }: { name: string; entryKey: string }, now: number): LocalCopy | undefined {
    const copy = this.byName.get(name);
    if (!this.lease.use(now) || copy === undefined || now >= copy.expiresAt) return undefined;
    copy.hits++;
    if (now >= copy.recheckAt) this.recheck(copy, entryKey);
    return copy;
  }

  /** Keeps a copy if every later write will reach it. Either way it gives the value as a local hit would. */
  keep(entry: DecodedEntry, timing: ReadTiming): unknown {
    const copy = new LocalCopy(this, entry, this.tagsOf(entry), timing);
    const older = this.byName.get(entry.name);
    if (this.lease.covers(copy.tags, copy.readAt) && (older === undefined || older.readAt < copy.readAt)) {
      if (older !== undefined) this.store.remove(older);
      this.store.add(copy);
    }
    // A copy that decodes for each caller has no use for this value.
    return this.definition.values.hasCodec ? entry.value : copy.read();
  }

  /** For the store to call. */
  added(copy: LocalCopy): void {
    this.byName.set(copy.name, copy);
    this.byParams.add(copy.params, copy);
    this.counters.localBytes += copy.bytes;
  }

  /** For the store to call. */
  removed(copy: LocalCopy): void {
    this.byName.delete(copy.name);
    this.byParams.remove(copy.params);
    this.counters.localBytes -= copy.bytes;
  }

  /** A copy that may have tags which this reader cannot work out is dropped with any tag. */
  private tagsOf({ name, params, raw, value }: DecodedEntry): string[] {
    const { definition } = this;
    const inherited = inheritedTagsOf(raw);
    const tags = tagsOfEntry(definition, name, params, value, inherited);
    // An entry has an epoch if it has tags or inputs.
    const taggedByOthers = definition.tags === undefined && inherited.length === 0 && epochOf(raw) !== 0;
    if (taggedByOthers || !this.tagsWatch.knowsTagsOf(definition)) tags.push(explicitTag(ANY_TAG));
    return tags;
  }

  private sampleAge({ header, offset }: LocalCopy, weight: number): void {
    this.counters.age.observe(Math.max(0, monotonicNow() + offset - header.writtenAt), weight);
  }

  private recheck(copy: LocalCopy, entryKey: string): void {
    copy.recheckAt = Infinity;
    this.reads.add({
      entryKey,
      receive: (raw, timing) =>
        raw?.equals(copy.raw as Buffer) ? copy.confirm(timing) : this.store.remove(copy),
      // The copy then lapses, and the read after that reports the failure.
      fail: () => {},
    });
  }
}

/** Async, so that a codec which throws rejects. */
async function ownValue(copy: LocalCopy): Promise<unknown> {
  return copy.read();
}
