import { fingerprintOf } from '../../keys/pattern.js';
import type { KnownKey } from '../../observability/statistics.js';
import type { Operator } from '../operator.js';

export interface Expiries {
  /** False where the figures are scaled up from a sample of the keyspace. */
  readonly exact: boolean;
  /** Entries that are fresh now. */
  readonly entries: number;
  readonly stepMs: number;
  /** How many expire in each step from now. The last few percent may lie beyond. */
  readonly counts: number[];
  /** The step in which most expire, and the pattern that most of those belong to. */
  readonly peak: { readonly inMs: number; readonly count: number; readonly pattern: string | undefined };
}

const STEPS = 60;
const STEP_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 21_600, 86_400];

/** When the entries in Redis run out of freshness. Measured, so early refreshes and invalidations are allowed for. */
export async function upcomingExpiries({ inspection, statistics }: Operator): Promise<Expiries> {
  const { entryKeys, weight } = await inspection.sample();
  const inspected = await Promise.all(entryKeys.map((entryKey) => inspection.inspect(entryKey)));
  const leftByEntry = inspected.map(({ header, now }) => (header ? header.writtenAt + header.ttl - now : 0));
  const timesLeft = leftByEntry.filter((ms) => ms > 0).sort((a, b) => a - b);

  const reach = timesLeft[Math.floor(timesLeft.length * 0.95)] ?? 0;
  const stepMs = 1000 * (STEP_SECONDS.find((seconds) => seconds * 1000 * STEPS > reach) ?? 86_400);
  const sampled: number[] = new Array(STEPS).fill(0);
  for (const ms of timesLeft) if (ms < stepMs * STEPS) (sampled[Math.floor(ms / stepMs)] as number)++;
  const counts = sampled.map((count) => Math.round(count * weight));
  const count = Math.max(...counts);
  const step = counts.indexOf(count);
  const atPeak = entryKeys.filter((_, index) => {
    const ms = leftByEntry[index] as number;
    return ms > 0 && Math.floor(ms / stepMs) === step;
  });
  const pattern = commonestPattern(atPeak, await statistics.knownKeys());
  return {
    exact: weight === 1,
    entries: Math.round(timesLeft.length * weight),
    stepMs,
    counts,
    peak: { inMs: step * stepMs, count, pattern },
  };
}

function commonestPattern(entryKeys: readonly string[], known: readonly KnownKey[]): string | undefined {
  const counts = new Map<string, number>();
  for (const entryKey of entryKeys) {
    const fingerprint = entryKey.slice(entryKey.lastIndexOf('}') + 1, entryKey.lastIndexOf(':'));
    counts.set(fingerprint, (counts.get(fingerprint) ?? 0) + 1);
  }
  const [commonest] = [...counts].sort(([, a], [, b]) => b - a)[0] ?? [];
  return known.find(({ pattern }) => fingerprintOf(pattern) === commonest)?.pattern;
}
