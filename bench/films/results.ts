import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export interface Setup {
  /** Seconds. */
  ttl: number;
  expiries: number;
  users: number;
  /** Requests a second, for each user. */
  rate: number;
}

export interface Latency {
  requests: number;
  p50Ms: number;
  p99Ms: number;
  p999Ms: number;
  maxMs: number;
}

export interface Second extends Latency {
  /** Its end, in seconds since the cache was filled. */
  at: number;
  /** Of one core. */
  databaseCpuPercent: number;
}

/** One contender's run. All but `faults` leave out the warm-up. */
export interface Result {
  name: string;
  series: Second[];
  latency: Latency;
  /** `at` is in seconds since the cache was filled. `running` includes those that wait for the pool. */
  queries: { at: number; running: number }[];
  waited: number;
  cpuUs: Record<'server' | 'worker' | 'redis' | 'generator', number>;
  /** How often Redis read from a socket: the fewer, the more requests shared a round trip. */
  redisReads: number;
  faults: Record<string, number>;
}

export interface Results {
  setup: Setup;
  responseBytes: number;
  /** With the database otherwise idle. */
  queryMs: number;
  postgres: string;
  contenders: Result[];
}

export function saveResults(file: string, results: Results): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(results));
}

export function readResults(file: string): Results {
  return JSON.parse(readFileSync(file, 'utf8'));
}
