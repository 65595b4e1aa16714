import ms from 'ms';
import type { Pace } from '../../bench/harness/drive.js';
import { type HotLoad, hotIds, range } from '../../bench/harness/plans.js';
import { formatFigure } from '../../bench/harness/report/table.js';
import type { DemoOptions } from './options.js';
import { readTrace } from './trace.js';

export interface Scenario {
  description: string;
  /** For each reader process, the product ids that it reads. */
  idsByReader: number[][];
  pace: Pace;
  ttlMs: number;
  /** Added to each query, to stand for a database that is further away or busier. */
  addedLatencyMs: number;
  warmUpMs: number;
}

export const WORKERS = 2;
const READERS = 4;

export async function chooseScenario({ trace, ttl }: DemoOptions): Promise<Scenario> {
  return trace === undefined ? hotProducts(ttl ?? ms('3s')) : replay(await readTrace(trace), ttl ?? ms('1h'));
}

function hotProducts(ttlMs: number): Scenario {
  const load: HotLoad = { readers: READERS, perSecond: 500, keys: 5, seconds: 12 };
  return {
    description: `${READERS} reader processes each read ${load.keys} hot products ${load.perSecond} times a second, for ${load.seconds} s.`,
    idsByReader: hotIds(load),
    pace: { perSecond: load.perSecond },
    ttlMs,
    addedLatencyMs: 200,
    warmUpMs: 1000,
  };
}

function replay(ids: number[], ttlMs: number): Scenario {
  const inFlight = 32;
  return {
    description:
      `${READERS} reader processes replay ${formatFigure(ids.length)} reads of ${formatFigure(new Set(ids).size)} products.\n` +
      `A trace has no times, so the arrival rate is synthetic: each reader keeps ${inFlight} reads in flight.`,
    idsByReader: range(READERS).map((reader) => ids.filter((_, index) => index % READERS === reader)),
    pace: { inFlight },
    ttlMs,
    addedLatencyMs: 5,
    warmUpMs: 0,
  };
}
