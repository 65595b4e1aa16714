import type { Scheduler } from '../../concurrency.js';
import { prepare } from '../../entries/pending-entry.js';
import { type KeyTarget, type Target, tagsOfKey } from '../../invalidation/inherited-tags.js';
import { Invalidator } from '../../invalidation/invalidator.js';
import { CopyInvalidator } from '../../invalidation/local-copies/copy-invalidator.js';
import { Removal } from '../../invalidation/removal.js';
import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import { explicitTag } from '../../keys/tags.js';
import type { Reporter } from '../../observability/reporter.js';
import type { Connections } from '../../redis/connections.js';
import type { BulkInvalidateOptions, InvalidateOptions, InvalidationCounts } from '../interface.js';
import type { ParsedKey, RefreshRequests } from '../refresh-requests.js';
import { atOnce, invalidateEach } from './invalidate-each.js';
import { KeptInvalidations } from './kept-invalidations.js';
import { KeysInUse } from './keys-in-use.js';
import { type Changes, LaterSets } from './later-sets.js';
import type { Source } from './pages.js';
import { Reloading, type ReloadServices } from './reloading.js';
import { Sets } from './sets.js';
import { inTime } from './time-limit.js';
import { inTurn, WriteOrder } from './write-order.js';

/** The key of these parsed params, and then the other names that it may have. */
export function keyTargets(definition: Definition, params: Params, forSet = false): KeyTarget[] {
  const name = definition.naming.name(params);
  const others = definition.naming.otherNames(name, params, forSet);
  return [{ definition, name, params }, ...others.map((other) => ({ definition, name: other }))];
}

/** `set`, `refresh` and the invalidations. */
export class Writes {
  readonly kept: KeptInvalidations;
  private readonly connections: Connections;
  private readonly invalidator: Invalidator;
  private readonly copies: CopyInvalidator;
  private readonly refreshes: RefreshRequests;
  private readonly order = new WriteOrder();
  private readonly laterSets = new LaterSets();
  private readonly sets: Sets;
  private readonly reloadServices: ReloadServices;
  private readonly inFlight = new Set<Promise<unknown>>();
  private closing = false;

  constructor(connections: Connections, refreshes: RefreshRequests, reporter: Reporter) {
    this.connections = connections;
    this.invalidator = new Invalidator(connections);
    this.copies = new CopyInvalidator(connections);
    this.refreshes = refreshes;
    this.sets = new Sets(this.invalidator, this.order, this.laterSets);
    this.reloadServices = {
      entries: this.invalidator.entries,
      keysInUse: new KeysInUse(connections),
      refreshes,
      names: connections.names,
      closing: () => this.closing,
    };
    this.kept = new KeptInvalidations(
      (targets) => this.copies.after(targets, this.apply(targets, {}, atOnce)),
      reporter,
    );
  }

  async set(parsed: ParsedKey, value: unknown): Promise<void> {
    const { definition, params } = parsed;
    const prepared = prepare(definition, params, value);
    const targets = keyTargets(definition, params, true);
    // They were called first, and would remove this value if they were applied after it.
    if (this.kept.any) {
      this.kept.applyReaching([...tagsOfKey(parsed), ...prepared.tags.map(explicitTag)]).catch(() => {});
    }
    const written = this.sets.run({ parsed, prepared, targets, allowedMs: this.timeAllowed(definition) });
    const refusal = await this.complete(targets, written);
    if (refusal !== undefined) throw refusal;
  }

  invalidate(
    targets: readonly Target[],
    options: InvalidateOptions,
    schedule?: Scheduler,
  ): Promise<InvalidationCounts> {
    return this.complete(targets, this.apply(targets, options, schedule));
  }

  invalidateEach(
    source: Source<unknown>,
    parse: (input: unknown) => readonly Target[],
    options: BulkInvalidateOptions,
  ): Promise<InvalidationCounts> {
    return this.tracked(
      invalidateEach(source, parse, options, (page, schedule) => this.invalidate(page, options, schedule)),
    );
  }

  refresh(parsed: ParsedKey): Promise<void> {
    const ask = async (): Promise<void> => {
      await this.invalidator.entries.markDue(parsed.entryKey);
      await this.refreshes.send(parsed, 'refresh', 'manual', 0);
    };
    return this.tracked(
      inTurn(this.order.ofRefresh(parsed), () => inTime(ask(), this.timeAllowed(parsed.definition))),
    );
  }

  /** Settles once the calls made so far have, and what was kept has had a last attempt. */
  async close(): Promise<void> {
    this.closing = true;
    await Promise.allSettled(this.inFlight);
    await this.kept.close();
  }

  private apply(
    targets: readonly Target[],
    { reload }: InvalidateOptions,
    schedule?: Scheduler,
  ): Promise<InvalidationCounts> {
    const { invalidator } = this;
    const turn = this.order.ofInvalidation(targets);
    const removal = reload ? new Reloading(this.reloadServices, targets) : new Removal(invalidator.entries);
    // Only a plain `invalidate` has a time limit as a whole. Pages of a larger call come with a scheduler.
    const [first] = targets as [Target];
    const limited = !reload && schedule === undefined && 'name' in first;
    const steps = async (changes: Changes): Promise<InvalidationCounts> => {
      if (turn.ready !== undefined) await turn.ready;
      const removed = inTurn(turn, () => invalidator.removeEntries(targets, changes));
      const found = removed.then(() => invalidator.inheritedTagsOf(targets));
      const inherited = await (limited ? inTime(found, this.timeAllowed(first.definition)) : found);
      await invalidator.removeDependants(inherited, changes);
      await removal.finish();
      return { removed: removal.removed, reloaded: removal.reloaded };
    };
    return this.laterSets.during(removal, (changes) =>
      schedule ? schedule(() => steps(changes)) : steps(changes),
    );
  }

  /** Ends a change: no local copy outlives it, and if Redis is away it is kept for later. */
  private complete<Result>(targets: readonly Target[], change: Promise<Result>): Promise<Result> {
    return this.tracked(
      this.copies.after(targets, change).catch((error) => {
        if (error.code === 'REDIS_UNAVAILABLE') this.kept.keep(targets);
        throw error;
      }),
    );
  }

  private tracked<Result>(call: Promise<Result>): Promise<Result> {
    this.inFlight.add(call);
    return call.finally(() => this.inFlight.delete(call));
  }

  private timeAllowed({ policy }: Definition): number {
    return policy.wait + this.connections.cache.timeout;
  }
}
