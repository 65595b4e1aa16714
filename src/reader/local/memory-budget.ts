import { LRUCache } from 'lru-cache';

const PROBATION_SHARE = 0.1;
/** How many turns of the main queue an item can survive on its past hits. */
const MOST_CREDIT = 3;

export interface Sized {
  /** The same for an item and the one that later takes its place. */
  readonly id: string;
  readonly bytes: number;
  /** Its owner adds one for each use. */
  hits: number;
}

/** Nothing calls `get` on it, so `pop` gives the oldest. */
function queue<Item extends Sized>(): LRUCache<Item, Item> {
  return new LRUCache({ maxSize: Number.MAX_SAFE_INTEGER, sizeCalculation: ({ bytes }) => bytes });
}

/**
 * Keeps items within a number of bytes by S3-FIFO (Yang, Zhang, Qiu, Yue and Vinayak, 2023). A new item is on
 * probation, and reaches the main queue only if it is used again, so keys that are read once displace only
 * each other. A hit costs one addition, where LRU would move a list node.
 */
export class MemoryBudget<Item extends Sized> {
  private readonly probation = queue<Item>();
  private readonly main = queue<Item>();
  /** The ids of items that left lately, each weighed as its item was. One that comes back skips probation. */
  private readonly departed: LRUCache<string, true>;
  readonly maxBytes: number;
  private readonly onEvicted: (item: Item) => void;

  constructor(maxBytes: number, onEvicted: (item: Item) => void) {
    this.departed = new LRUCache({ maxSize: Math.max(maxBytes, 1) });
    this.maxBytes = maxBytes;
    this.onEvicted = onEvicted;
  }

  fits(item: Item): boolean {
    return item.bytes <= this.maxBytes;
  }

  add(item: Item): void {
    (this.departed.delete(item.id) ? this.main : this.probation).set(item, item);
    while (this.probation.calculatedSize + this.main.calculatedSize > this.maxBytes) this.considerOldest();
  }

  delete(item: Item): boolean {
    const wasInMain = this.main.delete(item);
    if (!wasInMain && !this.probation.delete(item)) return false;
    if (wasInMain || item.hits > 0) this.remember(item);
    return true;
  }

  items(): Item[] {
    return [...this.probation.keys(), ...this.main.keys()];
  }

  private considerOldest(): void {
    const onProbation = this.probation.calculatedSize > this.maxBytes * PROBATION_SHARE;
    const item = (onProbation ? this.probation : this.main).pop() as Item;
    if (item.hits > 0) {
      item.hits = Math.min(item.hits, MOST_CREDIT) - 1;
      this.main.set(item, item);
      return;
    }
    if (onProbation) this.remember(item);
    this.onEvicted(item);
  }

  private remember({ id, bytes }: Item): void {
    this.departed.set(id, true, { size: bytes });
  }
}
