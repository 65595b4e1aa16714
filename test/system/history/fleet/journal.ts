import type { HistoryRecord } from '../checker/records.js';

/** Milliseconds on the machine's monotonic clock, which unlike `performance.now` has one zero for all processes. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export interface Page {
  readonly records: readonly HistoryRecord[];
  /** Every record of this process that began earlier is in this page or a previous one. */
  readonly horizon: number;
}

/** One process's records, until the runner collects them. */
export class Journal {
  /** In the order in which they began. */
  readonly #open = new Set<{ readonly began: number }>();
  #records: HistoryRecord[] = [];

  /** Holds the horizon at this moment until `describe` has given its record. */
  async record(describe: (began: number) => Promise<HistoryRecord>): Promise<void> {
    const entry = { began: now() };
    this.#open.add(entry);
    const record = await describe(entry.began);
    this.#records.push(record);
    this.#open.delete(entry);
  }

  turnPage(): Page {
    const [oldest] = this.#open;
    const records = this.#records;
    this.#records = [];
    return { records, horizon: oldest?.began ?? now() };
  }
}
