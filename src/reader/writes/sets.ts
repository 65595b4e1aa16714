import { NO_TIMING, type Prepared, pendingEntry } from '../../entries/pending-entry.js';
import type { KeyTarget } from '../../invalidation/inherited-tags.js';
import type { Invalidator } from '../../invalidation/invalidator.js';
import { Removal } from '../../invalidation/removal.js';
import { JOIN_MARGIN_MS, UNTAGGED } from '../../invalidation/tag-index.js';
import { ANY_TAG } from '../../keys/tags.js';
import type { ParsedKey } from '../refresh-requests.js';
import type { Changes, LaterSets } from './later-sets.js';
import { inTime } from './time-limit.js';
import { inTurn, type WriteOrder } from './write-order.js';

/** One call of `set`. */
export interface SetCall {
  readonly parsed: ParsedKey;
  readonly prepared: Prepared;
  /** The key, and then the other names that it may have. */
  readonly targets: readonly KeyTarget[];
  readonly allowedMs: number;
}

/** Why Redis refused a new value, as a full one does. The old value is gone all the same. */
export type Refusal = Error | undefined;

/** Stores the values of `set`, in order, and removes what was made from the old ones. */
export class Sets {
  private readonly invalidator: Invalidator;
  private readonly order: WriteOrder;
  private readonly laterSets: LaterSets;
  /** By entry key, the last `set` that was called, until it ends. */
  private readonly last = new Map<string, Promise<Refusal>>();

  constructor(invalidator: Invalidator, order: WriteOrder, laterSets: LaterSets) {
    this.invalidator = invalidator;
    this.order = order;
    this.laterSets = laterSets;
  }

  run(call: SetCall): Promise<Refusal> {
    const { invalidator, last } = this;
    const { entryKey } = call.parsed;
    const turn = this.order.ofSet(call.parsed, call.prepared.tags);
    const write = async (changes: Changes): Promise<Refusal> => {
      if (turn.ready !== undefined) {
        await turn.ready;
        // Only the last value counts. A key that is set faster than Redis answers would otherwise queue without end.
        if (last.get(entryKey) !== done) {
          turn.leave();
          return last.get(entryKey);
        }
      }
      const replaced = inTurn(turn, () => this.replace(call, changes));
      const inherited = await inTime(
        replaced.then(() => invalidator.inheritedTagsOf(call.targets)),
        call.allowedMs,
      );
      await invalidator.removeDependants(inherited, changes);
      return replaced;
    };
    const done: Promise<Refusal> = this.laterSets
      .during(new Removal(invalidator.entries), write)
      .finally(() => {
        if (last.get(entryKey) === done) last.delete(entryKey);
      });
    last.set(entryKey, done);
    return done;
  }

  private async replace(call: SetCall, changes: Changes): Promise<Refusal> {
    const { invalidator } = this;
    const { entryKey } = call.parsed;
    let refusal: Refusal;
    const stored = changes.set(entryKey, async () => {
      const writtenAt = await this.store(call).catch((error) => {
        refusal = error;
      });
      if (writtenAt === undefined) await invalidator.entries.invalidate(entryKey);
      return writtenAt ?? 0;
    });
    await Promise.all([stored, invalidator.removeEntries(call.targets.slice(1), changes)]);
    return refusal;
  }

  /**
   * Gives when the value was written, 0 if another write came in between, or undefined if it cannot be kept
   * and the key must be invalidated instead.
   */
  private async store({
    parsed: { definition, entryKey },
    prepared,
    allowedMs,
  }: SetCall): Promise<number | undefined> {
    const { entries, index, registry } = this.invalidator;
    const tagsDiffer = await registry.tagsDiffer(definition);
    const tags = tagsDiffer ? [...prepared.tags, ANY_TAG] : prepared.tags;
    const position = tags.length > 0 ? await index.begin(0) : UNTAGGED;
    const next = pendingEntry(definition, prepared, NO_TIMING, position.epoch);
    if (next.keepMs === 0) return undefined;
    // The token comes first: an `invalidateTag` that finds this key in the index must be able to stop it.
    const tokenMs = Math.max(allowedMs, JOIN_MARGIN_MS);
    const token = await entries.beginSet(entryKey, position.epoch, tokenMs);
    // A write that is held up may land as late as its token lasts, and must not outlive its place in the index.
    const keepInIndex = next.keepMs + tokenMs - JOIN_MARGIN_MS;
    if (tags.length > 0 && !(await index.join(position, entryKey, keepInIndex, tags))) return undefined;
    const writtenAt = await entries.set(entryKey, token, next);
    // A worker with new tags may have started meanwhile, and its audit have passed this key.
    return !tagsDiffer && (await registry.tagsDiffer(definition)) ? undefined : writtenAt;
  }
}
