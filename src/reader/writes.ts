import { settlesWithin } from '../deadline.js';
import { NO_TIMING, type Prepared, pendingEntry, prepare } from '../entries/pending-entry.js';
import { Entries } from '../invalidation/entry-writes.js';
import { JOIN_MARGIN_MS, TagIndex, UNTAGGED } from '../invalidation/tag-index.js';
import type { Definition } from '../keys/key.js';
import { parseTag } from '../keys/tags.js';
import { unavailable } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import type { Asks, Subject } from './asks.js';
import { purgeLocalCopies } from './local/memory-budget.js';

/** `set`, `refresh` and the invalidations. */
export class Writes {
  private readonly connections: Connections;
  private readonly entries: Entries;
  private readonly tags: TagIndex;
  private readonly asks: Asks;
  private readonly inFlight = new Set<Promise<unknown>>();

  constructor(connections: Connections, asks: Asks) {
    this.connections = connections;
    this.entries = new Entries(connections);
    this.tags = new TagIndex(connections, this.entries);
    this.asks = asks;
  }

  set(subject: Subject, value: unknown): Promise<void> {
    const prepared = prepare(subject.definition, subject.params, value);
    return this.changing(
      subject,
      this.write(subject, prepared).catch(async (error) => {
        // A full Redis refuses the new value. The old one must go all the same.
        await this.entries.invalidate(subject.entryKey);
        throw error;
      }),
    );
  }

  invalidate(subject: Subject): Promise<void> {
    return this.changing(subject, this.entries.invalidate(subject.entryKey));
  }

  invalidateTag(tag: unknown): Promise<void> {
    // A copy's tags are not stored with it, so every tagged key's copies go.
    return this.purging(this.tags.invalidate(parseTag(tag)), (other) => other.tags !== undefined);
  }

  invalidateAll(definition: Definition): Promise<void> {
    return this.purging(
      this.entries.invalidateAll(definition),
      (other) => other.pattern === definition.pattern,
    );
  }

  refresh(subject: Subject): Promise<void> {
    const asked = this.entries
      .markDue(subject.entryKey)
      .then(() => this.asks.send(subject, 'refresh', 'manual', 0));
    return this.tracked(this.inTime(subject.definition, asked));
  }

  /** Settles once the calls made so far have. */
  flushed(): Promise<unknown> {
    return Promise.allSettled(this.inFlight);
  }

  private async write({ definition, entryKey }: Subject, prepared: Prepared): Promise<unknown> {
    const { tags } = prepared;
    const position = tags.length > 0 ? await this.tags.begin(0) : UNTAGGED;
    const next = pendingEntry(definition, prepared, NO_TIMING, position.epoch);
    if (next.keepMs === 0) return this.entries.invalidate(entryKey);
    // The intent comes first: an `invalidateTag` that finds this key in the index must be able to stop it.
    const withinMs = Math.max(this.timeAllowed(definition), JOIN_MARGIN_MS);
    const intent = await this.entries.beginSet(entryKey, position.epoch, withinMs);
    // A write that is held up may land as late as its intent lasts, and must not outlive its place in the index.
    const keepInIndex = next.keepMs + withinMs - JOIN_MARGIN_MS;
    if (tags.length > 0 && !(await this.tags.join(position, entryKey, keepInIndex, tags))) {
      return this.entries.invalidate(entryKey);
    }
    return this.entries.set(entryKey, intent, next);
  }

  private changing({ definition, name }: Subject, change: Promise<unknown>): Promise<void> {
    return this.purging(
      this.inTime(definition, change),
      (other) => other.pattern === definition.pattern,
      name,
    );
  }

  /** Purges once the change has settled, when no reply that is still on its way can be newer than it. */
  private purging(
    change: Promise<void>,
    covers: (definition: Definition) => boolean,
    name?: string,
  ): Promise<void> {
    return this.tracked(change.finally(() => purgeLocalCopies(covers, name)));
  }

  private tracked(call: Promise<void>): Promise<void> {
    this.inFlight.add(call);
    return call.finally(() => this.inFlight.delete(call));
  }

  private timeAllowed({ policy }: Definition): number {
    return policy.wait + this.connections.cache.timeout;
  }

  /** Several steps, each within its own timeout, may still add up to more than a call may take. */
  private async inTime(definition: Definition, steps: Promise<unknown>): Promise<void> {
    if (!(await settlesWithin(steps, this.timeAllowed(definition)))) {
      throw unavailable('it answers too slowly');
    }
    await steps;
  }
}
