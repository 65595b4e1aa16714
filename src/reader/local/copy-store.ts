import type { Notice } from '../../invalidation/local-copies/notices.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { clearInterval, setInterval } from '../../redis/timers.js';
import type { LocalCopy } from './local-copy.js';
import { MemoryBudget } from './memory-budget.js';

const SWEEP_MS = 5000;
const RECENT_TAGS = 4096;

/** All of one reader's copies, by tag and within their memory budget. */
export class CopyStore {
  private readonly byTag = new Map<string, Set<LocalCopy>>();
  private budget: MemoryBudget<LocalCopy>;
  /** When each tag was last dropped. A read that was on its way then may bring the old value. */
  private readonly droppedAt = new Map<string, number>();
  /** Stands for the times that `droppedAt` has forgotten. */
  private allDroppedAt = -Infinity;
  private sweeper: NodeJS.Timeout | undefined;

  constructor(maxBytes: number) {
    this.budget = this.emptyBudget(maxBytes);
  }

  /** Refuses a copy that is too large, or that a notice has overtaken. */
  add(copy: LocalCopy): void {
    const overtaken = copy.tags.some((tag) => copy.readAt <= (this.droppedAt.get(tag) ?? this.allDroppedAt));
    if (overtaken || !this.budget.fits(copy)) return;
    for (const tag of copy.tags) {
      this.byTag.getOrInsertComputed(tag, () => new Set()).add(copy);
    }
    copy.cache.added(copy);
    this.budget.add(copy);
    this.sweeper ??= setInterval(() => this.sweep(), SWEEP_MS).unref();
  }

  remove(copy: LocalCopy): void {
    if (this.budget.delete(copy)) this.unindex(copy);
  }

  drop({ kind, tags }: Notice): void {
    if (this.droppedAt.size >= RECENT_TAGS) this.refuseReadsUnderWay();
    const now = monotonicNow();
    for (const tag of tags) {
      this.droppedAt.set(tag, now);
      for (const copy of this.byTag.get(tag) ?? []) {
        if (kind === 'invalidated' || copy.id === tag) this.remove(copy);
      }
    }
  }

  dropAll(): void {
    this.refuseReadsUnderWay();
    for (const copy of this.budget.items()) this.remove(copy);
    this.stopSweeping();
  }

  private refuseReadsUnderWay(): void {
    this.droppedAt.clear();
    this.allDroppedAt = monotonicNow();
  }

  private unindex(copy: LocalCopy): void {
    for (const tag of copy.tags) {
      const copies = this.byTag.get(tag);
      if (copies?.delete(copy) && copies.size === 0) this.byTag.delete(tag);
    }
    copy.cache.removed(copy);
  }

  private sweep(): void {
    const now = monotonicNow();
    for (const copy of this.budget.items()) if (copy.expiresAt <= now) this.remove(copy);
    if (this.byTag.size > 0) return;
    this.stopSweeping();
    // Its tables never shrink, and what it remembers is of no use while there is room.
    this.budget = this.emptyBudget(this.budget.maxBytes);
  }

  private emptyBudget(maxBytes: number): MemoryBudget<LocalCopy> {
    return new MemoryBudget(maxBytes, (copy) => this.unindex(copy));
  }

  private stopSweeping(): void {
    clearInterval(this.sweeper);
    this.sweeper = undefined;
  }
}
