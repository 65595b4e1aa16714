import type { Definition } from '../../keys/key.js';
import type { LocalCache } from './local-cache.js';
import type { LocalCopy } from './local-copy.js';

const SWEEP_MS = 5000;

/** Of every reader in this process, since a write through one must not lag in another. */
const stockedShelves = new Set<LocalCache>();

/** Removes copies, and cancels the fills that are on their way: one key's, or all of the definitions covered. */
export function purgeLocalCopies(covers: (definition: Definition) => boolean, name?: string): void {
  for (const shelf of stockedShelves) if (covers(shelf.definition)) shelf.purge(name);
}

/**
 * Keeps one reader's local copies within their byte budget. Eviction is CLOCK, which comes close to LRU
 * and costs a hit one flag instead of a move in a list.
 */
export class MemoryBudget {
  private readonly copies = new Map<LocalCopy, LocalCache>();
  private readonly shelves = new Set<LocalCache>();
  private hand = this.copies.entries();
  private bytes = 0;
  private sweeper: NodeJS.Timeout | undefined;
  private readonly maxBytes: number;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  enlist(shelf: LocalCache): void {
    this.shelves.add(shelf);
    stockedShelves.add(shelf);
    this.sweeper ??= setInterval(() => this.sweep(), SWEEP_MS).unref();
  }

  delist(shelf: LocalCache): void {
    this.shelves.delete(shelf);
    stockedShelves.delete(shelf);
  }

  resized(copy: LocalCopy, shelf: LocalCache, before: number): void {
    this.copies.set(copy, shelf);
    this.bytes += copy.bytes - before;
    if (copy.bytes > this.maxBytes) shelf.remove(copy);
    while (this.bytes > this.maxBytes) this.evictNext();
  }

  removed(copy: LocalCopy): void {
    if (this.copies.delete(copy)) this.bytes -= copy.bytes;
  }

  close(): void {
    clearInterval(this.sweeper);
    for (const shelf of this.shelves) shelf.purge(undefined);
  }

  private evictNext(): void {
    const next = this.hand.next();
    if (next.done) {
      this.hand = this.copies.entries();
      return;
    }
    const [copy, shelf] = next.value;
    if (copy.used) copy.used = false;
    else shelf.remove(copy);
  }

  private sweep(): void {
    const now = performance.now();
    for (const [copy, shelf] of this.copies) if (copy.expiresAt <= now) shelf.remove(copy);
    // An idle iterator keeps every table that the map has outgrown alive.
    this.hand = this.copies.entries();
  }
}
