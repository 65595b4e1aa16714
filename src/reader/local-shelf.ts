import type { Definition } from '../core/key.js';
import type { EntryReads, ReadTiming } from '../store/reads.js';
import { LocalCopy } from './local-copy.js';
import type { LocalTier } from './local-tier.js';

/** The alias of the one key of a pattern without fields. */
const ONLY = Symbol('only');

/** The local copies of one key definition. */
export class LocalShelf {
  readonly definition: Definition;
  private readonly byName = new Map<string, LocalCopy>();
  private readonly byAlias = new Map<unknown, LocalCopy>();
  private readonly field: string | undefined;
  private readonly tier: LocalTier;
  private readonly reads: EntryReads;

  constructor(definition: Definition, tier: LocalTier, reads: EntryReads) {
    const { placeholders } = definition.syntax;
    this.definition = definition;
    this.field = placeholders.length === 1 ? placeholders[0]?.field : undefined;
    this.tier = tier;
    this.reads = reads;
  }

  /** The whole of most local hits: a lookup by the bare param, and a look at the clock. */
  quickHit(input: unknown): Promise<unknown> | undefined {
    const copy = this.byAlias.get(this.aliasOf(input));
    if (copy === undefined || performance.now() >= copy.quietUntil) return undefined;
    copy.used = true;
    return copy.shared ?? new Promise((resolve) => resolve(copy.read()));
  }

  /** The key's copy, which is empty if there was none. `input` must have passed validation. */
  copyOf(name: string, input: unknown): LocalCopy {
    let copy = this.byName.get(name);
    if (copy === undefined) {
      copy = new LocalCopy(this.definition, name);
      if (this.byName.size === 0) this.tier.enlist(this);
      this.byName.set(name, copy);
    }
    if (copy.alias === undefined) {
      copy.alias = this.aliasOf(input);
      if (copy.alias !== undefined) this.byAlias.set(copy.alias, copy);
    }
    return copy;
  }

  /** Tells whether the copy now holds an entry at least as new as `raw`. */
  fill(copy: LocalCopy, raw: Buffer | null, timing: ReadTiming): boolean {
    if (this.byName.get(copy.name) !== copy) return false;
    const before = copy.bytes;
    if (!copy.take(raw, timing)) {
      if (copy.filled) this.remove(copy);
      return false;
    }
    if (copy.bytes !== before) this.tier.resized(copy, this, before);
    return true;
  }

  renew(copy: LocalCopy, entryKey: string): void {
    copy.renewFrom(Infinity);
    // If it fails the copy lapses, and the read after that reports the failure.
    this.reads.add({ entryKey, receive: (raw, timing) => this.fill(copy, raw, timing), fail: () => {} });
  }

  remove(copy: LocalCopy): void {
    if (this.byName.get(copy.name) !== copy) return;
    this.byName.delete(copy.name);
    if (this.byAlias.get(copy.alias) === copy) this.byAlias.delete(copy.alias);
    this.tier.removed(copy);
    if (this.byName.size === 0) this.tier.delist(this);
  }

  /** One key's copy, or all. */
  purge(name: string | undefined): void {
    const copies = name === undefined ? this.byName.values() : [this.byName.get(name)];
    for (const copy of copies) if (copy !== undefined) this.remove(copy);
  }

  /** A schema gives equal output for equal input, so params that are one primitive need validating only once. */
  private aliasOf(input: unknown): unknown {
    if (input === undefined) return ONLY;
    if (typeof input !== 'object' || input === null || this.field === undefined) return undefined;
    // A class may hold more params in getters, which a schema reads and this loop does not see.
    if (input.constructor !== Object) return undefined;
    for (const field in input) if (field !== this.field) return undefined;
    const value = (input as Record<string, unknown>)[this.field];
    return typeof value === 'object' || typeof value === 'function' ? undefined : value;
  }
}
