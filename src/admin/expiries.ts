import type { Operator } from './operator.js';

export interface Expiries {
  /** False where the figures are scaled up from a sample of the keyspace. */
  readonly exact: boolean;
  /** Entries that are fresh now. */
  readonly entries: number;
  readonly stepMs: number;
  /** How many expire in each step from now. The last few percent may lie beyond. */
  readonly counts: number[];
  /** The step in which most expire. */
  readonly peak: { readonly inMs: number; readonly count: number };
}

const STEPS = 60;
const STEP_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 21_600, 86_400];

/** When the entries in Redis run out of freshness. Measured, so early refreshes and invalidations are allowed for. */
export async function upcomingExpiries({ inspection }: Operator): Promise<Expiries> {
  const { entryKeys, weight } = await inspection.sample();
  const inspected = await Promise.all(entryKeys.map((entryKey) => inspection.inspect(entryKey)));
  const timesLeft = inspected
    .map(({ header, now }) => (header ? header.writtenAt + header.ttl - now : 0))
    .filter((ms) => ms > 0)
    .sort((a, b) => a - b);

  const reach = timesLeft[Math.floor(timesLeft.length * 0.95)] ?? 0;
  const stepMs = 1000 * (STEP_SECONDS.find((seconds) => seconds * 1000 * STEPS > reach) ?? 86_400);
  const sampled: number[] = new Array(STEPS).fill(0);
  for (const ms of timesLeft) if (ms < stepMs * STEPS) (sampled[Math.floor(ms / stepMs)] as number)++;
  const counts = sampled.map((count) => Math.round(count * weight));
  const count = Math.max(...counts);
  return {
    exact: weight === 1,
    entries: Math.round(timesLeft.length * weight),
    stepMs,
    counts,
    peak: { inMs: counts.indexOf(count) * stepMs, count },
  };
}
