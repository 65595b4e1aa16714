import { slugOf } from '../../keys/key.js';
import { Counters, type Totals } from '../../observability/counters.js';
import type { ServedKey, WorkerRecord } from '../../observability/fleet.js';
import type { KnownKey, Slot } from '../../observability/statistics.js';
import type { Operator } from '../operator.js';

export interface PatternReport extends KnownKey {
  /** How many live workers have a handler for it, on its origin. */
  readonly workers: number;
  readonly refreshAhead: boolean;
  /** Across the fleet, over the last ten minutes. */
  readonly totals: Totals;
  /** Over this minute and the one before, so that an alarm ends soon after its cause. */
  readonly lately: Totals;
}

const LATELY_MS = 120_000;

/** By slug. */
export async function knownKeys(operator: Operator): Promise<Map<string, KnownKey>> {
  const known = await operator.statistics.knownKeys();
  return new Map(
    known.map(({ pattern, version, origin, policy }) => [
      slugOf(pattern, version),
      { pattern, version, origin, policy },
    ]),
  );
}

/** The most read first. */
export async function patternReports(operator: Operator): Promise<PatternReport[]> {
  const [known, workers] = await Promise.all([knownKeys(operator), operator.fleet.workers()]);
  const reports = Array.from(known, async ([slug, key]): Promise<PatternReport> => {
    const { now, slots } = await operator.statistics.minutes(slug);
    const handlers = handlersOf(workers, key);
    return {
      ...key,
      workers: handlers.length,
      refreshAhead: handlers.some((handler) => handler.refreshAhead),
      totals: sumOf(slots),
      lately: sumOf(slots.filter(({ t }) => t > now - LATELY_MS)),
    };
  });
  return (await Promise.all(reports)).sort((a, b) => b.totals.reads - a.totals.reads);
}

export function handlersOf(
  workers: readonly WorkerRecord[],
  key: Pick<KnownKey, 'pattern' | 'version' | 'origin'>,
): ServedKey[] {
  return workers.flatMap(({ handlers }) =>
    handlers.filter(
      ({ pattern, version, origin }) =>
        pattern === key.pattern && version === key.version && origin === key.origin,
    ),
  );
}

function sumOf(slots: readonly Slot[]): Totals {
  const totals = new Counters().totals();
  for (const name of Object.keys(totals) as (keyof Totals)[]) {
    for (const slot of slots) totals[name] += slot[name] ?? 0;
  }
  return totals;
}
