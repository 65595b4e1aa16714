import { slugOf } from '../keys/key.js';
import { Counters, type Totals } from '../observability/counters.js';
import type { KnownKey } from '../observability/statistics.js';
import type { Operator } from './operator.js';

export interface PatternReport extends KnownKey {
  /** How many live workers have a handler for it, on its origin. */
  readonly workers: number;
  readonly refreshAhead: boolean;
  /** Across the fleet, over the last ten minutes. */
  readonly totals: Totals;
}

/** Every key definition that has been read or loaded in the last ten minutes, by slug. */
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
  const handlers = workers.flatMap((worker) => worker.handlers);
  const reports = Array.from(known, async ([slug, key]): Promise<PatternReport> => {
    const totals = new Counters().totals();
    for (const slot of await operator.statistics.minutes(slug)) {
      for (const name of Object.keys(totals) as (keyof Totals)[]) totals[name] += slot[name] ?? 0;
    }
    const own = handlers.filter(
      ({ pattern, version, origin }) =>
        pattern === key.pattern && version === key.version && origin === key.origin,
    );
    const refreshAhead = own.some((handler) => handler.refreshAhead);
    return { ...key, workers: own.length, refreshAhead, totals };
  });
  return (await Promise.all(reports)).sort((a, b) => b.totals.reads - a.totals.reads);
}
