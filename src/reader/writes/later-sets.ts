import type { Removal } from '../../invalidation/removal.js';
import type { Remover } from '../../invalidation/tag-sweeps.js';
import { Lines } from './lines.js';

/** How one call changes entries, so that its removals and this reader's later sets keep their order. */
export interface Changes extends Remover {
  /** Runs a `set` whose turn has come. `write` gives when the entry was written. */
  set(entryKey: string, write: () => Promise<number>): Promise<number>;
}

interface RecordedSet {
  readonly call: number;
  /** 0 if it wrote nothing. */
  readonly writtenAt: Promise<number>;
}

/**
 * A sweep finds keys that its caller never named, so `WriteOrder` cannot hold their sets back. Instead the sweep
 * spares what this reader has set since the sweep was called.
 */
export class LaterSets {
  private calls = 0;
  /** The calls that still sweep, oldest first. */
  private readonly sweeping = new Set<number>();
  /** By entry key, in the order in which they began. */
  private readonly sets = new Map<string, RecordedSet>();
  /** By entry key. One that is on its way can no longer spare a value, so a `set` waits for it. */
  private readonly removals = new Lines();

  /** Runs a call, which must make its changes through what it is given. */
  async during<Result>(removal: Removal, run: (changes: Changes) => Promise<Result>): Promise<Result> {
    const call = ++this.calls;
    this.sweeping.add(call);
    try {
      return await run({
        reloads: removal.reloads,
        remove: (entryKeys) => this.remove(call, removal, entryKeys),
        set: (entryKey, write) => this.set(call, entryKey, write),
      });
    } finally {
      this.sweeping.delete(call);
      this.forgetOldSets();
    }
  }

  private set(call: number, entryKey: string, write: () => Promise<number>): Promise<number> {
    const ahead = this.removals.ahead([entryKey]);
    const written = ahead.length === 0 ? write() : Promise.all(ahead).then(write);
    this.sets.delete(entryKey);
    this.sets.set(entryKey, { call, writtenAt: written.catch(() => 0) });
    return written;
  }

  private async remove(call: number, removal: Removal, entryKeys: string[]): Promise<boolean[]> {
    const laterSet = (key: string): RecordedSet | undefined => {
      const set = this.sets.get(key);
      return set !== undefined && set.call > call ? set : undefined;
    };
    if (this.sets.size === 0 || !entryKeys.some(laterSet))
      return this.track(entryKeys, removal.remove(entryKeys));
    return Promise.all(
      entryKeys.map(async (key) => {
        const set = laterSet(key);
        if (set === undefined) return (await this.track([key], removal.remove([key])))[0] as boolean;
        const writtenAt = await set.writtenAt;
        // Yet another `set` has begun. The one before has removed the old value, and fenced its loads.
        if (writtenAt !== 0 && laterSet(key) !== set) return false;
        return this.track([key], removal.removeUnless(key, writtenAt));
      }),
    );
  }

  private track<Result>(entryKeys: readonly string[], removal: Promise<Result>): Promise<Result> {
    return removal.finally(this.removals.enter(() => entryKeys));
  }

  private forgetOldSets(): void {
    if (this.sets.size === 0) return;
    const [oldest = Infinity] = this.sweeping;
    for (const [entryKey, { call }] of this.sets) {
      if (call > oldest) return;
      this.sets.delete(entryKey);
    }
  }
}
