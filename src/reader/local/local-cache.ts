// The global `performance` is a getter, which costs as much as reading the clock.
import { performance } from 'node:perf_hooks';
import type { Definition } from '../../keys/key.js';
import type { Counters } from '../../observability/counters.js';
import type { Subject } from '../asks.js';
import type { EntryReads, ReadTiming } from '../hit/entry-reads.js';
import type { Traffic } from '../hit/traffic.js';
import { Aliases } from './aliases.js';
import { LocalCopy } from './local-copy.js';
import type { MemoryBudget } from './memory-budget.js';

/** The local copies of one key definition. */
export class LocalCache {
  readonly definition: Definition;
  private readonly byName = new Map<string, LocalCopy>();
  private readonly aliases: Aliases<LocalCopy>;
  private readonly tier: MemoryBudget;
  private readonly reads: EntryReads;
  private readonly traffic: Traffic;
  private readonly counters: Counters;

  constructor(
    definition: Definition,
    tier: MemoryBudget,
    reads: EntryReads,
    traffic: Traffic,
    counters: Counters,
  ) {
    this.counters = counters;
    this.definition = definition;
    this.aliases = new Aliases(definition.syntax);
    this.tier = tier;
    this.reads = reads;
    this.traffic = traffic;
  }

  /** The whole of most local hits: a lookup by the bare params, and a look at the clock. */
  quickHit(input: unknown): Promise<unknown> | undefined {
    const copy = this.aliases.find(input);
    if (copy === undefined || performance.now() >= copy.quietUntil) return undefined;
    copy.used = true;
    const { counters } = this;
    if (copy.absent) counters.reads.absent++;
    else counters.reads.fresh++;
    const weight = this.traffic.read(copy);
    if (weight > 0) counters.age.observe(Math.max(0, performance.now() - copy.writtenAt), weight);
    return copy.shared ?? copy.own();
  }

  /** The key's copy, which is empty if there was none. `input` must have passed validation. */
  copyOf({ name, params }: Subject, input: unknown): LocalCopy {
    let copy = this.byName.get(name);
    if (copy === undefined) {
      copy = new LocalCopy(this.definition, name, params);
      if (this.byName.size === 0) this.tier.enlist(this);
      this.byName.set(name, copy);
    }
    // A schema may fill in a field that the call leaves out, such as the tenant of the current request.
    if (this.definition.naming.namesAll) copy.alias ??= this.aliases.add(input, copy);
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
    if (copy.alias !== undefined) this.aliases.remove(copy.alias);
    this.tier.removed(copy);
    if (this.byName.size === 0) this.tier.delist(this);
  }

  /** One key's copy, or all. */
  purge(name: string | undefined): void {
    const copies = name === undefined ? this.byName.values() : [this.byName.get(name)];
    for (const copy of copies) if (copy !== undefined) this.remove(copy);
  }
}
