import type { Params } from '../keys/params.js';

export interface CountedKey {
  readonly name: string;
  readonly params: Params;
  count: number;
  error?: string;
}

const CAPACITY = 4096;

/** Counts keys in bounded memory. When it is full it forgets the rarer half, so frequent keys survive. */
export class TopKCounter {
  private readonly keys = new Map<string, CountedKey>();

  get size(): number {
    return this.keys.size;
  }

  add(name: string, params: Params, count: number): void {
    const known = this.keys.get(name);
    if (known !== undefined) {
      known.count += count;
      return;
    }
    if (this.keys.size >= CAPACITY) this.forgetRarerHalf();
    this.keys.set(name, { name, params, count });
  }

  /** Replaces the last error of a key that has been counted. */
  noteError(name: string, error: string): void {
    const known = this.keys.get(name);
    if (known !== undefined) known.error = error;
  }

  /** Removes and returns the most frequent keys. The others stay, and get their turn as they add up. */
  takeTop(limit: number): CountedKey[] {
    const top = [...this.keys.values()].sort((a, b) => b.count - a.count).slice(0, limit);
    for (const { name } of top) this.keys.delete(name);
    return top;
  }

  private forgetRarerHalf(): void {
    const counts = new Float64Array(this.keys.size);
    let index = 0;
    for (const { count } of this.keys.values()) counts[index++] = count;
    const median = counts.sort()[counts.length >> 1] as number;
    for (const { name, count } of this.keys.values()) if (count <= median) this.keys.delete(name);
  }
}
