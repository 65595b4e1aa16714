import pLimit from 'p-limit';
import { settlesWithin } from '../../deadline.js';
import { type Prepared, prepare } from '../../entries/pending-entry.js';
import { explicitTag, type KeyTarget, type Target, tagsOfKey } from '../../invalidation/inherited-tags.js';
import { Invalidator } from '../../invalidation/invalidator.js';
import { CopyInvalidator } from '../../invalidation/local-copies/copy-invalidator.js';
import { Removal } from '../../invalidation/removal.js';
import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import type { Reporter } from '../../observability/reporter.js';
import { unavailable } from '../../redis/connection.js';
import type { Connections } from '../../redis/connections.js';
import type { Asks, Subject } from '../asks.js';
import type { BulkInvalidateOptions, InvalidateOptions, InvalidationCounts } from '../interface.js';
import { KeptInvalidations } from './kept-invalidations.js';
import { type Changes, LaterSets } from './later-sets.js';
import { type Paging, type Source, splitIntoPages, streamInPages } from './pages.js';
import { storeValue } from './store-value.js';
import { inTurn, WriteOrder } from './write-order.js';

const PAGING: Paging = { size: 128, atOnce: 8 };
/** A value made from keys on several pages is reloaded for each, and two pages at once would discard each other's loads. */
const PAGING_TO_RELOAD: Paging = { size: 4096, atOnce: 1 };

/** Runs a step now or later. */
type Scheduler = <Result>(step: () => Promise<Result>) => Promise<Result>;

/** The key of these parsed params, and then the other names that it may have. */
export function keyTargets(definition: Definition, params: Params, forSet = false): KeyTarget[] {
  const name = definition.naming.name(params);
  return [name, ...definition.naming.otherNames(name, params, forSet)].map((each) => ({
    definition,
    name: each,
  }));
}

/** `set`, `refresh` and the invalidations. */
export class Writes {
  readonly kept: KeptInvalidations;
  private readonly connections: Connections;
  private readonly invalidator: Invalidator;
  private readonly copies: CopyInvalidator;
  private readonly asks: Asks;
  private readonly order = new WriteOrder();
  private readonly laterSets = new LaterSets();
  /** By entry key, the last `set` that was called, until it ends. */
  private readonly lastSets = new Map<string, Promise<void>>();
  private readonly inFlight = new Set<Promise<unknown>>();

  constructor(connections: Connections, asks: Asks, reporter: Reporter) {
    this.connections = connections;
    this.invalidator = new Invalidator(connections);
    this.copies = new CopyInvalidator(connections);
    this.asks = asks;
    this.kept = new KeptInvalidations((targets) => this.ending(targets, this.apply(targets, {})), reporter);
  }

  set(subject: Subject, value: unknown): Promise<void> {
    const { definition, params, entryKey } = subject;
    const prepared = prepare(definition, params, value);
    const targets = keyTargets(definition, params, true);
    // They were called first, and would remove this value if they were applied after it.
    if (this.kept.any) {
      this.kept.applyReaching([...tagsOfKey(subject), ...prepared.tags.map(explicitTag)]).catch(() => {});
    }
    const turn = this.order.ofSet(subject, prepared.tags);
    const write = this.laterSets.during(
      new Removal(this.invalidator.entries),
      async (changes): Promise<unknown> => {
        if (turn.ready !== undefined) {
          await turn.ready;
          const last = this.lastSets.get(entryKey);
          // Only the last value counts. A key that is set faster than Redis answers would otherwise queue without end.
          if (last !== done) {
            turn.leave();
            // Its failure is this call's too, but not for this call to keep.
            return last?.catch((error) => error);
          }
        }
        const replaced = inTurn(turn, () => this.replace(subject, prepared, targets, changes));
        const refusal = await this.inTime(definition, replaced);
        await this.invalidator.removeDependants(targets, changes);
        return refusal;
      },
    );
    const done: Promise<void> = this.keptOnFailure(targets, this.ending(targets, write))
      .then((refusal) => (refusal === undefined ? undefined : Promise.reject(refusal)))
      .finally(() => {
        if (this.lastSets.get(entryKey) === done) this.lastSets.delete(entryKey);
      });
    this.lastSets.set(entryKey, done);
    return done;
  }

  invalidate(
    targets: readonly Target[],
    options: InvalidateOptions,
    schedule?: Scheduler,
  ): Promise<InvalidationCounts> {
    return this.keptOnFailure(targets, this.ending(targets, this.apply(targets, options, schedule)));
  }

