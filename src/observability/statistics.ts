import type { Policy } from '../entries/freshness.js';
import type { Definition } from '../keys/key.js';
import { BatchedScript } from '../redis/batched-script.js';
import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';
import type { Totals } from './counters.js';
import type { Tracked } from './reporter.js';

/** A key definition that a reader or worker has used lately. */
export interface KnownKey {
  readonly pattern: string;
  readonly version: number;
  readonly origin: string;
  readonly policy: Policy;
}

/** Counts by name. `t` is when the slot began, in Redis time. */
export type Slot = Partial<Totals> & { readonly t: number } & Record<string, number | undefined>;

const SECONDS = { slotMs: 1000, slots: 300 };
const MINUTES = { slotMs: 60_000, slots: 10 };
const FORMAT = 1;
export const BACKLOG_LEVEL = '=backlog ';

/** The fleet's recent counts, on the queues' Redis: in all by the second, and per key definition by the minute. */
export class Statistics {
  private readonly connection: Connection;
  private readonly names: Names;
  private readonly records: BatchedScript<number>;
  private readonly rings: BatchedScript<[number, string[]]>;
  private readonly sent = new Map<Tracked, Totals>();

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
    this.records = new BatchedScript(connection, 'addToSeries');
    this.rings = new BatchedScript(connection, 'readSeries');
  }

  /** Sends what has been counted since the last call. Counts that Redis does not take are dropped. */
  async flush(all: Iterable<Tracked>): Promise<void> {
    const sum: Record<string, number> = {};
    const steps: Promise<unknown>[] = [];
    const used: string[] = [];
    for (const counted of all) {
      const totals = counted.counters.totals();
      const before = this.sent.get(counted);
      this.sent.set(counted, totals);
      const changes = Object.entries(totals)
        .map(([name, total]): [string, number] => [name, total - (before?.[name as keyof Totals] ?? 0)])
        .filter(([, change]) => change > 0);
      if (changes.length === 0) continue;
      for (const [name, change] of changes) sum[name] = (sum[name] ?? 0) + change;
      steps.push(
        this.record(this.names.statistics(counted.definition.slug), MINUTES, Object.fromEntries(changes)),
      );
      used.push(describe(counted.definition));
    }
    if (used.length === 0) return;
    const keep = MINUTES.slotMs * MINUTES.slots;
    steps.push(
      runScript(this.connection, 'announce', { keys: [this.names.knownKeys], args: [keep, ...used] }),
    );
    await Promise.all([...steps, this.record(this.names.statistics('all'), SECONDS, sum)]);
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
  async minutes(slug: string): Promise<Slot[]> {
    return (await this.read(this.names.statistics(slug), MINUTES)).slots;
  }

  private record(
    key: string,
    { slotMs, slots }: typeof SECONDS,
    counts: Record<string, number>,
  ): Promise<unknown> {
    return this.records.add({ keys: [key], args: [slotMs, slots, counts] });
  }

  private async read(
    key: string,
    { slotMs, slots }: typeof SECONDS,
  ): Promise<{ now: number; slots: Slot[] }> {
    const [now, texts] = await this.rings.add({ keys: [key], args: [] });
    const all = texts.map((text): Slot => JSON.parse(text));
    return { now, slots: all.filter(({ t }) => t > now - slotMs * slots).sort((a, b) => a.t - b.t) };
  }
}

function describe({ pattern, version, origin, policy }: Definition): string {
  return JSON.stringify({ v: FORMAT, pattern, version, origin: origin.name, policy });
}
