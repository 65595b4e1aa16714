import type { Policy } from '../entries/freshness.js';
import type { Definition } from '../keys/key.js';
import { BatchedScript } from '../redis/batched-script.js';
import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';
import type { Totals } from './counters.js';
import type { Tracked } from './reporter.js';

/** A key definition that a worker serves or a reader has read, in the last ten minutes. */
export interface KnownKey {
  readonly pattern: string;
  readonly version: number;
  readonly origin: string;
  readonly policy: Policy;
  /** The pattern's fields that hold only strings, which tells what a key's text stands for. 0.1.0 leaves it out. */
  readonly stringFields?: readonly string[] | undefined;
}

/** Counts by name. `t` is when the slot began, in Redis time. */
export type Slot = Partial<Totals> & { readonly t: number } & Record<string, number | undefined>;

type Counts = Record<string, number>;

interface Series {
  readonly slotMs: number;
  readonly slots: number;
}

/** Counts that Redis has not been given yet. */
interface Unsent {
  readonly byDefinition: Map<Definition, Counts>;
  /** The sum over all definitions, at each flush. `at` is on this process's clock. */
  readonly sums: { readonly at: number; readonly counts: Counts }[];
}

const SECONDS: Series = { slotMs: 1000, slots: 300 };
const MINUTES: Series = { slotMs: 60_000, slots: 10 };
const FORMAT = 1;
export const BACKLOG_LEVEL = '=backlog ';

/** The fleet's recent counts, on the queues' Redis: in all by the second, and per key definition by the minute. */
export class Statistics {
  private readonly connection: Connection;
  private readonly names: Names;
  private readonly addToSeries: BatchedScript<number>;
  private readonly readSeries: BatchedScript<[number, string[]]>;
  private readonly collected = new Map<Tracked, Totals>();
  private allAnnouncedAt = Number.NEGATIVE_INFINITY;
  private unsent: Unsent = { byDefinition: new Map(), sums: [] };

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
    this.addToSeries = new BatchedScript(connection, 'addToSeries');
    this.readSeries = new BatchedScript(connection, 'readSeries');
  }

  /**
   * Sends what has been counted since the last call. While Redis is away the counts are kept, so that the
   * outage can be seen afterwards. Counts that were sent and got no answer are dropped, as they may have arrived.
   */
  async flush(all: Iterable<Tracked>): Promise<void> {
    this.collect(all);
    // Idle definitions are announced too, now and then, so that their entries can be looked up.
    const announceAll = this.collected.size > 0 && performance.now() - this.allAnnouncedAt > MINUTES.slotMs;
    if (this.unsent.sums.length === 0 && !announceAll) return;
    // This waits for a first connection, and throws while there is none.
    await this.connection.run(async () => {});
    const { byDefinition, sums } = this.unsent;
    this.unsent = { byDefinition: new Map(), sums: [] };
    const { names } = this;
    if (announceAll) this.allAnnouncedAt = performance.now();
    const used = announceAll
      ? Array.from(this.collected.keys(), ({ definition }) => describe(definition))
      : Array.from(byDefinition.keys(), describe);
    await Promise.all([
      ...Array.from(byDefinition, ([{ slug }, counts]) =>
        this.record(names.statistics(slug), MINUTES, counts),
      ),
      runScript(this.connection, 'announce', {
        keys: [names.knownKeys],
        args: [MINUTES.slotMs * MINUTES.slots, ...used],
      }),
      ...sums.map(({ at, counts }) =>
        this.record(names.statistics('all'), SECONDS, counts, performance.now() - at),
      ),
    ]);
  }

  async recordBacklog(origin: string, waiting: number): Promise<void> {
    await this.record(this.names.statistics('all'), SECONDS, { [BACKLOG_LEVEL + origin]: waiting });
  }

  /** During a deploy one key may be listed with two policies. The last is the one used most recently. */
  async knownKeys(): Promise<KnownKey[]> {
    const members = await runScript<string[]>(this.connection, 'listAnnounced', {
      keys: [this.names.knownKeys],
      args: [],
    });
    return members.map((text) => JSON.parse(text));
  }

  /** The last five minutes. Seconds in which nothing happened are missing. */
  seconds(): Promise<{ now: number; slots: Slot[] }> {
    return this.read(this.names.statistics('all'), SECONDS);
  }

  /** The last ten minutes. */
  minutes(slug: string): Promise<{ now: number; slots: Slot[] }> {
    return this.read(this.names.statistics(slug), MINUTES);
  }

  private collect(all: Iterable<Tracked>): void {
    const { byDefinition, sums } = this.unsent;
    const sum: Counts = {};
    for (const tracked of all) {
      const totals = tracked.counters.totals();
      const before = this.collected.get(tracked);
      this.collected.set(tracked, totals);
      const own = byDefinition.get(tracked.definition) ?? {};
      for (const name of Object.keys(totals) as (keyof Totals)[]) {
        const change = totals[name] - (before?.[name] ?? 0);
        if (change <= 0) continue;
        for (const counts of [own, sum]) counts[name] = (counts[name] ?? 0) + change;
        byDefinition.set(tracked.definition, own);
      }
    }
    if (Object.keys(sum).length > 0) sums.push({ at: performance.now(), counts: sum });
    if (sums.length > SECONDS.slots) sums.shift();
  }

  private record(key: string, { slotMs, slots }: Series, counts: Counts, agoMs = 0): Promise<unknown> {
    return this.addToSeries.add({ keys: [key], args: [slotMs, slots, counts, Math.floor(agoMs)] });
  }

  private async read(key: string, { slotMs, slots }: Series): Promise<{ now: number; slots: Slot[] }> {
    const [now, texts] = await this.readSeries.add({ keys: [key], args: [] });
    const all = texts.map((text): Slot => JSON.parse(text));
    return { now, slots: all.filter(({ t }) => t > now - slotMs * slots).sort((a, b) => a.t - b.t) };
  }
}

function describe({ pattern, version, origin, policy, syntax, naming }: Definition): string {
  const stringFields = syntax.placeholders
    .map(({ field }) => field)
    .filter((field) => naming.holdsOnlyStrings(field));
  return JSON.stringify({ v: FORMAT, pattern, version, origin: origin.name, policy, stringFields });
}
