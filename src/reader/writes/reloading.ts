import { setTimeout as sleep } from 'node:timers/promises';
import type { Entries } from '../../invalidation/entry-writes.js';
import type { Target } from '../../invalidation/inherited-tags.js';
import { Removal } from '../../invalidation/removal.js';
import { unpackParams } from '../../keys/params.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { type Names, parseEntryKey } from '../../redis/names.js';
import type { ParsedKey, RefreshRequests } from '../refresh-requests.js';
import type { KeysInUse, PatternInUse } from './keys-in-use.js';

/** So that a key's `wait` is spent on its own load, not in line behind thousands of colder ones. */
const LOADS_AT_ONCE = 256;
const CHECK_MS = { first: 5, longest: 50 };
/** A job may be lost, or find the key's load still running. */
const ASK_AGAIN_MS = 250;

export interface ReloadServices {
  readonly entries: Entries;
  readonly keysInUse: KeysInUse;
  readonly refreshes: RefreshRequests;
  readonly names: Names;
  /** A reader that is closing removes what still awaits its reload, or the old values would outlive it. */
  closing(): boolean;
}

/** An entry that is served until its load ends. */
interface Marked {
  readonly parsed: ParsedKey;
  readonly reads: number;
  readonly writtenAt: number;
  deadline?: number;
  askAt: number;
}

/** One invalidation with `reload`: it marks the entries in use instead of removing them, and then has them loaded. */
export class Reloading extends Removal {
  override readonly reloads = true;
  private readonly services: ReloadServices;
  /** By entry key, the keys that the caller named. */
  private readonly named = new Map<string, ParsedKey>();
  private readonly patterns = new Map<string, Promise<PatternInUse | undefined>>();
  private readonly marked = new Map<string, Marked>();

  constructor(services: ReloadServices, targets: readonly Target[]) {
    super(services.entries);
    this.services = services;
    for (const target of targets) {
      if (!('params' in target) || target.params === undefined) continue;
      const { definition, name, params } = target;
      const entryKey = services.names.entries(definition)(name);
      this.named.set(entryKey, { definition, name, params, entryKey });
    }
  }

  override remove(entryKeys: string[]): Promise<boolean[]> {
    return Promise.all(entryKeys.map((entryKey) => this.markOrRemove(entryKey)));
  }

  /** Resolves once no marked entry is left. It must follow the sweeps: until they end, no new value is stored. */
  override async finish(): Promise<void> {
    const hottestLast = [...this.marked.values()].sort((a, b) => a.reads - b.reads);
    let loading: Marked[] = [];
    for (let pause = CHECK_MS.first; ; pause = Math.min(1.5 * pause, CHECK_MS.longest)) {
      while (loading.length < LOADS_AT_ONCE && hottestLast.length > 0)
        loading.push(hottestLast.pop() as Marked);
      const ended = await Promise.all(loading.map((marked) => this.check(marked)));
      loading = loading.filter((_, index) => !ended[index]);
      if (loading.length + hottestLast.length === 0) return;
      if (loading.length > 0) await sleep(pause);
    }
  }

  private async markOrRemove(entryKey: string): Promise<boolean> {
    const { name, slug } = parseEntryKey(entryKey);
    const pattern = await this.patternOf(slug);
    const ranked = pattern?.top.get(name);
    const definition = pattern?.standIn;
    const parsed =
      this.named.get(entryKey) ??
      (ranked && definition && { definition, name, params: unpackParams(ranked.params), entryKey });
    if (pattern === undefined || parsed === undefined) return this.removeUnless(entryKey, 0);
    const [removed, writtenAt] = await this.services.entries.markOutdated(entryKey);
    this.removed += removed;
    if (writtenAt === 0) return true;
    this.marked.set(entryKey, { parsed, reads: ranked?.count ?? 0, writtenAt, askAt: 0 });
    return false;
  }

  /** Without `queueRedis` nothing can be reloaded, and the entries are removed. */
  private patternOf(slug: string): Promise<PatternInUse | undefined> {
    return this.patterns.getOrInsertComputed(slug, () =>
      this.services.keysInUse.of(slug).catch(() => undefined),
    );
  }

  /** Tells whether the entry has been replaced or removed. */
  private async check(marked: Marked): Promise<boolean> {
    const { entries, refreshes, closing } = this.services;
    const { parsed, writtenAt } = marked;
    const now = monotonicNow();
    marked.deadline ??= now + parsed.definition.policy.wait;
    const state = await entries.checkReload(parsed.entryKey, writtenAt, now >= marked.deadline || closing());
    if (state === 'reloaded' || state === 'removed') {
      this[state]++;
      return true;
    }
    // If the entry is still marked when this load ends, the load began too early and its result was discarded.
    if (state === 'loading') marked.askAt = 0;
    else if (now >= marked.askAt) {
      marked.askAt = now + ASK_AGAIN_MS;
      refreshes.send(parsed, 'refresh', 'invalidated', writtenAt).catch(() => (marked.deadline = 0));
    }
    return false;
  }
}
