import { Batcher } from '../redis/batcher.js';
import type { Connections } from '../redis/connections.js';
import type { Argument, ScriptName } from '../redis/scripts.js';
import type { Entries } from './entry-writes.js';
import {
  entryKeyOf,
  type IndexedTag,
  inheritedTag,
  type Member,
  ownTag,
  runTagScript,
} from './tag-scripts.js';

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
  readonly tags: readonly IndexedTag[];
}

const PAGE = 256;
const SAMPLE = { runs: 32, length: 8 };
/** Sampling goes on while more than this share of a sample has lost its entries. */
const TOLERATED_SHARE_GONE = 0.2;
const JOINS_PER_SAMPLE = 2048;

/** The index from tags to entries, on the queues' Redis. lua/lib/tags.lua describes its keys. */
export class TagIndex {
  /** The epoch when this process last looked; 0 before that. */
  epoch = 0;
  private readonly connections: Connections;
  private readonly entries: Entries;
  private readonly beginnings: Batcher<number, TagPosition>;
  private readonly joinings: Batcher<Joining, number>;
  private readonly leavings: Batcher<Member, void>;
  private joinsSinceSample = 0;
  private sampling: Promise<void> | undefined;

  constructor(connections: Connections, entries: Entries) {
    this.connections = connections;
    this.entries = entries;
    this.beginnings = new Batcher(
      async (spans) => {
        const [epoch, counter] = await this.call<[number, number]>('tagBegin', [Math.max(...spans)]);
        this.epoch = epoch;
        return spans.map(() => ({ epoch, counter }));
      },
      { weight: 1024, inFlight: 4 },
    );
    this.joinings = new Batcher((items) => this.call('tagJoin', items.flatMap(joinArguments)), {
      weight: PAGE,
      weigh: ({ tags }) => tags.length + 1,
      inFlight: 4,
    });
    this.leavings = new Batcher<Member, void>(
      async (gone) => {
        await this.call('tagLeave', [...gone.map(({ member }) => member), ...gone.map(({ score }) => score)]);
        return [];
      },
      { weight: PAGE, inFlight: 4 },
    );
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
    own: readonly string[],
    inherited: readonly string[] = [],
  ): Promise<boolean> {
    const tags = [...own.map(ownTag), ...inherited.map(inheritedTag)];
    this.joinsSinceSample += tags.length;
    // So that cleaning keeps up with any rate of writes, and needs no worker. A worker reports its failures.
    if (this.joinsSinceSample >= JOINS_PER_SAMPLE) this.forgetEvicted().catch(() => {});
    return (await this.joinings.add({ position, entryKey, keepMs, tags })) === 1;
  }

  /** For members whose entries are gone. One that has joined again since it was listed stays. */
  leave(members: Member[]): Promise<unknown> {
    return this.leavings.addAll(members);
  }

  /** Whether the entry is listed under all of these tags of its own. */
  async lists(entryKey: string, tags: readonly string[]): Promise<boolean> {
    if (tags.length === 0) return true;
    const { queue, names } = this.connections;
    const members = tags.map((tag) => ownTag(tag) + entryKey);
    const scores = await queue.run((client) => client.zmscore(names.tags[1] as string, members));
    return !scores.includes(null);
  }

  /** The fingerprints of the patterns that values of this epoch may be made from. */
  async inputPatterns(add?: string): Promise<{ epoch: number; fingerprints: string[] }> {
    const { connections } = this;
    const [epoch, fingerprints] = await (add === undefined
      ? this.call<[number, string[]]>('tagInputs', [])
      : runTagScript<[number, string[]]>(connections, connections.queueWrites, 'tagInputs', [add]));
    return { epoch, fingerprints };
  }

  /** Forgets the members of entries that have expired or were evicted, and stamps that no load can need. */
  async tidy(): Promise<void> {
    for (let forgotten = PAGE; forgotten >= PAGE;) {
      [this.epoch, forgotten] = await this.call<[number, number]>('tagPrune', [PAGE]);
    }
    await this.forgetEvicted();
  }

  private forgetEvicted(): Promise<void> {
    this.joinsSinceSample = 0;
    this.sampling ??= this.sampleUntilClean().finally(() => {
      this.sampling = undefined;
    });
    return this.sampling;
  }

  /** Redis tells nobody what it evicts. This finds out as Redis finds expired keys: by sampling. */
  private async sampleUntilClean(): Promise<void> {
    for (;;) {
      const draws = Array.from({ length: SAMPLE.runs }, Math.random);
      const reply = await this.call<string[]>('tagSample', [SAMPLE.length, ...draws]);
      const sample: Member[] = [];
      for (let at = 0; at < reply.length; at += 2) {
        sample.push({ member: reply[at] as string, score: reply[at + 1] as string });
      }
      const isGone = await this.entries.areGone(sample.map(entryKeyOf));
      const gone = sample.filter((_, index) => isGone[index]);
      await this.leave(gone);
      if (gone.length <= SAMPLE.runs * SAMPLE.length * TOLERATED_SHARE_GONE) return;
    }
  }

  private call<Reply>(script: ScriptName, args: readonly Argument[]): Promise<Reply> {
    return runTagScript(this.connections, this.connections.queue, script, args);
  }
}

function joinArguments({ position, entryKey, keepMs, tags }: Joining): Argument[] {
  return [position.epoch, position.counter, entryKey, keepMs + JOIN_MARGIN_MS, tags.length, ...tags];
}
