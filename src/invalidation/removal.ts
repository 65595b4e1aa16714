import { type Entries, SPARED } from './entry-writes.js';
import type { Remover } from './tag-sweeps.js';

/** Removes the entries that one invalidation finds, and counts them. */
export class Removal implements Remover {
  readonly reloads: boolean = false;
  removed = 0;
  reloaded = 0;
  private readonly entries: Entries;

  constructor(entries: Entries) {
    this.entries = entries;
  }

  async remove(entryKeys: string[]): Promise<boolean[]> {
    for (const count of await this.entries.invalidateEach(entryKeys)) this.removed += count;
    return entryKeys.map(() => true);
  }

  /** Follows the last `remove`. */
  async finish(): Promise<void> {}

  /** Leaves the entry if it is still the one that was written at `writtenAt`. Tells whether it is gone. */
  async removeUnless(entryKey: string, writtenAt: number): Promise<boolean> {
    const count = await this.entries.invalidate(entryKey, writtenAt);
    if (count !== SPARED) this.removed += count;
    return count !== SPARED;
  }
}