  /** An array is checked as a whole and takes its turn at once. Any other source's items do so as they come. */
  async invalidateEach(
    source: Source<unknown>,
    parse: (input: unknown) => readonly Target[],
    options: BulkInvalidateOptions,
  ): Promise<InvalidationCounts> {
    const paging = options.reload ? PAGING_TO_RELOAD : PAGING;
    const total = { removed: 0, reloaded: 0 };
    let done = 0;
    const invalidatePage = async (page: (readonly Target[])[], schedule?: Scheduler): Promise<void> => {
      const { removed, reloaded } = await this.invalidate(page.flat(), options, schedule);
      total.removed += removed;
      total.reloaded += reloaded;
      done += page.length;
      options.onProgress?.({ done, ...total });
    };
    if (Array.isArray(source)) {
      const limit = pLimit(paging.atOnce);
      const pages = splitIntoPages(
        Array.from(source, (input) => parse(input)),
        paging.size,
      );
      const pending = pages.map((page) => invalidatePage(page, limit));
      // Every page is applied or kept before the call rejects.
      await Promise.allSettled(pending);
      await Promise.all(pending);
    } else {
      await this.tracked(streamInPages(source, parse, paging, invalidatePage));
    }
    return total;
  }

  refresh(subject: Subject): Promise<void> {
    const ask = async (): Promise<void> => {
      await this.invalidator.entries.markDue(subject.entryKey);
      await this.asks.send(subject, 'refresh', 'manual', 0);
    };
    return this.tracked(inTurn(this.order.ofRefresh(subject), () => this.inTime(subject.definition, ask())));
  }

  /** Settles once the calls made so far have, and what was kept has had a last attempt. */
  async close(): Promise<void> {
    await Promise.allSettled(this.inFlight);
    await this.kept.close();
  }

  private apply(
    targets: readonly Target[],
    _options: InvalidateOptions,
    schedule: Scheduler = (step) => step(),
  ): Promise<InvalidationCounts> {
    const { invalidator } = this;
    const turn = this.order.ofInvalidation(targets);
    const removal = new Removal(invalidator.entries);
    return this.laterSets.during(removal, (changes) =>
      schedule(async () => {
        await inTurn(turn, () => invalidator.removeEntries(targets, changes));
        await invalidator.removeDependants(targets, changes);
        return { removed: removal.removed, reloaded: 0 };
      }),
    );
  }

  /** If Redis refuses the new value, as a full one does, the old one goes all the same and the error is returned. */
  private async replace(
    { definition, entryKey }: Subject,
    prepared: Prepared,
    [, ...otherNames]: readonly KeyTarget[],
    changes: Changes,
  ): Promise<unknown> {
    const { invalidator } = this;
    let refusal: unknown;
    const stored = changes.set(entryKey, async () => {
      const writtenAt = await storeValue(
        invalidator,
        definition,
        entryKey,
        prepared,
        this.timeAllowed(definition),
      ).catch((error) => {
        refusal = error;
      });
      if (writtenAt === undefined) await invalidator.entries.invalidate(entryKey);
      return writtenAt ?? 0;
    });
    await Promise.all([stored, invalidator.removeEntries(otherNames, changes)]);
    return refusal;
  }

  private keptOnFailure<Result>(targets: readonly Target[], change: Promise<Result>): Promise<Result> {
    return change.catch((error) => {
      if (error.code === 'REDIS_UNAVAILABLE') this.kept.keep(targets);
      throw error;
    });
  }

  /** The step that ends every change: no local copy outlives it. */
  private ending<Result>(targets: readonly Target[], change: Promise<Result>): Promise<Result> {
    return this.tracked(this.copies.after(targets, change));
  }

  private tracked<Result>(call: Promise<Result>): Promise<Result> {
    this.inFlight.add(call);
    return call.finally(() => this.inFlight.delete(call));
  }

  private timeAllowed({ policy }: Definition): number {
    return policy.wait + this.connections.cache.timeout;
  }

  /** Several steps, each within its own timeout, may still add up to more than a call may take. */
  private async inTime<Result>(definition: Definition, steps: Promise<Result>): Promise<Result> {
    if (!(await settlesWithin(steps, this.timeAllowed(definition)))) {
      throw unavailable('it answers too slowly');
    }
    return steps;
  }
}
