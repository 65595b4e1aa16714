import { HolderRegistry } from '../../invalidation/local-copies/holder-registry.js';
import { fingerprintOf } from '../../keys/pattern.js';
import type { Verdict } from '../doctor/finding.js';
import type { Operator } from '../operator.js';
import type { PatternReport } from './patterns.js';

/** Over ten minutes: 50 reads a second. */
const READS_WORTH_COPIES = 30_000;
/** Every process reads an entry from Redis once before it has a copy, so an entry must be read many times over. */
const READS_PER_LOAD_WORTH_COPIES = 50;
/** A holder that dies or freezes delays the writes of one lease. Fewer than this is such an accident. */
const DELAYS_WORTH_ADVICE = 10;

/** A reader that keeps local copies, or did within the last minute. */
export interface HolderReport {
  readonly host: string;
  readonly pid: number;
  /** Whether its lease is running. Writes wait only for such holders. */
  readonly active: boolean;
  /** Those whose writes reach it, among the patterns in use. */
  readonly patterns: string[];
  /** How often a write has waited over 100 ms for it. */
  readonly writesDelayed: number;
}

/** Those that delay most writes come first. */
export async function holderReports(
  { connections }: Operator,
  known: readonly { readonly pattern: string }[],
): Promise<HolderReport[]> {
  const patterns = [...new Set(known.map(({ pattern }) => pattern))];
  const holders = await new HolderRegistry(() => connections.cache, connections.names).list();
  const reports = holders.map(({ name, leaseLeftMs, topics, writesDelayed }): HolderReport => {
    const [host = '', pid] = name.split(':');
    return {
      host,
      pid: Number(pid),
      active: leaseLeftMs > 0,
      patterns: patterns.filter((pattern) => topics.includes(fingerprintOf(pattern))),
      writesDelayed,
    };
  });
  return reports.sort(
    (a, b) => b.writesDelayed - a.writesDelayed || a.host.localeCompare(b.host) || a.pid - b.pid,
  );
}

export function* judgeHolder({ active, writesDelayed }: HolderReport): Generator<Verdict> {
  if (!active || writesDelayed < DELAYS_WORTH_ADVICE) return;
  yield {
    level: 'advice',
    check: 'slow-holder',
    message: `It keeps local copies, and has delayed ${writesDelayed} writes`,
    cure: 'Look for what blocks its event loop or its network, or give its reader localMaxBytes: 0',
  };
}

export function* judgeLocalUse({
  policy,
  totals,
}: Pick<PatternReport, 'policy' | 'totals'>): Generator<Verdict> {
  const { reads, loads, misses, localHits } = totals;
  const readOften =
    reads >= READS_WORTH_COPIES && reads >= READS_PER_LOAD_WORTH_COPIES * Math.max(loads, misses);
  if (!readOften || policy.local > 0 || localHits > 0) return;
  yield {
    level: 'advice',
    check: 'no-local',
    message: `${reads} reads went to Redis, for ${loads} loads`,
    cure: 'Set local: true on the key, and most of them are answered from memory',
  };
}
