import { settlesWithin } from '../deadline.js';
import { freshness, usableOnError } from '../entries/freshness.js';
import type { Prepared } from '../entries/pending-entry.js';
import type { Definition } from '../keys/key.js';
import type { Reason } from '../observability/events.js';
import { MAX_CARRIED_TAGS } from '../origins/inputs/inherited-tag-set.js';
import type { Entry } from '../reader/interface.js';
import { STILL_LOADING, waitTimeout } from '../reader/miss/diagnosis.js';
import { MemoryEntry, type ReadContext, type Written } from './memory-entry.js';

/** Calls the key's handler. `depth` is how many loads wait, one for the next, for this one. */
export type Load = (
  reason: Reason,
  previous: () => Promise<unknown>,
  depth: number | undefined,
) => Promise<Prepared>;

type Result = MemoryEntry | Error;

interface RunningLoad {
  readonly result: Promise<Result>;
  /** What has been invalidated since it began. */
  readonly written: Set<string>;
}

const MISS = { status: 'miss', value: undefined, ageMs: undefined, waited: false } as const;
/** The draw with which the early-refresh check never fires, so that tests can count loads. */
const NEVER_EARLY = (): number => 1;

/** One key of a test reader: its entry and its running load. */
export class MemoryKey {
  readonly name: string;
  lastReadAt = -Infinity;
  /** The definition that its handler has, if it has one. A reader's own may differ, as during a deploy. */
  private readonly definition: Definition;
  private readonly callHandler: Load;
  private entry: MemoryEntry | undefined;
  private running: RunningLoad | undefined;
  private missReason: Reason = 'miss';
  /** Each is told of the next entry that is stored, and until then of each removal. */
  private readonly watchers: ((entry: MemoryEntry | undefined) => void)[] = [];

  constructor(definition: Definition, name: string, callHandler: Load) {
    this.definition = definition;
    this.name = name;
    this.callHandler = callHandler;
  }

  get loading(): Promise<unknown> | undefined {
    return this.running?.result;
  }

  async read(context: ReadContext, wait: number): Promise<Entry<unknown>> {
    this.lastReadAt = Date.now();
    const state = this.stateFor(context);
    if (state !== 'expired') {
      if (state === 'stale') void this.load('stale');
      return (this.entry as MemoryEntry).serve(context, state, false);
    }
    if (wait === 0) {
      void this.load(this.missReason);
      return this.serveOnError(context, false) ?? { ...MISS };
    }
    context.observer?.missed(this.name);
    const set = new Promise<Result>((resolve) => this.watchers.push((stored) => stored && resolve(stored)));
    const loading = Promise.race([set, this.loadFromNow(this.missReason, context.observer?.depth)]);
    const result = (await settlesWithin(loading, wait))
      ? await loading
      : waitTimeout(this.name, wait, STILL_LOADING);
    if (result instanceof MemoryEntry) return result.serve(context, 'fresh', true);
    const stale = this.serveOnError(context, true);
    if (stale) return stale;
    throw result;
  }

  store(entry: MemoryEntry): void {
    this.entry = entry.kept ? entry : undefined;
    this.missReason = 'miss';
    for (const tell of this.watchers.splice(0)) tell(entry);
  }

  /** Tells the running load of a write, and gives the entry if the write reaches it. */
  noteWrite(written: Written): MemoryEntry | undefined {
    if (this.running) for (const tag of written) this.running.written.add(tag);
    return this.entry?.kept && this.entry.isReachedBy(written) ? this.entry : undefined;
  }

  remove(): void {
    this.entry = undefined;
    this.missReason = 'invalidated';
    for (const tell of this.watchers) tell(undefined);
  }

  /** Serves the entry until a new load replaces it, and removes it if none does within the key's wait. */
  async reload(entry: MemoryEntry): Promise<'reloaded' | 'removed'> {
    entry.outdated = true;
    const changed = new Promise((resolve) => this.watchers.push(resolve));
    await settlesWithin(
      Promise.race([changed, this.loadFromNow('invalidated')]),
      this.definition.policy.wait,
    );
    if (this.entry === entry) this.remove();
    return this.entry ? 'reloaded' : 'removed';
  }

  refresh(): void {
    // A running load began too early to count.
    if (this.running) void this.running.result.then(() => this.load('manual'));
    else void this.load('manual');
  }

  async warm(definition: Definition): Promise<'loaded' | 'fresh' | 'absent'> {
    const fresh = this.stateFor({ definition }) === 'fresh';
    const result = fresh ? this.entry : await this.loadFromNow('warm');
    if (!(result instanceof MemoryEntry)) throw result;
    if (result.header.absent) return 'absent';
    return fresh ? 'fresh' : 'loaded';
  }

  /** Begins a load unless one is running. Never rejects. */
  private load(reason: Reason, depth?: number): Promise<Result> {
    if (this.running) return this.running.result;
    const written = new Set<string>();
    const result = this.makeEntry(reason, depth)
      .catch((error: Error) => error)
      .then((ended) => {
        this.running = undefined;
        if (!(ended instanceof MemoryEntry)) return ended;
        if (ended.isReachedBy(written)) this.missReason = 'invalidated';
        else this.store(ended);
        return ended;
      });
    this.running = { result, written };
    return result;
  }

  /** The result of a load that no write made so far has overtaken. */
  private async loadFromNow(reason: Reason, depth?: number): Promise<Result> {
    const written = new Set(this.running?.written);
    const result = await this.load(reason, depth);
    // A failure has no tags, so any write may concern it.
    const overtaken = result instanceof MemoryEntry ? result.isReachedBy(written) : written.size > 0;
    if (!overtaken) return result;
    const entry = this.validEntry();
    if (entry && this.stateFor({ definition: this.definition }) !== 'expired') return entry;
    return this.loadFromNow('invalidated', depth);
  }

  /** A value may be made from the previous one, so it keeps the inputs of that. */
  private async makeEntry(reason: Reason, depth: number | undefined): Promise<MemoryEntry> {
    let carried: readonly string[] = [];
    const previous = async (): Promise<unknown> => {
      const entry = this.validEntry();
      if (!entry || entry.header.absent || entry.inheritedTags.length > MAX_CARRIED_TAGS) return undefined;
      carried = entry.inheritedTags;
      return entry.value(this.definition);
    };
    const prepared = await this.callHandler(reason, previous, depth);
    const inheritedTags = [...new Set([...carried, ...(prepared.inheritedTags ?? [])])];
    return new MemoryEntry(this.definition, this.name, { ...prepared, inheritedTags });
  }

  private validEntry(): MemoryEntry | undefined {
    const { entry } = this;
    return entry?.kept && !entry.outdated && entry.suits(this.definition) ? entry : undefined;
  }

  /** A handler must not make a value from an entry that awaits its reload. */
  private entryFor({ definition, observer }: ReadContext): MemoryEntry | undefined {
    const { entry } = this;
    return entry?.suits(definition) && !(entry.outdated && observer) ? entry : undefined;
  }

  private stateFor(context: ReadContext): 'fresh' | 'stale' | 'expired' {
    const entry = this.entryFor(context);
    const state = entry
      ? freshness(entry.header, context.definition.policy, Date.now(), NEVER_EARLY)
      : 'expired';
    return state === 'stale' || state === 'expired' ? state : 'fresh';
  }

  private serveOnError(context: ReadContext, waited: boolean): Entry<unknown> | undefined {
    const entry = this.entryFor(context);
    const usable = entry && usableOnError(entry.header, context.definition.policy, Date.now());
    return usable ? entry.serve(context, 'stale', waited) : undefined;
  }
}
