import { randomInt } from 'node:crypto';
import { ANY_TAG } from '../keys/tags.js';
import { Batcher } from '../redis/batcher.js';
import { type Runner, unavailable } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import { type Argument, runScript, type ScriptName } from '../redis/scripts.js';
import type { Entries } from './entry-writes.js';

/** Where the tag index stood before a value was loaded. */
export interface TagPosition {
  readonly epoch: number;
  readonly counter: number;
}

export const UNTAGGED: TagPosition = { epoch: 0, counter: 0 };

/** A member outlives its entry by this much, so the entry must be stored within this time of joining. */
export const JOIN_MARGIN_MS = 5000;

interface Joining {
  readonly position: TagPosition;
  readonly entryKey: string;
  readonly keepMs: number;
  readonly tags: readonly string[];
}

const PAGE = 256;
const PAGES_IN_FLIGHT = 3;

/** The index from tags to entries, on the queues' Redis. lua/lib/tags.lua describes its keys. */
export class TagIndex {
  private readonly connections: Connections;
  private readonly entries: Entries;
  private readonly beginnings: Batcher<number, TagPosition>;
  private readonly joinings: Batcher<Joining, number>;

  constructor(connections: Connections, entries: Entries) {
    const { queue } = connections;
    this.connections = connections;
    this.entries = entries;
    this.beginnings = new Batcher(
      async (spans) => {
        const [epoch, counter] = await this.call<[number, number]>(queue, 'tagBegin', [Math.max(...spans)]);
        return spans.map(() => ({ epoch, counter }));
      },
      { weight: 1024, inFlight: 4 },
    );
    this.joinings = new Batcher((items) => this.call(queue, 'tagJoin', items.flatMap(joinArguments)), {
      weight: PAGE,
      weigh: ({ tags }) => tags.length + 1,
      inFlight: 4,
    });
  }

  /** `longestMs` is how long the load may take. */
  begin(longestMs: number): Promise<TagPosition> {
    return this.beginnings.add(longestMs + 2 * JOIN_MARGIN_MS);
  }

  /** False if one of the tags has been invalidated since `position`: the value must then not be stored. */
  async join(
    position: TagPosition,
    entryKey: string,
    keepMs: number,
    tags: readonly string[],
  ): Promise<boolean> {
    return (await this.joinings.add({ position, entryKey, keepMs, tags })) === 1;
  }

  async invalidate(tag: string): Promise<void> {
    const tags = [tag, ANY_TAG].map(delimited);
    const epoch = await this.call<number>(this.connections.queueWrites, 'tagStamp', tags);
    await Promise.all([this.entries.settleEpoch(epoch), ...tags.map((each) => this.clear(each, epoch))]);
  }

  /** Forgets what has expired, and deals with a lost index before a caller has to. */
  async tidy(): Promise<void> {
    for (;;) {
      const [epoch, forgotten] = await this.call<[number, number]>(this.connections.queue, 'tagPrune', [
        PAGE,
      ]);
      if (forgotten < PAGE) return this.entries.settleEpoch(epoch);
    }
  }

  private async clear(tag: string, stampedIn: number): Promise<void> {
    const { queue } = this.connections;
    const clearing: Promise<void>[] = [];
    for (let after: string | undefined = tag; after !== undefined; ) {
      const reply: [number, string[], (string | null)[]] = await this.call(queue, 'tagPage', [
        tag,
        after,
        PAGE,
      ]);
      const [epoch, members, scores] = reply;
      if (epoch !== stampedIn) throw unavailable('the tag index was lost during the call. Call it again');
      if (members.length > 0) {
        const page = this.clearPage(tag, members, scores);
        // It is awaited below, which may be after it has failed.
        page.catch(() => {});
        if (clearing.push(page) === PAGES_IN_FLIGHT) await clearing.shift();
      }
      after = members.length === PAGE ? members.at(-1) : undefined;
    }
    await Promise.all(clearing);
  }

  // Members leave only after their entries, so that a second caller who finds none has nothing to wait for.
  private async clearPage(tag: string, members: string[], scores: (string | null)[]): Promise<void> {
    const { queue, names } = this.connections;
    await this.entries.invalidateEach(members.map((member) => member.slice(tag.length)));
    await runScript(queue, 'tagLeave', {
      keys: names.tags,
      args: [...members, ...scores.map((score) => score ?? '')],
    });
  }

  private call<Reply>(runner: Runner, script: ScriptName, args: readonly Argument[]): Promise<Reply> {
    const { names, apart } = this.connections;
    return runScript(runner, script, {
      keys: names.tags,
      args: [randomInt(1, 2 ** 32), apart ? 1 : 0, ...args],
    });
  }
}

/** With its length in front, no tag is the start of another. */
function delimited(tag: string): string {
  return `${tag.length}:${tag.toWellFormed()}`;
}

function joinArguments({ position, entryKey, keepMs, tags }: Joining): Argument[] {
  return [
    position.epoch,
    position.counter,
    entryKey,
    keepMs + JOIN_MARGIN_MS,
    tags.length,
    ...tags.map(delimited),
  ];
}
