import { max, quantile } from 'simple-statistics';
import type { Run } from '../fleet.js';

export interface Summary {
  reads: number;
  loads: number;
  /** Loads that began during the warm-up. */
  coldLoads: number;
  peakLoads: number;
  peakLoadsOfOneKey: number;
  /** This and the latencies leave out reads that began during the warm-up. */
  waited: number;
  p50Ms: number;
  p99Ms: number;
  p999Ms: number;
}

export function summarise({ startedAt, reads, calls }: Run, warmUpMs: number): Summary {
  const warmAt = startedAt + warmUpMs;
  const warmReads = reads.filter((read) => read.startedAt >= warmAt);
  const latencies = warmReads.map((read) => read.latencyMs);
  return {
    reads: reads.length,
    loads: calls.length,
    coldLoads: calls.filter((call) => call.startedAt < warmAt).length,
    peakLoads: max([0, ...calls.map((call) => call.running)]),
    peakLoadsOfOneKey: max([0, ...calls.map((call) => call.runningForKey)]),
    waited: warmReads.filter((read) => read.waited).length,
    p50Ms: quantile(latencies, 0.5),
    p99Ms: quantile(latencies, 0.99),
    p999Ms: quantile(latencies, 0.999),
  };
}

/** A run with a wrong or failed read has no figures worth reporting. */
export function assertAllRight(name: string, { reads }: Run): void {
  const faulty = reads.filter((read) => read.fault !== undefined);
  if (faulty.length === 0) return;
  throw new Error(`${name}: ${faulty.length} of ${reads.length} reads went wrong, first ${faulty[0]?.fault}`);
}
