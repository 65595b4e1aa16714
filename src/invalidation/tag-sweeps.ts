import { atMost } from '../concurrency.js';
import { Batcher } from '../redis/batcher.js';
import { type Runner, unavailable } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import type { Argument, ScriptName } from '../redis/scripts.js';
import type { Entries } from './entry-writes.js';
import type { TagIndex } from './tag-index.js';
import { entryKeyOf, type IndexedTag, type Member, runTagScript } from './tag-scripts.js';

/** What an invalidation does to the entries that it finds. */
export interface Remover {
  /** Whether some entries stay until they are reloaded. */
  readonly reloads: boolean;
  /** Tells for each key whether its entry is gone now. */
  remove(entryKeys: string[]): Promise<boolean[]>;
}

type Page = [
  epoch: number,
  counter: number,
  deadline: number,
  more: 0 | 1,
  members: string[],
  scores: (string | null)[],
];

/** The sweep of a tag that waits for the one before it to end. */
interface NextSweep {
  remover: Remover;
  readonly done: Promise<void>;
}

/** Deadlines that lua/invalidation/tag-page.lua gives in place of a time. */
const NOT_OPEN = 0;
const LAPSED = -1;

const PAGES_IN_FLIGHT = 3;
/** Enough to fill every batch, and few enough that no open stamp lapses while its sweep stands in line. */
const SWEEPS_AT_ONCE = 1024;
const ATTEMPTS = 3;

/** Invalidates tags: stamps each, and then removes its members' entries, a page at a time. */
export class TagSweeps {
  private readonly entries: Entries;
  private readonly index: TagIndex;
  private readonly firstPages: Batcher<Argument[], Page>;
  private readonly laterPages: Batcher<Argument[], Page>;
  private readonly closings: Batcher<Argument[], 0 | 1>;
  private readonly limit = atMost(SWEEPS_AT_ONCE);
  private readonly running = new Map<IndexedTag, Promise<void>>();
  private readonly next = new Map<IndexedTag, NextSweep>();

  constructor(connections: Connections, entries: Entries, index: TagIndex) {
    const batched = <Reply>(runner: Runner, script: ScriptName): Batcher<Argument[], Reply> =>
      new Batcher((items) => runTagScript(connections, runner, script, items.flat()), {
        weight: 128,
        inFlight: 4,
      });
    this.entries = entries;
    this.index = index;
    this.firstPages = batched(connections.queueWrites, 'tagPage');
    this.laterPages = batched(connections.queue, 'tagPage');
    this.closings = batched(connections.queue, 'tagClose');
  }

  /**
   * Calls that come while the tag is being swept share the next sweep, and the last of them does the removing.
   * That matters most for `ANY_TAG`, which every `invalidateTag` sweeps.
   */
  sweep(tag: IndexedTag, remover: Remover): Promise<void> {
    if (remover.reloads) return this.sweepUntilWhole(tag, remover);
    let next = this.next.get(tag);
    if (next === undefined) {
      const running = this.running.get(tag);
      if (running === undefined) return this.start(tag, remover);
      const start = (): Promise<void> => {
        const last = this.next.get(tag) as NextSweep;
        this.next.delete(tag);
        return this.start(tag, last.remover);
      };
      next = { remover, done: running.then(start, start) };
      this.next.set(tag, next);
    }
    next.remover = remover;
    return next.done;
  }

  private start(tag: IndexedTag, remover: Remover): Promise<void> {
    const done = this.sweepUntilWhole(tag, remover).finally(() => this.running.delete(tag));
    this.running.set(tag, done);
    return done;
  }

  private async sweepUntilWhole(tag: IndexedTag, remover: Remover): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (await this.limit(() => this.sweepOnce(tag, remover))) return;
    }
    throw unavailable('the tag index was lost, or stalled for seconds, again and again during the call');
  }

  /** False if members may have been missed: the index was lost, or the stamp lapsed. */
  private async sweepOnce(tag: IndexedTag, remover: Remover): Promise<boolean> {
    let page = await this.firstPages.add([tag, '', NOT_OPEN]);
    const [stampedIn, stampedAt] = page;
    const clearing: Promise<void>[] = [];
    for (;;) {
      const [epoch, , deadline, more, members, scores] = page;
      if (epoch !== stampedIn || deadline === LAPSED) return false;
      if (members.length > 0) {
        const cleared = this.clear(
          members.map((member, index) => ({ member, score: scores[index] ?? '' })),
          remover,
        );
        // It is awaited below, which may be after it has failed.
        cleared.catch(() => {});
        if (clearing.push(cleared) === PAGES_IN_FLIGHT) await clearing.shift();
      }
      if (!more) break;
      page = await this.laterPages.add([tag, members.at(-1) as string, deadline]);
    }
    await Promise.all(clearing);
    const [, , deadline] = page;
    if (deadline !== NOT_OPEN && !(await this.closings.add([tag, stampedIn, stampedAt, deadline])))
      return false;
    await this.entries.settleEpoch(stampedIn);
    return true;
  }

  // Members leave only after their entries, so that a second caller who finds none has nothing to wait for.
  private async clear(members: Member[], remover: Remover): Promise<void> {
    const isGone = await remover.remove(members.map(entryKeyOf));
    await this.index.leave(members.filter((_, index) => isGone[index]));
  }
}
