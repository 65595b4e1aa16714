/** What a process that loads from an origin tells the others, in the origin's limits in Redis. */
export interface ProcessRecord {
  readonly id: string;
  readonly patterns: readonly PatternRecord[];
}

export interface PatternRecord {
  readonly slug: string;
  /** Permits that it holds, its fair share of them, and how many it would like. */
  readonly held: number;
  readonly share: number;
  readonly wanted: number;
  /** How many slots it has needed lately. */
  readonly usual: number;
  /** Calls that are running. */
  readonly calling: number;
  /** Keys that wait in its memory, and how many of them are misses. */
  readonly waiting: number;
  readonly misses: number;
  readonly oldestMs: number;
  readonly breakerOpen: boolean;
}

export function totalOf(
  records: readonly ProcessRecord[],
  field: 'held' | 'calling' | 'waiting' | 'misses',
): number {
  let total = 0;
  for (const { patterns } of records) for (const pattern of patterns) total += pattern[field];
  return total;
}
